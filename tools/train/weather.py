"""What changes in a scene without being a mover: light, snow, rain, webs and insects."""

import math
from typing import Any

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Picture
from train.clips import HEIGHT, WIDTH, XS, YS, Dice, Wobble
from train.restlessness import Drifting


class Dapple:
    """The shadow of leaves in the wind."""

    def __init__(self, dice: Dice) -> None:
        size = dice.scale(0.7, 3)
        self._leaves = Drifting(dice, (0.8, 1, 2)[dice.below(3)], (size * dice.scale(1, 2), size), 0, 0)
        self._wind = Wobble(dice, dice.scale(0.7, 7) * np.array([1, 0.4, 0]), dice.scale(0.25, 1.2))
        self._depth, self._hardness = dice.between(0.2, 0.65), dice.scale(1, 6)
        self._extent = (2 * Drifting(dice, 2, (2, 2), 0, 0)(0, np.zeros(2)) + dice.between(-1, 1)).clip(0, 1)

    def __call__(self, time: float) -> Field:
        leaves = np.tanh(self._hardness * self._leaves(0, self._wind(time)[:2]))
        return np.asarray(1 - self._depth * self._extent * (1 + leaves) / 2, np.float32)


class BeforeTheLens:
    """Threads of a web and insects, out of focus in the camera's own lamp."""

    def __init__(self, dice: Dice) -> None:
        self._is_web, count = dice.chance(0.5), 1 + dice.below(4)
        self._anchors = dice.generator.uniform(-0.2, 1.2, (count, 2, 2)) * [WIDTH, HEIGHT]
        reach, hertz = (
            (dice.scale(1, 12), dice.scale(0.2, 1.2)) if self._is_web else (120, dice.scale(0.25, 1))
        )
        self._paths = [Wobble(dice, reach, hertz) for _ in range(count)]
        self._flutter, self._exposure = Wobble(dice, dice.scale(1, 10), 4), dice.scale(0.01, 0.08)
        self._width, self._blur = 1 + dice.below(4), dice.scale(0.5, 2.5)
        self._opacity = dice.between(0.3, 0.95)

    def __call__(self, time: float) -> Picture:
        veil, along = np.zeros((HEIGHT, WIDTH), np.uint8), np.linspace(0, 1, 9)[:, None]
        for (one, other), path in zip(self._anchors, self._paths, strict=True):
            if self._is_web:
                points = one + along * (other - one) + 4 * along * (1 - along) * path(time)[:2]
            else:
                moments = time + self._exposure * along[::2, 0]
                points = one + np.array([path(moment) + self._flutter(moment) for moment in moments])[:, :2]
            line = (16 * points).astype(np.int32)
            cv2.polylines(veil, [line], False, (255 * self._opacity,), self._width, cv2.LINE_AA, 4)
        return cv2.GaussianBlur(veil, (0, 0), self._blur)


class Weather:
    def __init__(self, dice: Dice, *, steady: bool) -> None:
        size = dice.scale(0.4, 3)
        self._cloud = (
            Drifting(dice, 2, (size + 1, size + 1), dice.scale(5, 90), 0.3) if dice.chance(0.15) else None
        )
        self._cloudiness = dice.signed(0.1, 0.5)
        self._dapple = Dapple(dice) if steady and dice.chance(0.18) else None
        self._lens = BeforeTheLens(dice) if steady and dice.chance(0.12) else None
        self._lamp = Wobble(dice, np.array([70, 30, 1]), dice.scale(0.08, 0.7)) if dice.chance(0.2) else None
        self._pool = (
            dice.between(0, WIDTH),
            dice.between(0, HEIGHT),
            dice.scale(12, 80),
            dice.scale(0.2, 2) * (1 if dice.chance(0.4) else -0.6),
        )
        self._squash = dice.scale(0.8, 2.5)
        flakes = int(dice.scale(2, 250)) * dice.chance(0.2)
        fall = dice.scale(20, 900)
        self._flakes = dice.generator.random((flakes, 3))
        self._falls = (
            fall
            * (dice.normal(0.25, flakes, 2) + np.array([dice.normal(0.4), 1]))
            * (0.5 + self._flakes[:, 2:])
        )
        self._radius, self._exposure = dice.scale(0.4, 2.2), dice.scale(0.002, 0.02)
        self._opacity = dice.between(0.2, 0.8)

    def in_front(self, scene: Array, time: float) -> Picture:
        light: Any = np.float32(1)
        if self._cloud:
            light = 1 + self._cloudiness * np.tanh(2 * self._cloud(time, np.zeros(2)))
        if self._lamp:  # headlights, a torch, or the shadow of something out of sight
            (x, y, radius, power), (across, down, dimming) = self._pool, self._lamp(time).tolist()
            distance = np.hypot(XS - x - across, self._squash * (YS - y - down)) / radius
            light = light * (
                1 + max(power, -0.5) * (1 + 0.3 * math.tanh(dimming)) * (2.5 - 2 * distance).clip(0, 1)
            )
        if self._dapple:
            light = light * self._dapple(time)
        picture = cv2.convertScaleAbs(np.maximum(scene * light[..., None] if light.ndim else scene, 0))
        if self._lens:
            picture = _veiled(picture, self._lens(time))
        if not len(self._flakes):
            return picture
        flecked = np.zeros((2 * HEIGHT, 2 * WIDTH), np.uint8)
        places = (self._flakes[:, :2] * 400 + self._falls * time) % [WIDTH + 37, HEIGHT + 61]
        for place, fall, nearness in zip(places, self._falls, self._flakes[:, 2], strict=True):
            head, tail = (2 * np.array([place, place - fall * self._exposure])).astype(int).tolist()
            cv2.line(
                flecked, head, tail, (255 * self._opacity,), max(round(4 * self._radius * nearness**2), 1)
            )
        return _veiled(picture, cv2.pyrDown(flecked))


def _veiled(picture: Picture, whiteness: Picture) -> Picture:
    veil = cv2.cvtColor(whiteness, cv2.COLOR_GRAY2BGR)
    return cv2.add(picture, cv2.multiply(255 - picture, veil, scale=1 / 255))
