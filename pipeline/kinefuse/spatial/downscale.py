"""The one pass over the whole frame, on all cores."""

import numpy as np

from kinefuse.arrays import Array, Picture
from kinefuse.kernels.compiled import BATCHES, f32, kernel, parallel_kernel, prange, share_of

_NO_COPY = np.empty((0, 0), np.uint8)


def downscale(picture: Picture, factor: int, copy: Picture | None = None) -> Picture:
    """The mean of each whole `factor` x `factor` block; several times as fast as OpenCV's INTER_AREA.

    A `copy` of the picture is filled on the way, while each row is in the cache.
    """
    height, width = picture.shape[:2]
    if factor == 1:
        if copy is not None:
            copy[:] = picture
        return picture
    small = np.empty((height // factor, width // factor, *picture.shape[2:]), np.uint8)
    _downscale(
        picture.reshape(height, -1),
        factor,
        small.reshape(*small.shape[:2], -1),
        _NO_COPY if copy is None else copy.reshape(height, -1),
        np.empty(0, np.uint16 if factor <= 16 else np.uint32),
    )
    return small


@parallel_kernel
def _downscale(rows: Array, factor: int, small: Picture, copy: Array, counter: Array) -> None:
    for batch in prange(BATCHES):
        _downscale_rows(rows, factor, share_of(batch, len(small)), small, copy, counter)


@kernel
def _downscale_rows(
    rows: Array, factor: int, span: tuple[int, int], small: Picture, copy: Array, counter: Array
) -> None:
    height, width, channels = small.shape
    length, scale = rows.shape[1], f32(1 / factor**2)
    down, across = np.zeros(length + factor * channels, np.uint16), np.empty(length, counter.dtype)
    for y in range(span[0], span[1]):
        for i in range(length):
            down[i] = across[i] = 0
        for row in range(y * factor, (y + 1) * factor):
            for i in range(length):
                down[i] += rows[row, i]
        for row in range(y * factor, min((y + 1) * factor, len(copy)) if y < height - 1 else len(copy)):
            for i in range(length):
                copy[row, i] = rows[row, i]
        # Summing at every offset wastes additions, but they vectorise.
        for column in range(factor):
            shifted = down[column * channels :]
            for i in range(length):
                across[i] += shifted[i]
        for channel in range(channels):
            for x in range(width):
                total = across[np.uint64(x * factor * channels + channel)]
                small[y, x, channel] = np.uint8(f32(total) * scale + f32(0.5))
