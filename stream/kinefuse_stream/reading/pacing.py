"""A recording that stands in for a camera."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from kinefuse_stream.reading.frames import Frame, Item, Source


class Paced:
    """A recording, delivered no faster than it was filmed."""

    def __init__(self, recording: Source, *, live: bool) -> None:
        self._recording = recording
        self._interrupted = threading.Event()
        self.info = replace(recording.info, live=live)

    def __iter__(self) -> Iterator[Item]:
        began: float | None = None
        for item in self._recording:
            if isinstance(item, Frame) and not item.is_before(self.info.start):
                began = time.monotonic() - item.time if began is None else began
                if self._interrupted.wait(began + item.time - time.monotonic()):
                    return
                item.arrived = time.monotonic()
            yield item

    def interrupt(self) -> None:
        self._interrupted.set()
        self._recording.interrupt()

    def close(self) -> None:
        self._recording.close()
