"""The default method's spatial classes: Gaussian colour classes, looked up only where fusion needs them."""

from collections.abc import Callable

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Labels, Picture
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.fusion.vote import TILE
from kinefuse.pipeline.markov.gaussians import Gaussians, nearest, squared_distances

CLASSES = 8
REFIT_EVERY = 0.5  # seconds
SAMPLES = 1500
LEAST_VARIANCE = 16.0  # square levels, about the width of the table's cells
_BITS = 5  # of each channel, in the table
_CENTRES = (np.indices((1 << _BITS,) * 3, np.float32).reshape(3, -1) + 0.5) * (256 >> _BITS)


class ColourClasses:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._classes: Gaussians | None = None
        self._age = float("inf")
        self.table = np.zeros(_CENTRES.shape[1], np.uint8)  # replaced, never altered: results keep it

    def learn(self, bgr: Picture, movers: Labels, elapsed: float) -> None:
        self._age += elapsed
        if self._age >= REFIT_EVERY and movers.any():
            self._age = 0
            self.fit(bgr, movers)

    def fit(self, bgr: Picture, labels: Labels) -> None:
        """Fit the classes to the colours on both sides of the outlines, which is where they matter."""
        near = np.flatnonzero(cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)))
        if not len(near):
            return
        samples = np.ascontiguousarray(bgr.reshape(-1, 3)[self._random.choice(near, SAMPLES)].T, np.float32)
        if self._classes is None:
            self._classes = Gaussians.by_kmeans(samples, CLASSES, LEAST_VARIANCE, self._random)
        self._classes = self._classes.carried_over(samples, self._random)
        for _ in range(2):
            self._classes = self._classes.refitted(
                samples, nearest(squared_distances(samples, self._classes.means))
            )
        self.table = nearest(squared_distances(_CENTRES, self._classes.means))


def regions_on_demand(picture: Picture, table: Array, reach: int) -> Callable[[Array], Labels]:
    """For `fuse_in_place`: classifies the pixels within `reach` of the tiles that it is given."""
    height, width = picture.shape[:2]
    regions, done = (
        np.empty((height, width), np.uint8),
        np.zeros((height // TILE + 1, width // TILE + 1), np.bool_),
    )

    def around(tiles: Array) -> Labels:
        _classify(picture.reshape(height, -1), table, tiles, reach, done, regions)
        return regions

    return around


def all_regions(picture: Picture, table: Array) -> Labels:
    tiles = np.argwhere(np.ones([-(-side // TILE) for side in picture.shape[:2]], bool))
    return regions_on_demand(picture, table, 0)(np.ascontiguousarray(tiles))


@kernel
def _classify(rows: Array, table: Array, tiles: Array, reach: int, done: Array, regions: Labels) -> None:
    height, width = regions.shape
    step, green, red = (3, 1, 2) if rows.shape[1] > width else (1, 0, 0)
    drop = 8 - _BITS
    for row, column in tiles:
        if done[row, column]:
            continue
        done[row, column] = True
        # What a neighbour has covered is left out.
        top = row * TILE + (reach if row and done[row - 1, column] else -reach)
        left = column * TILE + (reach if column and done[row, column - 1] else -reach)
        for y in range(max(top, 0), min((row + 1) * TILE + reach, height)):
            for x in range(max(left, 0), min((column + 1) * TILE + reach, width)):
                b, g, r = (
                    rows[y, np.uint64(step * x)],
                    rows[y, np.uint64(step * x + green)],
                    rows[y, np.uint64(step * x + red)],
                )
                regions[y, np.uint64(x)] = table[
                    np.uint64((b >> drop << 2 * _BITS) | (g >> drop << _BITS) | (r >> drop))
                ]
