"""The camera's motion, as a quadratic flow field: pan, zoom, roll, shake, and the parallax of a plane."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.robust import robust_fit
from kinefuse.kernels.compiled import f32, helper, i32, inlined, kernel
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import length, log, times
from kinefuse.kernels.sampling import SAMPLE_STEP, mean, origins_of, quantile, remap, sampled

TERMS, AFFINE = 6, 3  # 1, x, y, x², xy, y²; and the first of them
SLOW_PAN = 0.3  # coarse pixels a frame, below which a move can pass for none
LEAST_FLOW_NOISE = 0.01  # coarse pixels
PHOTOMETRIC_NOISE = 2.0  # grey levels
STILL_PREFERRED = 1.1  # any move fits a little better than none, as interpolation smooths the noise
AFFINE_PREFERRED = 1.02
LEAST_CHANGED = 0.08  # of the picture; with less, it is a mover before a plain wall and not the camera


@helper
def terms_at(column: float, row: float, height: int, width: int) -> tuple[float, ...]:
    """In coordinates that mean the same on every grid."""
    unit = f32(2 / max(height, width))
    x = unit * (f32(column) - f32((width - 1) / 2))
    y = unit * (f32(row) - f32((height - 1) / 2))
    return f32(1), x, y, x * x, x * y, y * y


@helper
def value_of(coefficients: Array, terms: tuple[float, ...]) -> float:
    total = f32(0)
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
def fit_camera(
    now: Field,
    before: Field,
    flow: tuple[Field, Field],
    moved: Field,
    weights: Field,
    scene: Field,
    terms: Field,
    last: Array,
) -> Array:
    """The (2, TERMS) motion that best explains the picture, among robust fits to the flow.

    The flow only proposes. Its vote would go to a compressed wall whose blocks stand still during a zoom.

    Args:
        moved: 1 at the samples whose flow explains them clearly better than none.
        weights: How reliable the flow is at each sample.
        scene: How likely each sample is to be scene.
    """
    u, v, observed = sampled(flow[0]), sampled(flow[1]), sampled(now)
    best = np.zeros((2, TERMS))
    least = photometric_cost(observed, sampled(before), scene) / STILL_PREFERRED
    snapped = _stacked(u, v, moved)
    for proposal in range(
        3 * (mean(_has_changed(observed, sampled(before), scene)) > LEAST_CHANGED * mean(scene))
    ):
        motion = last.copy() if proposal == 0 else np.zeros((2, TERMS))
        if proposal == 1:
            motion[0, 0], motion[1, 0] = quantile(snapped[0], 0.5), quantile(snapped[1], 0.5)
        robust_fit(
            terms, snapped, times(weights, moved) if proposal == 2 else weights, motion, LEAST_FLOW_NOISE, 5
        )
        cost = photometric_cost(observed, warped_samples(before, motion, terms, 1), scene)
        best, least = (motion, cost) if cost < least else (best, least)
    # A slow pan passes for none, so the winner is fitted again to the flow that is close to it.
    close = _is_close(u, v, at_samples(best[0], terms), at_samples(best[1], terms))
    refined, close_flow, close_weights = best.copy(), _stacked(u, v, close), times(weights, close)
    robust_fit(terms, close_flow, close_weights, refined, LEAST_FLOW_NOISE, 2)
    cost = photometric_cost(observed, warped_samples(before, refined, terms, 1), scene)
    if cost >= STILL_PREFERRED * least:
        return best
    # Where the picture is plain the quadratic terms are noise, which adds up in the background model.
    affine = np.zeros((2, TERMS))
    for term in range(2 * AFFINE):
        affine[term // AFFINE, term % AFFINE] = refined[term // AFFINE, term % AFFINE]
    robust_fit(terms[:AFFINE], close_flow, close_weights, affine, LEAST_FLOW_NOISE, 2)
    plainer = photometric_cost(observed, warped_samples(before, affine, terms, 1), scene)
    return affine if plainer < AFFINE_PREFERRED * cost else refined


@helper
def warped_samples(plane: Field, motion: Array, terms: Field, scale: int) -> Field:
    """What `motion` brings to the samples, from a plane `scale` times as fine as the coarse grid."""
    xs, ys = at_samples(motion[0], terms), at_samples(motion[1], terms)
    for row in range(xs.shape[0]):
        for column in range(xs.shape[1]):
            xs[row, column] = scale * (SAMPLE_STEP * column + 1) - xs[row, column]
            ys[row, column] = scale * (SAMPLE_STEP * row + 1) - ys[row, column]
    return remap(plane, xs, ys)


@helper
def photometric_cost(observed: Field, expected: Field, weights: Field) -> float:
    """The weighted mean of a Cauchy penalty, under which movers count for little and noise for nothing."""
    return mean(_cauchy(observed, expected, weights))


@formula
def _cauchy(observed: float, expected: float, weight: float) -> float:
    return weight * log(1 + ((observed - expected) / PHOTOMETRIC_NOISE) ** 2)


@formula
def _has_changed(observed: float, expected: float, weight: float) -> float:
    return weight if abs(observed - expected) > PHOTOMETRIC_NOISE else 0


@inlined
def _stacked(u: Field, v: Field, kept: Field) -> Field:
    both = np.empty((2, *u.shape), np.float32)
    for i in range(u.size):
        both.flat[i], both.flat[u.size + i] = u.flat[i] * kept.flat[i], v.flat[i] * kept.flat[i]
    return both


@formula
def _is_close(u: float, v: float, camera_u: float, camera_v: float) -> float:
    return 1 if length(u - camera_u, v - camera_v) < SLOW_PAN else 0
