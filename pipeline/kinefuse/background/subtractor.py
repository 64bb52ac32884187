"""Keeps the background model from frame to frame."""

from kinefuse.arrays import Field
from kinefuse.background.comparison import BackgroundCues, Comparison, compared
from kinefuse.background.learning import learnt
from kinefuse.background.model import Model, moved, relit
from kinefuse.background.registration import register
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import is_cached
from kinefuse.spatial.edges import Edges
from kinefuse.spatial.working import WorkingFrame

LEAST_SHIFT = 0.1  # fine pixels; resampling blurs the picture, so less is left to add up
MOST_HASTE = 4  # times as fast as usual that the picture is forgotten, while the camera moves
GHOSTS_EVERY = 0.095  # seconds; looking for them is costly


class BackgroundSubtractor:
    def __init__(self, frame: WorkingFrame) -> None:
        self._model, self._since_ghosts = Model.of(frame), 0.0

    def compare(
        self, frame: WorkingFrame, pair: FramePair, edges: Edges
    ) -> tuple[BackgroundCues, Comparison]:
        model = self._model.luma
        motion, gain, self._shift = register(model, frame.luma, pair.camera, pair.terms, pair.was_mover)
        if self._shift > LEAST_SHIFT:
            self._model = moved(self._model, motion)
        cues, self._comparison = compared(self._model, gain, frame, edges, pair.texture, pair.scene)
        return cues, self._comparison

    def learn(self, frame: WorkingFrame, pair: FramePair, movers: Field) -> None:
        """Take in the frame last compared, given how much of each coarse pixel moves."""
        self._since_ghosts += pair.clock.elapsed
        haste, due = 1 + (MOST_HASTE - 1) * min(self._shift, 1.0), self._since_ghosts >= GHOSTS_EVERY
        self._model, looked = learnt(self._model, self._comparison, frame, pair, movers, haste, due)
        if looked:
            self._since_ghosts = 0.0

    def relight(self, frame: WorkingFrame, belief: Field) -> None:
        self._model = relit(self._model, frame, belief)


def is_compiled() -> bool:
    return is_cached(learnt)


def compile_learning(frame: WorkingFrame, pair: FramePair) -> None:
    plane, two = frame.soft, (frame.soft, frame.soft)
    learnt(Model.of(frame), Comparison(plane, plane, two, two, 1.0), frame, pair, plane, 1.0, False)
