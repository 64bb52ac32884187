"""What every source of training clips gives, and the random draws that they share."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Array, Picture

WIDTH, HEIGHT = 224, 128  # of the fine grid
YS, XS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


class Shot(NamedTuple):
    time: float  # seconds
    picture: Picture
    truth: Array | None  # float32 (HEIGHT, WIDTH, 2): how much of each pixel moves, and is not judged


type Clip = Iterator[Shot]


class Dice:
    def __init__(self, *seed: int) -> None:
        self.generator = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.generator.random() < probability

    def between(self, low: float, high: float) -> float:
        return self.generator.uniform(low, high)

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def signed(self, low: float, high: float) -> float:
        return self.scale(low, high) * (1 if self.chance(0.5) else -1)

    def below(self, count: int) -> int:
        return int(self.generator.integers(count))

    def normal(self, deviation: float | Array, *shape: int) -> Array:
        return self.generator.standard_normal(shape) * deviation


class Wobble:
    """A smooth random function of time, in three dimensions, that is 0 at time 0."""

    def __init__(self, dice: Dice, amplitude: float | Array, hertz: float) -> None:
        self._amplitudes = dice.normal(0.6, 3, 3) * amplitude
        self._rates = 2 * np.pi * hertz * np.exp(dice.normal(0.4, 3, 3))
        self._phases = dice.generator.uniform(0, 2 * np.pi, (3, 3))

    def __call__(self, time: float) -> Array:
        waves = np.sin(self._rates * time + self._phases) - np.sin(self._phases)
        return np.asarray((self._amplitudes * waves).sum(axis=0))


def plain(colour: Array) -> Array:
    """The (3, 4) affine map of BGR that gives one colour everywhere."""
    return np.outer(colour, [0, 0, 0, 1])


def recolouring(dice: Dice, strength: float = 1) -> Array:
    """A (3, 4) affine map of BGR that swaps channels, and changes saturation, contrast and brightness."""
    order = dice.generator.permutation(3) if dice.chance(0.5 * strength) else np.arange(3)
    saturation, contrast = dice.between(0.3, 1.3), math.exp(strength * dice.between(-0.7, 0.3))
    matrix = contrast * (saturation * np.eye(3)[order] + (1 - saturation) / 3)
    offset = 110 * (1 - contrast) + strength * (dice.normal(22) + dice.normal(6, 3))
    return np.column_stack([matrix, offset])
