"""Finds the two objects in a blob that was taken for one: by their flow, or by their shape."""

import cmath
import math

import numpy as np

from kinefuse.arrays import Array
from kinefuse.kernels.compiled import kernel
from kinefuse.objects.blobs import Features, velocity_at

LEAST_PART = 0.25  # of a blob, for a part to be an object
LEAST_PARTING_SPEED = 8.0  # fine pixels a second
UPRIGHT = 1.7  # times as tall as wide, at least, for each of two who walk abreast
SHOULDER = 0.15  # of their height, by which the outline dips between their heads
LEAST_HEIGHT = 12  # fine pixels


@kernel
def going_apart(inside: Array, top: int, left: int, features: Features) -> Array | None:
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


@kernel
def abreast(inside: Array) -> Array | None:
    """The narrower of two upright figures, whose heads are peaks of the outline.

    As in Haritaoglu et al., "Hydra: Multiple People Detection and Tracking Using Silhouettes" (1999).
    """
    height, width = inside.shape
    tops, masses = np.zeros(width), np.zeros(width)
    for y in range(height):
        for x in range(width):
            if inside[y, x]:
                tops[x], masses[x] = max(tops[x], height - y), masses[x] + 1
    seam, deepest = 0, SHOULDER * height
    for x in range(width // 4, width - width // 4):
        left_top = right_top = left_mass = right_mass = 0.0
        for other in range(width):
            if other < x:
                left_top, left_mass = max(left_top, tops[other]), max(left_mass, masses[other])
            else:
                right_top, right_mass = max(right_top, tops[other]), max(right_mass, masses[other])
        upright = left_mass >= max(UPRIGHT * x, LEAST_HEIGHT) and right_mass >= max(
            UPRIGHT * (width - x), LEAST_HEIGHT
        )
        dip = min(min(left_top, right_top) - tops[x], min(left_mass, right_mass) - masses[x])
        if upright and dip > deepest:
            seam, deepest = x, dip
    if not seam:
        return None
    part = inside.copy()
    for y in range(height):
        for x in range(width):
            part[y, x] &= (x < seam) == (2 * seam < width)
    return part


def are_abreast(one: list[float], other: list[float]) -> bool:
    """Whether two boxes are upright figures of like height, and not two halves of something."""
    (width, height), (other_width, other_height) = (
        (box[2] - box[0], box[3] - box[1]) for box in (one, other)
    )
    level = min(one[3], other[3]) - max(one[1], other[1]) > 0.6 * max(height, other_height)
    return level and height > UPRIGHT * width and other_height > UPRIGHT * other_width
