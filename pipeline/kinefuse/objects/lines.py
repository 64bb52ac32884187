"""Counts the objects that cross lines. Points in the plane are complex numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from kinefuse.objects.events import Event
from kinefuse.objects.observation import Observation
from kinefuse.objects.zones import Line


@dataclass
class _Passage:
    """An object's dealings with one line."""

    place: complex
    counted_on_the_right: bool  # the side on which it was last clear of the line, or first seen
    crossed_at: float | None = None  # when its centre last went over, if that was between the line's ends


class LineCounter:
    """A crossing counts once the object is clear of the line or gone, so that to dither on it counts once."""

    def __init__(self, lines: Mapping[str, Line]) -> None:
        self._lines = lines
        self._passages: dict[tuple[str, int], _Passage] = {}
        self._credible: set[int] = set()
        self.counts = Counter[tuple[str, str]]()  # by line and direction

    def update(
        self,
        observations: Sequence[Observation],
        credible: Set[int],
        remembered: Set[int],
        time: float,
        shape: tuple[int, ...],
    ) -> list[Event]:
        """Only `credible` objects count, as a flag can cross a line too."""
        self._credible |= credible
        settled = [key for key in self._passages if key[1] not in remembered]
        for name, ends in self._lines.items():
            first, second = (complex(x * shape[1], y * shape[0]) for x, y in ends)
            settled += [
                (name, seen.id)
                for seen in observations
                if self._is_clear(name, seen, first, second - first, time)
            ]
        events = [event for key in settled if (event := self._crossing(*key))]
        self._passages = {key: passage for key, passage in self._passages.items() if key[1] in remembered}
        self._credible &= remembered
        return events

    def _is_clear(self, name: str, seen: Observation, first: complex, along: complex, time: float) -> bool:
        place = (seen.centre - first) / along  # the line runs from 0 to 1, and its right is above 0j
        passage = self._passages.setdefault((name, seen.id), _Passage(place, place.imag > 0))
        last, passage.place = passage.place, place
        if (last.imag > 0) != (place.imag > 0):
            meets = last.real + (place.real - last.real) * last.imag / (last.imag - place.imag)
            passage.crossed_at = time if 0 <= meets <= 1 else None
        left, top, right, bottom = seen.box
        breadth = ((right - left) * abs(along.imag) + (bottom - top) * abs(along.real)) / abs(along) ** 2
        return abs(place.imag) > breadth / 2

    def _crossing(self, name: str, id_: int) -> Event | None:
        passage = self._passages[name, id_]
        on_the_right = passage.place.imag > 0
        if id_ not in self._credible or on_the_right == passage.counted_on_the_right:
            return None
        passage.counted_on_the_right = on_the_right
        time, direction = passage.crossed_at, "in" if on_the_right else "out"
        if time is None:  # it went round the end
            return None
        self.counts[name, direction] += 1
        return Event("crossing", time, time, line=name, id=id_, direction=direction)
