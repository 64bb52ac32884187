"""One pass over a source, into any number of outputs."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing

from kinefuse.objects.events import Event
from kinefuse.runner.bounded_queue import WAKE_EVERY
from kinefuse.runner.reader import ReaderThread
from kinefuse.runner.segmenting import Segmented, segmented
from kinefuse.runner.sink_thread import SinkThread
from kinefuse.runner.sinks import Sink
from kinefuse.runner.skimming import Skimmer
from kinefuse.runner.stats import RunStats
from kinefuse.segmenter import Segmenter
from kinefuse_stream.reading.frames import AudioPacket, Source
from kinefuse_stream.writing.formats import is_pipe

PATIENCE = 0.4  # seconds that a stopping run waits for an output that may be stuck


class Run:
    """`process` does the work, and closes the source and the sinks. Those are opened at the first frame."""

    def __init__(
        self,
        source: Source,
        segmenter: Segmenter,
        open_sinks: Callable[[RunStats, ExitStack], Iterable[Sink]],
        *,
        skimmer: Skimmer | None = None,
    ) -> None:
        self._skimmer = skimmer
        self._reader, self._segmenter, self._open_sinks = ReaderThread(source), segmenter, open_sinks
        self._writers: list[SinkThread] = []
        self.stats = RunStats(source.info, self._dropped)

    @property
    def sinks(self) -> list[Sink]:
        return [writer.sink for writer in self._writers]

    def process(self, on_frame: Callable[[], object] = lambda: None) -> None:
        """Run to the source's end. Whatever stops that, Ctrl-C included, the outputs are closed properly."""
        with closing(self._reader) as reader, ExitStack() as claims:
            try:
                steps = segmented(reader, self._segmenter, start=reader.info.start, skimmer=self._skimmer)
                if (first := next(steps, None)) is None:
                    return
                for sink in self._open_sinks(self.stats, claims):
                    self._writers.append(SinkThread(sink, live=reader.info.live, on_failure=self._failed))
                for step in itertools.chain([first], steps):
                    self._deliver(step)
                    on_frame()
                self._close_writers(hurry=reader.info.live or bool(self._failure()))
            except BaseException:
                for event in self._segmenter.finish():
                    self._deliver(event)
                self._close_writers(hurry=True)
                raise
            if failure := self._failure():
                raise failure

    def interrupt(self) -> None:
        """End it as if the source had ended, from any thread."""
        self._reader.interrupt()

    def _failed(self) -> None:
        """A reader that closes its pipe has had enough, and the other outputs go on without it."""
        if self._failure() or all(each.error for each in self._writers):
            self._reader.interrupt()
        else:
            logging.getLogger("kinefuse").info("a pipe was closed; the other outputs go on")

    def _failure(self) -> BaseException | None:
        errors = (writer.error for writer in self._writers)
        return next((error for error in errors if error and not isinstance(error, BrokenPipeError)), None)

    def _deliver(self, step: Segmented | AudioPacket | Event) -> None:
        if isinstance(step, Segmented):
            if sum(writer.sink.needs_labels for writer in self._writers) > 1:
                _ = step.result.objects  # or each would fuse them for itself
            self.stats.count_frame(step.frame)
        item = self.stats.count_event(step) if isinstance(step, Event) else step
        for writer in self._writers:
            writer.send(item)
        for event in step.result.events if isinstance(step, Segmented) else ():
            self._deliver(event)

    def _close_writers(self, *, hurry: bool) -> None:
        for writer in self._writers:
            writer.queue.close()
        deadline = time.monotonic() + PATIENCE
        for writer in self._writers:
            may_be_stuck = writer.sink.watched or is_pipe(writer.sink.target)
            if hurry and not writer.done.wait(deadline - time.monotonic()):
                writer.queue.close(hurry=True)
            while not (hurry and may_be_stuck) and not writer.done.wait(WAKE_EVERY):
                pass

    def _dropped(self) -> int:
        """Frames that the segmenter missed, and those that the slowest output did."""
        return self._reader.dropped + max((writer.queue.dropped for writer in self._writers), default=0)
