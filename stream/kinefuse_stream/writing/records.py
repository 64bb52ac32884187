"""Objects and events as text, flushed line by line."""

import codecs
import csv
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

type Record = Mapping[str, Any]

_FIRST_EVENT_COLUMNS = ("type", "source", "start", "end", "clock", "reason")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class JsonLines:
    encoding = "utf-8"

    def __init__(self, target: str, *, append: bool = False) -> None:
        torn = _last_line(target) if append else b""
        self._file = open(  # noqa: SIM115
            sys.stdout.fileno() if target == "-" else target,
            "a" if append else "w",
            encoding=self.encoding,
            errors="backslashreplace",
            newline="",
            closefd=target != "-",
        )
        if torn:  # by a power cut, say
            self._file.write(self._ending(torn))

    def _ending(self, torn: bytes) -> str:
        return "\n"

    def write(self, record: Record) -> None:
        self._put(record)
        self._file.flush()

    def _put(self, record: Record) -> None:
        self._file.write(json.dumps(record) + "\n")

    def close(self) -> None:
        self._file.close()


class MotChallenge(JsonLines):
    """A line for each object; frames and coordinates count from 1."""

    def _put(self, record: Record) -> None:
        for found in record["objects"]:
            x, y, width, height = found["box"]
            row = (
                record["frame"] + 1,
                found["id"],
                x + 1,
                y + 1,
                width,
                height,
                found["confidence"],
                -1,
                -1,
                -1,
            )
            self._file.write(",".join(map(str, row)) + "\n")


class _Table(JsonLines):
    encoding = "utf-8-sig"  # Excel needs the mark to read UTF-8
    columns: tuple[str, ...]

    def __init__(self, target: str, *, append: bool = False) -> None:
        super().__init__(target, append=append)
        self._table = csv.writer(self._file)
        if append and Path(target).stat().st_size:  # an older log has fewer columns
            with Path(target).open(encoding=self.encoding, errors="replace") as file:
                self.columns = tuple(file.readline().rstrip().split(","))
        else:
            self._table.writerow(self.columns)
        self._file.flush()

    def _ending(self, torn: bytes) -> str:
        return '"' * (torn.count(b'"') % 2) + "\r\n"

    def _put(self, record: Record) -> None:
        self._table.writerow(_cell(record.get(column)) for column in self.columns)


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = (";" if value and isinstance(value[0], str) else " ").join(map(str, value))
    # A leading apostrophe keeps a spreadsheet from running a name as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


class ObjectTable(_Table):
    columns = ("frame", "time", "id", "label", "x", "y", "width", "height", "area", "vx", "vy", "confidence")

    def _put(self, record: Record) -> None:
        for found in record["objects"]:
            shape = *found["box"], found["area"], *found["velocity"], found["confidence"]
            self._table.writerow((record["frame"], record["time"], found["id"], found["label"], *shape))


class EventTable(_Table):
    columns = (*_FIRST_EVENT_COLUMNS, "zones", "box", "confidence", "line", "id", "direction")


class TrackTable(_Table):
    columns = (
        "id",
        "start",
        "end",
        "first_x",
        "first_y",
        "last_x",
        "last_y",
        "length",
        "speed",
        "area",
        "zones",
    )

    def _put(self, record: Record) -> None:
        places = zip(self.columns[3:7], (*record["first"], *record["last"]), strict=True)
        super()._put({**record, **dict(places)})


def open_tracks(target: str) -> JsonLines:
    return (TrackTable if _is_table(target) else JsonLines)(target)


def open_objects(target: str) -> JsonLines:
    return {".txt": MotChallenge, ".csv": ObjectTable}.get(Path(target).suffix.lower(), JsonLines)(target)


def open_events(target: str, *, append: bool = False) -> JsonLines:
    return (EventTable if _is_table(target) else JsonLines)(target, append=append)


def is_event_log(target: str) -> bool:
    """Whether events can be added to it: it is a file that begins as ours do, or there is none yet."""
    if not os.path.isfile(target):
        return target != "-" and not os.path.exists(target)
    with Path(target).open("rb") as file:
        head = file.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
    start = ",".join(_FIRST_EVENT_COLUMNS).encode() if _is_table(target) else b'{"type"'
    return head.startswith(start) or start.startswith(head)


def _is_table(target: str) -> bool:
    return Path(target).suffix.lower() == ".csv"


def _last_line(target: str) -> bytes:
    """What follows the file's last line break."""
    with Path(target).open("ab+") as file:
        file.seek(max(file.tell() - 8192, 0))
        return file.read().rpartition(b"\n")[2]
