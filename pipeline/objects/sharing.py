"""Divides a blob that holds more than one object."""

import math
from collections.abc import Sequence

import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.filters import blurred
from kinefuse.pipeline.markov.gaussians import nearest
from kinefuse.pipeline.objects.track import Track

LEAST_VISIBLE = 0.12  # of its area; an object that wins less is taken to be hidden
LEAST_PART = 0.25  # of a blob, for a part that moves differently to be an object
PARTING_SAMPLES = 1000
LEAST_PARTING_SPEED = 8.0  # fine pixels a second

Window = tuple[slice, slice]


def velocity_in(velocity: Field, window: Window) -> Field:
    """The coarse (2, h/2, w/2) field at a window of the fine grid."""
    rows, columns = (np.arange(part.start, part.stop) // 2 for part in window)
    return velocity.take(rows, axis=1).take(columns, axis=2)


def divide(inside: Array, window: Window, tracks: Sequence[Track], velocity: Field, bins: Array) -> Array:
    """Label each pixel of the window with the track that best explains its place, colour and flow."""
    ys, xs = (np.arange(part.start, part.stop, dtype=np.float32) + 0.5 for part in window)
    u, v = velocity_in(velocity, window)
    colours = bins[window].astype(np.intp)
    costs = np.empty((len(tracks), inside.size), np.float32)
    for track, cost in zip(tracks, costs, strict=True):
        left, top, right, bottom = track.box
        across, down = (
            (2 * xs - left - right) / (right - left + 2),
            (2 * ys - top - bottom) / (bottom - top + 2),
        )
        place = (across**2 + 3 * across**4) + (down**2 + 3 * down**4)[:, None]
        looks = -np.log(track.colours + np.float32(3e-3)).take(colours)
        tolerance = LEAST_PARTING_SPEED**2 + 0.25 * (track.velocity[0] ** 2 + track.velocity[1] ** 2)
        motion = np.log(1 + ((u - track.velocity[0]) ** 2 + (v - track.velocity[1]) ** 2) / tolerance)
        cost[:] = blurred((place / 2 + looks + motion / 2) * inside, 3).ravel()
    winners = nearest(costs)
    shares = np.bincount(winners[inside.ravel()], minlength=len(tracks)) / [track.area for track in tracks]
    hidden = shares < min(LEAST_VISIBLE, shares.max())
    if hidden.any():
        costs[hidden] = np.finfo(np.float32).max
        winners = nearest(costs)
    labels: Array = np.array([track.label for track in tracks], np.uint8)[winners].reshape(inside.shape)
    return labels


def parting(inside: Array, window: Window, velocity: Field) -> Array | None:
    """The smaller of two parts that go different ways, or None if the blob moves as one.

    A walker's legs move faster and slower than the body, but not in another direction.
    """
    field = velocity_in(velocity, window)
    step = 1 + round(math.sqrt(inside.size / PARTING_SAMPLES))
    flow = field[:, ::step, ::step][:, inside[::step, ::step]]
    if flow.shape[1] < 1 / LEAST_PART:
        return None
    mean = flow.mean(axis=1)
    u, v = flow - mean[:, None]
    angle = (
        math.atan2(2 * (u * v).sum(), (u * u - v * v).sum()) / 2
    )  # of the axis along which the flow varies most

    def beyond(vectors: Field) -> Array:
        past: Array = (vectors[0] - mean[0]) * math.cos(angle) + (vectors[1] - mean[1]) * math.sin(angle) > 0
        return past

    flipped = beyond(flow).mean() > 0.5
    side = beyond(flow) ^ flipped
    if side.mean() < LEAST_PART:
        return None
    minor, major = flow[:, side].mean(axis=1), flow[:, ~side].mean(axis=1)
    slower, faster = sorted(float(np.hypot(*part)) for part in (minor, major))
    gap = float(np.hypot(*(minor - major)))
    scatter = np.sqrt(flow[:, side].var(axis=1).sum() + flow[:, ~side].var(axis=1).sum())
    if gap < max(faster, LEAST_PARTING_SPEED, 2 * scatter) or slower < 0.3 * faster:
        return None
    part: Array = (beyond(field) ^ flipped) & inside
    return part
