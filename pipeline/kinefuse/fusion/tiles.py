"""The frame as square tiles. Only one with two labels in reach can change in a sweep of the fusion."""

import cv2
import numpy as np

from kinefuse.arrays import TILE, Array, Labels
from kinefuse.kernels.compiled import helper, inlined, kernel


def contested_tiles(labels: Labels, changed: Array, reach: int) -> Array:
    """The (row, column) of each tile that is beside a `changed` one, and has two labels in reach."""
    return _contested(labels, cv2.dilate(changed, np.ones((3, 3), np.uint8)), reach)


@kernel
def _contested(labels: Labels, stirred: Array, reach: int) -> Array:
    (rows, columns), (height, width) = stirred.shape, labels.shape
    tiles, count, varies = np.empty((rows * columns, 2), np.int64), 0, np.empty(width, np.uint8)
    for row in range(rows):
        lowest, highest = columns, -1
        for column in range(columns):
            if stirred[row, column]:
                lowest, highest = min(lowest, column), column
        if highest < 0:
            continue
        top, bottom = max(row * TILE - reach, 0), min((row + 1) * TILE + reach, height)
        begin, end = max(lowest * TILE - reach, 0), min((highest + 1) * TILE + reach, width)
        first = labels[top]
        varies.fill(0)
        for y in range(top + 1, bottom):
            for x in range(np.uint64(begin), np.uint64(end)):
                varies[x] |= labels[y, x] ^ first[x]
        for column in range(lowest, highest + 1):
            if not stirred[row, column]:
                continue
            left, mixed = max(column * TILE - reach, 0), np.uint8(0)
            for x in range(left, min((column + 1) * TILE + reach, width)):
                mixed = np.uint8(mixed | varies.flat[x] | (first.flat[x] ^ first.flat[left]))
            if mixed:
                tiles[count, 0], tiles[count, 1] = row, column
                count += 1
    return tiles[:count]


@inlined
def gather(regions: Labels, labels: Labels, top: int, left: int, side: int, copies: Array) -> None:
    """Flatten a square of each field into `copies`, and in a third row mark with 255 what is in the frame."""
    height, width = labels.shape
    first, count = max(left, 0), min(left + side, width) - max(left, 0)
    whole = count == side and top >= 0 and top + side < height
    # Whole vectors are the quickest to copy, and what runs over is covered by the next row.
    length = (side + 15) // 16 * 16 if whole else count
    for i in range(side * side):
        copies[2, i] = 255 if whole else 0
    for y in range(max(top, 0), min(top + side, height)):
        source, target = y * width + first, (y - top) * side + first - left
        for x in range(length):
            region, label = regions.flat[source + x], labels.flat[source + x]
            copies.flat[target + x], copies.flat[copies.shape[1] + target + x] = region, label
        if not whole:
            for x in range(count):
                copies[2, target + x] = 255


@helper
def write_back(voted: Array, tiles: Array, side: int, labels: Labels, changed: Array) -> None:
    """Put in each tile's new labels, which are in rows `side` long, and note which tiles have `changed`."""
    height, width = labels.shape
    for tile in range(len(tiles)):
        row, column = tiles[tile, 0], tiles[tile, 1]
        left, count = np.uint64(column * TILE), np.uint64(min(TILE, width - column * TILE))
        difference = np.uint8(0)
        for y in range(row * TILE, min((row + 1) * TILE, height)):
            source = np.uint64((y - row * TILE) * side)
            for x in range(count):
                difference = np.uint8(difference | (labels[y, left + x] ^ voted[tile, source + x]))
                labels[y, left + x] = voted[tile, source + x]
        changed[row, column] = difference != 0
