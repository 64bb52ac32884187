"""Formulas that several stages share."""

import math

import numpy as np

from kinefuse.kernels.compiled import f32
from kinefuse.kernels.formulas import formula

LN_2 = math.log(2)
TINY = 1e-12  # added to what decays, as many processors slow down a hundredfold on subnormal numbers


@formula
def clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@formula
def blended(old: float, new: float, share: float) -> float:
    return old + share * (new - old) + TINY


@formula
def minus(a: float, b: float) -> float:
    return a - b


@formula
def apart(a: float, b: float) -> float:
    return abs(a - b)


@formula
def times(a: float, b: float) -> float:
    return a * b


@formula
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@formula
def log(value: float) -> float:
    """To within 1e-4, for positive values. Unlike the C library's, it vectorises.

    Read as an integer, a float's bits are its binary logarithm, but for a bow between powers of two.
    """
    rough = f32(np.float32(value).view(np.int32)) / 2**23 - 127
    part: float = rough - np.floor(rough)
    bow = part * (1 - part) * (0.44174 + part * (-0.26603 + part * (0.14631 - 0.044 * part)))
    return LN_2 * (rough + bow)


@formula
def exp(power: float) -> float:
    """`log` in reverse, to within a part in 10,000."""
    binary = clipped(power, -60, 60) / LN_2
    part = binary - np.floor(binary)
    rough = binary - part * (1 - part) * (0.307 + part * (0.06544 + 0.01369 * part))
    return f32(np.int32((rough + 127) * 2**23).view(np.float32))


@formula
def signed_log(value: float, unit: float) -> float:
    """sign(x) ln(1 + |x|), for x in `unit`s: linear within the noise, and ever flatter beyond it."""
    return math.copysign(log(1 + abs(value) / unit), value)


@formula
def probability(log_odds: float) -> float:
    return 1 / (1 + exp(-clipped(log_odds, -30, 30)))
