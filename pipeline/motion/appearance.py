"""Cues from colour: what stands out from the scene."""

import numpy as np

from kinefuse.pipeline.arrays import Array, Cues, Field
from kinefuse.pipeline.filters import RunningMean, blurred, excess, peak_nearby, quantile, sampled
from kinefuse.pipeline.flow.pair import FramePair, History
from kinefuse.pipeline.motion.paths import barriers
from kinefuse.pipeline.spatial.working import BINS

SCENE_MEMORY, MEMORY = 1.0, 0.4  # seconds, for the scene's colours and for each thing's looks
COMMON = 0.03  # the share of the scene from which a colour is not rare
RIVALS_WITHIN = 40  # coarse pixels
SOFTENING = np.array([0.25, 0.5, 0.25], np.float32)


class Appearance:
    def __init__(self) -> None:
        self._scene_colours, self._scene_mean = np.zeros(BINS, np.float32), RunningMean(SCENE_MEMORY)
        self._history = History(MEMORY)

    def rarity(self, pair: FramePair) -> Field:
        """How seldom the scene has each pixel's colour, as a logarithm that is 0 for a common one."""
        bins = pair.now.bins[::2, ::2].astype(np.intp)
        seen = np.bincount(bins.ravel(), 1 - pair.was_mover.ravel(), BINS).astype(np.float32)
        self._scene_colours = self._scene_mean.blend(self._scene_colours, seen, pair.elapsed)
        shares = np.convolve(self._scene_colours, SOFTENING, "same") / (self._scene_colours.sum() + 1)
        rarities: Field = np.log(np.float32(COMMON) / (shares + np.float32(1e-3)))
        return rarities.take(bins)

    def cues(self, pair: FramePair, rarity: Field, outskirts: Array) -> Cues:
        # The change of colour that any path from the edge of the frame must cross. Sky and ground need none.
        luma, red, blue = barriers(pair.now.coarse_bytes, outskirts).astype(np.float32)
        enclosed = luma + 2 * (red + blue)
        prominence = (enclosed / (peak_nearby(enclosed, RIVALS_WITHIN) + 20)).clip(0, 1)
        past = self._history.extended(pair, np.array([rarity, prominence]))
        return {
            "rarity": past[0],
            "prominence": past[1],
            "enclosure": excess(enclosed / (3 + quantile(sampled(enclosed), 0.7))),
            "sharpness": excess(blurred(pair.texture, 5) / (1 + quantile(sampled(pair.texture)))),
        }
