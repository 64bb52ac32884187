"""The camera's motion, as a quadratic flow field: pan, zoom, roll, shake, and the parallax of a plane."""

import functools

import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.filters import length, pixel_grid, quantile, sampled
from kinefuse.pipeline.flow.robust import robust_fit

TERMS = 6  # 1, x, y, x², xy, y²
SLOW_PAN = 0.3  # coarse pixels a frame, below which a move can pass for none
LEAST_FLOW_NOISE = 0.01  # coarse pixels


def terms_at(x: Array, y: Array, height: int, width: int) -> Field:
    """In coordinates that mean the same on every grid."""
    unit = max(height, width) / 2
    x, y = (x + 0.5 - width / 2) / unit, (y + 0.5 - height / 2) / unit
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y], np.float32)


@functools.lru_cache(maxsize=4)
def basis(height: int, width: int) -> Field:
    """(TERMS, height, width)."""
    x, y = pixel_grid(height, width)
    return terms_at(x, y, height, width)


@functools.lru_cache(maxsize=4)
def sampled_basis(height: int, width: int) -> Field:
    return sampled(basis(height, width))


def field_of(model: Array, height: int, width: int) -> Field:
    """Evaluate (..., TERMS) coefficients at every pixel."""
    return product(model.reshape(-1, TERMS), basis(height, width).reshape(TERMS, -1)).reshape(
        *model.shape[:-1], height, width
    )


@kernel
def product(model: Array, terms: Field) -> Field:
    """`model @ terms`. BLAS would start threads for so little, and leave them spinning."""
    total = np.zeros((len(model), terms.shape[1]), np.float32)
    for row in range(len(model)):
        for term in range(len(terms)):
            coefficient = np.float32(model[row, term])
            for i in range(terms.shape[1]):
                total[row, i] += coefficient * terms[term, i]
    return total


def fit_camera(flow: Field, moved: Array, weights: Field, last: Array) -> Array:
    """The (2, TERMS) model that best explains the flow's samples, trying the likely starting points.

    In choosing among those, samples that have not clearly `moved` count as exactly still, so a
    fixed camera wins outright. The winner is then fitted to the flow as it is, for slow pans.
    """
    terms, samples = sampled_basis(*flow.shape[1:]), sampled(flow)
    snapped, shift = samples * moved, np.zeros((2, TERMS))
    shift[:, 0] = quantile(snapped[0]), quantile(snapped[1])
    starts = [np.zeros((2, TERMS))] + [
        start for start in (last.copy(), shift) if abs(start).max() > 2 * LEAST_FLOW_NOISE
    ]
    best = min(starts, key=lambda model: robust_fit(terms, snapped, weights, model, LEAST_FLOW_NOISE, 5))
    close = length(*(samples - product(best, terms))) < SLOW_PAN
    robust_fit(terms, samples, weights * close, best, LEAST_FLOW_NOISE, 2)
    return best
