"""What a scan finds in a stretch of footage, and how stretches are joined."""

import base64
import bisect
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from kinefuse.arrays import Array
from kinefuse.objects.events import PAUSE, Event

HEAT_SHAPE = (54, 96)
_JOINED_WITHIN = {"motion": PAUSE, "unreadable": 0.1}  # seconds


@dataclass(frozen=True)
class Highlight:
    """The moment of an event at which most was moving."""

    time: float
    share: float  # of the frame
    picture: str  # JPEG, in base 64


@dataclass
class Findings:
    events: list[Event] = field(default_factory=list)
    reached: float = 0  # seconds
    covered: float = field(default=0, kw_only=True)  # of those, read or unreadable; set once joined
    error: str | None = None  # why a file could not be opened, or broke off
    highlights: list[Highlight] = field(default_factory=list)
    heat: Array | None = None  # float32 HEAT_SHAPE: seconds for which each place moved
    backdrop: str | None = None  # JPEG, in base 64

    @property
    def motion(self) -> list[Event]:
        return [event for event in self.events if event.type == "motion"]

    @property
    def unreadable(self) -> float:
        return sum(event.end - event.start for event in self.events if event.type == "unreadable")

    def best_moments(self) -> dict[Event, Highlight]:
        """For each motion event, the best of the highlights that its chunks offered."""
        events = self.motion
        starts = [event.start for event in events]
        ranked = sorted(self.highlights, key=lambda highlight: highlight.share)
        return {events[bisect.bisect(starts, each.time) - 1]: each for each in ranked}

    def without_pictures(self) -> Self:
        """Only a report needs the rest, which adds up over thousands of files."""
        return replace(self, highlights=[], heat=None, backdrop=None)

    def to_json(self) -> str:
        heat = None if self.heat is None else base64.b64encode(self.heat.astype("<f4").tobytes()).decode()
        return json.dumps(asdict(replace(self, heat=None)) | {"heat": heat})

    @classmethod
    def from_json(cls, text: str) -> Self:
        found = cls(**(stored := json.loads(text)))
        found.events = [_event(**event) for event in stored["events"]]
        found.highlights = [Highlight(**highlight) for highlight in stored["highlights"]]
        if stored["heat"]:
            found.heat = np.frombuffer(base64.b64decode(stored["heat"]), "<f4").reshape(HEAT_SHAPE)
        return found


def _event(zones: Sequence[str] = (), box: Any = None, **rest: Any) -> Event:
    return Event(zones=tuple(zones), box=box and tuple(box), **rest)


def joined(stretches: Iterable[Findings]) -> Findings:
    """One recording's findings. An event seen from both sides of a seam comes out once."""
    whole, events = Findings(), []
    ids = defaultdict[tuple[int, int], int](itertools.count(1).__next__)  # each stretch counts its own
    for number, found in enumerate(stretches):
        events += [replace(event, id=ids[number, event.id]) if event.id else event for event in found.events]
        whole.highlights += found.highlights
        whole.reached, whole.error = max(whole.reached, found.reached), whole.error or found.error
        whole.backdrop = whole.backdrop or found.backdrop
        if found.heat is not None:
            whole.heat = found.heat if whole.heat is None else whole.heat + found.heat
    latest: dict[str, int] = {}
    for event in sorted(events, key=lambda event: (event.start, event.type, event.end)):
        last = whole.events[latest[event.type]] if event.type in latest else None
        if (
            last
            and last.reason == event.reason
            and event.start - last.end < _JOINED_WITHIN.get(event.type, 0)
        ):
            whole.events[latest[event.type]] = last.joined(event)
        else:
            latest[event.type] = len(whole.events)
            whole.events.append(event)
    return whole


def clock_time(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"
