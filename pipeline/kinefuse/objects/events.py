"""Motion events, from objects that persist and travel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kinefuse.objects.observation import Observation

PAUSE = 2.0  # seconds without movement that end an event
# At the default sensitivity. Lengths are parts of the frame's size, the square root of its area.
PERSISTENCE = 0.5  # seconds; longer than an insect or a raindrop is in view
LEAST_TRAVEL, MOST_TRAVEL = 0.025, 0.06  # what an object must cover; between these, a third of its girth
STRIDE = 0.008  # the least move that counts as one; slower than one per PAUSE is standing still
HEADING_MEMORY = 0.5  # seconds
STEADY = 0.6  # the part of the flow within that which must go one way
BORNE_OUT = 0.3  # the part of an outline's travel that the flow must show too
CREEP = 0.001  # and the least that it must add up to
LEAST_OBSERVATIONS = 3
_UNDECIDED_FOR = 3.0  # seconds past the pause that an event waits for a slow starter to prove itself


@dataclass(frozen=True)
class Event:
    """`start` and `end` are in seconds; they are equal for what happens in an instant."""

    type: str
    start: float
    end: float
    reason: str | None = None


@dataclass
class _Journey:
    """An object's movement since it last stood still. Points in the plane are complex numbers."""

    began: float
    last_stride: float
    last_seen: float
    observations: int = 0
    outline: complex = 0
    flow: complex = 0
    at_last_stride: complex = 0
    heading: complex = 0  # the recent flow, summed
    effort: float = 0  # and its lengths, summed
    travelled: bool = False
    counts: bool = False


class MotionEvents:
    def __init__(self, sensitivity: float) -> None:
        self._strictness = 4 ** (1 - 2 * sensitivity)
        self._journeys: dict[int, _Journey] = {}
        self._open: Event | None = None
        self._quiet_since = -math.inf

    @property
    def busy(self) -> bool:
        """Whether an event is open."""
        return self._open is not None

    def update(
        self, observations: Sequence[Observation], time: float, elapsed: float, frame_size: float
    ) -> list[Event]:
        """The events that begin or end on this frame."""
        moving = list(
            filter(None, (self._advanced(seen, time, elapsed, frame_size) for seen in observations))
        )
        self._journeys = {id_: j for id_, j in self._journeys.items() if time - j.last_seen <= PAUSE}
        began = min((journey.began for journey in moving), default=time)
        events = []
        if self._open and self._is_over(self._open, began if moving else None, time):
            events += self.finish()
        if moving and not self._open:
            start = max(began, self._quiet_since)
            events.append(Event("motion-start", start, start))
            self._open = Event("motion", start, time)
        elif moving and self._open:
            self._open = Event("motion", self._open.start, time)
        return events

    def finish(self) -> list[Event]:
        """Close the open event, as at the end of the video or of the signal."""
        event, self._open = self._open, None
        if event:
            self._quiet_since = event.end
        return [event] if event else []

    def _is_over(self, event: Event, resumed: float | None, time: float) -> bool:
        deadline = event.end + PAUSE
        if resumed is not None:
            return resumed >= deadline
        undecided = any(
            j.at_last_stride and not j.counts and j.began < deadline and j.last_seen == time
            for j in self._journeys.values()
        )
        return time >= deadline + (_UNDECIDED_FOR if undecided else 0)

    def _advanced(self, seen: Observation, time: float, elapsed: float, frame_size: float) -> _Journey | None:
        """The object's journey, if it has just made a stride that counts."""
        journey = self._journeys.get(seen.id)
        if journey is None or time - journey.last_stride > PAUSE + elapsed:
            journey = self._journeys[seen.id] = _Journey(time, time, time)
        journey.last_seen, journey.observations = time, journey.observations + 1
        journey.outline += complex(*seen.shift) / frame_size
        journey.flow += complex(*seen.flow) / frame_size
        fading = math.exp(-elapsed / HEADING_MEMORY)
        journey.heading = fading * journey.heading + complex(*seen.flow) / frame_size
        journey.effort = fading * journey.effort + math.hypot(*seen.flow) / frame_size
        strode = self._is_stride(journey)
        if strode:
            if not journey.at_last_stride:  # it may have stood for most of the wait
                journey.began = max(journey.began, time - PAUSE / 4)
            journey.at_last_stride, journey.last_stride = journey.outline, time
            travel = abs(journey.outline)
            needed = self._strictness * min(max(seen.girth / frame_size / 3, LEAST_TRAVEL), MOST_TRAVEL)
            borne_out = _along(journey.flow, journey.outline) > BORNE_OUT * travel
            journey.travelled |= travel >= needed and borne_out
        duration = time - journey.began + elapsed + 1e-6
        lasted = duration >= self._strictness * PERSISTENCE and journey.observations >= LEAST_OBSERVATIONS
        just_moved = time - journey.last_stride < HEADING_MEMORY and not journey.counts
        journey.counts |= journey.travelled and lasted and just_moved
        return journey if journey.counts and (strode or just_moved) else None

    def _is_stride(self, journey: _Journey) -> bool:
        """Outlines also flicker, with digits, glints and rain. Then no texture goes steadily their way."""
        stride = journey.outline - journey.at_last_stride
        long_enough = abs(stride) >= STRIDE * min(self._strictness, 1)
        return long_enough and _along(journey.heading, stride) >= max(STEADY * journey.effort, CREEP)


def _along(vector: complex, direction: complex) -> float:
    return (vector * direction.conjugate()).real / abs(direction)
