"""Zones and counting lines on the overlay."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Picture
from kinefuse.objects.zones import Zones

COLOURS = {"line": (255, 255, 255), "zone": (255, 194, 76), "ignore": (107, 107, 255)}


class Stroke(NamedTuple):
    points: list[tuple[int, int]]
    caption: str  # at the first of them
    colour: tuple[int, int, int]


class Places(NamedTuple):
    zones: Zones
    crossings: Mapping[tuple[str, str], int]  # by line and direction
    in_motion: list[str]  # the named zones

    def strokes(self, shape: tuple[int, ...], *, lines: bool, zones: bool) -> list[Stroke]:
        """With the `zones` come the lines too."""
        return (self._outlines(shape) if zones else []) + (self._lines(shape) if lines or zones else [])

    def _outlines(self, shape: tuple[int, ...]) -> list[Stroke]:
        size = np.array(shape[::-1]) - 1
        return [
            Stroke(
                [(round(x), round(y)) for x, y in np.vstack([corners, corners[:1]]) * size],
                name or "",
                COLOURS[kind],
            )
            for kind, name, corners, _ in self.zones.outlines()
        ]

    def _lines(self, shape: tuple[int, ...]) -> list[Stroke]:
        """Each has its counts so far, and a tick in the middle that points the way in."""
        strokes = []
        for name, ends in self.zones.lines.items():
            first, second = (complex(x * (shape[1] - 1), y * (shape[0] - 1)) for x, y in ends)
            middle, tick = (first + second) / 2, 0.025j * min(shape) * (second - first) / abs(second - first)
            points = [
                (round(at.real), round(at.imag)) for at in (first, middle, middle + tick, middle, second)
            ]
            counts = ", ".join(f"{self.crossings.get((name, way), 0)} {way}" for way in ("in", "out"))
            strokes.append(Stroke(points, f"{name}: {counts}", COLOURS["line"]))
        return strokes


def draw_stroke(picture: Picture, stroke: Stroke, width: int) -> None:
    for colour, thickness in (((0, 0, 0), width + 2), (stroke.colour, width)):
        cv2.polylines(picture, [np.array(stroke.points, np.int32)], False, colour, thickness, cv2.LINE_AA)
