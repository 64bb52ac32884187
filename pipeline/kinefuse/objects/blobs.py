"""Connected blobs of moving pixels, and what can be measured of them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.kernels.compiled import f32, i32, inlined, kernel
from kinefuse.spatial.working import BINS

MOST_BLOBS = 254  # the labels that there are
CERTAIN = 4.0  # log-odds


class Blobs(NamedTuple):
    """Measurements of the numbered blobs of a map, blob n in row n - 1."""

    areas: Array
    boxes: Array  # left, top, right, bottom; the far edges exclusive
    centroids: Array
    velocities: Array  # the mean flow, in fine pixels a second
    spreads: Array  # the flow's standard deviation about that
    colours: Array  # histograms, each summing to 1
    sureness: Array  # the mean log-odds, as a part of CERTAIN
    stirring: Array  # the part of its pixels that are changing
    habits: Array  # the part of the time that the scene there has been


class Features(NamedTuple):
    """What is known of each pixel, on the fine grid or the coarse one."""

    luma: Field  # fine
    bins: Array  # fine: its colour's cell in a histogram
    odds: Field  # fine
    chroma: tuple[Field, Field]
    flow: tuple[Field, Field]  # against the scene
    to_velocity: float  # times the flow, for fine pixels a second
    rest: Field  # seconds since it last changed
    habit: Field


def likeness(colours: Array, other: Array) -> float:
    """The Bhattacharyya coefficient of two histograms."""
    return float(np.sqrt(colours * other).sum())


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
    areas, boxes, sums = np.zeros(count), np.zeros((count, 4)), np.zeros((count, 8))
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
        sure, stirs = min(features.odds[y, x] / CERTAIN, 1.0), features.rest[y >> 1, x >> 1] == 0
        values = f32(x), f32(y), f32(u), f32(v), f32(u * u + v * v), f32(sure), f32(stirs)
        for k in range(7):
            sums[n, k] += values[k]
        sums[n, 7] += features.habit[y >> 1, x >> 1]
        areas[n] += 1
        colours[n, features.bins.flat[place]] += 1
    for n in range(count):
        share = 1 / max(areas[n], 1)
        for k in range(8):
            sums[n, k] *= share
        sums[n, 4] = math.sqrt(max(sums[n, 4] - sums[n, 2] ** 2 - sums[n, 3] ** 2, 0))
        for colour in range(BINS):
            colours[n, colour] *= f32(share)
    planes = sums.T.copy()  # slices of one row would have another layout, and so compile their users again
    centroids, velocities = sums[:, :2].copy(), sums[:, 2:4].copy()
    return Blobs(areas, boxes, centroids, velocities, planes[4], colours, planes[5], planes[6], planes[7])


@inlined
def velocity_at(features: Features, y: int, x: int) -> tuple[float, float]:
    at = (y >> 1) * features.flow[0].shape[1] + (x >> 1)
    return features.to_velocity * features.flow[0].flat[at], features.to_velocity * features.flow[1].flat[at]
