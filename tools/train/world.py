"""The still part of a synthetic scene: a photograph, or a world with depth."""

import math
from collections.abc import Iterator

import numpy as np

from kinefuse.arrays import Array
from train.bodies import dressed, whole
from train.cameras import Camera
from train.clips import Dice, Wobble, plain, recolouring
from train.raster import ENDLESS, RECTANGLE, Card, Look
from train.textures import Library

FAR = 2000.0  # metres


def _swayed(card: Card, by: Array) -> Card:
    """A plant or a flag, bent by the wind."""
    return card._replace(
        frame=card.frame @ np.array([[1, by[0], by[1] - by[0]], [0, 1, 0.3 * by[2]], [0, 0, 1]])
    )


class World:
    def __init__(self, dice: Dice, library: Library, camera: Camera, duration: float) -> None:
        self._dice, self._library, self._camera, self._duration = dice, library, camera, duration
        self.backdrop = [self._sky()]
        self.ground = self.backdrop[0].look
        if camera.travels:
            self.ground = self._tiled(dice.scale(20, 200) / -camera.pose(0)[1][1], ENDLESS)
            self.backdrop = list(self._surroundings(self.backdrop[0]))
        self._props = [*self._scenery(), *(self._wayside() if camera.travels and dice.chance(0.5) else ())]
        self._props += self._hoardings() if dice.chance(0.3) else ()
        wind = dice.scale(0.01, 0.03 if camera.travels else 0.15) * dice.chance(0.35)
        plants = [any(card.look.texture is each for each in library.lattices) for card in self._props]
        self._sways = [
            Wobble(dice, wind, dice.scale(0.25, 1.2)) if wind and is_plant else None for is_plant in plants
        ]

    def props(self, time: float) -> list[Card]:
        return [
            _swayed(card, sway(time)) if sway else card
            for card, sway in zip(self._props, self._sways, strict=True)
        ]

    def _sky(self) -> Card:
        dice, texture = self._dice, self._library.surface(self._dice)
        colours = recolouring(dice, 0.7)
        if self._camera.travels and dice.chance(0.4):  # a plain one
            colours = colours * dice.between(0, 0.15) + plain(dice.between(130, 230) + dice.normal(15, 3))
        reach = self._camera.focal * dice.scale(1, 2)
        window = np.array([*(texture.size / 2 + dice.normal(25, 2)), reach * dice.signed(1, 1), reach])
        return Card(FAR * np.eye(3), Look(texture, window, colours, ENDLESS))

    def _surroundings(self, sky: Card) -> Iterator[Card]:
        """A sky, the ground, and perhaps the walls of a street or a corridor."""
        dice = self._dice
        for turn in np.arange(-1, 3) * np.pi / 2:  # all round
            cosine, sine = math.cos(turn), math.sin(turn)
            frame = np.array([[cosine, 0, sine], [0, 20, 0], [-sine, 0, cosine]]) * FAR
            yield Card(frame, sky.look._replace(window=sky.look.window * [1, 1, 1, 20], roundness=RECTANGLE))
        yield Card(np.array([[1, 0, 0], [0, 0, 0], [0, 1, 0]]), self.ground)
        heading = self._camera.velocity / np.linalg.norm(self._camera.velocity)
        across = np.array([heading[2], 0, -heading[0]])
        if dice.chance(0.5):
            yield from self._markings(heading, across)
        for side in (-1, 1):
            if dice.chance(0.4):
                yield from self._wall(heading, side * dice.scale(1.5, 14) * across)

    def _markings(self, heading: Array, across: Array) -> Iterator[Card]:
        """Solid and dashed lines on the road."""
        dice = self._dice
        paint = self._tiled(5, RECTANGLE)._replace(colours=plain(dice.between(170, 255) + dice.normal(15, 3)))
        for _ in range(1 + dice.below(4)):
            line = dice.signed(0.8, 7) * across
            width = dice.scale(0.04, 0.15) * across
            pitch = dice.scale(3, 12)
            dashes = [(300.0, 0.0)] if dice.chance(0.4) else [(pitch / 6, n * pitch) for n in range(-1, 9)]
            for length, along in dashes:
                yield Card(np.column_stack([length * heading, width, line + along * heading]), paint)

    def _wall(self, heading: Array, foot: Array) -> Iterator[Card]:
        """Some have windows, in which the distance slides by, as a reflection does."""
        dice = self._dice
        tall = dice.scale(2, 20)
        look = self._tiled(dice.scale(50, 300) / float(np.linalg.norm(foot)), RECTANGLE)
        panels = [(200.0, 0.0, 0.0, tall)]  # half its length, its middle, its bottom and its top
        if dice.chance(0.45):
            sill = tall * dice.between(0.05, 0.3)
            lintel = tall * dice.between(0.5, 0.9)
            pitch = dice.scale(1.5, 6)
            panels = [(200, 0, 0, sill), (200, 0, lintel, tall)]
            panels += [(pitch * dice.scale(0.02, 0.4), n * pitch, sill, lintel) for n in range(-2, 9)]
        for length, along, bottom, top in panels:
            half = (top - bottom) / 2
            frame = np.column_stack(
                [length * heading, [0, half, 0], foot + along * heading - [0, bottom + half, 0]]
            )
            yield Card(frame, look._replace(window=look.window * [1, 1, length, half]))

    def _tiled(self, texels: float, roundness: float) -> Look:
        look = dressed(self._dice, self._library, roundness, recolouring(self._dice, 0.7))
        return look._replace(window=np.array([*look.window[:2], texels, texels]))

    def _scenery(self) -> Iterator[Card]:
        """Trees, rocks, fences and posts."""
        dice, library = self._dice, self._library
        for _ in range(int(dice.scale(1, 20)) if self._camera.travels else dice.below(8) * dice.chance(0.5)):
            time = dice.between(0, self._duration)
            foot, pixel = self._camera.somewhere(dice, time, margin=0.3)
            tall = dice.scale(12, 130) * pixel
            look, shape = self._plant(), dice.scale(0.5, 2)
            if dice.chance(0.4):
                look, shape = dressed(dice, library, RECTANGLE), dice.scale(0.02, 0.8)
            right, down = self._camera.axes(time, tall / 2).T
            slant = np.cross(right, [0, 1, 0]) * dice.normal(0.5, 2)[:, None] * self._camera.travels
            yield Card(
                np.column_stack([shape * (right + slant[0]), down + slant[1], foot - 0.8 * down]), look
            )

    def _hoardings(self) -> Iterator[Card]:
        """Doors, signs and bins: as plain and vivid as any mover, and mostly behind them."""
        dice, camera = self._dice, self._camera
        for _ in range(2 + dice.below(8)):
            time = dice.between(0, self._duration)
            (foot, pixel), eye = camera.somewhere(dice, time), camera.pose(time)[1]
            paint = dice.between(0, 0.3) * recolouring(dice) + plain(
                dice.between(10, 200) + dice.normal(60, 3)
            )
            further = 1 if camera.travels else 2
            right, down = camera.axes(time, further * pixel).T * [[dice.scale(3, 30)], [dice.scale(3, 30)]]
            frame = np.column_stack([right, down, eye + further * (foot - eye) - down])
            yield Card(frame, dressed(dice, self._library, dice.scale(2, 20), paint))

    def _wayside(self) -> Iterator[Card]:
        """Bushes and trees that the camera passes close by, each a few layers deep."""
        dice, camera = self._dice, self._camera
        speed, altitude = float(np.linalg.norm(camera.velocity)), -camera.pose(0)[1][1]
        for _ in range(1 + dice.below(5)):
            time, look = dice.between(0, self._duration), self._plant()
            (projection, eye), (right, down) = camera.pose(time), camera.axes(time, 1).T
            ahead, distance = np.cross(right, down), max(altitude, 0.5 * speed) * dice.scale(1, 4)
            radius = distance * dice.scale(0.1, 0.45)
            middle = eye + distance * (
                ahead + right * dice.signed(0.5, 1.2) * projection[0, 2] / camera.focal
            )
            middle[1] = -radius * 0.7 if dice.chance(0.5) else eye[1] - distance * dice.between(0, 0.4)
            trunk = np.column_stack([0.06 * radius * right, down * middle[1] / 2, middle * [1, 0.5, 1]])
            yield Card(trunk, dressed(dice, self._library, RECTANGLE))
            for _ in range(1 + dice.below(3)):
                axes = radius * np.column_stack([dice.signed(0.7, 1.3) * right, dice.signed(0.7, 1.3) * down])
                yield Card(np.column_stack([axes, middle + dice.normal(0.4 * radius, 3)]), look)

    def _plant(self) -> Look:
        dice, lattices = self._dice, self._library.lattices
        shade = dice.scale(0.2, 0.7) if dice.chance(0.3) else 1  # against the light
        return whole(lattices[dice.below(len(lattices))], shade * recolouring(dice))
