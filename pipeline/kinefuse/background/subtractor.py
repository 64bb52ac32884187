"""Keeps the background model from frame to frame."""

import math

import cv2
import numpy as np

from kinefuse.arrays import Field, Labels
from kinefuse.background.comparison import Comparison, compared
from kinefuse.background.learning import learnt
from kinefuse.background.model import Model, moved, relit
from kinefuse.background.registration import register
from kinefuse.background.resting import at_rest
from kinefuse.flow.camera import STILL_PREFERRED
from kinefuse.flow.pair import FramePair
from kinefuse.running import Clock
from kinefuse.spatial.working import WorkingFrame

LEAST_SHIFT = 0.1  # fine pixels; resampling blurs the picture, so less is left to add up
STEADY_AFTER = 1.0  # seconds; a camera that goes straight ahead passes for still in some frames
UNDER_WAY = 1.015  # STILL_PREFERRED until then; a model that fell behind would fit no motion clearly better
GHOST_AFTER = 0.25  # seconds; someone who sways also stands still for a moment
HABIT_MEMORY = 60.0  # seconds
MOST_HASTE = 4  # times as fast as usual that the picture is forgotten, while the camera moves


class BackgroundSubtractor:
    def __init__(self, frame: WorkingFrame) -> None:
        self._model, self._watched, self._last_step = Model.of(frame), 0.0, 0.0
        self._still_for = math.inf
        self._ghostly_for = np.zeros(256)  # seconds, by label
        self._has_stirred = np.zeros(256, bool)

    @property
    def stirring(self) -> tuple[Field, Field]:
        """For each coarse pixel, the seconds since it last changed, and the part of the time that it does."""
        return self._model.rest, self._model.habit

    @property
    def has_moved(self) -> bool:
        """Whether the camera had, beyond doubt, in the frame last registered."""
        return not self._still_for

    @property
    def is_steady(self) -> bool:
        """Whether it has not for a while."""
        return self._still_for > STEADY_AFTER

    def register(self, frame: WorkingFrame, pair: FramePair) -> None:
        """Line the model up with the frame."""
        preference = STILL_PREFERRED if self.is_steady else UNDER_WAY
        motion, self._gain, self._shift = register(
            self._model.luma, frame.luma, pair.camera, pair.terms, pair.was_mover, preference
        )
        if self._shift > LEAST_SHIFT:
            self._model = moved(self._model, motion)
        self._still_for = 0 if self._shift > 2 * LEAST_SHIFT else self._still_for + pair.clock.elapsed

    def compare(self, frame: WorkingFrame, pair: FramePair) -> Comparison:
        """With the frame last registered."""
        # A frame late, so that a mover's first frame does not count as the scene's habit.
        self._watched = min(self._watched + self._last_step, max(HABIT_MEMORY, self._last_step))
        stirs, share = (self._model.rest == 0).view(np.uint8), self._last_step / (self._watched or 1)
        cv2.accumulateWeighted(stirs, self._model.habit, share)
        self._last_step = pair.clock.elapsed
        self._comparison = compared(self._model, self._gain, frame, pair.scene, pair.clock.elapsed)
        return self._comparison

    def learn(self, frame: WorkingFrame, movers: Field, clock: Clock) -> None:
        """Take in the frame last compared, given how much of each coarse pixel moves."""
        haste = 1 + (MOST_HASTE - 1) * min(self._shift, 1.0)
        self._model = learnt(self._model, self._comparison, frame, movers, clock, haste)

    def absorb(self, pair: FramePair, labels: Labels, speeds: Field, hold: float) -> Labels | None:
        """Make scene of the objects that are at rest. Returns their coarse pixels, if there are any."""
        rested, ghostly = at_rest(labels, self._comparison, pair, speeds, float(hold), self._has_stirred)
        self._ghostly_for = ghostly * (self._ghostly_for + pair.clock.elapsed)
        resting = (rested | (self._ghostly_for > GHOST_AFTER)).view(np.uint8)
        if not resting.any():
            return None
        place: Labels = cv2.dilate(cv2.LUT(labels, resting), np.ones((6, 6), np.uint8))[1::2, 1::2] > 0
        self._model.age[place] = 0  # so it takes the next frame's value
        return place

    def relight(self, frame: WorkingFrame, belief: Field) -> None:
        self._model = relit(self._model, frame, belief)
