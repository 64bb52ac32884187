"""What kind of footage this is, which decides how far each cue can be trusted."""

import numpy as np

from kinefuse.pipeline.arrays import Array
from kinefuse.pipeline.filters import RunningMean, length
from kinefuse.pipeline.flow.camera import TERMS, product, sampled_basis
from kinefuse.pipeline.flow.pair import FramePair

MEMORY = 0.8  # seconds; shake reverses within it, and so does not count as travel
TRAVELLING = 4.4  # coarse pixels a second, from which parallax smears the background model
MATURE = 1.0  # seconds, before which that model still holds the movers that it began with
CHURNING = 0.5  # coarse pixels between the scene and its model, from which the model says little


class Regime:
    def __init__(self) -> None:
        self._camera, self._misfit, self._age = np.zeros((2, TERMS)), 0.0, 0.0
        self._mean = RunningMean(MEMORY)

    def shares(self, pair: FramePair, misfit: float) -> Array:
        """How far the footage is steady, starting, travelling and churning. The four add up to 1."""
        share, self._age = self._mean.share(pair.elapsed), self._age + pair.elapsed
        self._camera += share * (pair.camera / pair.elapsed - self._camera)
        self._misfit += share * (misfit - self._misfit)
        speed = float(length(*product(self._camera, sampled_basis(*pair.texture.shape))).mean())
        travelling, mature = _past(speed, TRAVELLING, 4), _past(self._age, MATURE, 2)
        churning = _past(self._misfit, CHURNING, 6)
        calm = [(1 - travelling) * mature, (1 - travelling) * (1 - mature), travelling]
        return np.array([*np.multiply(1 - churning, calm), churning])


def _past(value: float, threshold: float, steepness: int) -> float:
    return value**steepness / (value**steepness + threshold**steepness)
