"""What kind of footage this is, which decides how far each cue can be trusted."""

import numpy as np

from kinefuse.pipeline.arrays import Array
from kinefuse.pipeline.filters import RunningMean, length, sampled
from kinefuse.pipeline.flow.camera import TERMS, basis
from kinefuse.pipeline.flow.pair import FramePair

MEMORY = 0.8  # seconds; shake reverses within it, and so does not count as travel
TRAVELLING = 4.4  # coarse pixels a second, from which the background model starts to smear
CHURNING = 0.5  # coarse pixels between the scene and its model, from which the model says little


class Regime:
    def __init__(self) -> None:
        self._camera, self._camera_mean = np.zeros((2, TERMS)), RunningMean(MEMORY)
        self._misfit, self._misfit_mean = np.zeros(()), RunningMean(MEMORY)

    def shares(self, pair: FramePair, misfit: float) -> Array:
        """How far the footage is still, travelling and churning. The three add up to 1."""
        self._camera = self._camera_mean.blend(self._camera, pair.camera / pair.elapsed, pair.elapsed)
        self._misfit = self._misfit_mean.blend(self._misfit, np.array(misfit), pair.elapsed)
        speed = length(*(self._camera @ sampled(basis(*pair.texture.shape), 12))).mean()
        travelling, churning = _past(speed, TRAVELLING, 4), _past(float(self._misfit), CHURNING, 6)
        return np.array([(1 - churning) * (1 - travelling), (1 - churning) * travelling, churning])


def _past(value: float, threshold: float, steepness: int) -> float:
    return value**steepness / (value**steepness + threshold**steepness)
