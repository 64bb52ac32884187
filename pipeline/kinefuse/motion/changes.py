"""Tells a cut or a switch of light from motion."""

import math

import numpy as np

from kinefuse.arrays import Field
from kinefuse.kernels.compiled import helper, kernel
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import times
from kinefuse.kernels.sampling import mean, quantile, remap, sampled
from kinefuse.objects.observation import Change
from kinefuse.running import Clock, new_share

USUAL_MEMORY = 1.0  # seconds
SUDDEN = 2.5  # times the usual difference between frames
LEAST_CHANGE = 0.2  # of the picture's standard deviation
SAME_SCENE = 0.6  # the correlation of fine detail above which only the light has changed


class ChangeDetector:
    def __init__(self) -> None:
        self._usual, self._frames = 0.0, 0

    def change(
        self, now: tuple[Field, ...], before: tuple[Field, ...], origins: tuple[Field, Field], elapsed: float
    ) -> Change | None:
        """There is one if most of the small planes, luma first, are not what the flow led us to expect."""
        difference, spread = _unexpected(now, before, origins)
        # With no history, allow for footage as restless as the picture is varied.
        usual = self._usual if self._frames else spread / 8
        self._frames += 1
        share = new_share(Clock(elapsed, self._frames), USUAL_MEMORY)
        self._usual = usual + share * (min(difference, 2 * usual + 1) - usual)
        return _kind(now[0], before[0]) if difference > SUDDEN * usual + LEAST_CHANGE * spread + 1 else None


@kernel
def _unexpected(
    now: tuple[Field, ...], before: tuple[Field, ...], origins: tuple[Field, Field]
) -> tuple[float, float]:
    """The median difference, and the lesser standard deviation of the two lumas."""
    xs, ys = sampled(origins[0]), sampled(origins[1])
    differences, spread = np.zeros_like(xs), 0.0
    for channel in range(len(now)):
        seen, expected = sampled(now[channel]), remap(before[channel], xs, ys)
        differences = _further_apart(differences, seen, expected)
        spread = spread if channel else min(_deviation(seen), _deviation(expected))
    return quantile(differences, 0.5), spread


@formula
def _further_apart(so_far: float, a: float, b: float) -> float:
    return so_far + abs(a - b)


@helper
def _deviation(samples: Field) -> float:
    return math.sqrt(max(mean(times(samples, samples)) - mean(samples) ** 2, 0.0))


def _kind(now: Field, before: Field) -> Change:
    """A change of light leaves the edges where they were."""
    a, b = (np.diff(plane, axis=1).ravel() for plane in (now, before))
    return "light" if (a * b).sum() > SAME_SCENE * np.sqrt((a * a).sum() * (b * b).sum()) else "cut"
