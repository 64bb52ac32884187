"""Real sequences with ground truth, held small in memory, and cut into varied clips."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bench.sequences import MOVING, NOT_JUDGED, Sequence, frames_of
from kinefuse.arrays import Array, Picture
from train.clips import HEIGHT, WIDTH, Clip, Dice, Shot, Wobble, recolouring

KEPT_HEIGHT = 240  # pixels
LEAD = 150  # frames that are kept from before the first judged one
FPS = 25


class Footage(NamedTuple):
    pictures: list[Picture]
    truths: dict[int, Array]  # uint8 (h, w, 2), as in Shot
    is_fixed: bool  # whether the camera is
    has_exact_masks: bool


def load(sequence: Sequence) -> Footage:
    first, pictures, truths = max(min(sequence.judged) - LEAD, 0), [], {}
    for frame in frames_of(sequence.source):
        if frame.index >= first:
            pictures.append(_small(frame.picture))
            if (truth := sequence.truth(frame.index)) is not None:
                truths[frame.index - first] = _small(
                    np.dstack([truth == MOVING, truth == NOT_JUDGED]) * np.uint8(255)
                )
    is_davis = sequence.dataset.startswith("DAVIS")
    return Footage(pictures, truths, not is_davis and sequence.group != "restless", is_davis)


def load_still(clip: Path) -> Footage:
    """One in which nothing moves but the camera."""
    pictures = [_small(frame.picture) for frame in frames_of(clip)]
    nothing = np.zeros((*pictures[0].shape[:2], 2), np.uint8)
    return Footage(pictures, dict.fromkeys(range(len(pictures)), nothing), False, False)


def _small(picture: Picture) -> Picture:
    scale = min(KEPT_HEIGHT / len(picture), 1)
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def real_clip(dice: Dice, footage: Footage) -> Clip:
    """Cropped, turned, mirrored, recoloured, and perhaps played backwards or faster."""
    indices, period = _indices(dice, footage), dice.scale(0.6, 2) / FPS
    height, width = footage.pictures[0].shape[:2]
    middle, is_aimed = np.array([width, height]) / 2, dice.chance(0.75)
    lens = _lens(dice, footage, closer=not is_aimed)
    room = (middle - abs(np.linalg.inv(lens)) @ [WIDTH / 2, HEIGHT / 2]).clip(0)
    truth = footage.truths[min(footage.truths, key=lambda n: abs(n - indices[-len(indices) // 3]))][..., 0]
    movers = np.argwhere(truth)[:, ::-1]
    aim = (
        movers.mean(axis=0) - middle + dice.normal(25, 2)
        if is_aimed and len(movers)
        else dice.normal(room, 2)
    )
    drift = Wobble(dice, dice.scale(1, 25) * dice.chance(0.3), dice.scale(0.1, 0.8))
    colours = recolouring(dice, 0.7)
    if dice.chance(0.04):  # a negative, as from a thermal camera
        colours = np.array([0, 0, 0, 255]) - colours
    unmoved = np.ones((height, width), bool)
    for index in indices:
        time = abs(index - indices[0]) * period
        centre = middle + (aim.clip(-room, room) + drift(time)[:2]).clip(-room, room)
        view = np.column_stack([lens, [WIDTH / 2, HEIGHT / 2] - lens @ centre])
        picture = cv2.transform(_seen(footage.pictures[index], view), colours)
        labels = footage.truths.get(index)
        if labels is not None and footage.is_fixed:
            # Who has stood there since the clip began cannot be known.
            unmoved &= labels[..., 0] > 0
            labels = np.dstack([labels[..., 0], labels[..., 1] | (unmoved * np.uint8(255))])
        yield Shot(time, picture, None if labels is None else _seen(labels, view) / np.float32(255))


def _lens(dice: Dice, footage: Footage, *, closer: bool) -> Array:
    """A 2x2 map from the footage's pixels to the clip's."""
    angle, stretch = dice.normal(0.15) * dice.chance(0.4), dice.scale(0.85, 1.18)
    lens = cv2.getRotationMatrix2D((0, 0), float(np.degrees(angle)), 1)[:, :2] * [
        dice.signed(1, 1) * stretch,
        1,
    ]
    filling = (abs(np.linalg.inv(lens)) @ [WIDTH, HEIGHT] / footage.pictures[0].shape[1::-1]).max()
    # A fixed scene can go on in a mirror beyond its border. A camera's motion cannot.
    least = filling * (0.7 if footage.is_fixed else 1.02)
    most = max(0.85 if footage.has_exact_masks else 1.08, 1.2 * filling)
    return np.asarray(lens * (dice.scale(most, 1.5 * most) if closer else dice.scale(least, most)))


def _indices(dice: Dice, footage: Footage) -> list[int]:
    count, step = len(footage.pictures), (1, 1, 1, 1, 2, 3)[dice.below(6)]
    length = min(20 + dice.below(28), count // step)
    start = dice.below(max(count - length * step, 0) + 1)
    start = min(max(start, min(footage.truths) - length * step // 2), count - length * step)
    indices = list(range(start, start + length * step, step))
    if footage.is_fixed:  # a few early frames let the background model mature
        return [*range(max(start - 12 * dice.below(13), 0), start, 12), *indices]
    return indices[::-1] if dice.chance(0.4) else indices


def _seen(picture: Picture, view: Array) -> Picture:
    if (scale := np.hypot(*view[:, 1])) < 0.75:
        picture = cv2.GaussianBlur(picture, (3, 3), 0.3 / scale)
    return cv2.warpAffine(picture, view, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
