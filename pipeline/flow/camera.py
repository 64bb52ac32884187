"""The camera's motion, as a quadratic flow field: pan, zoom, roll, shake, and the parallax of a plane."""

import functools

import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.filters import pixel_grid, quantile
from kinefuse.pipeline.flow.robust import robust_fit

TERMS = 6  # 1, x, y, x², xy, y²
LEAST_FLOW_NOISE = 0.01  # coarse pixels
_ROUNDS = 5


@functools.lru_cache(maxsize=4)
def basis(height: int, width: int) -> Field:
    """(TERMS, height, width), in coordinates that mean the same on every grid."""
    return terms_at(*pixel_grid(height, width), height, width)


def terms_at(x: Array, y: Array, height: int, width: int) -> Field:
    unit = max(height, width) / 2
    x, y = (x + 0.5 - width / 2) / unit, (y + 0.5 - height / 2) / unit
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y], np.float32)


def field_of(model: Array, height: int, width: int) -> Field:
    """Evaluate (..., TERMS) coefficients at every pixel. BLAS would start threads for so little."""
    field: Field = np.einsum("...t,tyx->...yx", model.astype(np.float32), basis(height, width))
    return field


def fit_camera(terms: Field, flow: Field, weights: Field, last: Array) -> Array:
    """The (2, TERMS) model that best explains (2, N) flow samples, trying the likely starting points."""
    shift = np.zeros((2, TERMS))
    shift[:, 0] = quantile(flow[0]), quantile(flow[1])
    starts = [np.zeros((2, TERMS))] + [
        start for start in (last.copy(), shift) if abs(start).max() > 2 * LEAST_FLOW_NOISE
    ]
    return min(starts, key=lambda model: robust_fit(terms, flow, weights, model, LEAST_FLOW_NOISE, _ROUNDS))
