"""Sharpens a rough flow by minimising a robust energy, as in Brox et al. (ECCV 2004).

E = sum of |brightness error| / |image gradient| + SMOOTHNESS * g * |flow gradient|, where g falls at the
picture's edges. Each warp fixes the weights that stand for the absolute values, and takes Jacobi steps.
"""

import math

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import f32, helper, inlined, kernel
from kinefuse.kernels.filters import BOX_7, blurred, gradient
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import minus
from kinefuse.kernels.sampling import in_view, origins_of, remap

WARPS, STEPS = 3, 12
SMOOTHNESS = 3.0
FLAT = 4.0  # grey levels a pixel; a fainter gradient is mostly noise
EDGE = 10.0  # grey levels between neighbours, at which they are half as tightly bound
LIGHT = 0.5  # the part of the error's local mean that is put down to a change of light
EXACT = 0.5  # pixels, below which an error or a step in the flow is penalised by its square


@kernel
def refined_flow(now: Field, before: Field, rough: Field) -> tuple[Field, Field]:
    """The motion since `before`, across and down, from OpenCV's (h, w, 2) flow back to it."""
    height, width = now.shape
    u, v = np.empty_like(now), np.empty_like(now)
    for i in range(now.size):
        u.flat[i], v.flat[i] = -rough.flat[2 * i], -rough.flat[2 * i + 1]
    across, down = gradient(now)
    for _ in range(WARPS):
        xs, ys = origins_of(u, v)
        error, seen = minus(now, remap(before, xs, ys)), in_view(xs, ys, height, width, 0.0)
        weight, target = _data_term(error, blurred(error, BOX_7), across, down, u, v, seen)
        right, below = _bonds(now, u, v, 1), _bonds(now, u, v, width)
        for y in range(height):
            right[(y + 2) * width - 1] = 0  # the end of a row
        _relax(u, v, (right, below), (across, down, target), weight)
    return u, v


@formula
def _data_term(
    error: float, light: float, across: float, down: float, u: float, v: float, seen: float
) -> tuple[float, float]:
    """The weight of the constraint `across * u + down * v = target`, and that target."""
    error, scale = error - LIGHT * light, 1 / (across * across + down * down + FLAT**2)
    return seen * scale / math.sqrt(scale * error * error + EXACT**2), across * u + down * v - error


@helper
def _bonds(now: Field, u: Field, v: Field, step: int) -> Array:
    """How tightly each pixel is bound to the one `step` further on; flat, with a row of zeros at each end."""
    width = now.shape[1]
    bonds = np.zeros(now.size + 2 * width, np.float32)
    for i in range(now.size - step):
        du, dv = u.flat[i + step] - u.flat[i], v.flat[i + step] - v.flat[i]
        bonds.flat[width + i] = _bond(now.flat[i + step] - now.flat[i], du, dv)
    return bonds


@formula
def _bond(contrast: float, du: float, dv: float) -> float:
    return SMOOTHNESS / ((1 + (contrast / EDGE) ** 2) * math.sqrt(du * du + dv * dv + EXACT**2))


@inlined
def _relax(
    u: Field, v: Field, bonds: tuple[Array, Array], constraint: tuple[Field, ...], weight: Field
) -> None:
    """Each step takes the neighbours' mean, and moves it towards the constraint's line (Horn and Schunck)."""
    (right, below), (across, down, target), size, width = bonds, constraint, u.size, u.shape[1]
    padded = np.zeros((2, size + 2 * width), np.float32)
    us, vs = padded[0, width:], padded[1, width:]
    share, gain = np.empty(size, np.float32), np.empty(size, np.float32)
    for i in range(size):
        total = right.flat[width + i - 1] + right.flat[width + i] + below.flat[i] + below.flat[width + i]
        share[i] = f32(1) / total
        gain[i] = weight.flat[i] / (total + weight.flat[i] * (across.flat[i] ** 2 + down.flat[i] ** 2))
    for i in range(size):
        us[i], vs[i] = u.flat[i], v.flat[i]
    for _ in range(STEPS):
        _neighbours_mean(padded[0], right, below, share, u)
        _neighbours_mean(padded[1], right, below, share, v)
        for i in range(size):
            miss = gain[i] * (target.flat[i] - across.flat[i] * u.flat[i] - down.flat[i] * v.flat[i])
            us[i], vs[i] = u.flat[i] + miss * across.flat[i], v.flat[i] + miss * down.flat[i]
    for i in range(size):
        u.flat[i], v.flat[i] = us[i], vs[i]


@helper
def _neighbours_mean(padded: Array, right: Array, below: Array, share: Array, mean: Field) -> None:
    width = mean.shape[1]
    for i in range(mean.size):
        at = width + i
        beside = right.flat[at - 1] * padded.flat[at - 1] + right.flat[at] * padded.flat[at + 1]
        upright = below.flat[i] * padded.flat[i] + below.flat[at] * padded.flat[at + width]
        mean.flat[i] = share[i] * (beside + upright)
