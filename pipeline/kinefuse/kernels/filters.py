"""Filters on float32 planes, for kernels to call, which cannot call OpenCV's."""

import numpy as np

from kinefuse.arrays import Field
from kinefuse.kernels.compiled import f32, helper, inlined
from kinefuse.kernels.maths import length

type Taps = tuple[np.float32, ...]


def taps(*weights: float) -> Taps:
    """A tuple's length is known as a kernel compiles, so the loop over it is unrolled."""
    return tuple(np.array(weights, np.float32))


BOX_3, BOX_7 = (taps(*[1 / side] * side) for side in (3, 7))
_SMOOTHING, _DIFFERENCE = taps(0.25, 0.5, 0.25), taps(-0.5, 0, 0.5)


@helper
def filtered(plane: Field, across: Taps, down: Taps) -> Field:
    """A separable filter, mirrored at the border."""
    (height, width), reach = plane.shape, len(down) // 2
    result, line = np.empty(plane.shape, np.float32), np.empty(width + 2 * reach, np.float32)
    for y in range(height):
        for x in range(width):
            total = f32(0)
            for k in range(len(down)):
                total += down[k] * plane[height - 1 - abs(height - 1 - abs(y + k - reach)), x]
            line[x + reach] = total
        for k in range(1, reach + 1):
            line[reach - k], line[reach + width - 1 + k] = line[reach + k], line[reach + width - 1 - k]
        for x in range(width):
            total = f32(0)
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
            half[y, x] = f32(0.25) * (upper + plane[2 * y + 1, 2 * x] + plane[2 * y + 1, 2 * x + 1])
    return half
