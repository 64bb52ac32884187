"""One self-contained page about a scan. The page lays itself out, from the data that is gathered here."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from kinefuse.objects.events import Event
from kinefuse_app.grouping import grouped
from kinefuse_app.scan.clips import Cut
from kinefuse_app.scan.findings import Findings, clock_time
from kinefuse_app.scan.period import Period, local
from kinefuse_app.scan.problems import problems_in
from kinefuse_app.scan.recordings import Recording
from kinefuse_app.scan.thumbnails import heat_map, shrunk_to
from kinefuse_app.web.pages import page
from kinefuse_stream.writing.targets import writing_to

PICTURE_BYTES = 14_000_000  # in all; a browser takes a second over a few times that


def write_report(
    path: Path,
    findings: Mapping[Recording, Findings],
    cuts: Mapping[tuple[Recording, Event], Cut],
    failures: Sequence[str],
    period: Period,
) -> None:
    contents = _Contents(cuts, path.absolute().parent, period)
    for recordings in grouped(findings, lambda recording: recording.camera):
        contents.add_camera({recording: findings[recording] for recording in recordings})
    share = PICTURE_BYTES / (sum(map(len, contents.pictures)) or 1)
    stream = page("report.html").stream(
        data={"cameras": contents.cameras, "events": contents.events},
        pictures=(shrunk_to(picture, share) for picture in contents.pictures),
        problems=[*problems_in(findings), *(("", cause) for cause in failures)],
        footage=clock_time(sum(found.covered - found.unreadable for found in findings.values()))[:-2],
        files=sum(len(recording.files) for recording, found in findings.items() if found.covered),
    )
    with writing_to(path):
        stream.dump(str(path), "utf-8", errors="backslashreplace")


class _Contents:
    def __init__(self, cuts: Mapping[tuple[Recording, Event], Cut], folder: Path, period: Period) -> None:
        self._cuts, self._folder, self._period = cuts, folder, period
        self.cameras: list[dict[str, Any]] = []
        self.events: list[dict[str, Any]] = []
        self.pictures: list[str] = []  # the others refer to these by number

    def add_camera(self, findings: Mapping[Recording, Findings]) -> None:
        first = next(iter(findings))
        backdrop = next((found.backdrop for found in findings.values() if found.backdrop), None)
        heats = [found.heat for found in findings.values() if found.heat is not None]
        for recording, found in findings.items():
            self._add_events(recording, found)
        self.cameras.append(
            {
                "name": first.files[0].source.name if first.clock_at(0) is None else first.camera,
                "dated": first.clock_at(0) is not None,
                "spans": [span for each in findings.items() for span in self._spans(*each)],
                "backdrop": self._picture(backdrop if heats else None),
                "heat": self._picture(
                    heat_map(backdrop, np.sum(heats, axis=0)) if backdrop and heats else None
                ),
            }
        )

    def _add_events(self, recording: Recording, found: Findings) -> None:
        moments = found.best_moments()
        for event in found.motion:
            file = recording.file_at(event.start)
            best = moments.get(event)
            cut = self._cuts.get((recording, event))
            self.events.append(
                {
                    "camera": len(self.cameras),
                    "at": _wall(recording, event.start),
                    "length": round(event.end - event.start, 1),
                    "size": round(100 * best.share, 2) if best else 0,
                    "zones": event.zones,
                    "box": [round(part, 3) for part in event.box or (0, 0, 1, 1)],
                    "file": file.source.name,
                    "offset": round(event.start - file.offset, 1),
                    "picture": self._picture(best.picture if best else None),
                    "clip": cut and link_to(cut.path, self._folder),
                    "lead": cut and round(max(event.start - cut.begins, 0), 2),
                }
            )

    def _spans(self, recording: Recording, found: Findings) -> Iterator[tuple[str, float, float]]:
        """What was read, and over that what could not be, and the gaps: each kind, start and length."""
        for start, end in recording.asked_for(self._period):
            yield "read", _wall(recording, start), round(max(min(end, found.reached) - start, 0), 1)
        for event in found.events:
            if event.type in ("unreadable", "gap"):
                yield event.type, _wall(recording, event.start), round(event.end - event.start, 1)

    def _picture(self, jpeg: str | None) -> int | None:
        if jpeg is None:
            return None
        self.pictures.append(jpeg)
        return len(self.pictures) - 1


def _wall(recording: Recording, time: float) -> float:
    """The local time as if it were UTC, so that the page shows the same in every time zone."""
    clock = recording.clock_at(time)
    return round(time if clock is None else local(clock).replace(tzinfo=UTC).timestamp(), 2)


def link_to(clip: Path, folder: Path) -> str:
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(clip, folder)).as_posix()))
    except ValueError:  # on Windows, from another drive
        return clip.as_uri()
