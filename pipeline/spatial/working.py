"""The small copies of a frame on which the default method estimates motion."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field, Picture
from kinefuse.pipeline.compiled import kernel, parallel_kernel, prange

WORKING_PIXELS = 64_000  # roughly; a frame is shrunk by a whole factor
LEAST_SIDE = 64  # working pixels; smaller frames are padded, as the flow needs a pyramid
_BATCHES = 4


def shrink_factor(shape: tuple[int, ...]) -> int:
    return max(round(math.sqrt(shape[0] * shape[1] / WORKING_PIXELS)), 1)


@dataclass(frozen=True)
class WorkingFrame:
    """Luma and two chroma planes on two grids. Outlines come from the fine one, smooth cues from the coarse."""

    bgr: Picture  # fine grid
    fine_bytes: Array  # uint8 (h, w, 3): Y, Cr, Cb
    coarse_bytes: Array  # uint8 (3, h/2, w/2)
    fine: Field  # (3, h, w)
    coarse: Field  # (3, h/2, w/2)


def working_frame(picture: Picture) -> WorkingFrame:
    factor = shrink_factor(picture.shape)
    small = shrunk(picture, factor)
    height, width = (max(side + side % 2, LEAST_SIDE) for side in small.shape[:2])
    small = cv2.copyMakeBorder(
        small, 0, height - small.shape[0], 0, width - small.shape[1], cv2.BORDER_REPLICATE
    )
    bgr = small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
    packed = cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb)
    planes = np.array(cv2.split(packed))
    fine = planes.astype(np.float32)
    coarse = halved(fine.reshape(-1, width)).reshape(3, height // 2, -1)
    return WorkingFrame(bgr, packed, (coarse + np.float32(0.5)).astype(np.uint8), fine, coarse)


def halved(plane: Field) -> Field:
    return cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2), interpolation=cv2.INTER_AREA)


def doubled(plane: Field) -> Field:
    return cv2.resize(plane, (plane.shape[1] * 2, plane.shape[0] * 2))


def shrunk(picture: Picture, factor: int) -> Picture:
    """The mean of each whole `factor` x `factor` block; several times as fast as OpenCV's INTER_AREA."""
    height, width = picture.shape[:2]
    if factor == 1:
        return picture
    if min(height, width) < factor:
        return shrunk(cv2.copyMakeBorder(picture, 0, factor, 0, factor, cv2.BORDER_REPLICATE), factor)
    small = np.empty((height // factor, width // factor, picture[0, 0].size), np.uint8)
    _shrink(picture.reshape(height, -1), factor, small)
    return small.reshape(*small.shape[:2], *picture.shape[2:])


@parallel_kernel
def _shrink(rows: Array, factor: int, small: Picture) -> None:
    for batch in prange(_BATCHES):
        _shrink_rows(rows, factor, np.int64(batch), small)


@kernel
def _shrink_rows(rows: Array, factor: int, batch: int, small: Picture) -> None:
    height, width, channels = small.shape
    length, scale = rows.shape[1], np.float32(1 / factor**2)
    down, across = np.zeros(length + factor * channels, np.uint16), np.empty(length, np.uint32)
    for y in range(batch * height // _BATCHES, (batch + 1) * height // _BATCHES):
        down[:] = 0
        for row in range(y * factor, (y + 1) * factor):
            for i in range(length):
                down[i] += rows[row, i]
        # Summing at every offset wastes additions, but they vectorise.
        across[:] = 0
        for column in range(factor):
            shifted = down[column * channels :]
            for i in range(length):
                across[i] += shifted[i]
        for channel in range(channels):
            for x in range(width):
                total = across[np.uint64(x * factor * channels + channel)]
                small[y, x, channel] = np.uint8(np.float32(total) * scale + np.float32(0.5))
