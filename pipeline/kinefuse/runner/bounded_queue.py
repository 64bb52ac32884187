"""The bounded queue between two threads."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import Literal

type Kind = Literal["frame", "audio", "event"]

WAKE_EVERY = 0.1  # seconds; on Windows, Ctrl-C cannot interrupt a wait for a lock
_SMALL_ITEMS = 200  # audio packets or events


class BoundedQueue[T]:
    """Holds `depth` frames. When it is full the producer waits, or, if it is `lossy`, the oldest item goes.

    An event is never dropped.
    """

    def __init__(self, depth: int, *, lossy: bool) -> None:
        self._depth, self._lossy = depth, lossy
        self._items: deque[tuple[T, Kind]] = deque()
        self._counts = Counter[Kind]()
        self._changed = threading.Condition()
        self.closed = False
        self.dropped = 0  # frames

    def put(self, item: T, kind: Kind) -> None:
        room = self._depth if kind == "frame" else _SMALL_ITEMS
        with self._changed:
            self._wait_for(lambda: self._lossy or self._counts[kind] < room)
            if self.closed:
                return
            if self._counts[kind] >= room and kind != "event":
                self._remove([queued for _, queued in self._items].index(kind))
                self.dropped += kind == "frame"
            self._items.append((item, kind))
            self._counts[kind] += 1
            self._changed.notify_all()

    def close(self, *, hurry: bool = False) -> None:
        """Take no more. The consumer gets what is queued; in a `hurry`, one frame of it at most."""
        with self._changed:
            self.closed = True
            while hurry and self._counts["frame"] > 1:
                self._remove(max(n for n, (_, kind) in enumerate(self._items) if kind == "frame"))
            self._changed.notify_all()

    def __iter__(self) -> Iterator[T]:
        while True:
            with self._changed:
                self._wait_for(lambda: bool(self._items))
                if not self._items:
                    return
                item = self._remove(0)
                self._changed.notify_all()
            yield item

    def _wait_for(self, ready: Callable[[], bool]) -> None:
        while not (self.closed or ready()):
            self._changed.wait(WAKE_EVERY)

    def _remove(self, place: int) -> T:
        item, kind = self._items[place]
        del self._items[place]
        self._counts[kind] -= 1
        return item
