"""The default method's motion field: cues to log-odds, log-odds to a Markov field of movers."""

import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.background.comparison import BackgroundCues
from kinefuse.background.subtractor import BackgroundSubtractor
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import f32, helper, i32, kernel
from kinefuse.kernels.filters import BOX_3, blurred, doubled, halved
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import probability
from kinefuse.motion.appearance import Appearance, AppearanceCues
from kinefuse.motion.context import ContextCues, context_of
from kinefuse.motion.likeness import no_counts
from kinefuse.motion.movement import Movement, MovementCues
from kinefuse.motion.regime import Regime
from kinefuse.motion.weights import CONTEXT, EVIDENCE, Weights
from kinefuse.spatial.barriers import outskirts_of
from kinefuse.spatial.edges import edges_of
from kinefuse.spatial.working import WorkingFrame

BETA = 0.3  # log-odds for each neighbour that agrees
CUE_NAMES = (*BackgroundCues._fields, *MovementCues._fields, *AppearanceCues._fields), ContextCues._fields


class MotionField:
    def __init__(self, first: WorkingFrame, weights: tuple[Weights, Weights] = (EVIDENCE, CONTEXT)) -> None:
        self._tables = [
            np.array([table[name] for name in ("prior", *names)])
            for table, names in zip(weights, CUE_NAMES, strict=True)
        ]
        self._background, self._regime = BackgroundSubtractor(first), Regime()
        self._movement, self._appearance = Movement(first.soft.shape), Appearance(first.soft.shape)
        self._colour_counts = no_counts(first.luma.shape)
        self.belief = np.zeros_like(first.soft)  # the chance of a mover, on the coarse grid
        self.odds = np.zeros_like(first.luma)  # and its log-odds, on the fine one
        # The last frame's cues and regimes, which the weights are fitted on.
        self.cues: tuple[tuple[Field, ...], ...] = ()
        self.shares = np.zeros(4)

    def update(self, frame: WorkingFrame, pair: FramePair) -> Labels:
        """1 where something moves, on the fine grid."""
        self.cues = ()  # so that the new ones take their place in the processor's cache
        edges, outskirts = edges_of(*frame.coarse), outskirts_of(pair.was_mover)
        background, comparison = self._background.compare(frame, pair, edges)
        appearance, rarity = self._appearance.cues(frame, pair, outskirts)
        cues = (*background, *self._movement.cues(pair, edges, outskirts, rarity), *appearance)
        self.shares = self._regime.shares(pair, comparison.misfit)

        evidence = weighed(cues, self._tables[0] @ self.shares, self.belief.shape)
        squares, counts = comparison.squares[0], self._colour_counts
        context = context_of(
            evidence, background, squares, pair.was_mover, frame.bins, edges, pair.clock, counts
        )
        self.cues = cues, tuple(context)
        odds = weighed(self.cues[1], self._tables[1] @ self.shares, self.belief.shape)
        movers, cover, self.odds, self.belief = decided(odds)
        self._background.learn(frame, pair, cover)
        return movers

    def relight(self, frame: WorkingFrame) -> None:
        self._background.relight(frame, self.belief)


@kernel
def weighed(cues: tuple[Field, ...], weights: Array, coarse: tuple[int, ...]) -> Field:
    """The sum of cues from both grids, on the fine one. The first weight is the prior."""
    total = np.full(coarse, f32(weights[0]))
    _add_those_that_fit(cues, weights, total)
    total = doubled(total)
    _add_those_that_fit(cues, weights, total)
    return total


@helper
def _add_those_that_fit(cues: tuple[Field, ...], weights: Array, total: Field) -> None:
    for k in range(len(cues)):
        cue, weight = cues[k], f32(weights[k + 1])
        if cue.size == total.size:
            for i in range(total.size):
                total.flat[i] += weight * cue.flat[i]


@kernel
def decided(rough_odds: Field) -> tuple[Labels, Field, Field, Field]:
    """The fine labels, how much of each coarse pixel they cover, the fine odds, and the coarse belief."""
    odds = blurred(rough_odds, BOX_3)
    movers, labels = _with_prior(odds, blurred(_likelier(odds), BOX_3)), np.empty(odds.shape, np.uint8)
    for i in range(labels.size):
        labels.flat[i] = i32(movers.flat[i])
    return labels, halved(movers), odds, _belief(halved(odds))


@formula
def _belief(odds: float) -> float:
    return probability(1.5 * odds)


@formula
def _likelier(odds: float) -> float:
    return 1 if odds > 0 else 0


@formula
def _with_prior(odds: float, movers_around: float) -> float:
    """A sweep of ICM under a Potts prior, at every pixel at once, given the 3x3 mean of the labels."""
    agreeing = 9 * movers_around - _likelier(odds)
    return _likelier(odds + BETA * (2 * agreeing - 8))
