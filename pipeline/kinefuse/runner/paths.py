"""Each object's whole life as one record. Points in the plane are complex numbers."""

import math
import statistics
from collections.abc import Iterator

from kinefuse.objects.observation import Object
from kinefuse.result import Result
from kinefuse_stream.writing.records import Record

STEP = 0.25  # of its girth; shorter steps would add the outline's flicker to the length
MOST_SAMPLES = 1000  # for each object; past that, every other one is dropped


class _Path:
    def __init__(self, id_: int, time: float) -> None:
        self._id, self._time, self._count, self._every = id_, time, 0, 1
        self._samples: list[tuple[float, complex, int]] = []  # time, centre and area
        self._length, self._step, self._zones = 0.0, 0j, set[str]()

    def extend(self, found: Object, time: float, zones: tuple[str, ...]) -> None:
        x, y, width, height = found.box
        self._last = time, complex(x + width / 2, y + height / 2), found.area
        self._step, self._time = self._step + complex(*found.velocity) * (time - self._time), time
        if abs(self._step) > STEP * math.sqrt(found.area):
            self._length, self._step = self._length + abs(self._step), 0j
        if self._count % self._every == 0:
            self._samples.append(self._last)
        if len(self._samples) > MOST_SAMPLES:
            self._samples, self._every = self._samples[::2], 2 * self._every
        self._count += 1
        self._zones.update(zones)

    def record(self) -> Record:
        samples = self._samples + [self._last] * (self._samples[-1] is not self._last)
        path = [[round(time, 3), place.real, place.imag] for time, place, _ in samples]
        length, duration = self._length + abs(self._step), self._time - samples[0][0]
        return {
            "id": self._id,
            "start": path[0][0],
            "end": path[-1][0],
            "first": path[0][1:],
            "last": path[-1][1:],
            "length": round(length, 1),
            "speed": round(length / duration if duration else 0, 1),
            "area": statistics.median_low(area for *_, area in self._samples),
            "zones": sorted(self._zones),
            "path": path,
        }


class Paths:
    def __init__(self) -> None:
        self._open: dict[int, _Path] = {}

    def extended(self, result: Result) -> Iterator[Record]:
        """The records of the objects that will not be seen again."""
        for found in result.objects:
            path = self._open.setdefault(found.id, _Path(found.id, result.time))
            path.extend(found, result.time, result.zones_of(found))
        for id_ in sorted(self._open.keys() - result.remembered):
            yield self._open.pop(id_).record()

    def finish(self) -> Iterator[Record]:
        return (path.record() for path in self._open.values())
