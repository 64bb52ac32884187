"""Clips and snapshots, as they are stored or in a form that the page can use."""

import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kinefuse_app.excerpts import Stretch, encode
from kinefuse_app.jpeg import as_jpeg, shrunk
from kinefuse_app.web.feed import SMALL_SIDE
from kinefuse_stream.reading.frames import Frame, ReadOptions
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.reading.splicing import Piece, Spliced
from kinefuse_stream.writing.clips import PADDING, is_named_as_clip


def servable(folder: Path | None, name: str) -> Path | None:
    """Only what is named as a clip or its snapshot is, and only below the folder."""
    if not folder or "\0" in name:
        return None
    path = (folder / name).resolve()
    is_ours = path.suffix in (".mp4", ".jpg") and is_named_as_clip(path.with_suffix(".mp4"))
    return path if is_ours and path.is_relative_to(folder.resolve()) and path.is_file() else None


def small_picture(path: Path) -> bytes:
    if path.suffix == ".jpg":
        return shrunk(path.read_bytes(), SMALL_SIDE)
    latest = None
    for item in Spliced([Piece(str(path), ReadOptions(end=PADDING + 1.5, skim=True))]):
        latest = item if isinstance(item, Frame) else latest
    return as_jpeg(latest.picture, SMALL_SIDE) if latest else b""


def as_h264(path: Path) -> bytes:
    """For a browser that cannot play the camera's own codec."""
    with closing(open_source(str(path), ReadOptions(sound=True))) as clip:
        info = replace(clip.info, audio=None, spliced_audio=clip.info.audio is not None)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "clip.mp4")
        encode(str(copy), [Stretch((Piece(str(path), ReadOptions()),))], info, None)
        return copy.read_bytes()
