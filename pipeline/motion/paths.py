"""Quantities that spread along paths through a picture.

Each kernel passes down and up the rows, which vectorises; transposing gives the other two directions.
"""

from collections.abc import Callable

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.compiled import kernel

REACH = 7  # pixels that smoothing spreads over flat ground
FIRMNESS = 0.28  # how much of it an edge of mean strength stops, as a logarithm


def barriers(planes: Array, seeds: Array) -> Array:
    """For each uint8 plane, the least range of values on a path from a seed: the minimum barrier."""
    count, height, width = planes.shape
    seeded = seeds.view(np.uint8) * np.uint8(255)
    upright = np.array(
        [planes, planes & seeded, planes | ~seeded]
    )  # the values, and each path's lowest and highest
    _spread_barriers(upright)
    sideways = _transposed(upright.reshape(-1, height, width)).reshape(3, count, width, height)
    _spread_barriers(sideways)
    return _transposed(sideways[2] - sideways[1])


def _transposed(planes: Array) -> Array:
    turned = np.empty((len(planes), *planes.shape[:0:-1]), planes.dtype)
    for plane, target in zip(planes, turned, strict=True):
        cv2.transpose(plane, target)
    return turned


@kernel
def _down_and_up(step: int, height: int) -> tuple[int, int]:
    """The row that this step updates, and the row that it comes from."""
    return (step, step - 1) if step < height else (2 * height - 2 - step, 2 * height - 1 - step)


@kernel
def _spread_barriers(state: Array) -> None:
    _, count, height, width = state.shape
    new_low, new_high = np.empty(width, np.uint8), np.empty(width, np.uint8)
    for plane in range(count):
        values, lows, highs = state[0, plane], state[1, plane], state[2, plane]
        for step in range(1, 2 * height - 1):
            y, source = _down_and_up(step, height)
            for x in range(width):
                new_low[x], new_high[x] = (
                    min(lows[source, x], values[y, x]),
                    max(highs[source, x], values[y, x]),
                )
            for x in range(width):
                low, high, old_low, old_high = new_low[x], new_high[x], lows[y, x], highs[y, x]
                lower = np.uint8(high - low) < np.uint8(old_high - old_low)
                lows[y, x], highs[y, x] = low if lower else old_low, high if lower else old_high


class Edges:
    """How much the colour changes between neighbours, in units of the picture's mean change."""

    def __init__(self, planes: Field) -> None:
        down, across = np.zeros((2, *planes.shape[1:]), np.float32)
        _colour_steps(planes, down, across)
        unit = 1 / (4 + cv2.mean(across)[0])
        self._steps = unit * down, unit * cv2.transpose(across)
        self._links = [cv2.exp(-1 / REACH - FIRMNESS * step) for step in self._steps]

    def smoothed(self, plane: Field) -> Field:
        """Blur, but not across edges (Gastal and Oliveira's recursive filter)."""
        return _spread(_smooth_rows, plane, *self._links)

    def distance(self, seeds: Array) -> Field:
        """The least sum of strong edges crossed on a path from a seed."""
        return _spread(
            _relax_rows, ~seeds * np.float32(30), *((step - 0.5).clip(0, 30) for step in self._steps)
        )


def _spread(along_rows: Callable[[Field, Field], None], plane: Field, down: Field, across: Field) -> Field:
    sideways = cv2.transpose(plane)
    along_rows(sideways, across)
    plane = cv2.transpose(sideways)
    along_rows(plane, down)
    return plane


@kernel
def _colour_steps(planes: Field, down: Field, across: Field) -> None:
    _, height, width = planes.shape
    for channel in range(3):
        weight = np.float32(2 if channel else 1)  # chroma varies over half the range that luma does
        for y in range(height):
            row, above = planes[channel, y], planes[channel, max(y - 1, 0)]
            for x in range(width):
                down[y, x] += weight * abs(row[x] - above[x])
            for x in range(width - 1):
                across[y, x + 1] += weight * abs(row[x + 1] - row[x])


@kernel
def _smooth_rows(plane: Field, link: Field) -> None:
    height, width = plane.shape
    for step in range(1, 2 * height - 1):
        y, source = _down_and_up(step, height)
        row, beside, weight = plane[y], plane[source], link[max(y, source)]
        for x in range(width):
            row[x] += weight[x] * (beside[x] - row[x])


@kernel
def _relax_rows(plane: Field, link: Field) -> None:
    height, width = plane.shape
    for step in range(1, 2 * height - 1):
        y, source = _down_and_up(step, height)
        row, beside, cost = plane[y], plane[source], link[max(y, source)]
        for x in range(width):
            row[x] = min(row[x], beside[x] + cost[x])
