"""Events, and the joining of objects' movements into one for the whole scene."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

PAUSE = 2.0  # seconds without movement that end an event
_UNDECIDED_FOR = 3.0  # seconds past the pause that an event waits for a slow starter to prove itself
_SUSTAINING = 0.3  # of the evidence that starts an event
_BACKDATED = 5.0  # seconds, at most, by which an event starts before it is confirmed

type UnitBox = tuple[float, float, float, float]  # x, y, width and height, in parts of the frame


@dataclass(frozen=True)
class Event:
    """`start` and `end` are in seconds; they are equal for what happens in an instant."""

    type: str
    start: float
    end: float
    reason: str | None = None
    zones: tuple[str, ...] = ()  # the named ones that motion touched
    box: UnitBox | None = None  # round all that moved
    confidence: float | None = None
    line: str | None = None  # these three are a crossing's
    id: int | None = None
    direction: str | None = None

    def joined(self, other: Self) -> Self:
        """One event that covers both."""
        return replace(
            self,
            start=min(self.start, other.start),
            end=max(self.end, other.end),
            zones=tuple(sorted({*self.zones, *other.zones})),
            box=_union(self.box, other.box) if self.box and other.box else self.box or other.box,
            confidence=max(self.confidence or 0, other.confidence or 0) or None,
        )


def _union(a: UnitBox, b: UnitBox) -> UnitBox:
    left, top = min(a[0], b[0]), min(a[1], b[1])
    return left, top, max(a[0] + a[2], b[0] + b[2]) - left, max(a[1] + a[3], b[1] + b[3]) - top


def enough_evidence(sensitivity: float) -> float:
    return math.pow(8, 1 - 2 * sensitivity)


class MotionEvents:
    def __init__(self, quiet_until: float = -math.inf) -> None:
        self._undecided: dict[int, Event] = {}  # each object's movement since it last paused, until it counts
        self._quiet_since = quiet_until
        self._zone_times: dict[str, float] = {}
        self.open: Event | None = None

    def zones_in_motion(self, time: float) -> list[str]:
        return sorted(name for name, last in self._zone_times.items() if time - last < PAUSE)

    def update(
        self, moves: Mapping[int, Event], weights: Mapping[int, float], time: float, elapsed: float
    ) -> list[Event]:
        """The events that begin or end on this frame, given what each moving object did in it.

        A weight of 1 starts one. Less keeps it open, since a faint mover is lost and found under new ids.
        """
        waiting = self._undecided = {
            id_: move for id_, move in self._undecided.items() if time - move.end <= PAUSE + elapsed
        }
        counted = []
        for id_, move in moves.items():
            waiting[id_] = waiting[id_].joined(move) if id_ in waiting else move
            if weights[id_] >= (_SUSTAINING if self.open else 1):
                counted.append(waiting.pop(id_))
        began = max(min((move.start for move in counted), default=time), time - _BACKDATED)
        events = (
            self.finish()
            if self.open and self._is_over(self.open, began if counted else None, time, elapsed)
            else []
        )
        starts = bool(counted) and not self.open
        for move in counted:
            move = replace(move, start=max(began, self._quiet_since))
            self.open = self.open.joined(move) if self.open else move
            self._zone_times |= dict.fromkeys(move.zones, time)
        if starts and self.open:
            events.append(replace(self.open, type="motion-start", end=self.open.start))
        return events

    def finish(self) -> list[Event]:
        """Close the open event, as at the end of the video or of the signal."""
        event, self.open, self._zone_times = self.open, None, {}
        if event:
            self._quiet_since = event.end
        return [event] if event else []

    def _is_over(self, event: Event, resumed: float | None, time: float, elapsed: float) -> bool:
        deadline = event.end + max(PAUSE, 1.5 * elapsed)
        if resumed is not None:
            return resumed >= deadline
        undecided = any(move.start < deadline and time - move.end < 0.5 for move in self._undecided.values())
        return time >= deadline + _UNDECIDED_FOR * undecided
