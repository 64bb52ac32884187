"""Lines a picture of the scene up with the frame, in place and in brightness."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.camera import AFFINE, TERMS, at_samples, is_past, photometric_cost, warped_samples
from kinefuse.flow.robust import robust_fit
from kinefuse.kernels.compiled import f32, helper, inlined, kernel
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.sampling import SAMPLE_STEP, mean, sampled

LEAST_NOISE = 1.5  # grey levels
CONVERGED = 0.1  # fine pixels
_PERCENT = 100.0  # the gain's unit, which makes its terms about as large as the motion's


@kernel
def register(
    model: Field, luma: Field, camera: Array, terms: Field, was_mover: Field, preference: float
) -> tuple[Array, Array, float]:
    """Refine the flow's camera on the fine `model` itself, so that errors don't add up from frame to frame.

    Only its affine terms change. No motion is chosen while its cost is under `preference` times the flow's.

    Returns:
        The (2, TERMS) motion in fine pixels, the (TERMS,) gain less one, and the motion's mean size.
    """
    motion, still, weights = camera.copy(), np.zeros((2, TERMS)), _weight(sampled(was_mover))
    for i in range(motion.size):
        motion.flat[i] *= 2
    observed, across, down = _probed(luma, terms)
    # A river or a lorry that fills the view can carry the flow's camera off with it; the model knows better.
    moving = photometric_cost(observed, warped_samples(model, motion, terms, 2), weights)
    if photometric_cost(observed, warped_samples(model, still, terms, 2), weights) < preference * moving:
        motion = still

    fit = np.zeros((1, 2 * AFFINE + TERMS))
    correction, gain = fit[0, : 2 * AFFINE], fit[0, 2 * AFFINE :]
    design, errors = np.empty((fit.size, *weights.shape), np.float32), np.empty_like(terms[:1])
    for _ in range(2):
        expected = warped_samples(model, motion, terms, 2)
        for term in range(AFFINE):
            _multiply(across, terms[term], 1.0, design[term])
            _multiply(down, terms[term], 1.0, design[AFFINE + term])
            correction[term] = correction[AFFINE + term] = 0
        for term in range(TERMS):
            _multiply(expected, terms[term], 1.0 / _PERCENT, design[2 * AFFINE + term])
        for i in range(errors.size):
            errors.flat[i] = observed.flat[i] - expected.flat[i]
        robust_fit(design, errors, weights, fit, LEAST_NOISE, 3)
        for term in range(2 * AFFINE):
            motion[term // AFFINE, term % AFFINE] -= correction[term]
        if not is_past(correction, CONVERGED):
            break
    for term in range(TERMS):
        gain[term] /= _PERCENT
    return motion, gain, mean(_size(at_samples(motion[0], terms), at_samples(motion[1], terms)))


@inlined
def _probed(luma: Field, terms: Field) -> tuple[Field, Field, Field]:
    """The fine luma, and its slopes across and down, at the coarse grid's samples."""
    probes = np.empty((3, *terms.shape[1:]), np.float32)
    for row in range(terms.shape[1]):
        for column in range(terms.shape[2]):
            y, x = _fine(row), _fine(column)
            probes[0, row, column] = luma[y, x]
            probes[1, row, column] = 0.5 * (luma[y, x + 1] - luma[y, x - 1])
            probes[2, row, column] = 0.5 * (luma[y + 1, x] - luma[y - 1, x])
    return probes[0], probes[1], probes[2]


@helper
def _fine(sample: int) -> int:
    return 2 * (SAMPLE_STEP * sample + 1)


@helper
def _multiply(a: Field, b: Field, scale: float, product: Field) -> None:
    for i in range(product.size):
        product.flat[i] = f32(scale) * a.flat[i] * b.flat[i]


@formula
def _weight(was_mover: float) -> float:
    return 1.02 - was_mover


@formula
def _size(u: float, v: float) -> float:
    return (abs(u) + abs(v)) / 2
