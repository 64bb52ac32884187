"""What the likelihood network is shown: planes of measurements, each scaled to within about 4 of 0.

A change here needs a new network; see tools/train.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.background.comparison import Comparison
from kinefuse.flow.camera import TERMS, at_samples, scene_origins
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import f32, helper, inlined, kernel
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended, clipped, length, log, minus, signed_log
from kinefuse.kernels.sampling import mean, median_at, remap
from kinefuse.running import new_share
from kinefuse.spatial.working import BINS, WorkingFrame

FINE_PLANES, COARSE_PLANES = 4, 32
CHANNELS = 4 * FINE_PLANES + COARSE_PLANES  # a fine plane goes in as four coarse ones
BRIEF_SPEED = 4 * FINE_PLANES + 17  # the channel that holds it
ACROSS = (4 * FINE_PLANES + 12, 4 * FINE_PLANES + 14)  # the channels whose sign a mirror turns
LIMIT = f32(127 / 32)  # training stores the measurements as bytes, in steps of 1/32
MATURE, RESTED = 20.0, 3.0  # frames of a model and seconds of rest; training clips are too short to show more
BRIEF, LONG = 0.25, 1.0  # seconds; what sways goes nowhere over the second


class History(NamedTuple):
    """Moving averages. The planes are carried along the flow, so each is a mean over a thing's own past."""

    brief_u: Field  # the residual flow, in coarse pixels a second
    brief_v: Field
    long_u: Field
    long_v: Field
    epipolar_u: Field  # brief; as a vector, so that the flow's errors cancel
    epipolar_v: Field
    belief: Field  # long
    camera: Array  # (2, TERMS), a second; long, so that shake is not travel
    colours: Array  # (2, BINS) histograms of the scene and of movers; brief

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> Self:
        a, b, c, d, e, f, g = np.zeros((7, *shape), np.float32)
        return cls(a, b, c, d, e, f, g, np.zeros((2, TERMS)), np.zeros((2, BINS), np.float32))


@kernel
def advanced(past: History, pair: FramePair) -> History:
    (u, v), (xs, ys), rate = pair.residual, pair.origins, f32(1 / pair.clock.elapsed)
    brief, long = f32(new_share(pair.clock, BRIEF)), f32(new_share(pair.clock, LONG))
    for i in range(past.camera.size):
        past.camera.flat[i] += long * (rate * pair.camera.flat[i] - past.camera.flat[i])
    return History(
        _averaged(remap(past.brief_u, xs, ys), u, rate, brief),
        _averaged(remap(past.brief_v, xs, ys), v, rate, brief),
        _averaged(remap(past.long_u, xs, ys), u, rate, long),
        _averaged(remap(past.long_v, xs, ys), v, rate, long),
        _averaged(remap(past.epipolar_u, xs, ys), pair.epipolar[0], rate, brief),
        _averaged(remap(past.epipolar_v, xs, ys), pair.epipolar[1], rate, brief),
        blended(remap(past.belief, xs, ys), pair.was_mover, long),
        past.camera,
        past.colours,
    )


