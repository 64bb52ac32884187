"""A picture on its way to an encoder. An overlay stays in YUV, except where it was drawn on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

# The weights of red and blue in luma, by swscale's names for the matrices.
_LUMA_WEIGHTS = {
    "ITU601": (0.299, 0.114),
    "ITU709": (0.2126, 0.0722),
    "FCC": (0.3, 0.11),
    "SMPTE240M": (0.212, 0.087),
    "BT2020": (0.2627, 0.0593),
}


class Drawing(NamedTuple):
    picture: NDArray[Any]
    boxes: Sequence[tuple[int, int, int, int]] | None = None  # outside them, the picture is its frame's


def patched(base: av.VideoFrame, drawing: Drawing, matrix: str) -> av.VideoFrame:
    """A copy of an even-sized, limited-range yuv420p frame, with the drawing's boxes put in."""
    copy = av.VideoFrame(base.width, base.height, "yuv420p")
    planes = [_pixels(plane) for plane in copy.planes]
    for target, source in zip(planes, base.planes, strict=True):
        target[:] = _pixels(source)
    to_yuv = _to_yuv(*_LUMA_WEIGHTS[matrix])
    for left, top, right, bottom in drawing.boxes or ():
        left, top, right, bottom = left // 2, top // 2, (right + 1) // 2, (bottom + 1) // 2
        whole, half = np.s_[2 * top : 2 * bottom, 2 * left : 2 * right], np.s_[top:bottom, left:right]
        yuv = cv2.transform(drawing.picture[whole], to_yuv)
        planes[0][whole] = cv2.extractChannel(yuv, 0)
        _, planes[1][half], planes[2][half] = cv2.split(
            cv2.resize(yuv, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        )
    return copy


def _pixels(plane: Any) -> NDArray[np.uint8]:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]


def _to_yuv(red: float, blue: float) -> NDArray[Any]:
    luma = np.array([blue, 1 - red - blue, red])
    rows = [219 * luma, 112 * ([1, 0, 0] - luma) / (1 - blue), 112 * ([0, 0, 1] - luma) / (1 - red)]
    return np.column_stack([np.array(rows) / 255, [16, 128, 128]])
