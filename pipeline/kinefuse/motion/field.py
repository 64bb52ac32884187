"""The default method's motion field: measurements to a likelihood, and that to a Markov field of movers."""

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.background.resting import CHANGED, DRIFT
from kinefuse.background.subtractor import BackgroundSubtractor
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import f32, i32, kernel
from kinefuse.kernels.filters import BOX_3, blurred, halved
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import probability
from kinefuse.motion.measurements import CHANNELS, History, advanced, measure
from kinefuse.motion.network import STRIDE, Likelihood
from kinefuse.spatial.working import WorkingFrame

FORGETTING = 1.5  # seconds that the network needs to forget a mover, as it is shown its own past
SURE = f32(12)  # log-odds
ANY_SPEED = 1e6
SPECK, MOST_SPECK = -1.5, 12  # log-odds, and fine pixels
FROZEN, FROZEN_SIDE = 0.02, 15  # square grey levels from the model, over so many coarse pixels a side
BETA = 0.15  # log-odds for each neighbour that agrees


class MotionField:
    def __init__(self, first: WorkingFrame, likelihood: Likelihood) -> None:
        self._likelihood, self.background = likelihood, BackgroundSubtractor(first)
        self._history = History.blank(first.soft.shape)
        self._tensor = np.zeros(
            (1, CHANNELS, *(-(-side // STRIDE) * STRIDE for side in first.soft.shape)), np.float32
        )
        self._released = np.zeros_like(first.soft)  # seconds for which a place is still kept as scene
        self.belief = np.zeros_like(first.soft)  # the chance of a mover, on the coarse grid
        self.odds = np.zeros_like(first.luma)  # and its log-odds, on the fine one

    def update(self, frame: WorkingFrame, previous: WorkingFrame, pair: FramePair) -> Labels:
        """1 where something moves, on the fine grid."""
        comparison = self.background.compare(frame, pair)
        self._history = advanced(self._history, pair)
        measure(frame, previous.luma, pair, comparison, self._history, self._tensor[0])
        if self._released.any():
            unchanged = (pair.camera_error < CHANGED * pair.noise) | (self._speeds() < DRIFT)
            self._released = (self._released - pair.clock.elapsed).clip(0) * unchanged
        # In a picture without noise, such as a test card, the network would go by looks alone.
        is_frozen = cv2.blur(comparison.square + pair.was_mover, (FROZEN_SIDE,) * 2) < FROZEN
        quarters = self._likelihood(self._tensor)[0]
        movers, cover, self.odds, self.belief = decided(quarters, is_frozen | (self._released > 0))
        self.background.learn(frame, cover, pair.clock)
        return movers if self.background.has_moved else movers | _specks(self.odds)

    def release(self, pair: FramePair, labels: Labels, hold: float) -> None:
        """From the next frame on, ghosts and objects that have rested for `hold` seconds are scene."""
        if (place := self.background.absorb(pair, labels, self._speeds(), hold)) is not None:
            self._released[place] = FORGETTING

    def _speeds(self) -> Field:
        """Over the last second. Before a steady camera the picture itself shows more, and none is slow."""
        if self.background.is_steady:
            return np.full_like(self.belief, ANY_SPEED)
        return cv2.magnitude(self._history.long_u, self._history.long_v)

    def relight(self, frame: WorkingFrame) -> None:
        self.background.relight(frame, self.belief)


def _specks(odds: Field) -> Labels:
    """A mover of a few pixels shares its odds out among them, so a lone peak needs less."""
    faint = (odds > SPECK).view(np.uint8)
    return faint & (cv2.boxFilter(faint, -1, (9, 9), normalize=False) <= MOST_SPECK)


@kernel
def decided(quarters: Array, is_scene: Array) -> tuple[Labels, Field, Field, Field]:
    """The fine labels, how much of each coarse pixel they cover, the fine odds, and the coarse belief."""
    odds = np.empty((2 * is_scene.shape[0], 2 * is_scene.shape[1]), np.float32)
    for y in range(len(odds)):
        left, right = quarters[2 * (y & 1), y >> 1], quarters[2 * (y & 1) + 1, y >> 1]
        for x in range(is_scene.shape[1]):
            most = -SURE if is_scene[y >> 1, x] else SURE
            odds[y, 2 * x], odds[y, 2 * x + 1] = min(left[x], most), min(right[x], most)
    movers, labels = _with_prior(odds, blurred(_likelier(odds), BOX_3)), np.empty(odds.shape, np.uint8)
    for i in range(labels.size):
        labels.flat[i] = i32(movers.flat[i])
    return labels, halved(movers), odds, halved(probability(odds))


@formula
def _likelier(odds: float) -> float:
    return 1 if odds > 0 else 0


@formula
def _with_prior(odds: float, movers_around: float) -> float:
    """A sweep of ICM under a Potts prior, at every pixel at once, given the 3x3 mean of the labels."""
    agreeing = 9 * movers_around - _likelier(odds)
    return _likelier(odds + BETA * (2 * agreeing - 8))
