"""The producer: a source, read ahead on a thread of its own."""

import threading
from collections.abc import Iterator

from kinefuse.runner.bounded_queue import BoundedQueue, Kind
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import AudioPacket, Frame, Item, Source, SourceEvent

DEPTH = 2  # frames; networks deliver them in twos now and then, and more would only add delay and memory
_PARTING_WAIT = 0.2  # seconds; a reader stuck in a read closes its source when that returns
_KINDS: dict[type, Kind] = {Frame: "frame", AudioPacket: "audio", SourceEvent: "event"}
_PIPED_MP4 = "an ordinary MP4 or MOV cannot be piped, so give its path, or pipe MPEG-TS or Matroska"


class ReaderThread:
    """Owns the source. An error in reading is raised again in the thread that iterates."""

    def __init__(self, source: Source, *, converts: bool = False) -> None:
        """It `converts` a recording's frames for a consumer that would have to itself."""
        self._source, self.info, self._converts = source, source.info, converts and not source.info.live
        self._queue: BoundedQueue[Item] = BoundedQueue(DEPTH, lossy=self.info.live)
        self._error: BaseException | None = None
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._read, name="reader", daemon=True)

    @property
    def dropped(self) -> int:
        return self._queue.dropped

    def __iter__(self) -> Iterator[Item]:
        self._thread.start()
        yield from self._queue
        if self._error:
            raise self._error

    def interrupt(self) -> None:
        """End the iteration, from any thread."""
        self._queue.close(hurry=True)
        self._source.interrupt()

    def close(self) -> None:
        self.interrupt()
        self._released.set()
        if self._thread.ident is None:
            self._source.close()
        else:
            self._thread.join(_PARTING_WAIT)

    def _read(self) -> None:
        try:
            for item in _with_a_frame(self._source):
                if self._queue.closed:
                    break
                if isinstance(item, Frame) and self._converts:
                    _ = item.picture
                self._queue.put(item, _KINDS[type(item)])
        except BaseException as error:
            self._error = None if self._queue.closed else error
        finally:
            self._queue.close()
            self._released.wait()  # outputs still copy from the source's audio stream
            self._source.close()


def _with_a_frame(source: Source) -> Iterator[Item]:
    """Holds all back until the first frame, so that a source without one fails before any output is made."""
    items, early = iter(source), []
    for item in items:
        if isinstance(item, Frame) and item.is_before(source.info.start):
            yield item
            continue
        early.append(item)
        if isinstance(item, Frame):
            yield from early
            early.clear()
            yield from items
            return
    if any(isinstance(item, SourceEvent) and item.end > source.info.start for item in early):
        cause = _PIPED_MP4 if source.info.name == "-" else "the video is damaged"
        raise SourceError(f"{source.info.name}: not one frame could be decoded; {cause}")
    length = f"; it lasts {source.info.duration:g} s" if source.info.duration else ""
    raise SourceError(f"{source.info.name}: it has no frames in the time asked for{length}")
