"""Unsupervised Markov segmentation: ICE for the class parameters, ICM for the labels."""

import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.markov.gaussians import Gaussians, nearest
from kinefuse.markov.icm import icm

COLD_ROUNDS, WARM_ROUNDS = 10, 1
ICM_SWEEPS = 1
SITES = 6000  # pixels that the parameters are fitted on
_NEIGHBOURS = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx])


class MarkovSegmenter:
    """Segments frame after frame, starting each from the last one's classes so that labels last."""

    def __init__(self, count: int, beta: float, least_variance: float) -> None:
        self._count, self._beta, self._least_variance = count, beta, least_variance
        self._random = np.random.default_rng(0)
        self.classes: Gaussians | None = None

    def segment(self, observed: Field) -> Labels:
        """Label (channels, H, W) observations."""
        height, width = observed.shape[1:]
        ys, xs = self._random.integers(height, size=SITES), self._random.integers(width, size=SITES)
        samples = np.ascontiguousarray(observed[:, ys, xs])
        if self.classes is None:
            classes = Gaussians.by_kmeans(samples, self._count, self._least_variance, self._random)
        else:
            classes = self.classes.carried_over(samples, self._random)
        beside = ys + _NEIGHBOURS[:, :1], xs + _NEIGHBOURS[:, 1:]
        around = np.ravel_multi_index(beside, (height, width), "clip")
        for _ in range(COLD_ROUNDS if self.classes is None else WARM_ROUNDS):
            labels = icm(classes.costs(observed), self._beta, ICM_SWEEPS)
            classes = classes.refitted(samples, self._drawn(classes.costs(samples), labels.take(around)))
        self.classes = classes
        return labels

    def _drawn(self, costs: Field, neighbours: Array) -> Array:
        """One draw from each site's posterior, given its neighbours' labels (the Gumbel-max trick)."""
        classes = np.arange(self._count, dtype=np.uint8)[:, None, None]
        alike = (neighbours == classes).sum(axis=1, dtype=np.uint8)
        noise = np.log(self._random.standard_exponential(costs.shape, np.float32) + np.float32(1e-30))
        return nearest(costs - np.float32(self._beta) * alike + noise)
