"""A sink on a thread of its own, so that a slow one holds up no other."""

import threading
from collections.abc import Callable
from contextlib import closing

from kinefuse.runner.bounded_queue import BoundedQueue, Kind
from kinefuse.runner.segmenting import Segmented
from kinefuse.runner.sinks import Sink
from kinefuse_stream.reading.frames import AudioPacket
from kinefuse_stream.writing.records import Record
from kinefuse_stream.writing.targets import writing_to

DEPTH = 2  # frames


class SinkThread:
    def __init__(self, sink: Sink, *, live: bool, on_failure: Callable[[], None]) -> None:
        self.sink, self._on_failure = sink, on_failure
        self.error: BaseException | None = None
        self.queue: BoundedQueue[Segmented | AudioPacket | Record] = BoundedQueue(
            DEPTH, lossy=live or sink.watched
        )
        self.done = threading.Event()  # an interrupted Thread.join can take a running thread for dead
        threading.Thread(target=self._write, name="writer", daemon=True).start()

    def send(self, item: Segmented | AudioPacket | Record) -> None:
        kind: Kind = (
            "frame" if isinstance(item, Segmented) else "audio" if isinstance(item, AudioPacket) else "event"
        )
        if kind in self.sink.takes:
            self.queue.put(item, kind)

    def _write(self) -> None:
        try:
            with writing_to(self.sink.target), closing(self.sink) as sink:
                for item in self.queue:
                    if isinstance(item, Segmented):
                        sink.frame(*item)
                    elif isinstance(item, AudioPacket):
                        sink.sound(item)
                    else:
                        sink.event(item)
        except BaseException as error:
            self.error = error
            self.queue.close()
            self._on_failure()
        finally:
            self.done.set()
