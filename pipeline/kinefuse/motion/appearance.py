"""Cues from colour: what stands out from the scene."""

from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.pair import FramePair, followed
from kinefuse.kernels.compiled import f32, inlined, kernel
from kinefuse.kernels.filters import BOX_5, blurred, peak_nearby
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended, excess, log
from kinefuse.kernels.sampling import quantile, sampled
from kinefuse.running import new_share
from kinefuse.spatial.barriers import barriers
from kinefuse.spatial.edges import colour_distance
from kinefuse.spatial.working import BINS, WorkingFrame

SCENE_MEMORY, MEMORY = 1.0, 0.4  # seconds, for the scene's colours and for each thing's looks
COMMON = 0.03  # the share of the scene from which a colour is not rare
RIVALS_WITHIN = 40  # coarse pixels


class AppearanceCues(NamedTuple):
    rarity: Field
    prominence: Field
    enclosure: Field
    sharpness: Field


class Appearance:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._scene_colours = np.zeros(BINS, np.float32)
        self._last = AppearanceCues(*np.zeros((4, *shape), np.float32))

    def cues(self, frame: WorkingFrame, pair: FramePair, outskirts: Array) -> tuple[AppearanceCues, Field]:
        """Also gives the rarity in this frame alone."""
        self._last, rarity = _cues(frame, pair, outskirts, self._scene_colours, self._last)
        return self._last, rarity


@kernel
def _cues(
    frame: WorkingFrame, pair: FramePair, outskirts: Array, scene_colours: Field, last: AppearanceCues
) -> tuple[AppearanceCues, Field]:
    _count_scene(frame.bins, pair.was_mover, f32(new_share(pair.clock, SCENE_MEMORY)), scene_colours)
    rarity = _rarity(frame.bins, scene_colours)
    # The change of colour that any path from the edge of the frame must cross. Sky and ground need none.
    luma, red, blue = barriers(frame.coarse, 1.0, (0.0, 128.0, 128.0), outskirts)
    enclosed = colour_distance(luma, red, blue)
    prominence = _prominence(enclosed, peak_nearby(enclosed, RIVALS_WITHIN))
    cues = AppearanceCues(
        rarity=followed(last.rarity, rarity, pair.origins, pair.clock, MEMORY),
        prominence=followed(last.prominence, prominence, pair.origins, pair.clock, MEMORY),
        enclosure=excess(enclosed, 3.0 + quantile(sampled(enclosed), 0.7)),
        sharpness=excess(blurred(pair.texture, BOX_5), 1.0 + quantile(sampled(pair.texture), 0.5)),
    )
    return cues, rarity


@inlined
def _count_scene(bins: Array, was_mover: Field, share: float, counts: Field) -> None:
    for colour in range(BINS):
        counts[colour] = blended(counts[colour], 0.0, share)
    for y in range(was_mover.shape[0]):
        for x in range(was_mover.shape[1]):
            counts[bins[2 * y, 2 * x]] += share * (1.0 - was_mover[y, x])


@inlined
def _rarity(bins: Array, counts: Field) -> Field:
    """How seldom the scene has each pixel's colour, as a logarithm that is 0 for a common one."""
    total, rarities = 1.0, np.empty(BINS, np.float32)
    for colour in range(BINS):
        total += counts[colour]
    for colour in range(BINS):
        darker, lighter = counts[max(colour - 1, 0)], counts[min(colour + 1, BINS - 1)]
        rarities[colour] = log(COMMON / ((0.5 * counts[colour] + 0.25 * (darker + lighter)) / total + 1e-3))
    rarity = np.empty((bins.shape[0] // 2, bins.shape[1] // 2), np.float32)
    for y in range(rarity.shape[0]):
        for x in range(rarity.shape[1]):
            rarity[y, x] = rarities[bins[2 * y, 2 * x]]
    return rarity


@formula
def _prominence(enclosed: float, peak: float) -> float:
    return min(enclosed / (peak + 20), 1)
