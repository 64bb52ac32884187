"""Pictures as JPEG."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from kinefuse.arrays import Picture, as_bgr
from kinefuse_stream.writing.drawing import on_black

_SIGNATURE = b"Snapshot by kinefuse"


def as_jpeg(picture: Picture, longest: int | None = None, quality: int = 80) -> bytes:
    if longest and (scale := longest / max(picture.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    rgb, file = cv2.cvtColor(as_bgr(on_black(picture)), cv2.COLOR_BGR2RGB), io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality, optimize=rgb.size < 1e6, comment=_SIGNATURE)
    return file.getvalue()


def shrunk(jpeg: bytes, longest: int) -> bytes:
    with Image.open(io.BytesIO(jpeg)) as picture:
        picture.thumbnail((longest, longest))
        return as_jpeg(np.asarray(picture.convert("RGB"))[..., ::-1].copy())


def is_snapshot(path: Path) -> bool:
    """Whether we made it."""
    with path.open("rb") as file:
        return _SIGNATURE in file.read(100)
