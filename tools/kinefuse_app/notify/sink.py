"""Passes a camera's events on, each with a picture."""

from collections.abc import Sequence
from typing import Protocol

from kinefuse.result import Result
from kinefuse.runner.sinks import Sink
from kinefuse_app.jpeg import as_jpeg
from kinefuse_app.moments import BestMoment
from kinefuse_stream.reading.frames import Frame
from kinefuse_stream.writing.records import Record

QUALITY = 88


class Listener:
    """None of its methods may wait for a network."""

    def frame(self, frame: Frame, result: Result) -> None:
        pass

    def event(self, record: Record, snapshot: bytes | None) -> None:
        pass

    def close(self) -> None:
        pass


class Keeper(Protocol):
    """Stores an event's files, before anyone is told of them."""

    def catch_up(self) -> None: ...

    def keep(self, record: Record, snapshot: bytes | None) -> Record:
        """The keys that name them."""

    def close(self) -> None: ...


def notice(record: Record, camera: str) -> Record:
    return {**record, "camera": camera, "clip": None, "snapshot": None}


class NotifyingSink(Sink):
    """It leaves its listeners open, since they can outlast a run."""

    takes, needs_labels, writes = ("frame", "event"), False, False

    def __init__(
        self,
        camera: str,
        listeners: Sequence[Listener],
        keeper: Keeper | None = None,
        *,
        watched: bool = False,
    ) -> None:
        self.target, self._listeners, self._keeper, self.watched = camera, listeners, keeper, watched
        self._best, self._is_busy = BestMoment(), False
        self._latest: Result | None = None

    def frame(self, frame: Frame, result: Result) -> None:
        self._latest = result
        if self._is_busy:
            self._best.offer(result)
        if self._keeper:
            self._keeper.catch_up()
        for listener in self._listeners:
            listener.frame(frame, result)

    def event(self, record: Record) -> None:
        shown = None
        if record["type"] == "motion-start" and (shown := self._latest):
            self._is_busy = True
            self._best.offer(shown)
        elif record["type"] == "motion":
            self._is_busy, shown = False, self._best.take()
        snapshot = as_jpeg(shown.frame, quality=QUALITY) if shown else None
        record = {
            **notice(record, self.target),
            **(self._keeper.keep(record, snapshot) if self._keeper else {}),
        }
        for listener in self._listeners:
            listener.event(record, snapshot)

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()
