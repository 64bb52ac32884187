"""Cues from the evidence around a pixel, which fill a mover out to its edges."""

import numpy as np

from kinefuse.pipeline.arrays import Array, Cues, Field
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.filters import (
    RunningMean,
    blurred,
    excess,
    halved,
    log_odds,
    peak_nearby,
    probability,
    quantile,
    sampled,
)
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.motion.appearance import RIVALS_WITHIN
from kinefuse.pipeline.motion.paths import Edges
from kinefuse.pipeline.spatial.working import BINS

STRONG, CERTAIN = 4, 6  # log-odds; past the second, evidence counts for no more
CELL = 32  # fine pixels that share a histogram
COLOUR_MEMORY = 0.4  # seconds
MOVER_PRIOR, SCENE_PRIOR = 0.08, 0.4  # coarse pixels of each colour that a cell is taken to hold


class Context:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._counts = np.zeros((2, shape[0] // CELL + 2, shape[1] // CELL + 2, BINS), np.float32)
        self._mean = RunningMean(COLOUR_MEMORY)

    def cues(self, pair: FramePair, edges: Edges, evidence: Field) -> Cues:
        """`evidence` is the first stage's log-odds, on the fine grid."""
        coarse = halved(evidence)
        chance, smooth = probability(coarse), blurred(coarse, 3)
        usual, high = (quantile(sampled(smooth), share) for share in (0.4, 0.8))
        likeness = self._likeness(pair, chance)
        surely_scene = blurred(chance + pair.was_mover, 7) < 0.1
        return {
            "evidence": evidence.clip(-CERTAIN, CERTAIN),
            "region": log_odds(edges.smoothed(chance)),
            "inside": excess(edges.distance(surely_scene)),
            "likeness": likeness,
            "likeness nearby": edges.smoothed(halved(likeness)),
            "standing": ((smooth - usual) / (high - usual + 1)).clip(0, CERTAIN),
            "rival": peak_nearby(smooth, RIVALS_WITHIN).clip(-STRONG, CERTAIN),
            "best": np.full_like(coarse, blurred(coarse, 5).max().clip(-STRONG, STRONG)),
        }

    def _likeness(self, pair: FramePair, chance: Field) -> Field:
        """The log-odds that a pixel of this colour, about here, has lately been a mover. On the fine grid.

        It learns from the evidence, never from the labels, which would lock mistakes in.
        """
        share = self._mean.share(pair.elapsed)
        self._counts *= np.float32(1 - share)
        _count(pair.now.bins, chance, np.float32(share), self._counts)
        movers, scene = _softened(_softened(_softened(self._counts, 1), 2), 3)
        return _looked_up(
            pair.now.bins, np.log((movers + np.float32(MOVER_PRIOR)) / (scene + np.float32(SCENE_PRIOR)))
        )


def _softened(counts: Field, axis: int) -> Field:
    """Blurred a little along one axis, so that the edges of cells and bins do not show."""
    return _blur_at_stride(counts.reshape(2, -1), counts.strides[axis] // counts.itemsize).reshape(
        counts.shape
    )


@kernel
def _blur_at_stride(counts: Field, stride: int) -> Field:
    blurred = np.empty_like(counts)
    for k in range(len(counts)):
        line, out, step = counts[k], blurred[k], np.uint64(stride)
        for i in range(len(line)):
            out[i] = np.float32(0.5) * line[i]
        for i in range(np.uint64(len(line) - stride)):
            out[i] += np.float32(0.25) * line[i + step]
        for i in range(np.uint64(len(line) - stride)):
            out[i + step] += np.float32(0.25) * line[i]
    return blurred


@kernel
def _count(bins: Array, chance: Field, share: np.float32, counts: Field) -> None:
    """Each coarse pixel, into the histograms of the nearest cell corner."""
    for y in range(chance.shape[0]):
        row = (2 * y + CELL // 2) // CELL
        for x in range(chance.shape[1]):
            column, colour = np.uint64(2 * x + CELL // 2) // np.uint64(CELL), bins[2 * y, np.uint64(2 * x)]
            counts[0, row, column, colour] += share * chance[y, x]
            counts[1, row, column, colour] += share - share * chance[y, x]


@kernel
def _looked_up(bins: Array, table: Field) -> Field:
    """Bilinearly between the four corners of each pixel's cell."""
    height, width = bins.shape
    found, row = np.empty((height, width), np.float32), np.empty(table[0].size, np.float32)
    for y in range(height):
        above, below, down = (
            table[y // CELL].ravel(),
            table[y // CELL + 1].ravel(),
            np.float32(y % CELL / CELL),
        )
        for i in range(len(row)):
            row[i] = above[i] + down * (below[i] - above[i])
        for x in range(np.uint64(width)):
            at = x // np.uint64(CELL) * np.uint64(BINS) + bins[y, x]
            found[y, x] = row[at] + np.float32(x % np.uint64(CELL)) * np.float32(1 / CELL) * (
                row[at + np.uint64(BINS)] - row[at]
            )
    return found
