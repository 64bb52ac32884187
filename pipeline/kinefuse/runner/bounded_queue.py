"""The bounded queue between two threads."""

import threading
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class BoundedQueue(Generic[T]):
    """Holds `depth` frames. When it is full the producer waits, or, if it is `lossy`, the oldest frame goes.

    What is not a frame, such as an event, is never dropped.
    """

    def __init__(self, depth: int, *, lossy: bool) -> None:
        self._depth, self._lossy = depth, lossy
        self._items: deque[tuple[T, bool]] = deque()
        self._frames = 0
        self._changed = threading.Condition()
        self.closed = False
        self.dropped = 0

    def put(self, item: T, *, is_frame: bool) -> None:
        with self._changed:
            if not self._lossy:
                self._changed.wait_for(lambda: self.closed or self._has_room(is_frame))
            if self.closed:
                return
            if is_frame and self._frames == self._depth:
                del self._items[[queued for _, queued in self._items].index(True)]
                self._frames, self.dropped = self._frames - 1, self.dropped + 1
            self._items.append((item, is_frame))
            self._frames += is_frame
            self._changed.notify_all()

    def _has_room(self, is_frame: bool) -> bool:
        return self._frames < self._depth if is_frame else len(self._items) < 100 * self._depth

    def close(self, *, hurry: bool = False) -> None:
        """Take no more. The consumer gets what is queued; in a `hurry`, one frame of it at most."""
        with self._changed:
            self.closed = True
            while hurry and self._frames > 1:
                self._frames -= 1
                del self._items[max(n for n, (_, is_frame) in enumerate(self._items) if is_frame)]
            self._changed.notify_all()

    def __iter__(self) -> Iterator[T]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self.closed)
                if not self._items:
                    return
                item, is_frame = self._items.popleft()
                self._frames -= is_frame
                self._changed.notify_all()
            yield item
