"""Connected patches of moving pixels, and what can be measured of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field, Labels
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.spatial.working import BINS

LEAST_AREA = 8  # fine pixels; anything smaller cannot be told from noise
MOST_BLOBS = 254  # the labels that there are


@dataclass(frozen=True)
class Patches:
    """Measurements of the numbered patches of a map, patch n in row n - 1."""

    areas: Array
    boxes: Array  # left, top, right, bottom; the far edges exclusive
    velocities: Array  # the mean flow, in fine pixels a second
    spreads: Array  # the flow's standard deviation about that
    colours: Array  # histograms, each summing to 1


def find_blobs(movers: Labels) -> tuple[Labels, int]:
    """Number the blobs from 1, the largest first, leaving out specks."""
    _, numbered = cv2.connectedComponents(movers, connectivity=8)
    areas = _areas(numbered, int(numbered.max()))
    kept = np.argsort(-areas, kind="stable")[: min(np.count_nonzero(areas >= LEAST_AREA), MOST_BLOBS)]
    numbers = np.zeros(len(areas), np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return _renumbered(numbered, numbers), len(kept)


def measure(numbered: Labels, count: int, velocity: Field, bins: Array) -> Patches:
    """`velocity` is (2, h/2, w/2); `numbered` and the colour `bins` are on the fine grid."""
    boxes = np.tile(np.array([1e9, 1e9, -1e9, -1e9]), (count, 1))
    sums, colours = np.zeros((count, 4)), np.zeros((count, BINS), np.float32)
    _measure(numbered, velocity, bins, boxes, sums, colours)
    areas = sums[:, 0]
    means = sums[:, 1:] / np.maximum(areas, 1)[:, None]
    spreads = np.sqrt(np.maximum(means[:, 2] - means[:, 0] ** 2 - means[:, 1] ** 2, 0))
    return Patches(
        areas, boxes, means[:, :2], spreads, colours / np.maximum(areas, 1)[:, None].astype(np.float32)
    )


@kernel
def _areas(numbered: Array, count: int) -> Array:
    areas = np.zeros(count + 1, np.int64)
    for number in numbered.ravel():
        if number:
            areas[number] += 1
    return areas


@kernel
def _renumbered(numbered: Array, numbers: Array) -> Labels:
    renumbered = np.empty(numbered.shape, np.uint8)
    for y in range(numbered.shape[0]):
        for x in range(numbered.shape[1]):
            renumbered[y, x] = numbers[np.uint32(numbered[y, x])]
    return renumbered


@kernel
def _measure(
    numbered: Labels, velocity: Field, bins: Array, boxes: Array, sums: Array, colours: Array
) -> None:
    for y in range(numbered.shape[0]):
        for x in range(numbered.shape[1]):
            if not numbered[y, x]:
                continue
            n, u, v = numbered[y, x] - 1, velocity[0, y // 2, x // 2], velocity[1, y // 2, x // 2]
            boxes[n, 0], boxes[n, 1] = min(boxes[n, 0], x), min(boxes[n, 1], y)
            boxes[n, 2], boxes[n, 3] = max(boxes[n, 2], x + 1), y + 1
            sums[n, 0] += 1
            sums[n, 1] += u
            sums[n, 2] += v
            sums[n, 3] += u * u + v * v
            colours[n, bins[y, x]] += 1
