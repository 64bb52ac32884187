"""Which colours have lately been movers', in each part of the frame."""

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import f32, helper, i32, inlined
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import blended, clipped, log
from kinefuse.running import Clock, new_share
from kinefuse.spatial.working import BINS

CELL = 32  # fine pixels that share a histogram
MEMORY = 0.4  # seconds
MOVER_PRIOR, SCENE_PRIOR = 0.08, 0.4  # coarse pixels of each colour that a cell is taken to hold
_LEVELS = 16.0  # in a byte, for each unit of log-odds


def no_counts(shape: tuple[int, ...]) -> Field:
    """Movers' and the scene's histograms at the corners of cells, with a blank row above and below."""
    return np.zeros((2, shape[0] // CELL + 4, (shape[1] // CELL + 2) * BINS), np.float32)


@inlined
def likeness_of(bins: Array, chance: Field, clock: Clock, counts: Field) -> Field:
    """Count the coarse pixels, and give the log-odds that a fine one of its colour, about there, moves."""
    _count(bins, chance, f32(new_share(clock, MEMORY)), counts)
    return _looked_up(bins, _log_odds(_softened(counts[0]), _softened(counts[1])))


@inlined
def _count(bins: Array, chance: Field, share: float, counts: Field) -> None:
    """Each coarse pixel, into the histograms of the nearest cell corner."""
    for i in range(counts.size):
        counts.flat[i] = blended(counts.flat[i], 0.0, share)
    for y in range(chance.shape[0]):
        row = 1 + (2 * y + CELL // 2) // CELL
        for x in range(chance.shape[1]):
            at = np.uint64(2 * x + CELL // 2) // np.uint64(CELL) * np.uint64(BINS) + bins[2 * y, 2 * x]
            moving = share * chance[y, x]
            counts[0, row, at] += moving
            counts[1, row, at] += share - moving


@helper
def _softened(counts: Field) -> Field:
    """Blurred a little down, across and in brightness, so that the edges of cells and bins do not show."""
    rows, length = counts.shape[0] - 2, counts.shape[1]
    soft = np.empty((rows, length), np.float32)
    down, across = np.zeros(length + 2 * BINS, np.float32), np.zeros(length + 2, np.float32)
    for row in range(rows):
        for i in range(length):
            down[i + BINS] = _softer(counts[row, i], counts[row + 1, i], counts[row + 2, i])
        for i in range(length):
            across[i + 1] = _softer(down[i], down[i + BINS], down[i + 2 * BINS])
        for i in range(length):
            soft[row, i] = _softer(across[i], across[i + 1], across[i + 2])
    return soft


@formula
def _softer(before: float, here: float, after: float) -> float:
    return (before + 2 * here + after) / 4


@formula
def _log_odds(movers: float, scene: float) -> float:
    return log((movers + MOVER_PRIOR) / (scene + SCENE_PRIOR))


@inlined
def _looked_up(bins: Array, table: Field) -> Field:
    """Bilinearly between the four corners of each pixel's cell.

    Scattered reads do not vectorise, so the corners are packed as bytes, and remap in one.
    """
    height, width = bins.shape
    found = np.empty(bins.shape, np.float32)
    packed, taken = np.empty(table.shape[1], np.int32), np.empty(width, np.int32)
    for y in range(height):
        row, down = y // CELL, f32(y % CELL / CELL)
        if y % CELL == 0:
            _pack(table[row], table[row + 1], packed)
        for cell in range(0, width, CELL):
            for x in range(cell, min(cell + CELL, width)):
                taken.flat[x] = packed.flat[cell // CELL * BINS + bins.flat[y * width + x]]
        for x in range(width):
            a, b, c, d = _byte(taken[x], 0), _byte(taken[x], 8), _byte(taken[x], 16), _byte(taken[x], 24)
            across = f32(i32(x % CELL)) / f32(CELL)
            found[y, x] = (blended(blended(a, c, down), blended(b, d, down), across) - 128.0) / _LEVELS
    return found


@inlined
def _pack(above: Field, below: Field, packed: Array) -> None:
    for i in range(len(packed) - BINS):
        upper = i32(_level(above[i])) | i32(_level(above[i + BINS])) << 8
        lower = i32(_level(below[i])) | i32(_level(below[i + BINS])) << 8
        packed[i] = upper | lower << 16


@formula
def _level(log_odds: float) -> float:
    return clipped(_LEVELS * log_odds + 128.5, 0, 255)


@helper
def _byte(word: int, shift: int) -> int:
    return i32(i32(word >> shift) & 0xFF)
