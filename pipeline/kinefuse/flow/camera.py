"""The camera's motion, as a quadratic flow field: pan, zoom, roll, shake, and the parallax of a plane."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.robust import robust_fit
from kinefuse.kernels.compiled import f32, helper, i32, inlined, kernel
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import length, times
from kinefuse.kernels.sampling import SAMPLE_STEP, origins_of, quantile, sampled

TERMS = 6  # 1, x, y, x², xy, y²
SLOW_PAN = 0.3  # coarse pixels a frame, below which a move can pass for none
LEAST_FLOW_NOISE = 0.01  # coarse pixels


@helper
def terms_at(column: float, row: float, height: int, width: int) -> tuple[float, ...]:
    """In coordinates that mean the same on every grid."""
    unit = 2.0 / f32(max(height, width))
    x = unit * (f32(column) + 0.5 - 0.5 * f32(width))
    y = unit * (f32(row) + 0.5 - 0.5 * f32(height))
    return 1.0, x, y, x * x, x * y, y * y


@helper
def value_of(coefficients: Array, terms: tuple[float, ...]) -> float:
    total = 0.0
    for term in range(TERMS):
        total += f32(coefficients[term]) * terms[term]
    return total


@kernel
def field_of(coefficients: Array, height: int, width: int) -> Field:
    field = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            field[y, x] = value_of(coefficients, terms_at(i32(x), y, height, width))
    return field


@helper
def scene_origins(camera: Array, height: int, width: int) -> tuple[Field, Field]:
    """Where each pixel was, if it belongs to the scene."""
    return origins_of(field_of(camera[0], height, width), field_of(camera[1], height, width))


@kernel
def shifts_at(points: Array, camera: Array, height: int, width: int) -> Array:
    """(N, 2), from N points' x and y."""
    shifts = np.empty(points.shape)
    for i in range(len(points)):
        for axis in range(2):
            shifts[i, axis] = value_of(camera[axis], terms_at(points[i, 0], points[i, 1], height, width))
    return shifts


@kernel
def sampled_terms(height: int, width: int) -> Field:
    """(TERMS, h, w), at the samples of a plane."""
    terms = np.empty((TERMS, (height + 1) // SAMPLE_STEP, (width + 1) // SAMPLE_STEP), np.float32)
    for y in range(terms.shape[1]):
        for x in range(terms.shape[2]):
            for term, value in enumerate(terms_at(SAMPLE_STEP * x + 1, SAMPLE_STEP * y + 1, height, width)):
                terms[term, y, x] = value
    return terms


@helper
def at_samples(coefficients: Array, terms: Field) -> Field:
    values = np.zeros(terms.shape[1:], np.float32)
    for term in range(TERMS):
        coefficient, plane = f32(coefficients[term]), terms[term]
        for i in range(values.size):
            values.flat[i] += coefficient * plane.flat[i]
    return values


@helper
def is_past(model: Array, limit: float) -> bool:
    """Whether any coefficient is."""
    past = False
    for i in range(model.size):
        past |= abs(model.flat[i]) > limit
    return past


@inlined
def fit_camera(flow: Field, moved: Field, weights: Field, terms: Field, last: Array) -> Array:
    """The (2, TERMS) model that best explains the flow's samples, trying the likely starting points.

    In choosing among those, samples that have not clearly `moved` count as exactly still, so a
    fixed camera wins outright. The winner is then fitted to the flow as it is, for slow pans.
    """
    u, v = sampled(flow[0]), sampled(flow[1])
    snapped, best, shift = _stacked(u, v, moved), np.zeros((2, TERMS)), np.zeros((2, TERMS))
    shift[0, 0], shift[1, 0] = quantile(snapped[0], 0.5), quantile(snapped[1], 0.5)
    least = robust_fit(terms, snapped, weights, best, LEAST_FLOW_NOISE, 5)
    for start in (last.copy(), shift):
        if is_past(start, 2.0 * LEAST_FLOW_NOISE):
            cost = robust_fit(terms, snapped, weights, start, LEAST_FLOW_NOISE, 5)
            best, least = (start, cost) if cost < least else (best, least)
    close = _is_close(u, v, at_samples(best[0], terms), at_samples(best[1], terms))
    robust_fit(terms, _stacked(u, v, close), times(weights, close), best, LEAST_FLOW_NOISE, 2)
    return best


@inlined
def _stacked(u: Field, v: Field, kept: Field) -> Field:
    both = np.empty((2, *u.shape), np.float32)
    for i in range(u.size):
        both.flat[i], both.flat[u.size + i] = u.flat[i] * kept.flat[i], v.flat[i] * kept.flat[i]
    return both


@formula
def _is_close(u: float, v: float, camera_u: float, camera_v: float) -> float:
    return 1 if length(u - camera_u, v - camera_v) < SLOW_PAN else 0
