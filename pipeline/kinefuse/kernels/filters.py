"""Filters on float32 planes, for kernels to call, which cannot call OpenCV's."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import f32, helper, inlined
from kinefuse.kernels.maths import length

Taps = tuple[np.float32, ...]


def taps(*weights: float) -> Taps:
    """A tuple's length is known as a kernel compiles, so the loop over it is unrolled."""
    return tuple(np.array(weights, np.float32))


BOX_3, BOX_5, BOX_7 = (taps(*[1 / side] * side) for side in (3, 5, 7))
_SMOOTHING, _DIFFERENCE = taps(0.25, 0.5, 0.25), taps(-0.5, 0, 0.5)
_BAND = 8  # rows that are transposed together


@helper
def filtered(plane: Field, across: Taps, down: Taps) -> Field:
    """A separable filter, mirrored at the border."""
    (height, width), reach = plane.shape, len(down) // 2
    result, line = np.empty(plane.shape, np.float32), np.empty(width + 2 * reach, np.float32)
    for y in range(height):
        for x in range(width):
            total = 0.0
            for k in range(len(down)):
                total += down[k] * plane[height - 1 - abs(height - 1 - abs(y + k - reach)), x]
            line[x + reach] = total
        for k in range(1, reach + 1):
            line[reach - k], line[reach + width - 1 + k] = line[reach + k], line[reach + width - 1 - k]
        for x in range(width):
            total = 0.0
            for k in range(len(across)):
                total += across[k] * line[x + k]
            result[y, x] = total
    return result


@inlined
def blurred(plane: Field, by: Taps) -> Field:
    return filtered(plane, by, by)


@inlined
def gradient(plane: Field) -> tuple[Field, Field]:
    """Sobel's, across and down, in levels a pixel."""
    return filtered(plane, _DIFFERENCE, _SMOOTHING), filtered(plane, _SMOOTHING, _DIFFERENCE)


@inlined
def slope(plane: Field) -> Field:
    across, down = gradient(plane)
    return length(across, down)


@helper
def halved(plane: Field) -> Field:
    half = np.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        for x in range(half.shape[1]):
            upper = plane[2 * y, 2 * x] + plane[2 * y, 2 * x + 1]
            half[y, x] = 0.25 * (upper + plane[2 * y + 1, 2 * x] + plane[2 * y + 1, 2 * x + 1])
    return half


@inlined
def doubled(plane: Field) -> Field:
    """Bilinearly."""
    height, width = plane.shape
    double, line = np.empty((2 * height, 2 * width), np.float32), np.empty(width + 2, np.float32)
    for y in range(2 * height):
        near, far = y // 2, min(max(y // 2 - 1 + 2 * (y % 2), 0), height - 1)
        for x in range(width):
            line[x + 1] = 0.75 * plane[near, x] + 0.25 * plane[far, x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            before, here, after = line[x], line[x + 1], line[x + 2]
            double[y, 2 * x], double[y, 2 * x + 1] = 0.75 * here + 0.25 * before, 0.75 * here + 0.25 * after
    return double


@helper
def transposed(plane: Array) -> Array:
    """Of a plane at least 8 high. What runs down the rows vectorises, so this is how to run it across."""
    height, width = plane.shape
    turned = np.empty((width, height), plane.dtype)
    for band in range(0, height, _BAND):
        top = max(min(band, height - _BAND), 0)
        for x in range(width):
            for y in range(_BAND):
                turned[x, top + y] = plane[top + y, x]
    return turned


@inlined
def mean_nearby(plane: Field, box: Taps) -> Field:
    """A smooth mean over four times the side of the `box`."""
    return _stretched(blurred(halved(halved(plane)), box), plane.shape)


@inlined
def peak_nearby(plane: Field, reach: int) -> Field:
    """A smooth envelope: the highest 4x4 mean within `reach` pixels."""
    down = _highest_of_rows(transposed(halved(halved(plane))), reach // 4)
    peaks = _highest_of_rows(transposed(down), reach // 4)
    return _stretched(blurred(blurred(peaks, BOX_7), BOX_7), plane.shape)


@helper
def _highest_of_rows(plane: Field, reach: int) -> Field:
    highest = plane.copy()
    for y in range(len(plane)):
        for near in range(max(y - reach, 0), min(y + reach + 1, len(plane))):
            for x in range(plane.shape[1]):
                highest[y, x] += max(plane[near, x] - highest[y, x], 0.0)
    return highest


@inlined
def _stretched(plane: Field, shape: tuple[int, ...]) -> Field:
    """Bilinearly."""
    return _stretched_down(transposed(_stretched_down(transposed(plane), shape[1])), shape[0])


@helper
def _stretched_down(plane: Field, height: int) -> Field:
    tall, last = np.empty((height, plane.shape[1]), np.float32), len(plane) - 1
    for y in range(height):
        place = max((y + 0.5) * len(plane) / height - 0.5, 0)
        above, below, part = int(place), min(int(place) + 1, last), f32(place % 1)
        for x in range(plane.shape[1]):
            tall[y, x] = plane[above, x] + part * (plane[below, x] - plane[above, x])
    return tall
