"""The default method's motion field: cues to log-odds, log-odds to a Markov field of movers."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Cues, Field, Labels
from kinefuse.pipeline.filters import blurred, doubled, halved, probability
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.markov.icm import icm
from kinefuse.pipeline.motion.appearance import Appearance
from kinefuse.pipeline.motion.background import Background
from kinefuse.pipeline.motion.context import Context
from kinefuse.pipeline.motion.movement import Movement
from kinefuse.pipeline.motion.paths import Edges
from kinefuse.pipeline.motion.regime import Regime
from kinefuse.pipeline.motion.weights import CONTEXT, EVIDENCE, Weights
from kinefuse.pipeline.spatial.working import WorkingFrame

BETA = 0.3  # log-odds for each neighbour that agrees


class MotionField:
    def __init__(self, first: WorkingFrame, weights: tuple[Weights, Weights] = (EVIDENCE, CONTEXT)) -> None:
        self._weights = weights
        self._background, self._movement, self._appearance = Background(first), Movement(), Appearance()
        self._context, self._regime = Context(first.luma.shape), Regime()
        self.belief = np.zeros_like(first.coarse[0])  # the chance of a mover
        self.confidence = np.ones_like(first.luma)  # in each label
        self._border = np.pad(self.belief[1:-1, 1:-1] > 0, 1, constant_values=True)

    def update(self, pair: FramePair) -> Labels:
        """1 where something moves, on the fine grid."""
        edges, outskirts = Edges(pair.now.coarse), self._border & (pair.was_mover < 0.5)
        outskirts[0, 0] = True  # paths from the scene's part of the border need somewhere to start
        rarity = self._appearance.rarity(pair)
        evidence = (
            self._background.cues(pair, edges)
            | self._movement.cues(pair, edges, outskirts, (rarity + 1).clip(0, 9))
            | self._appearance.cues(pair, rarity, outskirts)
        )
        self.shares = self._regime.shares(pair, self._background.misfit)
        context = self._context.cues(pair, edges, self._weighed(evidence, self._weights[0]))
        context["shade nearby"] = blurred(evidence["shade"], 7)  # or colour would grow a shadow back
        odds = blurred(self._weighed(context, self._weights[1]), 3)
        movers = icm(np.array([odds, np.zeros_like(odds)]), BETA, 1)
        self._background.learn(pair, movers)
        self.cues = evidence, context
        self.belief, self.confidence = probability(1.5 * halved(odds)), abs(odds) + np.float32(0.1)
        return movers

    def relight(self, frame: WorkingFrame) -> None:
        self._background.relight(frame, self.belief)

    def _weighed(self, cues: Cues, table: Weights) -> Field:
        weights = dict(zip(table, (np.array(list(table.values())) @ self.shares).tolist(), strict=True))
        total = np.full_like(self.belief, weights.pop("prior"))
        for name in sorted(weights, key=lambda name: cues[name].size):
            total = total if total.size == cues[name].size else doubled(total)
            cv2.scaleAdd(cues[name], weights[name], total, total)
        return total if total.size == self.confidence.size else doubled(total)
