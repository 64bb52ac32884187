"""The minimum barrier: the least range of values on any path from a seed to a pixel."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import helper, i32, kernel
from kinefuse.kernels.filters import transposed
from kinefuse.kernels.maths import clipped
from kinefuse.spatial.edges import down_and_up


@kernel
def outskirts_of(was_mover: Field) -> Array:
    """The flat indices of the frame's border, where it is scene, and of one corner in any case."""
    height, width = was_mover.shape
    seeds, count = np.zeros(2 * (height + width), np.uint32), 1
    for y in range(height):
        for x in range(0, width, 1 if y in (0, height - 1) else width - 1):
            seeds[count] = y * width + x
            count += was_mover[y, x] < 0.5
    return seeds[:count]


@helper
def barriers(
    planes: tuple[Field, Field, Field], scale: float, middles: tuple[float, ...], seeds: Array
) -> tuple[Field, Field, Field]:
    """For three planes at once, each scaled to a byte about its middle, and packed side by side."""
    height, width = planes[0].shape
    values = np.empty((height, width), np.uint32)
    for i in range(values.size):
        packed = 0
        for k in range(3):
            packed |= i32(clipped(scale * planes[k].flat[i] + middles[k] + 0.5, 0.0, 255.0)) << 8 * k
        values.flat[i] = packed
    lows, highs = np.zeros_like(values), np.full_like(values, 0xFFFFFF)  # on each pixel's best path
    for seed in seeds:
        lows.flat[seed] = highs.flat[seed] = values.flat[seed]
    _spread(values.view(np.uint8), lows.view(np.uint8), highs.view(np.uint8))
    values, lows, highs = transposed(values), transposed(lows), transposed(highs)
    _spread(values.view(np.uint8), lows.view(np.uint8), highs.view(np.uint8))
    for i in range(highs.size):
        highs.flat[i] -= lows.flat[i]
    ranges, found = transposed(highs), np.empty((3, height, width), np.float32)
    for k in range(3):
        for i in range(ranges.size):
            found.flat[k * ranges.size + i] = i32(ranges.flat[i] >> 8 * k & 0xFF)
    return found[0], found[1], found[2]


@helper
def _spread(values: Array, lows: Array, highs: Array) -> None:
    for step in range(1, 2 * len(values) - 1):
        y, source = down_and_up(step, len(values))
        for x in range(values.shape[1]):
            low, high = min(lows[source, x], values[y, x]), max(highs[source, x], values[y, x])
            old_low, old_high = lows[y, x], highs[y, x]
            lower = np.uint8(high - low) < np.uint8(old_high - old_low)
            lows[y, x], highs[y, x] = low if lower else old_low, high if lower else old_high
