"""Brings labels from a small grid up to the frame's, with smooth outlines."""

import numpy as np

from kinefuse.pipeline.arrays import Field, Labels
from kinefuse.pipeline.compiled import kernel


@kernel
def enlarged(labels: Labels, confidence: Field, factor: int, height: int, width: int) -> Labels:
    """The four labels around a pixel vote, by nearness and confidence, on whether it moves.

    If it does, it takes the label of the nearest mover, so that no seam opens between two.
    """
    if factor == 1:
        return labels[:height, :width].copy()
    large = np.zeros((height, width), np.uint8)
    last_y, last_x = labels.shape[0] - 1, labels.shape[1] - 1
    half, scale = factor // 2, np.float32(1 / factor)
    phase = np.float32((half + 0.5) / factor - 0.5)
    for y in range(-1, (height - half - 1) // factor + 1):
        up, down = min(max(y, 0), last_y), min(y + 1, last_y)
        for x in range(-1, (width - half - 1) // factor + 1):
            left, right = np.uint64(min(max(x, 0), last_x)), np.uint64(min(x + 1, last_x))
            a, b, c, d = labels[up, left], labels[up, right], labels[down, left], labels[down, right]
            if not (a | b | c | d):
                continue
            top, first = y * factor + half, x * factor + half
            rows, columns = (
                range(max(top, 0), min(top + factor, height)),
                range(max(first, 0), min(first + factor, width)),
            )
            if a == b == c == d:
                for row in rows:
                    for column in columns:
                        large[np.uint64(row), np.uint64(column)] = a
                continue
            vote_a, vote_b = _vote(a, confidence[up, left]), _vote(b, confidence[up, right])
            vote_c, vote_d = _vote(c, confidence[down, left]), _vote(d, confidence[down, right])
            for row in rows:
                v = np.float32(row - top) * scale + phase
                at_left, at_right = vote_a + v * (vote_c - vote_a), vote_b + v * (vote_d - vote_b)
                on_left, on_right = (a or c, b or d) if v < 0.5 else (c or a, d or b)
                on_left, on_right = on_left or on_right, on_right or on_left
                for column in columns:
                    u = np.float32(column - first) * scale + phase
                    moves = at_left + u * (at_right - at_left) > 0
                    large[row, np.uint64(column)] = (on_left if u < 0.5 else on_right) if moves else 0
    return large


@kernel
def _vote(label: np.uint8, confidence: np.float32) -> np.float32:
    return confidence if label else -confidence
