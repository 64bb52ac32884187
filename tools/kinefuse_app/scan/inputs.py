"""From the paths that a user gives to the inputs that are scanned."""

import glob
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from natsort import natsorted

from kinefuse_app.grouping import some_of
from kinefuse_stream.address import Kind, kind_of, normalised, public_name
from kinefuse_stream.errors import SourceError, UsageError
from kinefuse_stream.reading import pictures
from kinefuse_stream.reading.opening import holds_video
from kinefuse_stream.writing.formats import is_pipe
from kinefuse_stream.writing.targets import Identity, identity

# These count as video even when they cannot be opened, so that their loss is reported.
VIDEO_SUFFIXES = {
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264",
    ".h265", ".hevc", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4",
    ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".tod", ".trp", ".ts", ".vob", ".webm", ".wmv", ".y4m",
}  # fmt: skip


@dataclass(frozen=True)
class Input:
    name: str  # as the user would write it, and safe to show
    address: str  # as any worker can open it
    found_in: str | None = field(default=None, compare=False)  # a folder or glob, unless named itself

    @property
    def is_file(self) -> bool:
        return kind_of(self.address) is Kind.FILE and not self.is_stream

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once, and only by this process."""
        return is_pipe(self.address)


def find_inputs(paths: Sequence[str]) -> list[Input]:
    """Folders are searched to any depth. Each file is scanned once."""
    search, inputs = _Search(), dict[Identity, Input]()
    for given in map(normalised, paths):
        for name in search.expanded(given):
            remote = kind_of(name) in (Kind.URL, Kind.STDIN)
            address = name if remote else str(Path(name).absolute())
            inputs.setdefault(
                address if remote else os.path.realpath(name),
                Input(public_name(name), address, None if name == given else given),
            )
    if skipped := natsorted(set(search.skipped), key=str):
        logging.getLogger("kinefuse").info("left out what is hidden or is not video: %s", some_of(skipped, 3))
    return list(inputs.values())


def cause_of(error: Exception, source: Input) -> str:
    return str(error).removeprefix(f"{public_name(source.address)}: ")


class _Search:
    def __init__(self) -> None:
        self.skipped: list[Path] = []

    def expanded(self, given: str) -> list[str]:
        if kind_of(given) is Kind.CAMERA:
            raise UsageError(f"{given} is a camera; scan is for recordings, so use kinefuse run")
        if kind_of(given) is not Kind.PICTURES:
            return [given]
        matches = [given] if os.path.isdir(given) else glob.glob(given, recursive=True)
        found = natsorted(self._among(list(map(Path, matches)), given, set()))
        if not found:
            raise SourceError(f"{given}: no videos or pictures there; check the path")
        return found

    def _among(self, entries: list[Path], whole: str, visited: set[Identity]) -> Iterator[str]:
        """`whole` names them all, and is itself an input if they are the frames of a video."""
        videos, stills = list[Path](), list[Path]()
        for path in natsorted(entries, key=lambda path: (os.path.islink(path), str(path))):
            if os.path.isdir(path):
                yield from self._within(path, visited)
            elif path.name.startswith("."):
                self.skipped.append(path)
            elif path.suffix.lower() in pictures.SUFFIXES:
                stills.append(path)
            elif not self._is_video(path):
                self.skipped.append(path)
            else:
                videos.append(path)
        yield from map(str, videos)
        if len(stills) > 1 and not videos:
            yield whole
        else:  # snapshots and covers
            self.skipped += stills

    def _within(self, folder: Path, visited: set[Identity]) -> Iterator[str]:
        if identity(folder) in visited or folder.name.startswith(".kinefuse-scan-"):
            return
        visited.add(identity(folder))
        try:
            entries = list(folder.iterdir())
        except OSError:
            yield str(folder)  # opening it will say why not
        else:
            yield from self._among(entries, str(folder), visited)

    def _is_video(self, path: Path) -> bool:
        """What cannot be looked at, such as a broken link, may be."""
        if not os.access(path, os.R_OK):
            return True
        return os.path.isfile(path) and (path.suffix.lower() in VIDEO_SUFFIXES or holds_video(str(path)))
