"""A camera's past motion events: from memory, from its log, and from the names of its clips."""

import contextlib
import itertools
import json
import mmap
import os
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from kinefuse.runner.sinks import name_of_clip
from kinefuse_stream.address import portable
from kinefuse_stream.writing.records import Record

REMEMBERED = 40  # events, with their pictures; the disk may be full, or there may be no log
_CLIP_CLOCK = re.compile(r"-(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)\.mp4")

type Entry = dict[str, Any]


class Archive(NamedTuple):
    log: Path | None = None
    folder: Path | None = None  # that clips and snapshots are named from
    stem: str | None = None  # of clips that the log does not name


class History:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._recent: deque[Record] = deque(maxlen=2 * REMEMBERED)
        self.pictures: dict[str, bytes] = {}  # by an entry's key
        self.revision = 0

    def add(self, record: Record, picture: bytes | None) -> None:
        if record["type"] == "motion-start":
            self._open = _key(record)
        if picture:
            self.pictures = dict([*self.pictures.items()][-REMEMBERED:]) | {self._open: picture}
        if record["type"] in ("motion-start", "motion"):
            self._recent.append(record)
            self.revision += 1

    def entries(self, before: float, count: int) -> list[Entry]:
        """The latest first, by `at`, which is a POSIX time where there is a clock."""
        found: dict[str, Entry] = {}
        for source in (self._named_clips(), _paired(self._logged()), _paired(reversed(self._recent.copy()))):
            for entry in itertools.islice((each for each in source if each["at"] < before), count):
                found[entry["key"]] = self._with_files(entry)
        entries = sorted(found.values(), key=lambda entry: -entry["at"])[:count]
        for entry, next_at in zip(entries, [before, *(each["at"] for each in entries)], strict=False):
            if entry["clips"] and entry.get("length") is None and not self.archive.stem:
                entry["clips"] += self._continuations(entry["clips"][0], entry["at"], next_at)
        return entries

    def _continuations(self, first: str, start: float, end: float) -> list[str]:
        """The later clips of a long event are named only in its last line, which a power cut can prevent."""
        folder = self.archive.folder or Path()
        clocks = (
            (path, _CLIP_CLOCK.search(path.name)) for path in sorted((folder / first).parent.glob("*.mp4"))
        )
        return [
            path.relative_to(folder).as_posix()
            for path, clock in clocks
            if clock and start < _named_time(clock).timestamp() < end
        ]

    def _with_files(self, entry: Entry) -> Entry:
        """Only those that are still there."""
        _, folder, stem = self.archive
        clips = [f"{name_of_clip(stem, entry)}.mp4"] if stem else entry.get("clips") or [entry.get("clip")]

        def kept(name: object) -> bool:
            return bool(folder and isinstance(name, str) and os.path.isfile(folder / name))

        return entry | {
            "clips": list(filter(kept, clips)),
            "snapshot": entry.get("snapshot") if kept(entry.get("snapshot")) else None,
            "remembered": entry["key"] in self.pictures,
        }

    def _logged(self) -> Iterator[Record]:
        """From the end, so that the latest come at once however long the log is."""
        if not self.archive.log:
            return
        with (
            contextlib.suppress(OSError, ValueError),  # as for an empty file
            self.archive.log.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            end = len(text)
            while end > 0:
                start = text.rfind(b"\n", 0, end - 1) + 1
                with contextlib.suppress(ValueError):  # a torn line
                    if (line := text[start:end]).startswith(b'{"type": "motion') and b'"clock"' in line:
                        yield json.loads(line)
                end = start

    def _named_clips(self) -> Iterator[Entry]:
        _, folder, stem = self.archive
        if not (folder and stem):
            return
        for path in sorted(folder.glob("*.mp4"), reverse=True):
            if clock := _CLIP_CLOCK.fullmatch(path.name.removeprefix(portable(stem))):
                yield _entry({"clock": _named_time(clock).isoformat()})


def _named_time(clock: re.Match[str]) -> datetime:
    return datetime.fromisoformat(":".join(clock.groups())).astimezone()


def _paired(records: Iterator[Record]) -> Iterator[Entry]:
    """Backwards, each start with its end. An event that is still open, or that a kill cut off, has none."""
    end: Record | None = None
    for record in records:
        if record["type"] == "motion":
            end = record
            continue
        own = {key: end[key] for key in ("zones", "clips", "snapshot") if key in end} if end else {}
        yield _entry({**record, **own, "length": end and round(end["end"] - end["start"], 1)})
        end = None


def _key(start: Record) -> str:
    return str(start["clock"][:19] if "clock" in start else start["start"])


def _entry(start: Record) -> Entry:
    at = int(datetime.fromisoformat(start["clock"]).timestamp()) if "clock" in start else start["start"]
    return {**start, "key": _key(start), "at": at}
