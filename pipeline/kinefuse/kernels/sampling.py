"""Reading planes at chosen places: a sparse grid for statistics, and anywhere at all for warping."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import f32, helper, i32, kernel
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import clipped

SAMPLE_STEP = 3  # coarse pixels between the samples that global statistics are taken from
_HALVINGS = 26


@helper
def sampled(plane: Field) -> Field:
    samples = np.empty(((plane.shape[0] + 1) // SAMPLE_STEP, (plane.shape[1] + 1) // SAMPLE_STEP), np.float32)
    for y in range(samples.shape[0]):
        for x in range(samples.shape[1]):
            samples[y, x] = plane[SAMPLE_STEP * y + 1, SAMPLE_STEP * x + 1]
    return samples


@helper
def mean(plane: Field) -> float:
    total = f32(0)
    for i in range(plane.size):
        total += plane.flat[i]
    return total / f32(plane.size)


@helper
def extremes(plane: Field) -> tuple[float, float]:
    low = high = plane.flat[0]
    for i in range(plane.size):
        low, high = min(low, plane.flat[i]), max(high, plane.flat[i])
    return low, high


@kernel
def quantile(samples: Field, share: float) -> float:
    """To within 2**-26 of the samples' range. Counting vectorises, so bisection beats sorting."""
    low, high = extremes(samples)
    for _ in range(_HALVINGS):
        middle, below = f32(0.5) * (low + high), f32(0)
        for i in range(samples.size):
            below += f32(1) if samples.flat[i] <= middle else f32(0)
        low, high = (low, middle) if below > int(share * (samples.size - 1)) else (middle, high)
    return low


@helper
def median_at(plane: Field, chosen: Array) -> float:
    """The median of the pixels at some flat indices."""
    samples = np.empty((1, len(chosen)), np.float32)
    for i in range(len(chosen)):
        samples[0, i] = plane.flat[chosen[i]]
    return quantile(samples, 0.5)


@kernel
def remap(plane: Field, xs: Field, ys: Field) -> Field:
    """Read a plane of at least 2x2 bilinearly. Past the border lies the border."""
    (height, width), (rows, columns) = plane.shape, xs.shape
    found = np.empty((rows, columns), np.float32)
    corners, parts = np.empty(columns, np.uint32), np.empty((2, columns), np.float32)
    # Scattered reads do not vectorise, so they have a loop to themselves, and take two pixels each.
    twos = as_strided(plane.ravel()[:2].view(np.uint64), (plane.size - 1,), (4,))
    taken = np.empty((2, columns), np.uint64)
    upper, lower, row_length = taken[0].view(np.float32), taken[1].view(np.float32), np.uint32(width)
    last_x, last_y, last_corner = f32(width - 1), f32(height - 1), np.uint32(plane.size - width - 2)
    for row in range(rows):
        for i in range(columns):
            x, y = clipped(xs[row, i], 0.0, last_x), clipped(ys[row, i], 0.0, last_y)
            left, up = min(np.floor(x), f32(width - 2)), min(np.floor(y), f32(height - 2))
            corners[i] = i32(up) * row_length + i32(left)
            parts[0, i], parts[1, i] = x - left, y - up
        for i in range(columns):
            corner = min(corners[i], last_corner)  # even a NaN must not lead outside the plane
            taken[0, i], taken[1, i] = twos[corner], twos[corner + row_length]
        for i in range(columns):
            above = upper[2 * i] + parts[0, i] * (upper[2 * i + 1] - upper[2 * i])
            below = lower[2 * i] + parts[0, i] * (lower[2 * i + 1] - lower[2 * i])
            found[row, i] = above + parts[1, i] * (below - above)
    return found


@kernel
def origins_of(u: Field, v: Field) -> tuple[Field, Field]:
    """Where each pixel was, from its flow."""
    xs, ys = np.empty(u.shape, np.float32), np.empty(u.shape, np.float32)
    for y in range(u.shape[0]):
        for x in range(u.shape[1]):
            xs[y, x], ys[y, x] = f32(i32(x)) - u[y, x], f32(y) - v[y, x]
    return xs, ys


@formula
def in_view(x: float, y: float, height: float, width: float, slack: float) -> float:
    return 1 if min(x, y, width - 1 - x, height - 1 - y) >= -slack else 0
