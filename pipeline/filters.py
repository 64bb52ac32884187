"""Small operations on float32 planes that several stages share."""

import functools
import math

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.compiled import kernel

SAMPLE_STEP = 3  # coarse pixels between the samples that global statistics are taken from


def sampled(planes: Array, step: int = SAMPLE_STEP, first: int = 1) -> Array:
    """A sparse grid of each plane, flattened."""
    return planes[..., first::step, first::step].reshape(*planes.shape[:-2], -1)


def quantile(values: Array, share: float = 0.5) -> float:
    """Without np.quantile's interpolation, and at a tenth of its overhead."""
    rank, copy = int(share * (len(values) - 1)), values.copy()
    copy.partition(rank)
    return float(copy[rank])


def halved(plane: Field) -> Field:
    return cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2), interpolation=cv2.INTER_AREA)


def doubled(plane: Field) -> Field:
    return cv2.resize(plane, (plane.shape[1] * 2, plane.shape[0] * 2))


@functools.cache
def _taps(side: int) -> Field:
    return np.full(side, 1 / side, np.float32)


def blurred(plane: Field, side: int) -> Field:
    return cv2.sepFilter2D(
        plane, -1, _taps(side), _taps(side)
    )  # cv2.blur sums floats as doubles, at twice the cost


def mean_nearby(plane: Field, reach: int) -> Field:
    """A smooth mean over about `reach` pixels each way."""
    return cv2.resize(blurred(_quartered(plane), reach // 2 | 1), plane.shape[::-1])


def peak_nearby(plane: Field, reach: int) -> Field:
    """A smooth envelope: the highest 4x4 mean within about `reach` pixels."""
    side = reach // 2 | 1
    return cv2.resize(
        blurred(cv2.dilate(_quartered(plane), np.ones((side, side), np.uint8)), side // 2 | 1),
        plane.shape[::-1],
    )


def _quartered(plane: Field) -> Field:
    height, width = plane.shape
    return halved(halved(plane[: height // 4 * 4, : width // 4 * 4]))


def gradient(plane: Field) -> tuple[Field, Field]:
    return cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), cv2.Sobel(plane, -1, 0, 1, scale=1 / 8)


def length(x: Field, y: Field) -> Field:
    root: Field = np.sqrt(x * x + y * y)
    return root


def slope(plane: Field) -> Field:
    return length(*gradient(plane))


def excess(ratio: Field) -> Field:
    """log(1 + ratio): nothing for noise, and ever less for each further multiple of it."""
    return cv2.log(ratio + np.float32(1))  # OpenCV's log and exp are several times as fast as numpy's


def probability(log_odds: Field) -> Field:
    return 1 / (1 + cv2.exp(-log_odds.clip(-30, 30)).reshape(log_odds.shape))


def log_odds(chance: Field) -> Field:
    return cv2.log((chance + np.float32(0.02)) / (np.float32(1.02) - chance))


@functools.lru_cache(maxsize=12)  # a pyramid's worth
def pixel_grid(height: int, width: int) -> Field:
    """(2, height, width): each pixel's x and y."""
    return np.array(np.meshgrid(np.arange(width), np.arange(height)), np.float32)


def fetched(planes: Field, origins: Field) -> Field:
    """A plane, or a stack of them, read bilinearly at (2, h, w) places. Past the border lies the border."""
    stack = _fetched(planes.reshape(-1, *planes.shape[-2:]), origins[0].ravel(), origins[1].ravel())
    return stack.reshape(*planes.shape[:-2], *origins.shape[1:])


@kernel
def _fetched(planes: Field, xs: Field, ys: Field) -> Field:
    count, height, width = planes.shape
    found = np.empty((count, len(xs)), np.float32)
    corners, across, down = np.empty(len(xs), np.uint32), np.empty_like(xs), np.empty_like(ys)
    for i in range(len(xs)):
        x, y = (
            min(max(xs[i], np.float32(0)), np.float32(width - 1)),
            min(max(ys[i], np.float32(0)), np.float32(height - 1)),
        )
        left, up = min(np.floor(x), np.float32(width - 2)), min(np.floor(y), np.float32(height - 2))
        corners[i], across[i], down[i] = np.int32(up * np.float32(width) + left), x - left, y - up
    one, row = np.uint64(1), np.uint64(width)
    for k in range(count):
        plane = planes[k].ravel()
        for i in range(len(xs)):
            at = np.uint64(corners[i])
            upper = plane[at] + across[i] * (plane[at + one] - plane[at])
            lower = plane[at + row] + across[i] * (plane[at + row + one] - plane[at + row])
            found[k, i] = upper + down[i] * (lower - upper)
    return found


class RunningMean:
    """How much a new value counts in a mean that forgets over `memory` seconds.

    It starts as a plain mean. If it starts `settled`, the first values count no more than later ones.
    """

    def __init__(self, memory: float, *, settled: bool = False) -> None:
        self._memory, self._count = memory, math.inf if settled else 0

    def share(self, elapsed: float) -> float:
        self._count += 1
        return max(1 / self._count, 1 - math.exp(-elapsed / self._memory))

    def blend(self, mean: Array, value: Array, elapsed: float) -> Array:
        blended: Array = mean + self.share(elapsed) * (value - mean)
        return blended
