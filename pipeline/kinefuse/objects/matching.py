"""How well each track fits each blob. Boxes are left, top, right and bottom."""

import math

import lap
import numpy as np

from kinefuse.arrays import Array
from kinefuse.kernels.compiled import helper, kernel
from kinefuse.objects.blobs import Blobs
from kinefuse.objects.track import ESTABLISHED_AFTER, Track

SAME_LOOKS = 0.55  # the Bhattacharyya coefficient of colours from which a lost object is recognised


def affinities(tracks: list[Track], blobs: Blobs, elapsed: float) -> tuple[Array, Array]:
    """For each track and blob: how well they match, and how much of the track's box the blob's covers."""
    states = np.array(
        [(*t.box, t.lost_for, t.unsure_for, math.hypot(*t.velocity), t.seen_for) for t in tracks], float
    )
    return _affinities(states, np.array([track.colours for track in tracks]), blobs, elapsed)


def assignment(affinity: Array) -> list[int]:
    """Each row's column, or -1, for the greatest total (Jonker and Volgenant, 1987)."""
    columns: list[int] = lap.lapjv(-affinity, extend_cost=True, return_cost=False)[0].tolist()
    return [column if column >= 0 and affinity[row, column] else -1 for row, column in enumerate(columns)]


@kernel
def neighbours(boxes: Array, areas: Array, blob: int) -> Array:
    """The blobs that this one is close to, for their size."""
    close, count = np.empty(len(boxes), np.int64), 0
    for other in range(len(boxes)):
        across = max(boxes[other, 0] - boxes[blob, 2], boxes[blob, 0] - boxes[other, 2])
        down = max(boxes[other, 1] - boxes[blob, 3], boxes[blob, 1] - boxes[other, 3])
        if other != blob and max(across, down) < 2 + 0.2 * math.sqrt(areas[other]):
            close[count], count = other, count + 1
    return close[:count]


@kernel
def _affinities(states: Array, colours: Array, blobs: Blobs, elapsed: float) -> tuple[Array, Array]:
    shape = len(states), len(blobs.boxes)
    affinity, covered = np.zeros(shape), np.zeros(shape)
    for track in range(len(states)):
        left, top, right, bottom, lost, unsure, speed, seen_for = states[track]
        box = left, top, right, bottom
        slack = 2 + speed * elapsed + 0.1 * math.sqrt(_area(box))
        slack += 0.3 * min(unsure, 2) * (speed + math.sqrt(_area(box)))
        if not seen_for:  # its speed is a guess, and at one frame a second the flow has lost it
            slack += 3 * math.sqrt(_area(box) * elapsed)
        widened = left - slack, top - slack, right + slack, bottom + slack
        for blob in range(len(blobs.boxes)):
            other = blobs.boxes[blob, 0], blobs.boxes[blob, 1], blobs.boxes[blob, 2], blobs.boxes[blob, 3]
            covered[track, blob], shared = _shared(box, other) / _area(box), _shared(widened, other)
            overlap = shared / (_area(widened) + _area(other) - shared)
            if overlap > 0.003:
                looks = 0.0
                for colour in range(colours.shape[1]):
                    looks += math.sqrt(colours[track, colour] * blobs.colours[blob, colour])
                if (lost < elapsed + 0.1 and (seen_for or covered[track, blob])) or looks > SAME_LOOKS:
                    affinity[track, blob] = (
                        math.sqrt(overlap) * looks**4 * (1 + (seen_for >= ESTABLISHED_AFTER))
                    )
    return affinity, covered


@helper
def _area(box: tuple[float, ...]) -> float:
    return max(box[2] - box[0], 1) * max(box[3] - box[1], 1)


@helper
def _shared(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
