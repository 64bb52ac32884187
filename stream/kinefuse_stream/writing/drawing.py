"""A picture on its way to an encoder. An overlay stays in YUV, except where it was drawn on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from kinefuse_stream.reading.conversion import rows_of, to_yuv
from kinefuse_stream.reading.frames import Frame

type Patch = tuple[int, int, NDArray[Any]]  # left and top, which are even, and the BGR pixels there


class Drawing(NamedTuple):
    """Drawn in the form that the encoder asks for: whole, or as `patches` on the frame that it goes with."""

    shape: tuple[int, ...]
    picture: Callable[[], NDArray[Any]]
    patches: Callable[[], Sequence[Patch]] | None = None

    @classmethod
    def of(cls, picture: NDArray[Any]) -> Self:
        return cls(picture.shape[:2], lambda: picture)

    @classmethod
    def plain(cls, frame: Frame) -> Self:
        return cls(frame.shape, lambda: frame.picture, list)


def patch(copy: av.VideoFrame, base: av.VideoFrame, patches: Sequence[Patch], matrix: str) -> None:
    """Copy an even-sized, limited-range yuv420p frame, and put the patches in."""
    luma, blue, red = planes = [_pixels(plane) for plane in copy.planes]
    for target, source in zip(planes, base.planes, strict=True):
        target[:] = _pixels(source)
    for left, top, pixels in patches:
        yuv = cv2.transform(pixels, to_yuv(matrix))
        bottom, right = top + yuv.shape[0], left + yuv.shape[1]
        cv2.extractChannel(yuv, 0, luma[top:bottom, left:right])
        half = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
        _, blue[half], red[half] = cv2.split(
            cv2.resize(yuv, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        )


def _pixels(plane: Any) -> NDArray[np.uint8]:
    return rows_of(plane)[:, : plane.width]


def on_black(picture: NDArray[Any]) -> NDArray[Any]:
    """For what cannot be transparent."""
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2mRGBA) if picture.shape[2:] == (4,) else picture