@kernel
def measure(
    frame: WorkingFrame, before: Field, pair: FramePair, model: Comparison, past: History, tensor: Array
) -> None:
    """Fill a (CHANNELS, h, w) tensor that covers the coarse grid. `before` is the last fine luma."""
    noise, scene, (u, v) = pair.noise, pair.scene, pair.residual
    doubled = pair.camera.copy()
    for i in range(doubled.size):
        doubled.flat[i] *= 2
    fine = (
        _affine(frame.luma, 1 / 48, -128 / 48),
        signed_log(model.luma, 3.0),
        signed_log(minus(frame.luma, remap(before, *scene_origins(doubled, *before.shape))), 3.0),
        _colour_odds(frame.bins, pair.was_mover, past.colours, f32(new_share(pair.clock, BRIEF))),
    )
    speed, brief, long = length(u, v), length(past.brief_u, past.brief_v), length(past.long_u, past.long_v)
    epipolar, brief_epipolar = length(*pair.epipolar), length(past.epipolar_u, past.epipolar_v)
    parallax = median_at(speed, scene)
    travel = mean(length(at_samples(past.camera[0], pair.terms), at_samples(past.camera[1], pair.terms)))
    coarse = (
        _affine(frame.coarse[1], 1 / 16, 0),
        _affine(frame.coarse[2], 1 / 16, 0),
        signed_log(pair.corner, 8.0),
        # Against the background model.
        signed_log(model.red, 2.0),
        signed_log(model.blue, 2.0),
        _root_log(model.mahalanobis, 1.0),
        _root_log(model.chroma_distance, 1.0),
        _root_log(model.variance, 2.0),
        _affine(signed_log(clipped(model.age, 0, MATURE), 1.0), 0.5, 0),
        signed_log(model.departure, 2.0),
        signed_log(model.activity, 1.0),
        signed_log(clipped(model.rest, 0, RESTED), 0.3),
        # Against the camera. Lengths are relative to the scene's own, so parallax raises the bar.
        signed_log(u, 0.15),
        signed_log(v, 0.15),
        signed_log(past.brief_u, 3.0),
        signed_log(past.brief_v, 3.0),
        signed_log(speed, 2.0 * parallax + 0.03),
        signed_log(brief, 2.0 * median_at(brief, scene) + 0.3),
        signed_log(long, 2.0 * median_at(long, scene) + 0.2),
        signed_log(epipolar, 2.0 * median_at(epipolar, scene) + 0.03),
        signed_log(brief_epipolar, 2.0 * median_at(brief_epipolar, scene) + 0.2),
        signed_log(pair.flow_error, noise),
        signed_log(pair.camera_error, noise),
        # Its own past.
        _affine(pair.was_mover, 2, 0),
        _affine(past.belief, 2, 0),
        # The frame as a whole.
        _affine(u, 0, math.log(noise)),
        _affine(u, 0, math.log1p(parallax / 0.02)),
        _affine(u, 0, math.log1p(travel)),
        _affine(u, 0, 0.5 * math.log(10 * pair.clock.elapsed)),
        # What tells a shadow and a ghost from a mover.
        _affine(model.light, 3, 0),
        _affine(model.correlation, 2, -2),
        _affine(model.edge_ratio, 2, 0),
    )
    for k in range(FINE_PLANES):
        _put_fine(fine[k], tensor, 4 * k)
    for k in range(COARSE_PLANES):
        _put(coarse[k], tensor, 4 * FINE_PLANES + k)
    _repeat_border(tensor, u.shape[0], u.shape[1])


@inlined
def _colour_odds(bins: Array, was_mover: Field, counts: Array, share: float) -> Field:
    """ln p(colour | mover) / p(colour | scene), by histogram back-projection (Swain and Ballard, 1991)."""
    for i in range(counts.size):
        counts.flat[i] = blended(counts.flat[i], 0, share)
    for y in range(was_mover.shape[0]):
        for x in range(was_mover.shape[1]):
            colour = bins[2 * y + (x & 1), 2 * x + (y & 1)]
            counts[0, colour] += share * (f32(1) - was_mover[y, x])
            counts[1, colour] += share * was_mover[y, x]
    scene, movers, table = mean(counts[:1]), mean(counts[1:]), np.empty(BINS, np.float32)
    for colour in range(BINS):
        usual = (counts[0, colour] + 1.0) / (scene + 1.0)
        table[colour] = 0.5 * log(
            (counts[1, colour] + 0.05 * usual * (movers + 1.0)) / (usual * (1.05 * movers + 0.05))
        )
    odds = np.empty(bins.shape, np.float32)
    for i in range(bins.size):
        odds.flat[i] = table[bins.flat[i]]
    return odds


@helper
def _put(plane: Field, tensor: Array, channel: int) -> None:
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            tensor[channel, y, x] = min(max(plane[y, x], -LIMIT), LIMIT)


@helper
def _put_fine(plane: Field, tensor: Array, first: int) -> None:
    for y in range(plane.shape[0]):
        left, right = tensor[first + 2 * (y & 1), y >> 1], tensor[first + 2 * (y & 1) + 1, y >> 1]
        for x in range(plane.shape[1] // 2):
            left[x] = min(max(plane[y, 2 * x], -LIMIT), LIMIT)
            right[x] = min(max(plane[y, 2 * x + 1], -LIMIT), LIMIT)


@inlined
def _repeat_border(tensor: Array, height: int, width: int) -> None:
    for channel in range(len(tensor)):
        for y in range(tensor.shape[1]):
            for x in range(width if y < height else 0, tensor.shape[2]):
                tensor[channel, y, x] = tensor[channel, min(y, height - 1), min(x, width - 1)]


@formula
def _affine(value: float, scale: float, offset: float) -> float:
    return scale * value + offset


@formula
def _root_log(square: float, unit: float) -> float:
    return log(1 + math.sqrt(square) / unit)


@formula
def _averaged(old: float, step: float, rate: float, share: float) -> float:
    return blended(old, rate * step, share)
