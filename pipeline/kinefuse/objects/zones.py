"""Where to look, where not to, and the lines to count at."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from kinefuse.arrays import Array, Labels
from kinefuse.options import Named, Options, Shape, is_picture, name_and_shape

type Line = tuple[tuple[float, float], tuple[float, float]]

_FORM = "give three or more corners as 'x,y x,y x,y', each from 0 to 1, or the path of a mask picture"
_PROBE = (512, 512)  # a size at which to check that something is left
TOUCHING = 0.1  # of an object or of a zone, whichever is smaller; less may be only the outline's error


class Outline(NamedTuple):
    kind: str  # zone or ignore
    name: str | None
    corners: Array
    is_traced: bool  # from a picture, which can give several


class Zones:
    def __init__(self, options: Options) -> None:
        self._zones, self._ignored = _parsed("zone", options.zone), _parsed("ignore", options.ignore)
        self.lines = {
            name or str(n): _line(shape)
            for n, (name, shape) in enumerate(map(name_and_shape, options.line), 1)
        }
        if len(self.lines) < len(options.line):
            raise ValueError("two lines have one name; give each its own")
        self._named: dict[tuple[int, ...], dict[str, tuple[Array, int]]] = {}
        allowed = self.mask(*_PROBE)
        if allowed is not None and not allowed.any():
            raise ValueError("the ignored areas cover everything that is watched; shrink them, or add a zone")

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_named": {}}

    @property
    def names(self) -> list[str]:
        return sorted({name for name, _ in self._zones if name})

    def mask(self, height: int, width: int) -> Labels | None:
        """255 where movers are reported and 0 elsewhere, or None for everywhere."""
        if not (self._zones or self._ignored):
            return None
        allowed = np.full((height, width), 0 if self._zones else 255, np.uint8)
        for areas, value in ((self._zones, 255), (self._ignored, 0)):
            for _, area in areas:
                allowed[_drawn(area, height, width)] = value
        return allowed

    def outlines(self) -> list[Outline]:
        return [
            Outline(kind, name, corners, area.dtype == bool)
            for kind, areas in (("zone", self._zones), ("ignore", self._ignored))
            for name, area in areas
            for corners in ([area] if area.dtype != bool else _traced(area))
        ]

    def touched(self, labels: Labels, label: int, box: Sequence[float]) -> tuple[str, ...]:
        """The names of the zones that an object is in."""
        if not (named := self._named_masks(labels.shape)):
            return ()
        left, top, right, bottom = map(int, box)
        own = labels[top:bottom, left:right] == label
        return tuple(
            name
            for name, (mask, area) in named.items()
            if np.count_nonzero(own & mask[top:bottom, left:right])
            > TOUCHING * min(int(np.count_nonzero(own)), area)
        )

    def _named_masks(self, shape: tuple[int, ...]) -> dict[str, tuple[Array, int]]:
        if shape not in self._named:
            masks = {
                wanted: np.any([_drawn(area, *shape) for name, area in self._zones if name == wanted], axis=0)
                for wanted in self.names
            }
            self._named[shape] = {name: (mask, int(np.count_nonzero(mask))) for name, mask in masks.items()}
        return self._named[shape]


def _parsed(option: str, zones: Sequence[Shape | Named]) -> list[tuple[str | None, Array]]:
    return [(name, _area(option, shape)) for name, shape in map(name_and_shape, zones)]


def _area(option: str, shape: Shape) -> Array:
    """(N, 2) float corners, or a boolean picture."""
    if isinstance(shape, np.ndarray) and shape.ndim == 2 and shape.shape[1] > 2:
        if not shape.any():
            raise ValueError(f"{option} is an empty mask; set the pixels that belong to it")
        return np.asarray(shape > 0)
    is_path, given = is_picture(shape), f"{option} {str(shape)!r}"
    area = _picture(option, Path(str(shape))) if is_path else _points(shape)
    if len(area) < 3 and not is_path:
        raise ValueError(f"{given} is not a polygon; {_FORM}")
    if not _drawn(area, *_PROBE).any() or (not is_path and not cv2.contourArea(cv2.convexHull(area))):
        raise ValueError(f"{given} is empty; {'paint it white on black' if is_path else _FORM}")
    if not is_path and _crosses_itself(area):
        raise ValueError(f"{given} crosses itself; give its corners in order round the edge")
    return area


def _line(shape: Shape) -> Line:
    points = [] if is_picture(shape) else _points(shape).tolist()
    if len(points) != 2 or points[0] == points[1]:
        raise ValueError(f"line {str(shape)!r} is not one; give two ends as 'x,y x,y', each from 0 to 1")
    (x, y), (far_x, far_y) = points
    return (x, y), (far_x, far_y)


def _points(shape: Shape) -> Array:
    """(N, 2), and none if anything is wrong with them."""
    try:
        points = np.array(
            re.findall(r"[-+\d.]+", shape) if isinstance(shape, str) else shape, np.float32
        ).reshape(-1, 2)
    except TypeError, ValueError:
        return np.empty((0, 2), np.float32)
    return points if ((points >= 0) & (points <= 1)).all() else points[:0]


def _traced(mask: Array) -> list[Array]:
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(cv2.approxPolyDP(each, 1, True)[:, 0] + 0.5) / mask.shape[::-1] for each in contours]


def _crosses_itself(corners: Array) -> bool:
    """Then its loops cancel or count twice in the shoelace formula, and not in the area that is filled."""
    outline = corners * _PROBE[0]
    filled = np.count_nonzero(_drawn(corners, *_PROBE))
    return bool(abs(filled - cv2.contourArea(outline)) > cv2.arcLength(outline, closed=True))


def _picture(option: str, path: Path) -> Array:
    try:
        with Image.open(path) as picture:
            pixels = np.asarray(picture.convert("RGBA"))
    except OSError, Image.DecompressionBombError:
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
