"""From the paths that a user gives to the chunks that workers take."""

import glob
import itertools
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from kinefuse_stream.address import Kind, kind_of, public_name
from kinefuse_stream.errors import SourceError, UsageError
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.reading.pictures import picture_paths
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.writing.clips import copy_suffix

# In seconds. Each chunk pays for a warm-up, and a kill loses one for each worker.
LEAST_SPLIT, LONGEST_CHUNK = 60, 120
VIDEO_SUFFIXES = {
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts",
    ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut",
    ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
}  # fmt: skip


@dataclass(frozen=True)
class Input:
    name: str  # as the user would write it, and safe to show
    address: str  # as any worker can open it

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once, and only by this process."""
        return self.address == "-" or Path(self.address).is_fifo()


@dataclass(frozen=True)
class Probe:
    """What opening an input told."""

    duration: float | None = None
    seekable: bool = False
    copy_suffix: str | None = None  # the container that clips can be copied into
    error: str | None = None

    def spans(self) -> list[tuple[float, float | None]]:
        """The same on any machine, so that the events do not depend on the number of workers."""
        duration = self.duration if self.seekable and self.duration else 0
        count = 2 * math.ceil(duration / (2 * LONGEST_CHUNK)) if duration >= LEAST_SPLIT else 1
        starts = [round(n * duration / count, 3) for n in range(count)]
        return list(itertools.zip_longest(starts, starts[1:]))


def find_inputs(paths: Sequence[str], *, but: str | None) -> list[Input]:
    """Folders are searched to any depth, except for `but`. A file reached twice is scanned once."""
    excluded = Path(but).resolve() if but else None
    inputs: dict[object, Input] = {}
    for given in paths:
        for name in _expanded(given, excluded):
            remote = kind_of(name) in (Kind.URL, Kind.STDIN)
            address = name if remote else str(Path(name).absolute())
            inputs.setdefault(address if remote else Path(name).resolve(), Input(public_name(name), address))
    return list(inputs.values())


def _expanded(given: str, excluded: Path | None) -> list[str]:
    if kind_of(given) is Kind.CAMERA:
        raise UsageError(f"{given} is a camera; scan is for recordings, so use kinefuse run")
    if kind_of(given) is not Kind.PICTURES:
        return [given]
    matches = [Path(given)] if Path(given).is_dir() else map(Path, glob.glob(given, recursive=True))  # noqa: PTH207
    files = (path for match in matches for path in (match.rglob("*") if match.is_dir() else [match]))
    videos = [
        str(path)
        for path in files
        if path.suffix.lower() in VIDEO_SUFFIXES
        and not (path.name.startswith(".") or path.is_dir() or excluded in path.resolve().parents)
    ]
    if not videos and not picture_paths(given):
        raise SourceError(f"{given}: no videos or pictures there; check the path")
    return natsorted(videos) or [given]


def probe(source: Input) -> Probe:
    if source.is_stream:
        return Probe()
    try:
        with closing(open_source(source.address, ReadOptions())) as opened:
            if opened.info.live:
                raise SourceError(f"{opened.info.name}: a live stream has no end; use kinefuse run")
            if not isinstance(opened, Recording):
                return Probe(opened.info.duration, seekable=True)
            seekable = opened.packets.seekable and opened.packets.runs_forwards()
            return Probe(opened.info.duration, seekable, copy_suffix(opened) if seekable else None)
    except SourceError as error:
        return Probe(error=cause_of(error, source))


def cause_of(error: SourceError, source: Input) -> str:
    return str(error).removeprefix(f"{public_name(source.address)}: ")
