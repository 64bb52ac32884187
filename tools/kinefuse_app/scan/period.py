"""The time of day that `--since` and `--until` ask for. It imports nothing heavy."""

import contextlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self

type Span = tuple[float, float]  # POSIX times
type Moment = datetime | date | time

LONGEST_FILE = 86400.0  # seconds that a file is taken to last, where nothing tells


def moment(text: str) -> Moment:
    padded = re.sub(r"(^|[ T])(\d:)", r"\g<1>0\2", text.strip())
    with contextlib.suppress(ValueError):
        if re.match(r"\d\d:", padded):
            return time.fromisoformat(padded).replace(tzinfo=None)
        return date.fromisoformat(padded) if len(padded) <= 10 else datetime.fromisoformat(padded)
    raise ValueError(f"{text!r} is not a date or time; give one like '2026-03-14 19:47', 2026-03-14 or 19:47")


def local(posix: float) -> datetime:
    return datetime.fromtimestamp(posix).astimezone()


def merged(spans: Iterable[Span], within: float = 0) -> list[Span]:
    """Each is joined to the one before, if it starts `within` so many seconds of that one's end."""
    joined: list[Span] = []
    for start, end in spans:
        joined.append((joined.pop()[0] if joined and start - joined[-1][1] <= within else start, end))
    return joined


@dataclass(frozen=True)
class Period:
    """A time alone means each day, and a date alone takes in the whole of that day."""

    since: Moment | None = None
    until: Moment | None = None

    @classmethod
    def of(cls, since: Moment | None, until: Moment | None) -> Self:
        """Beside a date and time, a time alone is the nearest such."""
        if isinstance(since, datetime) and isinstance(until, time):
            until = datetime.combine(since.date() + timedelta(until <= since.time()), until)
        if isinstance(since, time) and isinstance(until, datetime):
            since = datetime.combine(until.date() - timedelta(since >= until.time()), since)
        return cls(since, until)

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def is_empty(self) -> bool:
        first, last = self._bounds()
        return first >= last or (isinstance(self.since, time) and self.since == self.until)

    def within(self, start: float, end: float) -> list[Span]:
        """The parts of a span that were asked for."""
        first, last = self._bounds()
        start, end = max(start, first), min(end, last)
        if start >= end:
            return []
        if not (isinstance(self.since, time) or isinstance(self.until, time)):
            return [(start, end)]
        opens, closes = (each if isinstance(each, time) else time() for each in (self.since, self.until))
        overnight = timedelta(closes <= opens)
        days = [local(start).date() + timedelta(n) for n in range(-2, int(end - start) // 86400 + 3)]
        spans = [
            (datetime.combine(day, opens).timestamp(), datetime.combine(day + overnight, closes).timestamp())
            for day in days
        ]
        return [(max(start, a), min(end, b)) for a, b in spans if a < end and b > start]

    def _bounds(self) -> Span:
        return _instant(self.since, 0, -math.inf), _instant(self.until, 1, math.inf)


def _instant(given: Moment | None, days_on: int, otherwise: float) -> float:
    if not isinstance(given, date):
        return otherwise
    if not 1971 < given.year < 3000:  # beyond what some systems can convert
        return math.copysign(math.inf, given.year - 2000)
    return (
        given if isinstance(given, datetime) else datetime.combine(given + timedelta(days_on), time())
    ).timestamp()
