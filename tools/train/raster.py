"""Draws textured cards in perspective, from back to front, with their ground truth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Array
from kinefuse.kernels.compiled import f32, inlined, kernel
from train.clips import HEIGHT, WIDTH
from train.textures import Texture

ENDLESS, RECTANGLE = 0.0, 100.0  # values of `roundness`
STILL, MOVING, UNJUDGED, SEE_THROUGH = (0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (-1.0, 0.0)
CLEAR = np.zeros(4)  # no fog


class Look(NamedTuple):
    texture: Texture
    window: Array  # the texel at the card's centre, and the texels from there to its edges; mirrored beyond
    colours: Array  # (3, 4)
    roundness: float  # the exponent of the superellipse that bounds it


class Card(NamedTuple):
    frame: Array  # (3, 3): its half-width, its half-height and its centre, as columns in the world
    look: Look
    label: tuple[float, float] = STILL
    opacity: float = 1


def draw(canvas: Array, cards: Sequence[Card], projection: Array, eye: Array, fog: Array) -> None:
    """`canvas` is float32 (HEIGHT, WIDTH, 5): BGR, then the truth. `fog` is its BGR and its density."""
    if not cards:
        return
    to_pixels = projection @ (np.array([card.frame for card in cards]) - np.outer(eye, [0, 0, 1]))
    corners = to_pixels @ np.array([[-1, 1, -1, 1], [-1, -1, 1, 1], [1, 1, 1, 1]])
    in_front = corners[:, 2] > 1e-6
    places = corners[:, :2] / np.maximum(corners[:, 2:], 1e-6)
    boxes = (
        np.hstack([places.min(axis=2) - 1, places.max(axis=2) + 2]).clip(0, [WIDTH, HEIGHT] * 2).astype(int)
    )
    for card, forward, box, seen in zip(cards, np.linalg.pinv(to_pixels), boxes, in_front, strict=True):
        texture, window, colours, roundness = card.look
        if roundness == ENDLESS or (seen.any() and not seen.all()):
            box[:] = 0, 0, WIDTH, HEIGHT
        elif not seen.any() or box[0] == box[2] or box[1] == box[3]:
            continue
        numbers = np.array(
            [*forward.ravel(), *window, roundness, *card.label, card.opacity, *fog], np.float32
        )
        _draw(canvas, box, numbers, colours.astype(np.float32), texture.texels, texture.levels)


@kernel
def _draw(canvas: Array, box: Array, numbers: Array, colours: Array, texels: Array, levels: Array) -> None:
    a, b, c, d, e, f, g, h, i, centre_x, centre_y, reach_x, reach_y = numbers[:13]
    roundness, moving, unjudged, opacity = numbers[13:17]
    fog, density, texel = numbers[17:20], numbers[20], np.empty(4, np.float32)
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            nearness = g * f32(x) + h * f32(y) + i
            if nearness < 1e-7:
                continue
            depth = 1.0 / nearness
            s, t = (a * f32(x) + b * f32(y) + c) * depth, (d * f32(x) + e * f32(y) + f) * depth
            step_s = (abs(a - s * g) + abs(b - s * h)) * depth  # for each pixel
            step_t = (abs(d - t * g) + abs(e - t * h)) * depth
            alpha = opacity * _cover(s, t, step_s, step_t, roundness)
            if alpha <= 0:
                continue
            footprint = max(step_s * abs(reach_x), step_t * abs(reach_y))
            level = min(max(math.log2(footprint + 1e-6) - 0.6, 0.0), len(levels) - 1.001)
            texel.fill(0)
            at = centre_x + s * reach_x, centre_y + t * reach_y
            coarser = f32(min(max(2.5 * (level - int(level)) - 0.75, 0.0), 1.0))  # mostly one level will do
            if coarser < 1:
                _add_texel(texel, texels, levels, int(level), at, f32(1) - coarser)
            if coarser > 0:
                _add_texel(texel, texels, levels, int(level) + 1, at, coarser)
            alpha *= texel[3] / 255.0
            haze = 1.0 - math.exp(-density * depth) if density else 0.0
            for k in range(3):
                shade = colours[k, 0] * texel[0] + colours[k, 1] * texel[1] + colours[k, 2] * texel[2]
                shade = min(max(shade + colours[k, 3], 0.0), 255.0)
                canvas[y, x, k] += alpha * (shade + haze * (fog[k] - shade) - canvas[y, x, k])
            if moving >= 0:
                canvas[y, x, 3] += alpha * (moving - canvas[y, x, 3])
                canvas[y, x, 4] += alpha * (unjudged - canvas[y, x, 4])


@inlined
def _cover(s: float, t: float, step_s: float, step_t: float, roundness: float) -> float:
    if roundness == ENDLESS:
        return 1.0
    across, down = (1.0 - abs(s)) / step_s + 0.5, (1.0 - abs(t)) / step_t + 0.5
    cover = min(max(across, 0.0), 1.0) * min(max(down, 0.0), 1.0)
    if cover <= 0 or roundness == RECTANGLE or max(abs(s) + step_s, abs(t) + step_t) < 0.64:
        return cover
    radius: float = (abs(s) ** roundness + abs(t) ** roundness) ** (1.0 / roundness)
    step = (abs(s) * step_s + abs(t) * step_t + 1e-9) / (abs(s) + abs(t) + 1e-6)
    return min(max((1.0 - radius) / step + 0.5, 0.0), cover)


@inlined
def _add_texel(
    total: Array, texels: Array, levels: Array, level: int, at: tuple[float, float], share: float
) -> None:
    start, height, width = levels[level, 0], levels[level, 1], levels[level, 2]
    x, y = _mirrored(at[0] / f32(levels[0, 2]), width), _mirrored(at[1] / f32(levels[0, 1]), height)
    first, across, down = start + int(y) * width + int(x), x - np.floor(x), y - np.floor(y)
    for k in range(4):
        upper = (1.0 - across) * f32(texels[first, k]) + across * f32(texels[first + 1, k])
        lower = (1.0 - across) * f32(texels[first + width, k]) + across * f32(texels[first + width + 1, k])
        total[k] += share * (upper + down * (lower - upper))


@inlined
def _mirrored(part: float, side: int) -> float:
    folded: float = 1.0 - abs(part - 2.0 * np.floor(0.5 * part) - 1.0)
    return min(max(folded * f32(side) - 0.5, 0.0), f32(side) - 1.001)
