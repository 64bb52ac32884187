"""Divides a blob that holds more than one object."""

import cmath
import math
from collections.abc import Sequence

import cv2
import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import kernel
from kinefuse.kernels.maths import log
from kinefuse.markov.gaussians import nearest
from kinefuse.objects.blobs import Features, velocity_at
from kinefuse.objects.track import Track

LEAST_VISIBLE = 0.12  # of its area; an object that wins less is taken to be hidden
LEAST_PART = 0.25  # of a blob, for a part that moves differently to be an object
LEAST_PARTING_SPEED = 8.0  # fine pixels a second


def divide(inside: Array, top: int, left: int, tracks: Sequence[Track], features: Features) -> Array:
    """Label each pixel of a blob's box with the track that best explains its place, colour and flow."""
    costs = np.empty((len(tracks), inside.size), np.float32)
    for track, cost in zip(tracks, costs, strict=True):
        expected = np.array([*track.box, *track.velocity], np.float32)
        cost[:] = cv2.blur(_costs(inside, top, left, expected, track.colours, features), (3, 3)).ravel()
    winners = nearest(costs)
    shares = np.bincount(winners[inside.ravel()], minlength=len(tracks)) / [track.area for track in tracks]
    hidden = shares < min(LEAST_VISIBLE, shares.max())
    if hidden.any():
        costs[hidden] = np.finfo(np.float32).max
        winners = nearest(costs)
    labels: Array = np.array([track.label for track in tracks], np.uint8)[winners].reshape(inside.shape)
    return labels


@kernel
def _costs(inside: Array, top: int, left: int, expected: Array, colours: Array, features: Features) -> Field:
    """`expected` is a track's box and velocity."""
    x0, y0, x1, y1, track_u, track_v = expected
    tolerance = LEAST_PARTING_SPEED**2 + 0.25 * (track_u**2 + track_v**2)
    costs = np.zeros(inside.shape, np.float32)
    for y in range(top, top + inside.shape[0]):
        for x in range(left, left + inside.shape[1]):
            if inside[y - top, x - left]:
                across, down = (2 * x + 1 - x0 - x1) / (x1 - x0 + 2), (2 * y + 1 - y0 - y1) / (y1 - y0 + 2)
                u, v = velocity_at(features, y, x)
                place = across**2 + 3 * across**4 + down**2 + 3 * down**4
                motion = 1 + ((u - track_u) ** 2 + (v - track_v) ** 2) / tolerance
                looks = colours[features.bins[y, x]] + 3e-3
                costs[y - top, x - left] = (place + log(motion / looks**2)) / 2
    return costs


@kernel
def parting(inside: Array, top: int, left: int, features: Features) -> Array | None:
    """The smaller of two parts that go different ways, or None if the blob moves as one.

    A walker's legs move faster and slower than the body, but not in another direction.
    """
    count, total, squares = 0, 0j, 0j  # velocities are complex numbers, so squaring doubles their angle
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if inside[y, x]:
                velocity = complex(*velocity_at(features, top + y, left + x))
                count, total, squares = count + 1, total + velocity, squares + velocity * velocity
    mean = total / count
    axis = cmath.sqrt(squares / count - mean * mean)  # along which the flow varies most

    beyond = np.zeros(inside.shape, np.bool_)
    counts, sums, energies = np.zeros(2), np.zeros(2, np.complex128), np.zeros(2)
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if inside[y, x]:
                velocity = complex(*velocity_at(features, top + y, left + x))
                beyond[y, x] = past = ((velocity - mean) * axis.conjugate()).real > 0
                counts[int(past)] += 1
                sums[int(past)] += velocity
                energies[int(past)] += velocity.real**2 + velocity.imag**2
    if min(counts[0], counts[1]) < LEAST_PART * (counts[0] + counts[1]):
        return None
    one, other = sums[0] / counts[0], sums[1] / counts[1]
    variances = energies[0] / counts[0] - abs(one) ** 2 + energies[1] / counts[1] - abs(other) ** 2
    slower, faster = min(abs(one), abs(other)), max(abs(one), abs(other))
    least_gap = max(faster, LEAST_PARTING_SPEED, 2 * math.sqrt(max(variances, 0)))
    if abs(one - other) < least_gap or slower < 0.3 * faster:
        return None
    if counts[1] > counts[0]:
        for i in range(beyond.size):
            beyond.flat[i] ^= inside.flat[i]
    return beyond
