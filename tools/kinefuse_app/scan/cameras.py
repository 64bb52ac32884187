"""When each file began, and which camera it is from, as far as the files' names tell."""

import itertools
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from kinefuse_app.grouping import distinct, grouped, some_of
from kinefuse_app.scan.clock import CUT, Dated, dated
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.period import Span
from kinefuse_stream.errors import UsageError

_CHANNEL = r"(?i:cam(?:era)?|ch(?:annel|n)?)[-_ ]?\d+"
_HASH = r"(?<![^\W_])(?=[A-Fa-f]*\d)[\dA-Fa-f]{6,}(?![^\W_])"
_NUMBER = re.compile(rf"{_CHANNEL}|({_HASH}|(?<![^\W_])\d+|\d{{4,}})")
_ANY_NUMBER = re.compile(rf"{_CHANNEL}|({_HASH}|\d+)")
_LONG = 5  # characters, from which a number after the time is a size or a set of flags


class Names:
    def __init__(self, inputs: Sequence[Input], pattern: str | None) -> None:
        found = {source: dated(source.address, pattern) for source in inputs if source.is_file}
        if pattern and not any("given" in name.readings for name in found.values()):
            raise UsageError(f"--clock {pattern!r} matches no file's name or folders")
        self.starts: dict[Input, float] = {}  # POSIX times
        self._rests = {source: name.rest for source, name in found.items()}
        self.ambiguous: list[Input] = []
        for family in grouped(
            found, lambda source: re.sub(r"\d+", "", _masked(self._rests[source], _NUMBER))
        ):
            self._settle({source: found[source] for source in family if found[source].readings})
        self._followed_at = {
            earlier: self.starts[later]
            for alike in grouped(sorted(self.starts, key=self.starts.__getitem__), self._rests.get)
            for earlier, later in itertools.pairwise(alike)
            if self.starts[later] > self.starts[earlier]
        }

    def _settle(self, names: Mapping[Input, Dated]) -> None:
        """A recorder writes all its dates one way, so one that can be read only that way settles the rest."""
        ways = set.intersection(*(set(name.readings) for name in names.values())) if names else set()
        clocks = {}
        for source, name in names.items():
            readings = {name.readings[way] for way in ways or name.readings}
            if len(readings) == 1 and (clock := readings.pop()):
                clocks[source] = clock
            else:
                self.ambiguous.append(source)
        self.starts |= {source: clock.timestamp() for source, clock in clocks.items()}
        self._cut_calendar_folders(clocks)

    def _cut_calendar_folders(self, clocks: Mapping[Input, datetime]) -> None:
        """Below a date, a folder is part of it if it is named after every file's month, day or hour."""
        rests = {source: self._rests[source].split("/") for source in clocks}
        for alike in grouped(rests, lambda source: len(rests[source])):
            for depth in range(1, len(rests[alike[0]]) - 1):
                if all(_is_calendar(rests[source], depth, clocks[source]) for source in alike):
                    for source in alike:
                        rests[source][depth] = CUT
        self._rests |= {source: "/".join(parts) for source, parts in rests.items()}

    def latest_end(self, source: Input) -> float | None:
        """When the next file that is surely of the same camera began."""
        return self._followed_at.get(source)

    def cameras(self, spans: Mapping[Input, Span]) -> dict[str, list[Input]]:
        """The files that have a time, by a name for their camera."""
        found: dict[str, list[Input]] = {}
        for family in grouped(spans, lambda source: _masked(self._rests[source], self._numbers(source))):
            for camera in self._told_apart(family, spans):
                found.setdefault(camera[0], []).extend(camera[1])
        return dict(zip(_shortened(list(found)), found.values(), strict=True))

    def _numbers(self, source: Input) -> re.Pattern[str]:
        """Beside a time, `door2` is a camera. Without one it is likelier the second file."""
        return _NUMBER if source in self.starts else _ANY_NUMBER

    def _told_apart(self, family: list[Input], spans: Mapping[Input, Span]) -> list[tuple[str, list[Input]]]:
        """The names differ only in numbers. Those that are not the camera's go, unless files then overlap."""
        fields = {source: _fields(self._rests[source], self._numbers(source)) for source in family}
        serial, long = set(), set()
        for place, column in enumerate(zip(*fields.values(), strict=True)):
            values, first = {field[0] for field in column}, column[0]
            if len(values) == len(family) and (
                len(family) > 2 or len(first[0]) > 2 or (len(family) == 2 and family[0] not in self.starts)
            ):
                serial.add(place)
            if len(first[0]) >= _LONG and CUT in first.string[first.string.rfind("/") + 1 : first.start()]:
                long.add(place)
        for dropped in (serial | long, serial, set()):
            names = {
                source: _without(self._rests[source], [fields[source][n] for n in sorted(dropped)])
                for source in family
            }
            cameras = grouped(family, names.get)
            if 4 * sum(_overlaps([spans[source] for source in camera]) for camera in cameras) < len(family):
                break
        return [(names[camera[0]], camera) for camera in cameras]

    def warn_of_doubt(self, timed: Iterable[Input]) -> None:
        if doubtful := sorted(source.name for source in set(self.ambiguous) - set(timed)):
            logging.getLogger("kinefuse").warning(
                "the time in %s can be read in several ways, so it is not used; say which with --clock",
                some_of(doubtful),
            )


def _is_calendar(parts: list[str], depth: int, clock: datetime) -> bool:
    is_number = parts[depth].isdecimal() and len(parts[depth]) <= 2
    return (
        is_number
        and CUT in "".join(parts[:depth])
        and int(parts[depth]) in (clock.month, clock.day, clock.hour)
    )


def _fields(rest: str, numbers: re.Pattern[str]) -> list[re.Match[str]]:
    return [match for match in numbers.finditer(rest, rest.rfind("/") + 1) if match[1]]


def _masked(rest: str, numbers: re.Pattern[str]) -> str:
    return _without(rest, _fields(rest, numbers))


def _without(text: str, fields: Sequence[re.Match[str]]) -> str:
    for field in reversed(fields):
        text = text[: field.start()] + CUT + text[field.end() :]
    return text


def _overlaps(spans: list[Span]) -> int:
    """How many begin in the first half of the one before."""
    return sum(later[0] <= (start + end) / 2 for (start, end), later in itertools.pairwise(sorted(spans)))


def _shortened(rests: Sequence[str]) -> list[str]:
    """Distinct names for people: what tells the cameras apart, or for a lone one, its folder too."""
    paths = [
        [
            tidy
            for part in rest.split("/")
            if (tidy := re.sub(f"[-_., ]*({CUT}[-_., ]*)+", "-", part).strip("-"))
        ]
        for rest in rests
    ]
    undated = [list(filter(None, rest.partition(CUT)[0].split("/")[:-1])) for rest in rests]
    shared = shared_depth(undated)
    shared -= len(rests) == 1 or any(len(path) <= shared for path in paths)
    return distinct("/".join(path[max(shared, 0) :]) or "camera" for path in paths)


def shared_depth(paths: Sequence[Sequence[str]]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False)))
