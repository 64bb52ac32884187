"""Parts of a scene that never keep still, and are no movers: water, foliage and smoke."""

import functools
import math

import cv2
import numpy as np

from kinefuse.arrays import Array, Field
from train.clips import HEIGHT, WIDTH, XS, YS, Dice
from train.textures import SIDE, fractal


@functools.cache
def _tile(number: int, slope: float) -> Field:
    return fractal(Dice(number), slope)


class Drifting:
    """Noise that slides across the frame at about `speed` pixels a second. Two layers part, so it churns.

    It is `receding` times as fine and slow at the top of the frame as at the bottom, as a lake is.
    """

    def __init__(
        self,
        dice: Dice,
        slope: float,
        magnified: tuple[float, float],
        speed: float,
        churn: float,
        receding: float = 1,
    ) -> None:
        self._tiles, self._magnified = [_tile(dice.below(12), slope) for _ in range(2)], magnified
        self._starts = dice.normal(SIDE, 2, 2)
        self._velocities = (dice.normal(speed, 2) + dice.normal(churn * speed, 2, 2)) * [1, 0.4]
        nearness = 1 + (1 - 1 / receding) * (YS / HEIGHT - 1)
        self._places = (XS - WIDTH / 2) / nearness, np.cumsum(1 / nearness, axis=0)

    def __call__(self, time: float, offset: Array) -> Field:
        total = np.zeros((HEIGHT, WIDTH), np.float32)
        for tile, start, velocity in zip(self._tiles, self._starts, self._velocities, strict=True):
            shifts = (start + offset + velocity * time).tolist()
            xs, ys = (
                (places - shift % (SIDE * size)) / size + SIDE
                for places, shift, size in zip(self._places, shifts, self._magnified, strict=True)
            )
            total += 0.7 * cv2.remap(tile, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        return total


class Restlessness:
    """Water, foliage or smoke over a part of the scene."""

    def __init__(self, dice: Dice) -> None:
        self._kind = ("water", "water", "water", "foliage", "foliage", "smoke")[dice.below(6)]
        is_water, size = self._kind == "water", dice.scale(0.4, 3)
        self._patches, self._covered = Drifting(dice, 2, (2, 1), 0, 0), dice.between(-0.8, 1.5)
        self._shore = dice.between(-0.3, 0.3) * HEIGHT if is_water and dice.chance(0.6) else None
        self._tint = (
            dice.between(40, 200) + dice.normal(15, 3),
            dice.between(0.6, 1) * is_water * dice.chance(0.7),
        )
        shape = (size * dice.scale(1, 6), size) if is_water else (size, size)
        pace, slope = dice.scale(3, 60), 1 if self._kind == "smoke" else (-0.3, 0.2, 0.8)[dice.below(3)]
        churn, receding = dice.scale(0.15, 1.2), dice.scale(1, 3) if is_water else 1
        self._ripples = [
            Drifting(dice, slope, shape, pace * (self._kind != "foliage"), churn, receding) for _ in range(2)
        ]
        self._strength, self._hertz = dice.scale(0.25, 2.5), dice.scale(0.3, 2.5)
        self._glitter, self._foam = dice.scale(6, 24), 45 * dice.chance(0.35)

    def place(self, empty: Array, offset: Array) -> None:
        """`offset` is where the camera has moved the scene to, in pixels. Open water hides what was there."""
        inside = self._patches(0, offset) + self._covered
        if self._shore is not None:
            inside = 0.3 * inside + (YS - float(offset[1] + self._shore)) / 4
        self._offset, self._extent, (colour, depth) = offset, (2 * inside).clip(0, 1), self._tint
        if depth:
            empty[..., :3] += (depth * self._extent)[..., None] * (colour.astype(np.float32) - empty[..., :3])

    def stir(self, canvas: Array, time: float) -> None:
        extent = self._strength * self._extent
        one, other = (ripple(time, self._offset) for ripple in self._ripples)
        scene = np.ascontiguousarray(canvas[..., :3])
        if self._kind == "foliage":
            sway = extent * np.sin(np.float32(2 * math.pi * self._hertz * time) + 1.5 * other)
            scene = _displaced(scene, sway * one, 0.4 * sway * other)
        elif self._kind == "water":
            scene = _displaced(scene, extent * other, extent * one)
            scene += (extent * (self._glitter * one + self._foam * (one - 0.8).clip(0, 1.5)))[..., None]
        else:
            scene += (0.3 * extent * (one + 0.5).clip(0)).clip(0, 0.85)[..., None] * (215 - scene)
        canvas[..., :3] = scene


def _displaced(scene: Array, across: Field, down: Field) -> Array:
    return cv2.remap(scene, XS + across, YS + down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
