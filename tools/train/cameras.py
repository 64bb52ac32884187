"""Cameras that stand, shake, pan, zoom, walk, drive and fly. The world's y points down, and its z ahead."""

import functools
import math

import cv2
import numpy as np

from kinefuse.arrays import Array
from train.clips import HEIGHT, WIDTH, Dice, Wobble

EYE_LEVEL = 1.5  # metres above the ground, which is the plane y = 0


class Camera:
    def __init__(self, dice: Dice, kind: str, fps: float) -> None:
        self.kind, self.fps, self.travels = kind, fps, kind in ("walk", "drive", "fly")
        self.focal = WIDTH * (dice.scale(0.45, 1.4) if self.travels else dice.scale(0.8, 3))  # pixels
        pace, pixel = min(fps / 15, 1), 1 / self.focal  # a camera of few frames a second is not swung about
        self._start, self._tilt, self.velocity = np.array([0, -EYE_LEVEL, 0]), 0.0, np.zeros(3)
        self._turn, self._zoom, shake, bob = np.zeros(3), 0.0, 0.0, 0.0
        if kind == "shake":
            shake = dice.scale(0.1, 3)
        if kind == "pan" or (self.travels and dice.chance(0.5)):
            self._turn = (
                np.array([dice.normal(0.25), 1, dice.normal(0.1)]) * dice.signed(2, 130) * pixel * pace
            )
            shake = dice.scale(0.1, 2) * dice.chance(0.6)
        if kind == "zoom" or (kind == "pan" and dice.chance(0.25)):
            self._zoom = dice.signed(0.03, 0.5) * pace
        if self.travels:
            bearing = dice.normal(0.15) if dice.chance(0.5) else dice.between(-math.pi, math.pi)
            speed = {"walk": dice.scale(0.3, 2.5), "drive": dice.scale(3, 20), "fly": dice.scale(1, 12)}[kind]
            self.velocity = speed * pace * np.array([math.sin(bearing), 0, math.cos(bearing)])
            self._start[1] *= dice.scale(2, 12) if kind == "fly" else dice.scale(0.6, 1.3)
            self._tilt = dice.between(0.1, 0.9) if kind == "fly" else float(dice.normal(0.12)) + 0.05
            if kind == "walk":
                shake, bob = dice.scale(0.3, 6), dice.scale(0.005, 0.04)
        self._shake = Wobble(dice, shake * pixel * np.array([1, 1, 1.5]), dice.scale(0.7, 5))
        self._sway = Wobble(dice, 0.25 * np.linalg.norm(self._turn) * np.array([0.4, 1, 0.2]), 0.3)
        self._bob = Wobble(dice, bob, 1.7)
        # Some wait before they pan or zoom.
        self._waits = dice.between(0, 20 / fps) if not self.travels and dice.chance(0.3) else 0
        self.pose = functools.cache(self._pose)

    def somewhere(self, dice: Dice, time: float, *, margin: float = 0) -> tuple[Array, float]:
        """A point that is in view at that time, on the ground if that is near; and a pixel's length there."""
        projection, eye = self.pose(time)
        pixel = [WIDTH * dice.between(-margin, 1 + margin), HEIGHT * dice.between(0.2, 1.1), 1]
        ray = np.linalg.solve(projection, pixel)
        depth = dice.between(20, 40)
        if self.travels:
            depth = min(-eye[1] / max(ray[1], 1e-3), -eye[1] * dice.scale(3, 40))
        return eye + depth * ray, depth / self.focal

    def axes(self, time: float, height: float) -> Array:
        """(3, 2): that length to the right and downwards, on a card that faces the camera."""
        right = np.linalg.solve(self.pose(time)[0], [1, 0, 0]) * [1, 0, 1]
        return np.column_stack([height * right / np.linalg.norm(right), [0, height, 0]])

    def _pose(self, time: float) -> tuple[Array, Array]:
        """The 3x3 projection from directions to pixels, and the eye's place."""
        moved = max(time - self._waits, 0)
        angles = self._turn * moved + self._sway(moved) + self._shake(time)
        rotation = (
            cv2.Rodrigues(angles * [1, 0, 1] + [self._tilt, 0, 0])[0] @ cv2.Rodrigues(angles * [0, 1, 0])[0]
        )
        focal = self.focal * math.exp(0.7 * math.tanh(self._zoom * moved / 0.7))
        lens = np.array([[focal, 0, WIDTH / 2], [0, focal, HEIGHT / 2], [0, 0, 1]])
        return lens @ rotation, self._start + self.velocity * time + self._bob(time)
