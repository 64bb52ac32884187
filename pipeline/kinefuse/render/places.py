"""Counting lines on the overlay, each with its counts so far."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Picture
from kinefuse.objects.zones import Zones

COLOUR = (255, 255, 255)


class Stroke(NamedTuple):
    points: list[tuple[int, int]]
    caption: str  # at the first of them


class Places(NamedTuple):
    zones: Zones
    crossings: Mapping[tuple[str, str], int]  # by line and direction

    def strokes(self, shape: tuple[int, ...]) -> list[Stroke]:
        """A tick in the middle of each line points the way in."""
        strokes = []
        for name, ends in self.zones.lines.items():
            first, second = (complex(x * (shape[1] - 1), y * (shape[0] - 1)) for x, y in ends)
            middle, tick = (first + second) / 2, 0.025j * min(shape) * (second - first) / abs(second - first)
            points = [
                (round(at.real), round(at.imag)) for at in (first, middle, middle + tick, middle, second)
            ]
            counts = ", ".join(f"{self.crossings.get((name, way), 0)} {way}" for way in ("in", "out"))
            strokes.append(Stroke(points, f"{name}: {counts}"))
        return strokes


def draw_stroke(picture: Picture, stroke: Stroke, width: int) -> None:
    for colour, thickness in (((0, 0, 0), width + 2), (COLOUR, width)):
        cv2.polylines(picture, [np.array(stroke.points, np.int32)], False, colour, thickness, cv2.LINE_AA)
