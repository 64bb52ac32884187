"""Cues from how the frame differs from the empty scene."""

import math
from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.background.model import ALWAYS_OFF, OFF_AT_FIRST, YOUNG, Model, take_in
from kinefuse.flow.camera import field_of
from kinefuse.kernels.compiled import inlined, kernel
from kinefuse.kernels.filters import BOX_3, BOX_5, blurred, mean_nearby, slope
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended, clipped, excess, log, minus
from kinefuse.kernels.sampling import quantile, sampled, typical
from kinefuse.spatial.edges import Edges, smoothed
from kinefuse.spatial.working import WorkingFrame

DARK = 8  # grey levels added before taking ratios


class BackgroundCues(NamedTuple):
    change: Field
    change_nearby: Field
    difference: Field  # fine
    relief: Field
    shade: Field
    unrest: Field


class Comparison(NamedTuple):
    """What the model needs, to learn from the frame. All coarse."""

    luma: Field  # the model's
    change: Field
    squares: tuple[Field, Field]  # of the differences in luma and in chroma
    spreads: tuple[Field, Field]  # the variances that they were judged by
    misfit: float  # the typical difference, as a displacement in coarse pixels


@kernel
def compared(
    model: Model, gain: Array, frame: WorkingFrame, edges: Edges, texture: Field, scene: Array
) -> tuple[BackgroundCues, Comparison]:
    """First brings the model to the frame's light, by the `gain` that registration found."""
    luma, red, blue = frame.coarse
    gains, shares = _gain_or_new(field_of(gain, *luma.shape), model.age)
    take_in(model, frame, gains, shares)
    contrast, difference, luma_square = _differences(frame.luma, model.luma)
    model_luma = minus(luma, difference)
    chroma_square, log_light = _under_light(luma, model_luma, red, blue, model.red, model.blue)
    luma_noise = 1.5 * math.sqrt(typical(luma_square, scene)) + 1.0
    chroma_noise = math.sqrt(typical(chroma_square, scene)) + 0.7
    luma_spread, chroma_spread, unrest = _spreads(
        model.luma_variance, model.chroma_variance, model.age, slope(model_luma), luma_noise, chroma_noise
    )
    change = _surprise(luma_square, chroma_square, luma_spread, chroma_spread)
    misfit = quantile(_displacement(sampled(blurred(difference, BOX_3)), sampled(texture)), 0.4)
    cues = BackgroundCues(
        change=blurred(change, BOX_3),
        change_nearby=smoothed(change, edges),
        difference=contrast,
        relief=_relief(blurred(slope(log_light), BOX_3), luma, luma_noise),
        shade=_shade(luma, model_luma, change, luma_noise),
        unrest=excess(mean_nearby(unrest, BOX_5), 1.0),
    )
    squares, spreads = (luma_square, chroma_square), (luma_spread, chroma_spread)
    return cues, Comparison(model_luma, change, squares, spreads, np.float64(misfit))


@formula
def _gain_or_new(gain: float, age: float) -> tuple[float, float]:
    """A pixel that has no model yet takes the frame's value."""
    return clipped(1 + gain, 0.5, 2), 1 if age < 0.5 else 0


@inlined
def _differences(luma: Field, model: Field) -> tuple[Field, Field, Field]:
    """The root of the fine difference, and its coarse mean and mean square."""
    height, width = luma.shape[0] // 2, luma.shape[1] // 2
    contrast, two_rows = np.empty(luma.shape, np.float32), np.empty((2, 2 * width), np.float32)
    mean, square = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        for i in range(two_rows.size):
            at = y * two_rows.size + i
            two_rows.flat[i] = difference = luma.flat[at] - model.flat[at]
            contrast.flat[at] = contrast_of(difference)
        for x in range(width):
            a, b = two_rows[0, 2 * x], two_rows[0, 2 * x + 1]
            c, d = two_rows[1, 2 * x], two_rows[1, 2 * x + 1]
            mean[y, x], square[y, x] = 0.25 * (a + b + c + d), 0.25 * (a * a + b * b + c * c + d * d)
    return contrast, mean, square


@formula
def contrast_of(difference: float) -> float:
    return math.sqrt(abs(difference) / 20)


@formula
def _under_light(
    luma: float, model: float, red: float, blue: float, model_red: float, model_blue: float
) -> tuple[float, float]:
    """The square change of chroma, which may stay as it was or fade with the light, and the light's log."""
    light = (luma + DARK) / (model + DARK)
    fade = clipped(light, 0.2, 1.2)
    plain = (red - model_red) ** 2 + (blue - model_blue) ** 2
    faded = (red - fade * model_red) ** 2 + (blue - fade * model_blue) ** 2
    return min(plain, faded), log(light)


@formula
def _spreads(
    luma_variance: float,
    chroma_variance: float,
    age: float,
    slope: float,
    luma_noise: float,
    chroma_noise: float,
) -> tuple[float, float, float]:
    """The variances to judge by, and how many times the frame's noise this pixel's own is.

    Until a pixel has a history of its own, the whole frame's noise stands in for it.
    """
    expected, guess = luma_noise**2 + (OFF_AT_FIRST * slope) ** 2, YOUNG / (YOUNG + age)
    luma_spread = blended(luma_variance, expected, guess) + (ALWAYS_OFF * slope) ** 2 + 2
    return luma_spread, blended(chroma_variance, chroma_noise**2, guess) + 1, luma_variance / expected


@formula
def _surprise(luma_square: float, chroma_square: float, luma_spread: float, chroma_spread: float) -> float:
    return excess(min(luma_square / luma_spread + chroma_square / chroma_spread, 100), 4)


@formula
def _displacement(difference: float, texture: float) -> float:
    return abs(difference) / (0.8 * texture + 1)


@formula
def _relief(light_slope: float, luma: float, noise: float) -> float:
    """A shadow scales the scene by a smooth factor; a mover replaces its texture."""
    return excess(light_slope, 0.01 + 0.5 * noise / (luma + DARK))


@inlined
def _shade(luma: Field, model: Field, change: Field, noise: float) -> Field:
    """The change, as far as the fine detail is surely the scene's own, under another light."""
    shared, ours, theirs = _detail_products(luma, blurred(luma, BOX_3), model, blurred(model, BOX_3))
    return _correlated(change, blurred(shared, BOX_5), blurred(ours, BOX_5), blurred(theirs, BOX_5), noise)


@formula
def _detail_products(
    luma: float, luma_mean: float, model: float, model_mean: float
) -> tuple[float, float, float]:
    now, then = luma - luma_mean, model - model_mean
    return now * then, now * now, then * then


@formula
def _correlated(change: float, shared: float, ours: float, theirs: float, noise: float) -> float:
    return change * max(shared, 0) ** 2 / ((ours + 0.01 * noise**2) * (theirs + 0.01 * noise**2))
