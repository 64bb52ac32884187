"""The time of day that a recorder put in a file's name or folders."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from typing import NamedTuple

from kinefuse_stream.errors import UsageError

CUT = "\0"  # stands where a date or a time was taken out of a path
_FOLDERS = 5  # above a file, that may hold its date

_YEAR = r"(?P<year>(?:19[89]|20\d)\d)"
_DATE = rf"(?<!\d){_YEAR}[-_./Y]?(?P<month>0[1-9]|1[0-2])[-_./M]?(?P<day>[0-3]\d)D?"
_THEN = r"(?:[-_T.,/@ ]{0,3}| at )"
_HOUR = r"(?P<hour>[0-2]\d|(?<!\d)\d(?=[.:]))"
_MINUTE = r"(?P<mark>[hH]?[-_.:/]?)(?P<minute>[0-5]\d)[mM]?"
_SECOND = r"[-_.:/]?(?P<second>[0-5]\d)(?:[sS]\d{0,2}|\.?(?P<milli>\d{3})(?:\d{3})?)?"
_HALF = r"(?:[\s_-]?(?P<half>[AaPp][Mm])(?![A-Za-z]))?"
_OFFSET = r"(?P<offset>\+\d\d:?\d\d|-[01]\d:\d\d|(?<=:\d\d)-[01]\d[03]0)(?![\d:])"
_ZONE = rf"(?!\d){_HALF}(?:(?P<utc>Z(?![A-Za-z]))|{_OFFSET})?"
_END_WITH_DATE = r"20\d\d[-_.]?\d\d[-_.]?\d\d[-_T ]?\d\d[-.:]?\d\d[-.:]?\d\d"
_END = rf"(?:[-_~](?:{_END_WITH_DATE}|\d\d[-.:]\d\d[-.:]\d\d)(?!\d))?"
_FLAGS = r"(?:\[\w\]\[\d+@\d+\]\[\d+\])?"  # Dahua's
_TIME = f"{_HOUR}{_MINUTE}{_SECOND}{_ZONE}{_END}{_FLAGS}"
_IN_THE_NAME = r"(?=[^/]*$)"
_YEAR_LAST = rf"(?<!\d)(?P<a>\d\d?(?=\D)|\d\d)[-_./]?(?P<b>\d\d?(?=\D)|\d\d)[-_./]?{_YEAR}"
_SHORT_DATE = r"(?<!\d)(?P<a>\d\d)[-_.]?(?P<b>\d\d)[-_.]?(?P<c>\d\d)"
_BETWEEN = r"(?!\d)(?P<between>[^/]*/(?:.*/)?[^/]*?)(?<![^\W_])"

_PATTERNS = [
    re.compile(pattern + _IN_THE_NAME)
    for pattern in (
        _DATE + _THEN + _TIME,
        _YEAR_LAST + _THEN + _TIME,
        _DATE + _THEN + _HOUR + _MINUTE + _ZONE,
        _YEAR_LAST + _THEN + _HOUR + _MINUTE + _ZONE,
        rf"{_DATE}/{_HOUR}(?P<between>/[^/]+/)(?P<minute>\d\d)\.(?P<second>\d\d)(?P<utc>)$",  # Frigate's
        _DATE + _BETWEEN + r"(?!\d\d(?P=month)(?P=day)[-_]\d{6})" + _TIME,
        _YEAR_LAST + _BETWEEN + _TIME,
        r"(?<!\d)(?P<epoch>1[4-9]\d{8})(?:\.?(?P<milli>\d{3}))?(?!\d)(?:[-_]\d{10,13})?",
        _SHORT_DATE + _THEN + _TIME,
    )
]
_DATED_FOLDER = re.compile(
    r"(?<![^\W_])(?:(?:\d\d?[-_.]?){2}20\d\d|20\d\d(?:[-_. YMDHT]?\d\d)+[DH]?|(?<=/)20\d\d(?=/))"
    r"(?![^\W_])(?=.*/)"
)
_ORDERS = {"dmy": ("day", "month", "year"), "mdy": ("month", "day", "year"), "ymd": ("year", "month", "day")}
_DIRECTIVES = {"Y": r"\d{4}", "f": r"\d{1,6}", "j": r"\d{1,3}", "z": r"(?:Z|[-+][\d:]+)", "%": "%"}


class Dated(NamedTuple):
    rest: str  # the path without its suffix, and with a CUT for each date or time
    readings: dict[str, datetime | None]  # by each way in which it can be read; None is as no time at all


def dated(path: str, pattern: str | None = None) -> Dated:
    """`pattern` is the user's, for `strptime`, and is tried first."""
    whole = PurePath(path)
    far = "/".join(whole.parts[: -_FOLDERS - 1])
    near = "/".join(("", *whole.parts[-_FOLDERS - 1 : -1], whole.stem))
    for match, readings in _matches(near, whole.suffix, pattern):
        if any(readings.values()):
            between = match.groupdict().get("between")
            rest = near[: match.start()] + CUT + (between + CUT if between else "") + near[match.end() :]
            return Dated(far + _DATED_FOLDER.sub(CUT, rest), readings)
    return Dated(far + _DATED_FOLDER.sub(CUT, near), {})


