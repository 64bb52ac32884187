"""Brings labels from a small grid up to the frame's, with smooth outlines."""

import numpy as np

from kinefuse.pipeline.arrays import Field, Labels
from kinefuse.pipeline.compiled import kernel


@kernel
def enlarged(labels: Labels, confidence: Field, factor: int, height: int, width: int) -> Labels:
    """Each pixel is decided by the four labels around it, weighted by nearness and confidence.

    Movers first vote together against the scene, so that no seam opens between two of them.
    """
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
            for row in range(max(top, 0), min(top + factor, height)):
                v = np.float32(row - top) * scale + phase
                for column in range(max(first, 0), min(first + factor, width)):
                    label = a
                    if not a == b == c == d:
                        u = np.float32(column - first) * scale + phase
                        votes = (
                            (a, (1 - v) * (1 - u) * confidence[up, left]),
                            (b, (1 - v) * u * confidence[up, right]),
                            (c, v * (1 - u) * confidence[down, left]),
                            (d, v * u * confidence[down, right]),
                        )
                        lead = strongest = 0.0
                        for voter, weight in votes:
                            lead += weight if voter else -weight
                            if voter and weight > strongest:
                                label, strongest = voter, weight
                        if lead <= 0:
                            continue
                    large[row, np.uint64(column)] = label
    return large
