"""A camera's files: its log, and a snapshot and clips for each event. A full disk stops none of the rest."""

import contextlib
import logging
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from kinefuse_app.notify.outbox import Outbox
from kinefuse_app.notify.sink import Listener
from kinefuse_app.watch.retention import Retention
from kinefuse_stream.errors import OutputError
from kinefuse_stream.writing.clips import ClipRecorder, clip_name, is_clip
from kinefuse_stream.writing.records import Record, open_events
from kinefuse_stream.writing.tape import Tape
from kinefuse_stream.writing.targets import create_new, writing_to

LONGEST_CLIP = 180.0  # seconds


class EventLog(Listener):
    """Lines wait in memory until the disk has room. The file is opened for each, so it can be rotated."""

    def __init__(self, path: Path) -> None:
        self.path, self.outbox = path, Outbox(f"cannot write {path}", self._append)

    def event(self, record: Record, snapshot: bytes | None) -> None:
        self.outbox.put(record)

    def close(self) -> None:
        self.outbox.close()

    def _append(self, record: Record) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            with contextlib.closing(open_events(str(self.path), append=True)) as log:
                log.write(record)
        except OSError:
            os.truncate(self.path, size)  # half a line would stay
            raise


class Recorder:
    def __init__(self, folder: Path, camera: str, tape: Tape, retention: Retention) -> None:
        self._folder, self._camera, self._retention = folder, camera, retention
        self._clips = ClipRecorder(tape, LONGEST_CLIP)
        self._paths: list[Path] = []  # of the open event's clips
        self._snapshot: Path | None = None
        self.trouble: str | None = None

    def catch_up(self) -> None:
        with self._despite_the_disk():
            self._clips.catch_up()

    def keep(self, record: Record, snapshot: bytes | None) -> Record:
        if record["type"] == "motion-start":
            self._start, self._paths, self._snapshot, self.trouble = record, [], None, None
            with self._despite_the_disk():
                self._clips.begin(record["start"], self._next_clip)
        elif record["type"] == "motion":
            self.close()
        else:
            return {}
        if snapshot:
            with self._despite_the_disk():
                self._write_snapshot(snapshot)
        clips, picture = list(map(self._name, self._paths)), self._snapshot and self._name(self._snapshot)
        return {"clip": clips[0] if clips else None, "snapshot": picture} | (
            {"clips": clips} if len(clips) > 1 else {}
        )

    def close(self) -> None:
        with self._despite_the_disk():
            self._clips.end()
        self._retention.writing(self._camera, None)

    def _next_clip(self, time: float) -> Path:
        later = time - self._start["start"] if self._paths else 0
        self._paths.append(self._create(later, ".mp4"))
        self._retention.writing(self._camera, self._paths[-1])
        return self._paths[-1]

    def _write_snapshot(self, jpeg: bytes) -> None:
        """The first is replaced in one step, since someone may be fetching it."""
        path = self._snapshot or self._create(0, ".jpg")
        fresh = path.with_name(".snapshot")
        try:
            fresh.write_bytes(jpeg)
            self._snapshot = fresh.replace(path)
        finally:
            fresh.unlink(missing_ok=True)
            if not self._snapshot:
                path.unlink()

    def _create(self, later: float, suffix: str) -> Path:
        clock = datetime.fromisoformat(self._start["clock"]) + timedelta(seconds=later)
        day = self._folder / self._camera / f"{clock:%Y-%m-%d}"
        day.mkdir(parents=True, exist_ok=True)
        return create_new(day / (clip_name(self._camera, clock) + suffix))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    @contextlib.contextmanager
    def _despite_the_disk(self) -> Iterator[None]:
        try:
            with writing_to(self._folder / self._camera):
                yield
        except OutputError as error:
            if not self.trouble:
                logging.getLogger("kinefuse").warning("%s", error)
            self.trouble = f"Clips are being lost: {error}"
            with contextlib.suppress(OutputError), writing_to(""):
                self._clips.abandon()
            if self._paths and not is_clip(self._paths[-1]):  # nothing of it can be played
                with contextlib.suppress(OSError):
                    self._paths.pop().unlink()
