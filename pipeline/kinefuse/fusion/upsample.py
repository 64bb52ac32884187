"""Brings labels from a small grid up to the frame's, with smooth outlines."""

import numpy as np

from kinefuse.arrays import Field, Labels
from kinefuse.kernels.compiled import f32, helper, inlined, kernel


def upsample(labels: Labels, odds: Field, factor: int, height: int, width: int) -> Labels:
    """The four labels around a pixel vote, by nearness and the strength of their `odds`, on whether it moves.

    If it does, it takes the label of the nearest mover, so that no seam opens between two.
    """
    return labels[:height, :width].copy() if factor == 1 else _upsample(labels, odds, factor, height, width)


@kernel
def _upsample(labels: Labels, odds: Field, factor: int, height: int, width: int) -> Labels:
    """A cell lies between four labels. Those that are all alike are filled along a line; the rest vote."""
    large, line = np.empty((height, width), np.uint8), np.empty(width + 3 * factor, np.uint8)
    (last_y, last_x), half = (labels.shape[0] - 1, labels.shape[1] - 1), factor // 2
    cells = (width - half - 1) // factor + 2
    edges, occupied = np.empty(cells, np.int64), np.ones(cells + last_x, np.uint8)
    for y in range(-1, (height - half - 1) // factor + 1):
        up, down, top, count = min(max(y, 0), last_y), min(y + 1, last_y), y * factor + half, 0
        for x in range(last_x):
            occupied[x + 1] = labels[up, x] | labels[up, x + 1] | labels[down, x] | labels[down, x + 1]
        line.fill(0)
        for cell in range(cells):
            if occupied[cell]:
                left, right = min(max(cell - 1, 0), last_x), min(cell, last_x)
                label = labels[up, left]
                if label == labels[up, right] == labels[down, left] == labels[down, right]:
                    for x in range(cell * factor, (cell + 1) * factor):
                        line.flat[x] = label
                else:
                    edges[count], count = cell, count + 1
        for row in range(max(top, 0), min(top + factor, height)):
            for x in range(width):
                large[row, x] = line.flat[x + factor - half]
        for edge in range(count):
            left, right = min(max(edges[edge] - 1, 0), last_x), min(edges[edge], last_x)
            corners = labels[up, left], labels[up, right], labels[down, left], labels[down, right]
            strengths = odds[up, left], odds[up, right], odds[down, left], odds[down, right]
            _vote_in_cell(corners, strengths, top, (edges[edge] - 1) * factor + half, factor, large)
    return large


@inlined
def _vote_in_cell(
    corners: tuple[int, ...], odds: tuple[float, ...], top: int, left: int, factor: int, large: Labels
) -> None:
    a, b, c, d = corners
    vote_a, vote_b = _vote(a, odds[0]), _vote(b, odds[1])
    vote_c, vote_d = _vote(c, odds[2]), _vote(d, odds[3])
    scale = f32(1 / factor)
    phase = f32((factor // 2 + 0.5) / factor - 0.5)
    for row in range(max(top, 0), min(top + factor, large.shape[0])):
        v = f32(row - top) * scale + phase
        at_left, at_right = vote_a + v * (vote_c - vote_a), vote_b + v * (vote_d - vote_b)
        on_left, on_right = (a or c, b or d) if v < 0.5 else (c or a, d or b)
        on_left, on_right = on_left or on_right, on_right or on_left
        for column in range(max(left, 0), min(left + factor, large.shape[1])):
            u = f32(column - left) * scale + phase
            moves = at_left + u * (at_right - at_left) > 0
            large.flat[row * large.shape[1] + column] = (on_left if u < 0.5 else on_right) * moves


@helper
def _vote(label: int, odds: float) -> float:
    return f32(abs(odds) + 0.1 if label else -abs(odds) - 0.1)