def _matches(
    text: str, suffix: str, pattern: str | None
) -> Iterator[tuple[re.Match[str], dict[str, datetime | None]]]:
    if pattern:
        usual_time = "" if re.search("%[HI]", pattern) else f"(?:{_THEN}{_TIME})?"
        wanted = f"(?P<given>{_as_regex(pattern)}){usual_time}"
        for match in reversed(list(re.finditer(wanted, text + suffix))):
            with contextlib.suppress(ValueError):
                clock, fields = datetime.strptime(match["given"], pattern), _fields(match)
                date = {name: str(getattr(clock, name)) for name in ("year", "month", "day")}
                yield match, {"given": _readings(fields | date).get("ymd") if "hour" in fields else clock}
    # The name outranks the folders.
    for start, patterns in ((text.rfind("/") + 1, _PATTERNS[:4]), (0, _PATTERNS)):
        for usual in patterns:
            if found := usual.search(text, start):
                yield found, _readings(_fields(found))


def _fields(match: re.Match[str]) -> dict[str, str]:
    return {key: value for key, value in match.groupdict().items() if value is not None}


def _readings(fields: dict[str, str]) -> dict[str, datetime | None]:
    milli = int(fields.get("milli", 0))
    if "epoch" in fields:
        return {"epoch": datetime.fromtimestamp(int(fields["epoch"]) + milli / 1000, UTC)}
    hour, minute, second = (int(fields.get(name, 0)) for name in ("hour", "minute", "second"))
    if half := fields.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    offset = "Z" if "utc" in fields else fields.get("offset")
    zone = datetime.strptime(offset, "%z").tzinfo if offset else None
    readings: dict[str, datetime | None] = {}
    for order, (year, month, day) in _dates(fields).items():
        with contextlib.suppress(ValueError):
            readings[order] = datetime(year, month, day, hour, minute, second, 1000 * milli, zone)
    if ("second" not in fields or "between" in fields) and fields.get("mark") == "" and not hour:
        readings["serial number"] = None  # as 0001 may be
    return readings


def _dates(fields: dict[str, str]) -> dict[str, tuple[int, int, int]]:
    if "a" not in fields:
        return {"ymd": (int(fields["year"]), int(fields["month"]), int(fields["day"]))}
    dates, numbers = {}, [int(fields[name]) for name in ("a", "b", "c" if "c" in fields else "year")]
    for order, names in _ORDERS.items():
        date = dict(zip(names, numbers, strict=True))
        dates[order] = 2000 + date["year"] % 100, date["month"], date["day"]
    return dates


def _as_regex(pattern: str) -> str:
    def directive(letter: str) -> str:
        return r"[^\W\d_]+" if letter in "aAbBpZ" else _DIRECTIVES.get(letter, r"\d\d?")

    parts = re.split(r"%(.)", pattern)
    return r"(?<!\d)" + "".join(directive(part) if n % 2 else re.escape(part) for n, part in enumerate(parts))


def check_pattern(pattern: str) -> None:
    sample = datetime(2026, 3, 14, 19, 47, tzinfo=UTC)
    with contextlib.suppress(ValueError, re.error):
        if datetime.strptime(sample.strftime(pattern), pattern).date() == sample.date():
            return
    raise UsageError(
        f"--clock {pattern!r} does not give a year, a month and a day; write one like '%d-%m-%Y_%H%M%S'"
    )
