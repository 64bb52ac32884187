"""One pass over a source, into any number of outputs."""

import itertools
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from kinefuse.pipeline.objects.events import Event
from kinefuse.pipeline.runner.feed import Feed
from kinefuse.pipeline.runner.outlet import Outlet
from kinefuse.pipeline.runner.outputs import Outputs
from kinefuse.pipeline.runner.segmenting import Segmented, open_when_ready, segmented
from kinefuse.pipeline.runner.tally import Tally
from kinefuse.pipeline.segmenter import Segmenter
from kinefuse.stream.reading.frames import Reading, Sound
from kinefuse.stream.reading.live import Paced
from kinefuse.stream.writing.formats import is_pipe

PATIENCE = 0.4  # seconds that a stopping run waits for an output that may be stuck


class Run:
    """Opens the source, having checked the outputs. `pump` does the work, and closes both."""

    def __init__(self, source: str, reading: Reading, segmenter: Segmenter, outputs: Outputs) -> None:
        pictures = segmenter.options.zone_pictures()
        outputs.check(source, pictures)
        writes_video = bool(outputs.output) or not outputs.targets
        opened = open_when_ready(source, replace(reading, sound=writes_video), segmenter)
        self.outputs = outputs.or_default(opened.facts)
        try:
            if self.outputs is not outputs:
                self.outputs.check(source, pictures)
        except BaseException:
            opened.close()
            raise
        needs_pacing = self.outputs.watched and not opened.facts.live
        self._feed = Feed(Paced(opened, live=False) if needs_pacing else opened)
        self._segmenter = segmenter
        self._outlets: list[Outlet] = []
        self.tally = Tally(opened.facts, self._dropped)

    def pump(self, on_frame: Callable[[], object] = lambda: None) -> None:
        """Run to the source's end. Whatever stops that, Ctrl-C included, the outputs are closed properly."""
        with closing(self._feed) as feed:
            try:
                steps = segmented(feed, self._segmenter)
                first = next(steps)
                for sink in self.outputs.opened(self.tally):
                    self._outlets.append(Outlet(sink, live=feed.facts.live, on_failure=feed.interrupt))
                for step in itertools.chain([first], steps):
                    self._deliver(step)
                    on_frame()
                self._close_outlets(hurry=feed.facts.live or any(outlet.error for outlet in self._outlets))
            except BaseException:
                for event in self._segmenter.finish():
                    self._deliver(event)
                self._close_outlets(hurry=True)
                raise
        for outlet in self._outlets:
            if outlet.error:
                raise outlet.error

    def _deliver(self, step: Segmented | Sound | Event) -> None:
        if isinstance(step, Segmented):
            self.tally.count_frame(step.frame)
        item = self.tally.count_event(step) if isinstance(step, Event) else step
        for outlet in self._outlets:
            outlet.send(item)
        for event in step.result.events if isinstance(step, Segmented) else ():
            self._deliver(event)

    def _close_outlets(self, *, hurry: bool) -> None:
        for outlet in self._outlets:
            outlet.queue.close()
        deadline = time.monotonic() + PATIENCE
        for outlet in self._outlets:
            may_be_stuck = outlet.sink.watched or is_pipe(outlet.sink.target)
            if hurry and not outlet.done.wait(deadline - time.monotonic()):
                outlet.queue.close(hurry=True)
            if not (hurry and may_be_stuck):
                outlet.done.wait()

    def _dropped(self) -> int:
        """Frames that the segmenter missed, and those that the slowest output did."""
        return self._feed.dropped + max((outlet.queue.dropped for outlet in self._outlets), default=0)
