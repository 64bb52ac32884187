"""The pictures and cut-outs that synthetic scenes are made of."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Picture
from train.clips import Dice
from train.footage import Footage

SIDE = 256  # of a drawn texture


class Texture(NamedTuple):
    """A mipmap (Williams, 1983)."""

    texels: Array  # uint8 (N, 4), BGRA, level after level
    levels: Array  # for each: where it starts, its height and its width

    @classmethod
    def of(cls, picture: Picture, alpha: Picture | None = None) -> Self:
        levels = [np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8) if alpha is None else alpha])]
        while min(levels[-1].shape[:2]) >= 4:
            levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        starts = np.cumsum([0] + [level.size // 4 for level in levels[:-1]])
        table = np.column_stack([starts, [level.shape[:2] for level in levels]])
        return cls(np.concatenate([level.reshape(-1, 4) for level in levels]), table)

    @property
    def size(self) -> Array:
        """Width and height."""
        return self.levels[0, :0:-1]


class Library:
    def __init__(self, footage: Sequence[Footage], dice: Dice) -> None:
        self.photographs = [
            Texture.of(picture)
            for each in footage
            for picture in each.pictures[:: len(each.pictures) // 10 or 1]
        ]
        self.drawn = [Texture.of(_drawn(dice)) for _ in range(160)]
        self.cut_outs = [list(_cut_outs(each)) for each in footage if each.has_exact_masks]
        self.cut_outs = [frames for frames in self.cut_outs if len(frames) > 10]
        self.lattices = [self._lattice(dice) for _ in range(200)]

    def surface(self, dice: Dice) -> Texture:
        choice = self.photographs if dice.chance(0.75) else self.drawn
        return choice[dice.below(len(choice))]

    def _lattice(self, dice: Dice) -> Texture:
        """A bush, a rock or a fence."""
        y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
        solid = fractal(dice, dice.between(0.2, 1.2)) + 5 * (0.75 - np.hypot(x, y))
        if dice.chance(0.2):
            solid = np.maximum(np.cos(dice.scale(8, 50) * x), np.cos(dice.scale(3, 20) * y)) - dice.between(
                0.6, 0.95
            )
        photograph = self.photographs[dice.below(len(self.photographs))]
        width, height = photograph.size
        picture = photograph.texels[: width * height, :3].reshape(height, width, 3)
        return Texture.of(cv2.resize(picture, (SIDE, SIDE)), (solid > 0) * np.uint8(255))


def fractal(dice: Dice, slope: float) -> Field:
    """Noise of unit deviation that tiles, whose amplitude for each octave goes as wavelength ** `slope`."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)).clip(2 / SIDE)
    noise = np.fft.irfft2(np.fft.rfft2(dice.normal(1, SIDE, SIDE)) / frequency ** (1 + slope))
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def _drawn(dice: Dice) -> Picture:
    """What the photographs lack: plain walls, gravel, tiles, road markings and test cards."""
    grain = fractal(dice, dice.between(-0.6, 1.2))[..., None] * dice.scale(1, 35)
    picture = np.empty((SIDE, SIDE, 3), np.uint8)
    picture[:] = (dice.between(50, 200) + dice.normal(15, 3)).clip(0, 255)
    for _ in range(dice.below(30) * dice.chance(0.6)):
        colour = (dice.between(0, 255) + dice.normal(40, 3)).tolist()
        x = dice.below(SIDE)
        y = dice.below(SIDE)
        width = int(dice.scale(1, SIDE))
        height = int(dice.scale(1, SIDE))
        cv2.rectangle(picture, (x - width, y - height), (x + width, y + height), colour, dice.below(3) or -1)
    if dice.chance(0.25):
        pitch = 8 << dice.below(3)
        picture[::pitch] //= 2
        picture[:, :: pitch << dice.below(3)] //= 2
    tint = np.dstack([fractal(dice, 0.3) for _ in range(3)]) * dice.scale(0.5, 10)
    return np.asarray((picture + grain + tint).clip(0, 255), np.uint8)


def _cut_outs(footage: Footage) -> Iterator[Texture]:
    """The mover of each frame, in a box of one size about its centroid."""
    places = {index: np.argwhere(truth[..., 0]) for index, truth in footage.truths.items()}
    places = {index: found for index, found in places.items() if len(found) > 400}
    if places:
        reach = np.percentile(
            [abs(found - found.mean(axis=0)).max(axis=0) for found in places.values()], 80, axis=0
        )
        for index, found in places.items():
            size, centre = (2 * reach[::-1] + 4).astype(int).tolist(), found.mean(axis=0)[::-1].tolist()
            alpha = np.pad(footage.truths[index][1:-1, 1:-1, 0], 1)
            yield Texture.of(
                *(cv2.getRectSubPix(each, size, centre) for each in (footage.pictures[index], alpha))
            )
