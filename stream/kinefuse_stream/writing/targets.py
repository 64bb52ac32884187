"""Checks every output before any is touched, and words what goes wrong later."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av

from kinefuse_stream.address import public_name, scheme_of
from kinefuse_stream.errors import KinefuseError, OutputError, UsageError


def check_targets(
    files: Sequence[str], folders: Sequence[str], inputs: Iterable[str | Path], *, overwrite: bool
) -> None:
    """Refuse outputs that clash, are inputs, exist already (unless `overwrite`) or cannot be made."""
    if [*files, *folders].count("-") > 1 or "-" in folders:
        raise UsageError("only one output, and no folder, can go to stdout (-); give the others a path")
    paths = [Path(target) for target in (*files, *folders) if target != "-" and not scheme_of(target)]
    stored = [path for path in paths if is_stored(path)]
    read = {
        _identity(path)
        for source in inputs
        for path in (Path(source), Path(source).parent)[: 1 + _is_picture(source)]
    }
    seen = set()
    for path in stored:
        if _identity(path) in read:
            raise UsageError(f"{path} is also an input; choose another output")
        if _identity(path) in seen:
            raise UsageError(f"{path} is named for two outputs; give each its own path")
        seen.add(_identity(path))
        _check_place(path, is_folder=path in map(Path, folders), overwrite=overwrite)


def is_stored(path: Path) -> bool:
    """As against a pipe or a device."""
    return not path.exists() or path.is_file() or path.is_dir()


def _is_picture(source: str | Path) -> bool:
    return Path(source).suffix.lower() == ".png"  # masks written beside it could replace it


def _identity(path: Path) -> tuple[int, int] | Path:
    try:
        found = path.stat()
    except OSError:
        return path.resolve()
    return found.st_dev, found.st_ino


def _check_place(path: Path, *, is_folder: bool, overwrite: bool) -> None:
    if path.exists():
        if path.is_dir() != is_folder:
            raise OutputError(f"{path} is {'not ' * is_folder}a folder; choose another name")
        if not overwrite and (not is_folder or any(path.iterdir())):
            raise OutputError(f"{path} already exists; add -y to replace it, or choose another name")
    elif not is_folder and not path.parent.is_dir():
        raise OutputError(f"{path}: the folder {path.parent} does not exist; make it first")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest != path and not stat.S_ISDIR(nearest.stat().st_mode):
        raise OutputError(f"{path}: {nearest} is not a folder; choose another place")
    if not os.access(nearest, os.W_OK):
        raise OutputError(f"{path}: no permission to write there; choose another place")


@contextlib.contextmanager
def writing_to(target: str | Path) -> Iterator[None]:
    """Turn a failure into an OutputError that names the target. A closed pipe passes as it is."""
    try:
        yield
    except (KinefuseError, BrokenPipeError):
        raise
    except (OSError, av.FFmpegError) as error:
        cause = error.strerror or str(error)
        raise OutputError(
            f"{public_name(str(target))}: cannot write ({cause}); free some space or choose another output"
        ) from None
