"""Who is in a scene, where they go, and the shadows and reflections that go with them."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from kinefuse.arrays import Array
from train.actors import Actor, Schedule
from train.bodies import any_body, camouflaged, speck
from train.cameras import Camera
from train.clips import HEIGHT, Dice, Wobble
from train.raster import CLEAR, MOVING, SEE_THROUGH, Card, Look, draw
from train.textures import Library

# Beside a camera that travels, one that has stopped cannot be told from the scene.
RESTLESS = ("always",) * 7 + ("starts", "arrives")
ANY = (
    *RESTLESS,
    "starts",
    "starts",
    "starts",
    "stops",
    "stops",
    "stops",
    "pauses",
    "arrives",
    "arrives",
    "leaves",
)
MIRRORED = np.diag([1.0, -1.0])


class Cast:
    def __init__(
        self, dice: Dice, library: Library, camera: Camera, times: Array, surroundings: Look | None = None
    ) -> None:
        self._dice, self._library, self._camera, self._times = dice, library, camera, times
        self._surroundings = surroundings
        self._actors: list[Actor] = []
        self._sun = np.array([[1, dice.normal(0.7)], [0, dice.signed(0.15, 0.7)]])
        self._darkness = dice.between(0.15, 0.7) * dice.chance(0.5) * (1 + dice.normal(0.05, 3))
        self._softness, self._gloss = dice.scale(0.3, 4), dice.between(0.15, 0.7) * dice.chance(0.15)

    def add_company(self, *, is_wide: bool) -> None:
        """From none to many movers, and some of their like that never move."""
        dice, travels = self._dice, self._camera.travels
        count = 0 if dice.chance(0.35 if travels else 0.2) else int(dice.scale(1, 8))
        usual = dice.scale(1.5, 14) if is_wide else dice.scale(7, 100 / math.sqrt(count or 1))
        if usual < 14 and dice.chance(0.6):  # a frame costs the same however many examples it holds
            count *= 2 + dice.below(4)
        if count and not (travels or is_wide) and dice.chance(0.15):
            count -= 1
            self.add("always", HEIGHT * dice.scale(0.6, 1.3))  # a lorry, or someone at the lens
        for number in range(count + dice.below(5) * dice.chance(0.7)):
            kinds = RESTLESS if travels else ANY
            height = max(usual * dice.scale(0.6, 1.6), 1.1) if dice.chance(0.85) else dice.scale(4, 130)
            self.add(kinds[dice.below(len(kinds))] if number < count else "never", height)

    def add(self, kind: str, height: float) -> None:
        """An actor with that kind of Schedule, so many pixels high."""
        self._actors.append(self._actor(kind, height))

    def groups(self, time: float) -> Iterator[list[Card]]:
        return (cards for actor in self._actors if (cards := actor.cards(time)))

    def on_the_ground(self, empty: Array, time: float) -> Array:
        """A copy of a canvas, with the shadows and reflections."""
        canvas, view = empty.copy(), (*self._camera.pose(time), CLEAR)
        if self._gloss:
            images = (
                card._replace(label=SEE_THROUGH, opacity=self._gloss) for card in self._laid(time, MIRRORED)
            )
            draw(canvas, list(images), *view)
        if self._darkness.any() and self._actors:
            shadows = np.zeros_like(canvas)
            draw(shadows, [card._replace(label=MOVING) for card in self._laid(time, self._sun)], *view)
            shade = cv2.GaussianBlur(shadows[..., 3], (0, 0), self._softness)
            for channel, darkness in enumerate(self._darkness.tolist()):
                canvas[..., channel] *= 1 - darkness * shade
        return canvas

    def _laid(self, time: float, how: Array) -> Iterator[Card]:
        return (card for actor in self._actors for card in actor.cards(time, how))

    def _actor(self, kind: str, height: float) -> Actor:
        dice, camera = self._dice, self._camera
        schedule = Schedule(dice, self._times, kind)
        time = dice.between(self._times[-20:][0], self._times[-1])
        foot, pixel = camera.somewhere(dice, time)
        foot[1] += 0.3 * height * pixel * (not camera.travels)
        if height > 0.6 * HEIGHT and not camera.travels:  # late in the clip, so that the scene is seen first
            time = self._times[-1]
        pace = dice.scale(0.2, 30 if height < 5 else 9)
        speed = min(max(height**0.7 * pace, 4 / self._times[-1]), camera.fps * dice.scale(6, 50))
        speed = max(speed, 0.4 * camera.fps * camera.travels)
        bearing = (
            dice.normal(0.4) + math.pi * dice.below(2) if dice.chance(0.6) else dice.between(0, 2 * math.pi)
        )
        axes = camera.axes(time, height * pixel)
        velocity = speed / height * axes @ [math.cos(bearing), math.sin(bearing) * (not camera.travels)]
        velocity[2] += (
            speed * pixel * math.sin(bearing) * 2
            if camera.travels
            else dice.normal(0.15) * min(speed * pixel * 8, 20)
        )
        if kind == "always" and camera.kind in ("pan", "walk", "drive") and dice.chance(0.35):
            # The camera follows it.
            (before, eye), (after, later) = camera.pose(time), camera.pose(time + 0.1)
            velocity = 0.15 * velocity + 10 * (later + np.linalg.solve(after, before @ (foot - eye)) - foot)
            velocity[1] *= not camera.travels
            velocity += camera.velocity * dice.between(0, 0.5) * (camera.kind == "drive")  # or is overtaken
            speed = float(np.linalg.norm(velocity)) / pixel
        elif height > 8 and not camera.travels and dice.chance(0.12):  # it works on the spot, or creeps
            velocity *= min(3 / (speed * self._times[-1]), 1)
        meander = Wobble(dice, 0.08 * speed * pixel * np.array([1, 0.5, 0]), dice.scale(0.2, 1))
        passing = schedule.moved_for(time)
        body = speck(dice, self._library) if height < 5 else any_body(dice, self._library)
        if self._surroundings and height > 20 and dice.chance(0.15):
            body = camouflaged(body, self._surroundings)
        return Actor(
            dice,
            body,
            schedule,
            lambda moved: foot + velocity * (moved - passing) + meander(moved),
            axes,
            height,
            speed,
        )
