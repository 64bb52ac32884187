"""How the model takes in each frame: not under movers, unless they have parked or are ghosts."""

import math

import numpy as np

from kinefuse.arrays import Field
from kinefuse.background.comparison import Comparison
from kinefuse.background.model import ALWAYS_OFF, YOUNG, Model, take_in
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import inlined, kernel
from kinefuse.kernels.filters import BOX_3, BOX_7, blurred, gradient, mean_nearby
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended
from kinefuse.kernels.sampling import mean
from kinefuse.spatial.working import WorkingFrame

MEMORY = 3.0  # seconds that the scene is averaged over
PARKED_AFTER = 8.0  # seconds at rest before a mover becomes scene
SETTLED_AFTER = 0.4  # seconds at rest before any other change does
STUCK_AFTER = 60.0  # seconds; the memory under a mover, so that no mistake lasts for ever
GHOSTLY = 3  # times as much of an outline must be the model's as is the frame's
UNCHANGED, CHANGED = 0.8, 1.2  # the `change` cue at about 2 and 3 standard deviations
OUTLIER = 4  # times the variance


@kernel
def learnt(
    model: Model,
    found: Comparison,
    frame: WorkingFrame,
    pair: FramePair,
    movers: Field,
    haste: float,
    ghosts_due: bool,
) -> tuple[Model, bool]:
    """The model with the frame taken in, and whether ghosts were looked for.

    Args:
        movers: How much of each coarse pixel moves.
        haste: How many times faster than usual to forget the picture.
    """
    elapsed, beside = pair.clock.elapsed, blurred(movers, BOX_3)
    rest = _rested(model.rest, pair.camera_error, pair.texture, pair.noise, elapsed)
    looks = ghosts_due and mean(_may_be_ghost(rest, found.change, beside)) > 0
    ghostliness = _ghostliness(model, found.luma, frame, movers, beside) if looks else np.zeros_like(rest)
    settled = _is_settled(rest, found.change, blurred(beside, BOX_7), ghostliness)
    age, free, rate = _freedom(model.age, settled, beside, found.change, elapsed)
    luma_variance = _tempered(model.luma_variance, found.squares[0], found.spreads[0], rate)
    chroma_variance = _tempered(model.chroma_variance, found.squares[1], found.spreads[1], rate)
    share, age = _picture_rate(rate, free, haste * elapsed / MEMORY, age, found.squares[0], found.spreads[0])
    take_in(model, frame, np.ones_like(share), share)
    return Model(model.luma, model.red, model.blue, luma_variance, chroma_variance, age, rest), looks


@formula
def _rested(rest: float, camera_error: float, texture: float, noise: float, elapsed: float) -> float:
    return rest + elapsed if camera_error < 2.5 * noise + ALWAYS_OFF * texture else 0


@formula
def _may_be_ghost(rest: float, change: float, beside: float) -> float:
    return 1 if (change > CHANGED) & (rest > SETTLED_AFTER) & (beside > 0) else 0


@inlined
def _ghostliness(model: Model, model_luma: Field, frame: WorkingFrame, movers: Field, beside: Field) -> Field:
    """Where a mover has left, the change takes its outline from the model and not from the frame."""
    balance, planes = np.zeros_like(movers), (model_luma, model.red, model.blue)
    for channel in range(3):
        balance = _with_outline(balance, *gradient(frame.coarse[channel]), *gradient(planes[channel]))
    return mean_nearby(_on_rims(balance, beside, blurred(_is_scene(movers), BOX_3)), BOX_3)


@formula
def _with_outline(balance: float, x: float, y: float, model_x: float, model_y: float) -> float:
    return balance + (model_x - x) * (model_x + GHOSTLY * x) + (model_y - y) * (model_y + GHOSTLY * y)


@formula
def _is_scene(movers: float) -> float:
    return 1 if movers < 0.5 else 0


@formula
def _on_rims(value: float, beside_mover: float, beside_scene: float) -> float:
    return value if min(beside_mover, beside_scene) > 0 else 0


@formula
def _is_settled(rest: float, change: float, near_mover: float, ghostliness: float) -> float:
    at_once = (near_mover == 0) | (ghostliness > 1)
    return 1 if (change > CHANGED) & (rest > (SETTLED_AFTER if at_once else PARKED_AFTER)) else 0


@formula
def _freedom(
    age: float, settled: float, beside: float, change: float, elapsed: float
) -> tuple[float, float, float]:
    """The frames that still count, whether the pixel may learn, and the rate at which it does."""
    age = 0 if (settled > 0) | ((beside > 0) & (age < YOUNG)) else age
    # What matches the model is learnt even under a mover, or a false one would keep its place stale.
    free = (beside == 0) | ((change < UNCHANGED) & (age >= YOUNG))
    rate = max(1 / (age + 1), elapsed / MEMORY) if free else elapsed / STUCK_AFTER
    return age, 1 if free else 0, min(rate, 1)


@formula
def _tempered(variance: float, square: float, spread: float, rate: float) -> float:
    """Outliers count for little, or movers that were missed would teach the model to miss more."""
    return blended(variance, min(square, OUTLIER * spread), rate)


@formula
def _picture_rate(
    rate: float, free: float, hurried: float, age: float, square: float, spread: float
) -> tuple[float, float]:
    """The rate for the picture itself, and the frames that it will then have had."""
    tempered = max(rate, free * min(hurried, 1)) * min(math.sqrt(OUTLIER * spread / (square + 1e-3)), 1)
    return 1 if age < 0.5 else tempered, min(age + free, 200)
