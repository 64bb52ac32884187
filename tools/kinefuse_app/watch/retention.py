"""Deletes the oldest clips, with their snapshots, to keep within the limits."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kinefuse_app.jpeg import is_snapshot
from kinefuse_stream.writing.clips import is_clip, is_named_as_clip

SWEEP_EVERY, LEAST_PAUSE = 600.0, 1.0  # seconds
_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


class _File(NamedTuple):
    changed: float
    size: int
    path: Path


class Retention:
    """A file is ours if it has our place and name, and says so inside. No other counts, or is deleted."""

    def __init__(
        self, folder: Path, cameras: Sequence[str], days: float | None, gigabytes: float | None
    ) -> None:
        self._folder, self._cameras = folder, cameras
        self._most_age, self._most_bytes = 86400 * (days or math.inf), 1e9 * (gigabytes or math.inf)
        self._open: dict[str, Path | None] = dict.fromkeys(cameras)
        self._listings: dict[Path, tuple[int, list[_File]]] = {}
        self._verdicts: dict[_File, bool] = {}
        self._due = threading.Event()
        if days or gigabytes:
            threading.Thread(target=self._for_ever, name="retention", daemon=True).start()

    def writing(self, camera: str, clip: Path | None) -> None:
        self._open[camera] = clip
        self._due.set()

    def sweep(self) -> None:
        files = sorted(self._files())
        self._verdicts = {
            file: self._verdicts[file] if file in self._verdicts else _is_ours(file.path) for file in files
        }
        ours = [file for file in files if self._verdicts[file]]
        excess = sum(file.size for file in ours) - self._most_bytes
        for file in ours:
            if excess <= 0 and time.time() - file.changed <= self._most_age:
                break
            if file.path.with_suffix(".mp4") not in self._open.values():
                file.path.unlink(missing_ok=True)
                excess -= file.size
                if file.path.parent.name < time.strftime("%Y-%m-%d"):
                    with contextlib.suppress(OSError):  # it goes only when it is empty
                        file.path.parent.rmdir()

    def _files(self) -> Iterator[_File]:
        """An older day is listed again only when its folder changes."""
        listings, self._listings = self._listings, {}
        for camera in self._cameras:
            days = sorted(day for day in (self._folder / camera).glob(_DAY) if day.is_dir())
            for day in days:
                stamp, known = day.stat().st_mtime_ns, listings.get(day)
                if not known or known[0] != stamp or day in days[-2:]:
                    known = stamp, list(_listed(day, camera))
                self._listings[day] = known
                yield from known[1]

    def _for_ever(self) -> None:
        while True:
            began = time.monotonic()
            try:
                self.sweep()
            except OSError as error:
                logging.getLogger("kinefuse").warning("cannot delete old clips: %s", error)
            time.sleep(max(LEAST_PAUSE, 50 * min(time.monotonic() - began, 1)))
            self._due.wait(min(SWEEP_EVERY, self._most_age / 10))
            self._due.clear()


def _listed(day: Path, camera: str) -> Iterator[_File]:
    for path in day.iterdir():
        named = path.name.startswith(f"{camera}-") and is_named_as_clip(path.with_suffix(".mp4"))
        if named and path.suffix in (".mp4", ".jpg") and not path.is_symlink():
            with contextlib.suppress(FileNotFoundError):
                stat = path.stat()
                yield _File(stat.st_mtime, stat.st_size, path)


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return is_snapshot(path) if path.suffix == ".jpg" else is_clip(path)
    return False
