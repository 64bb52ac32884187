"""Cues from the evidence around a pixel, which fill a mover out to its edges."""

import math
from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.background.comparison import BackgroundCues, contrast_of
from kinefuse.kernels.compiled import kernel
from kinefuse.kernels.filters import BOX_3, BOX_5, BOX_7, blurred, halved, peak_nearby
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import clipped, excess, log, probability
from kinefuse.kernels.sampling import extremes, quantile, sampled
from kinefuse.motion.appearance import RIVALS_WITHIN
from kinefuse.motion.likeness import likeness_of
from kinefuse.running import Clock
from kinefuse.spatial.edges import FAR, Edges, distance, smoothed

STRONG, CERTAIN = 4.0, 6.0  # log-odds; past the second, evidence counts for no more


class ContextCues(NamedTuple):
    evidence: Field  # fine
    region: Field
    inside: Field
    likeness: Field  # fine
    likeness_nearby: Field
    standing: Field
    rival: Field
    best: Field
    shade_nearby: Field
    difference: Field  # fine
    difference_nearby: Field


@kernel
def context_of(
    evidence: Field,
    background: BackgroundCues,
    squares: Field,
    was_mover: Field,
    bins: Array,
    edges: Edges,
    clock: Clock,
    counts: Field,
) -> ContextCues:
    """Also brings the colour `counts` up to date.

    Args:
        evidence: The first stage's log-odds, on the fine grid.
        squares: Those of the luma's difference from the background model.
    """
    coarse = halved(evidence)
    chance, smooth = probability(coarse), blurred(coarse, BOX_3)
    samples, best = sampled(smooth), extremes(blurred(coarse, BOX_5))[1]
    # Colours are learnt from the evidence, never from the labels, which would lock mistakes in.
    likeness = likeness_of(bins, chance, clock, counts)
    return ContextCues(
        evidence=clipped(evidence, -CERTAIN, CERTAIN),
        region=_log_odds(smoothed(chance, edges)),
        inside=excess(distance(_unless_scene(blurred(_doubt(chance, was_mover), BOX_7)), edges), 1.0),
        likeness=likeness,
        likeness_nearby=smoothed(halved(likeness), edges),
        standing=_standing(smooth, quantile(samples, 0.4), quantile(samples, 0.8)),
        rival=clipped(peak_nearby(smooth, RIVALS_WITHIN), -STRONG, CERTAIN),
        best=np.full_like(coarse, clipped(best, -STRONG, STRONG)),
        shade_nearby=blurred(background.shade, BOX_7),  # or colour would grow a shadow back
        # Smooth cues spill past a small, plain mover, onto ground that differs far less than it does.
        difference=background.difference,
        difference_nearby=_root_difference(blurred(squares, BOX_5)),
    )


@formula
def _root_difference(square: float) -> float:
    return contrast_of(math.sqrt(square))


@formula
def _doubt(chance: float, was_mover: float) -> float:
    return chance + was_mover


@formula
def _log_odds(chance: float) -> float:
    return log((chance + 0.02) / (1.02 - chance))


@formula
def _unless_scene(doubt: float) -> float:
    return 0 if doubt < 0.1 else FAR


@formula
def _standing(evidence: float, usual: float, high: float) -> float:
    return clipped((evidence - usual) / (high - usual + 1), 0, CERTAIN)
