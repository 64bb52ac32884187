"""Each object's look, by which those that overlap are placed and told apart.

A template holds the colour and the chance of being the object at each place in its box, as in Senior et al.,
"Appearance Models for Occlusion Handling" (PETS 2001).
"""

import math

import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.kernels.compiled import f32, helper, i32, kernel
from kinefuse.objects.blobs import Features

SIDE = 12  # cells
LUMA_TOLERANCE, CHROMA_TOLERANCE = 22.0, 7.0  # levels
ANY_COLOUR = 0.25  # how well an object explains a moving pixel of a colour that it should not have there
UNCOVERED = 0.4  # the cost of lying over a pixel that does not move
INERTIA = 0.1  # the cost of a move of `reach`, against a gain of 1 for explaining its whole area
_STEPS = 3  # each way, in the search


def blank_template() -> Field:
    """(SIDE, SIDE, 4): luma, two of chroma, and the chance."""
    return np.zeros((SIDE, SIDE, 4), np.float32)


@helper
def _cell_centre(box: Array, row: int, column: int) -> tuple[float, float]:
    return box[0] + (box[2] - box[0]) * (column + 0.5) / SIDE, box[1] + (box[3] - box[1]) * (row + 0.5) / SIDE


@helper
def _colour_at(features: Features, y: int, x: int) -> tuple[float, float, float]:
    return features.luma[y, x], features.chroma[0][y >> 1, x >> 1], features.chroma[1][y >> 1, x >> 1]


@kernel
def learn(template: Field, box: Array, label: int, labels: Labels, features: Features, share: float) -> None:
    """What another object hides is left as it was."""
    for row in range(SIDE):
        for column in range(SIDE):
            across, down = _cell_centre(box, row, column)
            if not (0 <= across < labels.shape[1] and 0 <= down < labels.shape[0]):
                continue
            seen, cell = labels[i32(down), i32(across)], template[row, column]
            if seen == label:
                cell[3] += share * (1 - cell[3])
                for channel, value in enumerate(_colour_at(features, i32(down), i32(across))):
                    cell[channel] += min(share / cell[3], 1) * (value - cell[channel])
            elif not seen:
                cell[3] = max(cell[3] * (1 - share), 1e-3)


@helper
def _explanation(template: Field, row: int, column: int, features: Features, y: int, x: int) -> float:
    luma, red, blue = _colour_at(features, y, x)
    chroma = (red - template[row, column, 1]) ** 2 + (blue - template[row, column, 2]) ** 2
    distance = ((luma - template[row, column, 0]) / LUMA_TOLERANCE) ** 2 + chroma / CHROMA_TOLERANCE**2
    return f32(template[row, column, 3] * (ANY_COLOUR + (1.0 - ANY_COLOUR) / (1.0 + distance)))


@kernel
def align(
    templates: Field, boxes: Array, reaches: Array, inside: Array, top: int, left: int, features: Features
) -> Field:
    """Move the boxes in turn, each to where it best explains what the others do not.

    `inside` marks the blob in a window at `top` and `left`. Returns how well each object explains its pixels.
    """
    explained = np.zeros((len(boxes), *inside.shape), np.float32)
    for turn in range(3 * len(boxes)):
        k = turn % len(boxes)
        if turn >= len(boxes):  # the first round only lays them where they were predicted
            rivals = np.zeros(inside.shape, np.float32)
            for other in range(len(boxes)):
                for i in range(rivals.size * (other != k)):
                    rivals.flat[i] = max(rivals.flat[i], explained[other].flat[i])
            reach = reaches[k] / (turn // len(boxes)) ** 2
            _move(templates[k], boxes[k], reach, reaches[k], rivals, inside, top, left, features)
        _lay(templates[k], boxes[k], inside, top, left, features, explained[k])
    return explained


@helper
def _move(
    template: Field,
    box: Array,
    reach: float,
    usual: float,
    rivals: Field,
    inside: Array,
    top: int,
    left: int,
    features: Features,
) -> None:
    total, best, best_x, best_y = 1e-3, -np.inf, 0.0, 0.0
    for i in range(SIDE * SIDE):
        total += template.flat[4 * i + 3]
    for trial in range((2 * _STEPS + 1) ** 2):
        right = reach * (trial % (2 * _STEPS + 1) / _STEPS - 1)
        below = reach * (trial // (2 * _STEPS + 1) / _STEPS - 1)
        gain = -INERTIA * total * (right * right + below * below) / (usual * usual)
        for row in range(SIDE):
            for column in range(SIDE):
                across, down = _cell_centre(box, row, column)
                x, y = math.floor(across + right), math.floor(down + below)
                if not (0 <= x < features.luma.shape[1] and 0 <= y < features.luma.shape[0]):
                    continue
                if (
                    0 <= x - left < inside.shape[1]
                    and 0 <= y - top < inside.shape[0]
                    and inside[y - top, x - left]
                ):
                    gain += max(
                        _explanation(template, row, column, features, y, x) - rivals[y - top, x - left], 0
                    )
                else:
                    gain -= UNCOVERED * template[row, column, 3]
        if gain > best:
            best, best_x, best_y = gain, right, below
    for corner in (0, 2):
        box[corner], box[corner + 1] = box[corner] + best_x, box[corner + 1] + best_y


@helper
def _lay(
    template: Field, box: Array, inside: Array, top: int, left: int, features: Features, explained: Field
) -> None:
    """Beyond the box it fades with distance, so that every pixel has a nearest owner."""
    width, height = f32(box[2] - box[0]), f32(box[3] - box[1])
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if inside[y, x]:
                across, down = (f32(left + x - box[0]) + 0.5) / width, (f32(top + y - box[1]) + 0.5) / height
                fit = 0.02 / (1.0 + (2.0 * across - 1.0) ** 2 + (2.0 * down - 1.0) ** 2)
                if 0 <= across < 1 and 0 <= down < 1:
                    fit += _explanation(
                        template, i32(down * SIDE), i32(across * SIDE), features, top + y, left + x
                    )
                explained[y, x] = fit
