"""Real sequences with ground truth, held small in memory, and cut into varied clips."""

from typing import NamedTuple

import cv2
import numpy as np

from bench.sequences import MOVING, NOT_JUDGED, Sequence, frames_of
from kinefuse.arrays import Array, Picture
from train.clips import HEIGHT, WIDTH, Clip, Dice, Shot, Wobble, recolouring
from train.sensor import filmed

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


def _small(picture: Picture) -> Picture:
    scale = min(KEPT_HEIGHT / len(picture), 1)
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def real_clip(dice: Dice, footage: Footage) -> Clip:
    """Cropped, mirrored, recoloured, perhaps played backwards or faster, and perhaps filmed again."""
    return filmed(dice, _shots(dice, footage), harsh=dice.chance(0.25))


def _shots(dice: Dice, footage: Footage) -> Clip:
    indices, period = _indices(dice, footage), dice.scale(0.6, 2) / FPS
    height, width = footage.pictures[0].shape[:2]
    least = max(WIDTH / width, HEIGHT / height)
    scale = least * dice.scale(1.02, max((0.85 if footage.has_exact_masks else 1.08) / least, 1.2))
    truth = footage.truths[min(footage.truths, key=lambda n: abs(n - indices[-len(indices) // 3]))][..., 0]
    movers = np.argwhere(truth)[:, ::-1]
    centre = (movers.mean(axis=0) if len(movers) else np.array([width, height]) / 2) + dice.normal(25, 2)
    reach = np.array([WIDTH, HEIGHT]) / (2 * scale)
    centre = centre.clip(reach, [width, height] - reach)
    drift = Wobble(dice, dice.scale(1, 25) * dice.chance(0.3), dice.scale(0.1, 0.8))
    mirror, colours = -1 if dice.chance(0.5) else 1, recolouring(dice, 0.7)
    unmoved = np.ones((height, width), bool)
    for index in indices:
        time = abs(index - indices[0]) * period
        x, y = (centre + drift(time)[:2]).clip(reach, [width, height] - reach)
        view = np.array(
            [[mirror * scale, 0, WIDTH / 2 - mirror * scale * x], [0, scale, HEIGHT / 2 - scale * y]]
        )
        picture = cv2.transform(_seen(footage.pictures[index], view), colours)
        labels = footage.truths.get(index)
        if (
            labels is not None and footage.is_fixed
        ):  # who has stood there since the clip began cannot be known
            unmoved &= labels[..., 0] > 0
            labels = np.dstack([labels[..., 0], labels[..., 1] | (unmoved * np.uint8(255))])
        yield Shot(time, picture, None if labels is None else _seen(labels, view) / np.float32(255))


def _indices(dice: Dice, footage: Footage) -> list[int]:
    count, step = len(footage.pictures), (1, 1, 1, 1, 2, 3)[dice.below(6)]
    length = min(18 + dice.below(24), count // step)
    start = dice.below(max(count - length * step, 0) + 1)
    start = min(max(start, min(footage.truths) - length * step // 2), count - length * step)
    indices = list(range(start, start + length * step, step))
    if footage.is_fixed:  # a few early frames let the background model mature
        return [*range(max(start - 12 * dice.below(13), 0), start, 12), *indices]
    return indices[::-1] if dice.chance(0.4) else indices


def _seen(picture: Picture, view: Array) -> Picture:
    return cv2.warpAffine(picture, view, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
