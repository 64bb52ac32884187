"""Where to look, and where not to."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from kinefuse.arrays import Array, Labels
from kinefuse.options import Zone, is_picture

_FORM = "give three or more corners as 'x,y x,y x,y', each from 0 to 1, or the path of a mask picture"
_PROBE = (512, 512)  # a size at which to check that something is left


class Zones:
    def __init__(self, zones: Sequence[Zone], ignored: Sequence[Zone]) -> None:
        self._zones, self._ignored = _parsed("zone", zones), _parsed("ignore", ignored)
        allowed = self.mask(*_PROBE)
        if allowed is not None and not allowed.any():
            raise ValueError("the ignored areas cover everything that is watched; shrink them, or add a zone")

    def mask(self, height: int, width: int) -> Labels | None:
        """255 where movers are reported and 0 elsewhere, or None for everywhere."""
        if not (self._zones or self._ignored):
            return None
        allowed = np.full((height, width), 0 if self._zones else 255, np.uint8)
        for areas, value in ((self._zones, 255), (self._ignored, 0)):
            for area in areas:
                allowed[_drawn(area, height, width)] = value
        return allowed


def _parsed(option: str, zones: Sequence[Zone]) -> list[Array]:
    """Each zone as (N, 2) float corners or as a boolean picture."""
    areas = []
    for zone in zones:
        is_path = is_picture(zone)
        area = _picture(option, Path(str(zone))) if is_path else _corners(option, zone)
        if not _drawn(area, *_PROBE).any() or (not is_path and not cv2.contourArea(cv2.convexHull(area))):
            raise ValueError(
                f"{option} {str(zone)!r} is empty; {'paint it white on black' if is_path else _FORM}"
            )
        if not is_path and _crosses_itself(area):
            raise ValueError(
                f"{option} {str(zone)!r} crosses itself; give its corners in order round the edge"
            )
        areas.append(area)
    return areas


def _corners(option: str, zone: Zone) -> Array:
    try:
        numbers = re.findall(r"[-+\d.]+", zone) if isinstance(zone, str) else zone
        corners = np.array(numbers, np.float32).reshape(-1, 2)
    except (TypeError, ValueError):
        corners = np.empty((0, 2), np.float32)
    if len(corners) < 3 or not ((corners >= 0) & (corners <= 1)).all():
        raise ValueError(f"{option} {str(zone)!r} is not a polygon; {_FORM}")
    return corners


def _crosses_itself(corners: Array) -> bool:
    """Then its loops cancel or count twice in the shoelace formula, and not in the area that is filled."""
    outline = corners * _PROBE[0]
    filled = np.count_nonzero(_drawn(corners, *_PROBE))
    return bool(abs(filled - cv2.contourArea(outline)) > cv2.arcLength(outline, closed=True))


def _picture(option: str, path: Path) -> Array:
    try:
        with Image.open(path) as picture:
            pixels = np.asarray(picture.convert("RGBA"))
    except (OSError, Image.DecompressionBombError):
        raise ValueError(
            f"{option} {str(path)!r} is neither a polygon nor a readable picture; {_FORM}"
        ) from None
    brightness = pixels[..., :3].max(axis=2) * (pixels[..., 3] > 127)
    painted: Array = brightness > brightness.max() // 2  # so a mask of 0 and 1 works too
    return painted


def _drawn(area: Array, height: int, width: int) -> Array:
    if area.dtype == bool:
        return cv2.resize(area.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    corners = np.round((area * [width, height] - 0.5) * 16).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], (1,), shift=4) > 0
