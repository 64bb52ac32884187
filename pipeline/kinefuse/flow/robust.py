"""Linear regression with Cauchy noise, which follows the tightest third of the data."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import f32, helper, inlined
from kinefuse.kernels.maths import log


@helper
def robust_fit(
    design: Field, values: Field, weights: Field, fit: Array, least_scale: float, rounds: int
) -> float:
    """Improve `fit` in place, so that `fit @ design` explains `values`, by expectation-maximisation.

    Args:
        design: (terms, h, w), for h x w samples.
        values: (outputs, h, w).
        weights: (h, w), how much each sample counts.
        fit: float64 (outputs, terms), the starting point. Terms that the data leave open keep their value.
        least_scale: The noise is never taken to be less than this.
        rounds: How many times to reweight and solve.

    Returns:
        The mean negative log-likelihood, by which fits from different starts can be compared.
    """
    terms, outputs, samples = len(design), len(values), weights.size
    columns, weight = design.reshape(terms, samples), weights.ravel()
    errors, squares = np.empty((outputs, samples), np.float32), np.empty(samples, np.float32)
    trust, weighted = np.empty(samples, np.float32), np.empty(samples, np.float32)
    system = np.empty((terms, terms + outputs))
    total, variance = f32(1e-6), f32(1)
    for i in range(samples):
        total += weight[i]
    for done in range(rounds + 1):
        _measure(columns, values.reshape(outputs, samples), fit, errors, squares)
        for _ in range(2 if done else 6):
            for i in range(samples):
                trust[i] = weight[i] * f32(outputs + 1) / (f32(1) + squares[i] / variance)
            variance = f32(max(_dot(trust, squares) / (outputs * total), least_scale**2))
        if done == rounds:
            break
        for row in range(terms):
            for i in range(samples):
                weighted[i] = trust[i] * columns[row, i]
            for column in range(row + 1):
                system[row, column] = system[column, row] = _dot(weighted, columns[column])
            for output in range(outputs):
                system[row, terms + output] = _dot(weighted, errors[output])
            system[row, row] += 1e-4 * total
        _eliminate(system)
        for output in range(outputs):
            for term in range(terms):
                fit[output, term] += system[term, terms + output]
    for i in range(samples):
        squares[i] = log(f32(1) + squares[i] / variance)
    return float(outputs * log(variance) + (outputs + 1) * _dot(weight, squares) / total) / 2


@inlined
def _measure(design: Field, values: Field, fit: Array, errors: Field, squares: Field) -> None:
    for i in range(len(squares)):
        squares[i] = 0
    for output in range(len(values)):
        error = errors[output]
        for i in range(len(error)):
            error[i] = values[output, i]
        for term in range(len(design)):
            coefficient = f32(fit[output, term])
            for i in range(len(error)):
                error[i] -= coefficient * design[term, i]
        for i in range(len(error)):
            squares[i] += error[i] * error[i]


@helper
def _dot(a: Field, b: Field) -> float:
    total = f32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def _eliminate(system: Array) -> None:
    """Solve a positive definite system in place; numba's own solver would bring in SciPy."""
    for pivot in range(len(system)):
        scale = 1 / system[pivot, pivot]
        for column in range(system.shape[1]):
            system[pivot, column] *= scale
        for row in range(len(system)):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
