"""The two passes over the whole frame, each on all cores."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Picture
from kinefuse.pipeline.compiled import WORTH_SHARING, kernel, parallel_kernel, prange

_BATCHES = 4


def copied(picture: Picture) -> Picture:
    if picture.size < 20 * WORTH_SHARING:
        return picture.copy()
    copy = np.empty_like(picture)
    _copy(picture.reshape(-1), copy.reshape(-1))
    return copy


@parallel_kernel
def _copy(source: Array, target: Array) -> None:
    for i in prange(len(source)):
        target[i] = source[i]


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
        _shrink_rows(rows, factor, int(np.int64(batch)), small)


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
