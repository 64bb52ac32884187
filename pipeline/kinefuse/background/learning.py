"""How the model takes in each frame: a selective update, which leaves out movers."""

import math

import numpy as np

from kinefuse.arrays import Field
from kinefuse.background.comparison import Comparison
from kinefuse.background.model import YOUNG, Model, take_in
from kinefuse.kernels.compiled import kernel
from kinefuse.kernels.filters import BOX_3, blurred
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended
from kinefuse.running import Clock, fading, new_share
from kinefuse.spatial.working import WorkingFrame

MEMORY = 3.0  # seconds that the scene is averaged over
RECENT = 0.25  # seconds; long enough for a slow mover to show against it
SETTLED_AFTER = 0.6  # seconds at rest, after which a change that is no mover is scene
STUCK_AFTER = 120.0  # seconds; the memory under a mover, so that no mistake lasts for ever
UNCHANGED, CHANGED = 2.0**2, 3.0**2  # square standard deviations
OUTLIER = 4  # times the variance


@kernel
def learnt(
    model: Model, found: Comparison, frame: WorkingFrame, movers: Field, clock: Clock, haste: float
) -> Model:
    """The model with the frame taken in.

    Args:
        movers: How much of each coarse pixel moves.
        haste: How many times faster than usual to forget the picture.
    """
    elapsed = clock.elapsed
    age, free, rate = _freedom(model.age, found.rest, blurred(movers, BOX_3), found.mahalanobis, elapsed)
    variance = _tempered(model.variance, found.square, found.variance, rate)
    chroma = _tempered(model.chroma_variance, found.chroma_square, found.chroma_variance, rate)
    share, age = _picture_rate(rate, free, haste * elapsed / MEMORY, age, found.square, found.variance)
    take_in(model, frame, np.ones_like(share), share)
    recent = _recent(model.recent, frame.coarse[0], model.age, haste * fading(elapsed, RECENT))
    activity = blended(model.activity, found.departure, new_share(clock, MEMORY))
    return Model(
        model.luma, model.red, model.blue, variance, chroma, age, recent, activity, found.rest, model.habit
    )


@formula
def _freedom(
    age: float, rest: float, beside: float, distance: float, elapsed: float
) -> tuple[float, float, float]:
    """The frames that still count, whether the pixel may learn, and the rate at which it does."""
    settled = (beside == 0) & (distance > CHANGED) & (rest > SETTLED_AFTER)
    age = 0 if settled | ((beside > 0) & (age < YOUNG)) else age
    # What matches the model is learnt even under a mover, or a false one would keep its place stale.
    free = (beside == 0) | ((distance < UNCHANGED) & (age >= YOUNG))
    rate = max(1 / (age + 1), elapsed / MEMORY) if free else elapsed / STUCK_AFTER
    return age, 1 if free else 0, min(rate, 1)


@formula
def _recent(recent: float, luma: float, age: float, share: float) -> float:
    return luma if age < 0.5 else blended(recent, luma, min(share, 1))


@formula
def _tempered(variance: float, square: float, judged_by: float, rate: float) -> float:
    """Outliers count for little, or movers that were missed would teach the model to miss more."""
    return blended(variance, min(square, OUTLIER * judged_by), rate)


@formula
def _picture_rate(
    rate: float, free: float, hurried: float, age: float, square: float, variance: float
) -> tuple[float, float]:
    """The rate for the picture itself, and the frames that it will then have had."""
    tempered = max(rate, free * min(hurried, 1)) * min(math.sqrt(OUTLIER * variance / (square + 1e-3)), 1)
    return 1 if age < 0.5 else tempered, min(age + free, 200)
