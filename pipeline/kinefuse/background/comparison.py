"""How a frame differs from the model of the scene."""

import math
from typing import NamedTuple

from kinefuse.arrays import Array, Field
from kinefuse.background.model import YOUNG, Model, take_in
from kinefuse.flow.camera import field_of
from kinefuse.kernels.compiled import kernel
from kinefuse.kernels.filters import BOX_3, blurred, halved, slope
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended, clipped, log, minus, times
from kinefuse.kernels.sampling import median_at
from kinefuse.spatial.working import WorkingFrame

ALWAYS_OFF, OFF_AT_FIRST = 0.1, 0.3  # coarse pixels that an edge may be misplaced by, and in a new model
DARK = 8.0  # grey levels, below which a ratio of light is mostly noise
MOST_LIGHT = 1.5  # times the model's; beyond it, the noise in its chroma would be magnified
CHROMA_NOISE = 0.5  # of the luma's
STIRRING = 4  # times the usual departure from the recent mean, beyond which a pixel is not at rest


class Comparison(NamedTuple):
    luma: Field  # the frame's less the model's, on the fine grid; the rest are coarse
    red: Field  # less the model's in the frame's light, so that a shadow leaves none
    blue: Field
    square: Field  # the mean square of `luma`
    variance: Field  # that it is judged by
    chroma_square: Field  # the same two of `red` and `blue` together
    chroma_variance: Field
    chroma_distance: Field  # the first over the second
    mahalanobis: Field  # the square distance in luma and chroma
    light: Field  # the logarithm of the frame's luma over the model's
    correlation: Field  # of their fine detail, which a shadow keeps (the NCC cue of Jacques et al., 2005)
    edge_ratio: Field  # the logarithm of the frame's gradient over the model's; below 0 round a ghost
    age: Field  # of the model, in frames
    departure: Field  # from the luma's recent mean
    activity: Field  # the mean of that over some seconds
    rest: Field  # seconds since the pixel last changed


@kernel
def compared(model: Model, gain: Array, frame: WorkingFrame, scene: Array, elapsed: float) -> Comparison:
    """First brings the model to the frame's light, by the `gain` that registration found."""
    luma, red, blue = frame.coarse
    gains, unknown = _gain_or_new(field_of(gain, *luma.shape), model.age)
    take_in(model, frame, gains, unknown)
    difference = minus(frame.luma, model.luma)
    square, model_luma = halved(times(difference, difference)), halved(model.luma)
    steepness, own_steepness = slope(model_luma), slope(luma)
    shared, ours, theirs = _detail_products(
        luma, blurred(luma, BOX_3), model_luma, blurred(model_luma, BOX_3)
    )
    chroma_steepness = _sum(slope(model.red), slope(model.blue))
    edge_ratio = _edge_ratio(own_steepness, _sum(slope(red), slope(blue)), steepness, chroma_steepness)
    light, red, blue, chroma_square = _distortions(luma, red, blue, model_luma, model.red, model.blue)
    variance = _variance(model.variance, model.age, steepness, median_at(square, scene))
    chroma_variance = _variance(
        model.chroma_variance, model.age, chroma_steepness, median_at(chroma_square, scene)
    )
    chroma_distance, mahalanobis = _distances(square, variance, chroma_square, chroma_variance)
    departure = _departure(luma, model.recent, unknown)
    threshold = STIRRING * median_at(departure, scene) + 2.0
    return Comparison(
        luma=difference,
        red=red,
        blue=blue,
        square=square,
        variance=variance,
        chroma_square=chroma_square,
        chroma_variance=chroma_variance,
        chroma_distance=chroma_distance,
        mahalanobis=mahalanobis,
        light=light,
        correlation=_correlation(blurred(shared, BOX_3), blurred(ours, BOX_3), blurred(theirs, BOX_3)),
        edge_ratio=edge_ratio,
        age=model.age,
        departure=departure,
        activity=model.activity,
        rest=_rested(model.rest, blurred(departure, BOX_3), departure, own_steepness, threshold, elapsed),
    )


@formula
def _gain_or_new(gain: float, age: float) -> tuple[float, float]:
    """A pixel that has no model yet takes the frame's value."""
    return clipped(1 + gain, 0.5, 2), 1 if age < 0.5 else 0


@formula
def _variance(own: float, age: float, steepness: float, median_square: float) -> float:
    """Until a pixel has a history of its own, the whole frame's noise stands in for it."""
    expected = (1.5 * math.sqrt(median_square) + 1) ** 2 + (OFF_AT_FIRST * steepness) ** 2
    return blended(own, expected, YOUNG / (YOUNG + age)) + (ALWAYS_OFF * steepness) ** 2 + 2


@formula
def _sum(a: float, b: float) -> float:
    return a + b


@formula
def _distortions(
    luma: float, red: float, blue: float, old_luma: float, old_red: float, old_blue: float
) -> tuple[float, float, float, float]:
    """Of brightness, and of chromaticity with its square (Horprasert et al., 1999)."""
    ratio = (luma + DARK) / (old_luma + DARK)
    red, blue = red - min(ratio, MOST_LIGHT) * old_red, blue - min(ratio, MOST_LIGHT) * old_blue
    return log(ratio), red, blue, red * red + blue * blue


@formula
def _distances(square: float, variance: float, chroma: float, chroma_variance: float) -> tuple[float, float]:
    in_chroma = chroma / chroma_variance
    return in_chroma, square / variance + in_chroma


@formula
def _departure(luma: float, recent: float, is_new: float) -> float:
    return abs(luma - recent) * (1 - is_new)


@formula
def _detail_products(luma: float, mean: float, model: float, model_mean: float) -> tuple[float, float, float]:
    now, then = luma - mean, model - model_mean
    return now * then, now * now, then * then


@formula
def _correlation(shared: float, ours: float, theirs: float) -> float:
    return shared / math.sqrt((ours + 0.3) * (theirs + 0.3))


@formula
def _edge_ratio(luma: float, chroma: float, old_luma: float, old_chroma: float) -> float:
    return log((luma + chroma / CHROMA_NOISE + 2) / (old_luma + old_chroma / CHROMA_NOISE + 2))


@formula
def _rested(
    rest: float, around: float, here: float, steepness: float, threshold: float, elapsed: float
) -> float:
    stirs = max(around, 0.5 * here) > threshold + ALWAYS_OFF * steepness
    return 0 if stirs else rest + elapsed
