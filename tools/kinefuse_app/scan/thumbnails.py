"""Small pictures, as JPEG in base 64."""

import base64

import cv2
import numpy as np

from kinefuse.arrays import Array, Picture
from kinefuse_app.jpeg import as_jpeg

THUMBNAIL_SIDE, BACKDROP_SIDE = 360, 640  # pixels, at most


def thumbnail(picture: Picture, longest: int = THUMBNAIL_SIDE, quality: int = 80) -> str:
    return base64.b64encode(as_jpeg(picture, longest, quality)).decode()


def _decoded(jpeg: str, mode: int = cv2.IMREAD_COLOR) -> Picture:
    return np.asarray(cv2.imdecode(np.frombuffer(base64.b64decode(jpeg), np.uint8), mode))


def shrunk_to(jpeg: str, share: float) -> str:
    """To about that share of its bytes."""
    if share >= 1:
        return jpeg
    picture = _decoded(jpeg)
    return thumbnail(picture, round(max(picture.shape) * min(1.3 * share**0.6, 1)), 55)


def heat_map(backdrop: str, heat: Array) -> str:
    grey = _decoded(backdrop, cv2.IMREAD_GRAYSCALE)
    heat = np.sqrt(cv2.resize(heat, grey.shape[::-1]) / (heat.max() or 1))
    colours = cv2.applyColorMap((60 + 195 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = np.minimum(3 * heat, 0.85)[..., None]
    return thumbnail((opacity * colours + (1 - opacity) * 0.7 * grey[..., None]).astype(np.uint8))
