"""What kind of footage this is, which decides how far each cue can be trusted."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.camera import TERMS, at_samples
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import kernel
from kinefuse.kernels.maths import length
from kinefuse.kernels.sampling import mean
from kinefuse.running import new_share

MEMORY = 0.8  # seconds; shake reverses within it, and so does not count as travel
TRAVELLING = 4.4  # coarse pixels a second, from which parallax smears the background model
MATURE = 1.0  # seconds, before which that model still holds the movers that it began with
CHURNING = 0.5  # coarse pixels between the scene and its model, from which the model says little


class Regime:
    def __init__(self) -> None:
        self._camera, self._misfit, self._age = np.zeros((2, TERMS)), 0.0, 0.0

    def shares(self, pair: FramePair, misfit: float) -> Array:
        """How far the footage is steady, starting, travelling and churning. The four add up to 1."""
        share, self._age = new_share(pair.clock, MEMORY), self._age + pair.clock.elapsed
        self._misfit += share * (misfit - self._misfit)
        speed = _mean_speed(self._camera, pair.camera, pair.clock.elapsed, share, pair.terms)
        travelling = _past(speed, TRAVELLING, 4)
        mature, calm = _past(self._age, MATURE, 2), 1 - _past(self._misfit, CHURNING, 6)
        staying = calm * (1 - travelling)
        return np.array([staying * mature, staying * (1 - mature), calm * travelling, 1 - calm])


def _past(value: float, threshold: float, steepness: int) -> float:
    return value**steepness / (value**steepness + threshold**steepness)


@kernel
def _mean_speed(velocity: Array, camera: Array, elapsed: float, share: float, terms: Field) -> float:
    """Of the camera's running mean `velocity`, which takes in its latest move."""
    for i in range(velocity.size):
        velocity.flat[i] += share * (camera.flat[i] / elapsed - velocity.flat[i])
    return mean(length(at_samples(velocity[0], terms), at_samples(velocity[1], terms)))
