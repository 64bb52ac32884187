"""The default method's spatial classes: Gaussian colour classes, looked up only where fusion needs them."""

from collections.abc import Callable

import cv2
import numpy as np

from kinefuse.arrays import TILE, Array, Labels, Picture
from kinefuse.kernels.compiled import BATCHES, helper, i32, inlined, kernel, parallel_kernel, prange
from kinefuse.markov.gaussians import Gaussians, nearest, squared_distances

CLASSES = 8
REFIT_EVERY = 0.5  # seconds
SAMPLES = 1500
LEAST_VARIANCE = 16.0  # square levels, about the width of the table's cells
_CELL = 8  # pixels; the side of the squares that are classified
_UNASKED, _WANTED, _DONE = range(3)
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
        self._classes = self._classes.carried_over(samples, self._random).stepped(samples).stepped(samples)
        self.table = nearest(squared_distances(_CENTRES, self._classes.means))


def regions_on_demand(picture: Picture, table: Array, reach: int) -> Callable[[Array], Labels]:
    """For `fuse_in_place`: classifies the pixels within `reach` of the tiles that it is given."""
    height, width = picture.shape[:2]
    regions = np.empty((height, width), np.uint8)
    cells = np.full((-(-height // _CELL), -(-width // _CELL)), _UNASKED, np.uint8)

    def around(tiles: Array) -> Labels:
        if _ask_for(tiles, reach, cells):
            _classify(picture.reshape(height, -1), table, cells, regions)
        return regions

    return around


def all_regions(picture: Picture, table: Array) -> Labels:
    tiles = np.argwhere(np.ones([-(-side // TILE) for side in picture.shape[:2]], bool))
    return regions_on_demand(picture, table, 0)(np.ascontiguousarray(tiles))


@kernel
def _ask_for(tiles: Array, reach: int, cells: Array) -> bool:
    """Whether any cell is newly wanted."""
    span, margin, asked = TILE // _CELL, -(-reach // _CELL), False
    for tile in range(len(tiles)):
        top, left = tiles[tile, 0] * span, tiles[tile, 1] * span
        for row in range(max(top - margin, 0), min(top + span + margin, cells.shape[0])):
            for column in range(max(left - margin, 0), min(left + span + margin, cells.shape[1])):
                if cells[row, column] == _UNASKED:
                    cells[row, column], asked = _WANTED, True
    return asked


@parallel_kernel
def _classify(rows: Array, table: Array, cells: Array, regions: Labels) -> None:
    for batch in prange(BATCHES):
        _classify_rows(rows, table, cells, i32(batch), regions)


@kernel
def _classify_rows(rows: Array, table: Array, cells: Array, batch: int, regions: Labels) -> None:
    """Each run of wanted cells is one span of pixels."""
    height, width = regions.shape
    indices = np.empty(width, np.uint16)
    for row in range(batch, len(cells), BATCHES):
        start = 0
        for column in range(cells.shape[1] + 1):
            if column < cells.shape[1] and cells[row, column] == _WANTED:
                cells[row, column] = _DONE
                continue
            if column > start:
                left, right = start * _CELL, min(column * _CELL, width)
                for y in range(row * _CELL, min((row + 1) * _CELL, height)):
                    _classify_span(rows, y * width + left, right - left, table, indices, regions)
            start = column + 1


@inlined
def _classify_span(
    rows: Array, first: int, count: int, table: Array, indices: Array, regions: Labels
) -> None:
    if rows.size > regions.size:
        for i in range(count):
            at = 3 * (first + i)
            indices[i] = _index(rows.flat[at], rows.flat[at + 1], rows.flat[at + 2])
    else:
        for i in range(count):
            grey = rows.flat[first + i]
            indices[i] = _index(grey, grey, grey)
    for i in range(count):
        regions.flat[first + i] = table[indices[i]]


@helper
def _index(blue: int, green: int, red: int) -> int:
    drop = 8 - _BITS
    return (blue >> drop << 2 * _BITS) | (green >> drop << _BITS) | (red >> drop)
