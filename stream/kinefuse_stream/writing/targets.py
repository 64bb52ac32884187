"""Checks every output before any is touched, claims it, and words what goes wrong later."""

import contextlib
import errno
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

import av

from kinefuse_stream.address import Kind, is_network_address, kind_of, public_name, scheme_of
from kinefuse_stream.errors import KinefuseError, OutputError, UsageError
from kinefuse_stream.network import MALFORMED
from kinefuse_stream.reading.pictures import picture_paths

type Identity = tuple[int, int] | str
_PLAYLISTS = (".m3u8", ".m3u", ".ffconcat", ".ffcat", ".mpd", ".txt")


def identity(file: str | Path | int) -> Identity:
    """The same for every name of a file, and for a descriptor that is open on it."""
    try:
        found = os.stat(file)  # noqa: PTH116
    except OSError:
        return str(file) if isinstance(file, int) else os.path.normcase(os.path.realpath(file))
    return found.st_dev, found.st_ino


def read_by(sources: Iterable[str]) -> set[Identity]:
    """Every file that reading these sources touches."""
    return {identity(file) for source in sources for file in _files_of(source)}


def _files_of(source: str) -> Sequence[str | Path | int]:
    path = Path(source)
    match kind_of(source):
        case Kind.STDIN:
            return [0]
        case Kind.PICTURES:
            with contextlib.suppress(OSError):
                return [path, *picture_paths(source)]
        case Kind.CAMERA:  # a filter graph can name files
            return list(filter(os.path.isfile, re.split(r"[=:,;'\[\]]", source)))
    return list(_listed_in(path, set()))


def _listed_in(path: Path, seen: set[Identity]) -> Iterator[Path]:
    """The file, and if it is a playlist, all that it leads to."""
    yield path
    if path.suffix.lower() in _PLAYLISTS and os.path.isfile(path) and identity(path) not in seen:
        seen.add(identity(path))
        with contextlib.suppress(OSError):
            for word in set(
                re.split(r"""[\0\r\n"'<>]|^file """, path.read_text("utf-8", "surrogateescape"), flags=re.M)
            ):
                if os.path.isfile(path.parent / word.strip()):
                    yield from _listed_in(path.parent / word.strip(), seen)


def check_targets(
    files: Sequence[str],
    folders: Sequence[str],
    inputs: Set[Identity],
    *,
    may_exist: Sequence[str],
    makes_folders: bool = False,
) -> None:
    """Refuse outputs that clash, are `inputs`, exist already or cannot be made."""
    targets = [*files, *folders]
    if targets.count("-") > 1 or "-" in folders:
        raise UsageError("only one output, and no folder, can go to stdout (-); give the others a path")
    seen = set()
    for target in targets:
        if scheme_of(target) or (not os.path.isfile(1) if target == "-" else not is_stored(target)):
            continue
        if is_network_address(target, surely=True):
            raise UsageError(f"{public_name(target)}: {MALFORMED}")
        name, found = ("stdout", identity(1)) if target == "-" else (target, identity(target))
        if found in inputs:
            raise UsageError(f"{name} is also an input; choose another output")
        if found in seen:
            raise UsageError(f"{name} is named for two outputs; give each its own path")
        seen.add(found)
        if target != "-":
            with writing_to(target):
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    Path(target).stat()  # names a folder that may not be entered, which `is_dir` hides
                if not (makes_folders or target in folders or Path(target).parent.is_dir()):
                    raise OutputError(
                        f"{target}: the folder {Path(target).parent} does not exist; make it first"
                    )
                _check_place(Path(target), is_folder=target in folders, may_exist=target in may_exist)


def is_stored(target: str) -> bool:
    """As against a pipe, a device or a server."""
    if target == "-" or scheme_of(target):
        return False
    return not os.path.exists(target) or os.path.isfile(target) or os.path.isdir(target)


def _check_place(path: Path, *, is_folder: bool, may_exist: bool) -> None:
    if path.exists():
        if path.is_dir() != is_folder:
            raise OutputError(f"{path} is {'not ' * is_folder}a folder; choose another name")
        if not may_exist and (not is_folder or any(path.iterdir())):
            raise _exists(path)
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest != path and not nearest.is_dir():
        raise OutputError(f"{path}: {nearest} is not a folder; choose another place")
    if not os.access(nearest, os.W_OK):
        raise OutputError(f"{path}: no permission to write there; choose another place")


def _exists(path: str | Path) -> OutputError:
    return OutputError(f"{path} already exists; add -y to replace it, or choose another name")


@contextlib.contextmanager
def claimed(target: str, *, overwrite: bool, shared: bool = False) -> Iterator[None]:
    """Keep a file from other runs, which may have passed the same checks a moment ago.

    Runs that only add to it can have it `shared`. What it holds is left alone.
    If it was made here and is still empty after a failure, it is removed.
    """
    if not is_stored(target):
        yield
        return
    path, new = Path(os.path.realpath(target)), not os.path.exists(target)
    with writing_to(target):
        try:
            file = path.open("ab" if overwrite else "xb")
        except FileExistsError:
            raise _exists(target) from None
    with file:
        _lock(file.fileno(), target, shared=shared)
        try:
            yield
        except BaseException:
            with contextlib.suppress(OSError):
                if new and not path.stat().st_size:
                    file.close()
                    path.unlink()
            raise


@contextlib.contextmanager
def claimed_folder(target: str) -> Iterator[None]:
    with writing_to(target), contextlib.ExitStack() as held:
        Path(target).mkdir(parents=True, exist_ok=True)
        if sys.platform != "win32":
            descriptor = os.open(target, os.O_RDONLY)
            held.callback(os.close, descriptor)
            _lock(descriptor, target, shared=False)
        kept = held.pop_all()
    with kept:
        yield


def _lock(descriptor: int, target: str, *, shared: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OutputError(f"{target} is being written by another run; choose another name") from None
        except OSError:
            pass  # some network disks have no locks


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then the same with -2, -3 and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def create_new(path: Path) -> Path:
    """Create an empty file there, or under the first numbered name that is free."""
    for candidate in numbered(path):
        with contextlib.suppress(FileExistsError):
            candidate.touch(exist_ok=False)
            break
    return candidate


@contextlib.contextmanager
def writing_to(target: str | Path) -> Iterator[None]:
    """Turn a failure into an OutputError that names the target. A closed pipe passes as it is."""
    try:
        yield
    except KinefuseError, BrokenPipeError:
        raise
    except (OSError, av.FFmpegError) as error:
        remedy = "free some space or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "choose"
        raise OutputError(
            f"{public_name(str(target))}: cannot write ({error.strerror or error}); {remedy} another output"
        ) from None
