"""Messages on their way to a receiver that may be slow or away."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from kinefuse_stream.network import retry_delays

BACKLOG = 2000  # messages; past that the oldest go
PARTING_WAIT = 3.0  # seconds
log = logging.getLogger("kinefuse")


class Outbox[T]:
    """Delivers in order, on a thread of its own. A message whose delivery raises OSError is tried again."""

    def __init__(self, name: str, deliver: Callable[[T], None]) -> None:
        self._name, self._deliver = name, deliver
        self._waiting: deque[T] = deque(maxlen=BACKLOG)
        self._changed, self._closed, self._is_sending = threading.Condition(), threading.Event(), False
        self.trouble: str | None = None
        threading.Thread(target=self._send, name="outbox", daemon=True).start()

    def put(self, message: T) -> None:
        with self._changed:
            self._waiting.append(message)
            self._changed.notify_all()

    @property
    def is_empty(self) -> bool:
        return not (self._waiting or self._is_sending)

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_empty, PARTING_WAIT)
            if left := len(self._waiting) + self._is_sending:
                log.warning("%s never got the last %d of its messages", self._name, left)
            self._closed.set()
            self._changed.notify_all()

    def _send(self) -> None:
        while True:
            with self._changed:
                self._is_sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if self._closed.is_set():
                    return
                message, self._is_sending = self._waiting.popleft(), True
            for delay in retry_delays():
                if self._try(message) or self._closed.wait(delay):
                    break

    def _try(self, message: T) -> bool:
        before = self.trouble
        try:
            self._deliver(message)
        except OSError as error:
            self.trouble = f"{self._name}: {error.strerror or error}"
            if not before:
                log.warning("%s; retrying", self.trouble)
            return False
        self.trouble = None
        if before:
            log.warning("%s: working again", self._name)
        return True
