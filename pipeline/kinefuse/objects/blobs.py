"""Connected blobs of moving pixels, and what can be measured of them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.kernels.compiled import f32, i32, inlined, kernel
from kinefuse.spatial.working import BINS

MOST_BLOBS = 254  # the labels that there are


class Blobs(NamedTuple):
    """Measurements of the numbered blobs of a map, blob n in row n - 1."""

    areas: Array
    boxes: Array  # left, top, right, bottom; the far edges exclusive
    velocities: Array  # the mean flow, in fine pixels a second
    spreads: Array  # the flow's standard deviation about that
    colours: Array  # histograms, each summing to 1


class Features(NamedTuple):
    """What tells one mover's pixels from another's."""

    flow: tuple[Field, Field]  # against the scene, on the coarse grid
    to_velocity: float  # times the flow, for fine pixels a second
    bins: Array  # each fine pixel's colour


def find_blobs(movers: Labels, least_area: int) -> tuple[Labels, Array, int]:
    """Number the blobs from 1, the largest first, leaving out specks. Also gives their flat indices."""
    count, components = cv2.connectedComponents(movers, connectivity=8, ltype=cv2.CV_16U)
    places = np.flatnonzero(movers.view(bool))
    found: Array = components.take(places)
    areas = np.bincount(found, minlength=count)
    kept = np.argsort(-areas, kind="stable")[: min(np.count_nonzero(areas >= least_area), MOST_BLOBS)]
    numbers = np.zeros(count, np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    numbered = np.zeros_like(movers)
    numbered.ravel()[places] = numbers.take(found)
    return numbered, places, len(kept)


@kernel
def measure(numbered: Labels, places: Array, count: int, features: Features) -> Blobs:
    """The blobs lie within `places`, which are flat indices in rising order."""
    areas, spreads = np.zeros(count), np.zeros(count)
    boxes, velocities = np.zeros((count, 4)), np.zeros((count, 2))
    colours, width, y = np.zeros((count, BINS), np.float32), numbered.shape[1], 0
    for place in places:
        while place >= (y + 1) * width:
            y += 1
        n, x = i32(numbered.flat[place]) - 1, place - y * width
        if n < 0:
            continue
        if not areas[n]:
            boxes[n, 0], boxes[n, 1] = x, y
        boxes[n, 0], boxes[n, 2], boxes[n, 3] = min(boxes[n, 0], x), max(boxes[n, 2], x + 1), y + 1
        u, v = velocity_at(features, y, x)
        areas[n] += 1
        velocities[n, 0] += u
        velocities[n, 1] += v
        spreads[n] += u * u + v * v
        colours[n, features.bins.flat[place]] += 1
    for n in range(count):
        share = 1 / max(areas[n], 1)
        velocities[n, 0], velocities[n, 1] = u, v = velocities[n, 0] * share, velocities[n, 1] * share
        spreads[n] = math.sqrt(max(spreads[n] * share - u * u - v * v, 0))
        for colour in range(BINS):
            colours[n, colour] *= f32(share)
    return Blobs(areas, boxes, velocities, spreads, colours)


@inlined
def velocity_at(features: Features, y: int, x: int) -> tuple[float, float]:
    at = (y >> 1) * features.flow[0].shape[1] + (x >> 1)
    return features.to_velocity * features.flow[0].flat[at], features.to_velocity * features.flow[1].flat[at]
