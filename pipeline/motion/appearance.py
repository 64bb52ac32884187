"""Cues from colour: what stands out from the scene, and what looks like the movers nearby."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.filters import RunningMean, blurred, excess, peak_nearby, quantile, sampled
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.motion.paths import barriers
from kinefuse.pipeline.spatial.working import WorkingFrame

LUMA_BINS, CHROMA_BINS = 16, 5  # an odd count puts grey in the middle of a bin
BINS = LUMA_BINS * CHROMA_BINS**2
CHROMA_STEP = 9  # levels
CELL = 24  # fine pixels that share a histogram
SCENE_MEMORY, RARITY_MEMORY, MOVER_MEMORY = 1.0, 0.4, 0.4  # seconds

_levels = np.arange(256)
_chroma = ((_levels - 128) / CHROMA_STEP + CHROMA_BINS / 2).astype(int).clip(0, CHROMA_BINS - 1)
_BIN_PARTS = np.array(
    [_levels * LUMA_BINS // 256, _chroma * LUMA_BINS, _chroma * LUMA_BINS * CHROMA_BINS], np.uint16
)
_SOFT = np.array([0.25, 0.5, 0.25], np.float32)
_ONE = np.ones(1, np.float32)


def colour_bins(frame: WorkingFrame) -> Array:
    """uint16, on the fine grid."""
    bins = np.empty(frame.fine.shape[1:], np.uint16)
    _bin(frame.fine_bytes, _BIN_PARTS, bins)
    return bins


def _across_luma(histograms: Field) -> Field:
    """Blur each histogram a little, so that noise at the edge of a bin does not matter."""
    rows = histograms.reshape(-1, LUMA_BINS)
    return (cv2.sepFilter2D(rows.reshape(1, -1), -1, _SOFT, _ONE)).reshape(histograms.shape)


class Appearance:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._scene_colours, self._scene_mean = np.zeros(BINS, np.float32), RunningMean(SCENE_MEMORY)
        self._rarity, self._rarity_mean = np.zeros(shape, np.float32), RunningMean(RARITY_MEMORY)
        self._counts = np.zeros((2, 2 * shape[0] // CELL + 2, 2 * shape[1] // CELL + 2, BINS), np.float32)
        self._counts_mean = RunningMean(MOVER_MEMORY)

    def cues(self, pair: FramePair, bins: Array, outskirts: Array) -> dict[str, Field]:
        bins = bins[::2, ::2].astype(np.intp)
        seen = np.bincount(bins.ravel(), 1 - pair.was_mover.ravel(), BINS).astype(np.float32)
        self._scene_colours = self._scene_mean.blend(self._scene_colours, seen, pair.elapsed)
        shares = _across_luma(self._scene_colours) / (self._scene_colours.sum() + 1)
        rarity = (-np.log(shares + np.float32(1e-3)) - np.float32(3.5)).take(bins)
        self._rarity = self._rarity_mean.blend(pair.carried(self._rarity), rarity, pair.elapsed)
        luma, red, blue = barriers(pair.now.coarse_bytes, outskirts).astype(np.float32)
        contrast = luma + 2 * (red + blue)
        return {
            "rare": rarity,
            "rarity": self._rarity,
            "contrast": excess(contrast / (3 + quantile(sampled(contrast), 0.7))),
            "relcontrast": np.minimum(contrast / (peak_nearby(contrast, 40) + 20), 1),
            "sharp": excess(blurred(pair.texture, 5) / (1 + quantile(sampled(pair.texture)))),
        }

    def likeness(self, bins: Array, chance: Field, elapsed: float) -> Field:
        """The log-odds that a pixel of this colour, about here, has lately been a mover. On the fine grid."""
        share = self._counts_mean.share(elapsed)
        self._counts *= np.float32(1 - share)
        _count(bins, chance, np.float32(share), self._counts)
        movers, scene = (_softened(counts) for counts in self._counts)
        likeness = np.empty_like(chance)
        _look_up(bins, np.log((movers + np.float32(0.05)) / (scene + np.float32(0.25))), likeness)
        return likeness


def _softened(counts: Field) -> Field:
    rows, columns, _ = counts.shape
    counts = cv2.sepFilter2D(counts.reshape(rows, -1), -1, _SOFT, _SOFT, borderType=cv2.BORDER_CONSTANT)
    return cv2.sepFilter2D(counts.reshape(-1, BINS), -1, _ONE, _SOFT, borderType=cv2.BORDER_CONSTANT).reshape(
        rows, columns, BINS
    )


@kernel
def _bin(packed: Array, parts: Array, bins: Array) -> None:
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            bins[y, x] = parts[0, packed[y, x, 0]] + parts[1, packed[y, x, 1]] + parts[2, packed[y, x, 2]]


@kernel
def _count(bins: Array, chance: Field, share: np.float32, counts: Field) -> None:
    """Every fourth pixel, into the histograms of the nearest cell corner."""
    for y in range(0, bins.shape[0], 2):
        row = (y + CELL // 2) // CELL
        for x in range(0, bins.shape[1], 2):
            column, mover = np.uint64(x + CELL // 2) // np.uint64(CELL), share * chance[y, x]
            counts[0, row, column, bins[y, x]] += mover
            counts[1, row, column, bins[y, x]] += share - mover


@kernel
def _look_up(bins: Array, table: Field, found: Field) -> None:
    height, width = bins.shape
    for y in range(height):
        above, below, down = table[y // CELL], table[y // CELL + 1], np.float32(y % CELL / CELL)
        for cell in range(-(-width // CELL)):
            for offset in range(min(CELL, width - cell * CELL)):
                x, across = np.uint64(cell * CELL + offset), np.float32(offset) * np.float32(1 / CELL)
                colour = bins[y, x]
                left = above[cell, colour] + down * (below[cell, colour] - above[cell, colour])
                right = above[cell + 1, colour] + down * (below[cell + 1, colour] - above[cell + 1, colour])
                found[y, x] = left + across * (right - left)
