"""A folder or glob of pictures, read as video."""

import glob
import math
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from natsort import natsorted
from PIL import Image

from kinefuse_stream.errors import SourceError
from kinefuse_stream.limits import DEFAULT_FPS
from kinefuse_stream.reading.frames import (
    Frame,
    Item,
    ReadOptions,
    SourceEvent,
    StreamInfo,
    as_rate,
    check_size,
)

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def picture_paths(source: str) -> list[Path]:
    """In natural order, so that frame2 comes before frame10."""
    try:
        found = list(Path(source).iterdir() if os.path.isdir(source) else map(Path, glob.glob(source)))
    except OSError as error:
        raise SourceError(f"{source}: cannot be read ({error.strerror}); check its permissions") from None
    return natsorted(
        (p for p in found if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")), key=str
    )


class Pictures:
    def __init__(self, source: str, reading: ReadOptions) -> None:
        self._paths = picture_paths(source)
        if not self._paths:
            raise SourceError(f"{source}: no pictures there; for several video files, use kinefuse scan")
        self._fps = reading.fps or DEFAULT_FPS
        first, stop = (
            None if t is None else math.ceil(t * self._fps - 1e-6) for t in (reading.start, reading.end)
        )
        self._wanted = slice(first, stop)
        self.info = StreamInfo(source, as_rate(self._fps), len(self._paths) / self._fps)

    def __iter__(self) -> Iterator[Item]:
        gap: SourceEvent | None = None
        for index in range(len(self._paths))[self._wanted]:
            time, stored = index / self._fps, _read(self._paths[index])
            if stored is None:
                reason = gap.reason if gap else f"{self._paths[index].name} is damaged"
                gap = SourceEvent("unreadable", gap.start if gap else time, time + 1 / self._fps, reason)
                continue
            if gap:
                yield gap
                gap = None
            yield Frame(index, time, stored)
        if gap:
            yield gap

    def interrupt(self) -> None:
        pass

    def close(self) -> None:
        pass


def _read(path: Path) -> av.VideoFrame | None:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as header:
            size = header.size
        data = np.fromfile(path, np.uint8)
    except Image.DecompressionBombError:
        raise SourceError(
            f"{path}: the picture is past the limit of 8192x8192 pixels; scale it down"
        ) from None
    except OSError:
        return None
    check_size(str(path), *size)
    picture = cv2.imdecode(data, cv2.IMREAD_COLOR)
    return None if picture is None else av.VideoFrame.from_numpy_buffer(picture.view(np.uint8), "bgr24")
