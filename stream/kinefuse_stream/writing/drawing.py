"""A picture on its way to an encoder. An overlay stays in YUV, except where it was drawn on."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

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

Patch = tuple[int, int, NDArray[Any]]  # left and top, which are even, and the BGR pixels there


class Drawing(NamedTuple):
    """Drawn in the form that the encoder asks for: whole, or as `patches` on the frame that it goes with."""

    shape: tuple[int, ...]
    picture: Callable[[], NDArray[Any]]
    patches: Callable[[], Sequence[Patch]] | None = None

    @classmethod
    def of(cls, picture: NDArray[Any]) -> Self:
        return cls(picture.shape[:2], lambda: picture)


def patch(copy: av.VideoFrame, base: av.VideoFrame, patches: Sequence[Patch], matrix: str) -> None:
    """Copy an even-sized, limited-range yuv420p frame, and put the patches in."""
    luma, blue, red = planes = [_pixels(plane) for plane in copy.planes]
    for target, source in zip(planes, base.planes, strict=True):
        target[:] = _pixels(source)
    for left, top, pixels in patches:
        yuv = cv2.transform(pixels, _to_yuv(matrix))
        bottom, right = top + yuv.shape[0], left + yuv.shape[1]
        cv2.extractChannel(yuv, 0, luma[top:bottom, left:right])
        half = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
        _, blue[half], red[half] = cv2.split(
            cv2.resize(yuv, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        )


def _pixels(plane: Any) -> NDArray[np.uint8]:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]


@functools.cache
def _to_yuv(matrix: str) -> NDArray[Any]:
    red, blue = _LUMA_WEIGHTS[matrix]
    luma = np.array([blue, 1 - red - blue, red])
    rows = [219 * luma, 112 * ([1, 0, 0] - luma) / (1 - blue), 112 * ([0, 0, 1] - luma) / (1 - red)]
    return np.column_stack([np.array(rows) / 255, [16, 128, 128]])
