"""Small operations on float32 planes that several stages share."""

import functools
import math

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field

SAMPLE_STEP = 3  # coarse pixels between the samples that global statistics are taken from


def sampled(planes: Array, step: int = SAMPLE_STEP, first: int = 1) -> Array:
    """A sparse grid of each plane, flattened."""
    return planes[..., first::step, first::step].reshape(*planes.shape[:-2], -1)


def quantile(values: Array, share: float = 0.5) -> float:
    """Without np.quantile's interpolation, and at a tenth of its overhead."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def blurred(plane: Field, side: int) -> Field:
    taps = np.full(side, 1 / side, np.float32)
    return cv2.sepFilter2D(plane, -1, taps, taps)  # cv2.blur sums floats as doubles, at twice the cost


def gradient(plane: Field) -> tuple[Field, Field]:
    return cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), cv2.Sobel(plane, -1, 0, 1, scale=1 / 8)


def length(x: Field, y: Field) -> Field:
    root: Field = np.sqrt(x * x + y * y)
    return root


def slope(plane: Field) -> Field:
    return length(*gradient(plane))


def excess(ratio: Field) -> Field:
    """log(1 + ratio): nothing for noise, and ever less for each further multiple of it."""
    logarithm: Field = np.log(ratio + np.float32(1))  # np.log1p is not vectorised everywhere
    return logarithm


def probability(log_odds: Field) -> Field:
    chance: Field = 1 / (1 + np.exp(-np.maximum(log_odds, np.float32(-30))))
    return chance


def log_odds(chance: Field) -> Field:
    odds: Field = np.log((chance + np.float32(0.02)) / (np.float32(1.02) - chance))
    return odds


def peak_nearby(plane: Field, reach: int) -> Field:
    """A smooth envelope: the highest 4x4 mean within about `reach` pixels."""
    height, width = plane.shape
    side = reach // 2 | 1
    small = cv2.resize(
        plane[: height // 4 * 4, : width // 4 * 4], (width // 4, height // 4), interpolation=cv2.INTER_AREA
    )
    return cv2.resize(
        blurred(cv2.dilate(small, np.ones((side, side), np.uint8)), side // 2 | 1), (width, height)
    )


@functools.lru_cache(maxsize=4)
def pixel_grid(height: int, width: int) -> Field:
    """(2, height, width): each pixel's x and y."""
    return np.array(np.meshgrid(np.arange(width), np.arange(height)), np.float32)


class RunningMean:
    """How much a new value counts in a mean that forgets over `memory` seconds, and starts as a plain mean."""

    def __init__(self, memory: float, *, from_zero: bool = False) -> None:
        self._memory, self._count = memory, math.inf if from_zero else 0

    def share(self, elapsed: float) -> float:
        self._count += 1
        return max(1 / self._count, 1 - math.exp(-elapsed / self._memory))

    def blend(self, mean: Array, value: Array, elapsed: float) -> Array:
        blended: Array = mean + self.share(elapsed) * (value - mean)
        return blended
