"""Objects and events as text, flushed line by line."""

import csv
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Record = Mapping[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class JsonLines:
    encoding = "utf-8"

    def __init__(self, target: str) -> None:
        self._file = open(  # noqa: SIM115
            sys.stdout.fileno() if target == "-" else target,
            "w",
            encoding=self.encoding,
            errors="backslashreplace",
            newline="",
            closefd=target != "-",
        )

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
            self._file.write(
                f"{record['frame'] + 1},{found['id']},{x + 1},{y + 1},{width},{height},1,-1,-1,-1\n"
            )


class _Table(JsonLines):
    encoding = "utf-8-sig"  # Excel needs the mark to read UTF-8
    columns: tuple[str, ...]

    def __init__(self, target: str) -> None:
        super().__init__(target)
        self._table = csv.writer(self._file)
        self._table.writerow(self.columns)
        self._file.flush()


class ObjectTable(_Table):
    columns = ("frame", "time", "id", "label", "x", "y", "width", "height", "area", "vx", "vy")

    def _put(self, record: Record) -> None:
        for found in record["objects"]:
            shape = *found["box"], found["area"], *found["velocity"]
            self._table.writerow((record["frame"], record["time"], found["id"], found["label"], *shape))


class EventTable(_Table):
    columns = ("type", "source", "start", "end", "clock", "reason")

    def _put(self, record: Record) -> None:
        cells = (record.get(column) for column in self.columns)
        # A leading apostrophe keeps a spreadsheet from running a file's name as a formula.
        self._table.writerow(
            f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(_FORMULA_STARTS) else c for c in cells
        )


def open_objects(target: str) -> JsonLines:
    return {".txt": MotChallenge, ".csv": ObjectTable}.get(Path(target).suffix.lower(), JsonLines)(target)


def open_events(target: str) -> JsonLines:
    return EventTable(target) if Path(target).suffix.lower() == ".csv" else JsonLines(target)
