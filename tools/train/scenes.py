"""Synthetic clips: a photograph or a world with depth, a camera, and from none to many movers."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from kinefuse.arrays import Array
from train.actors import Actor, Schedule, any_body, dressed, speck, whole
from train.cameras import Camera
from train.clips import HEIGHT, WIDTH, Clip, Dice, Shot, Wobble, recolouring
from train.raster import ENDLESS, RECTANGLE, Card, Look, draw
from train.sensor import filmed
from train.textures import Library
from train.weather import Weather

CAMERAS = {"fixed": 0.43, "shake": 0.07, "pan": 0.11, "zoom": 0.04, "walk": 0.17, "drive": 0.10, "fly": 0.08}
RATES = (1, 2, 5, 5, 8, 10, 10, 12, 15, 15, 20, 25, 25, 25, 25, 30, 30, 30, 50, 60)
SCHEDULES = ("always",) * 5 + ("starts", "starts", "starts", "stops", "stops", "pauses")
FAR = 2000.0  # metres


def synthetic_clip(dice: Dice, library: Library) -> Clip:
    scene = Scene(dice, library)
    # Tiny movers are those of a large frame, which is clean once it is downscaled.
    return filmed(dice, iter(scene), harsh=dice.chance(0.35 if scene.is_wide else 0.75))


def _barrel(strength: float) -> tuple[Array, Array]:
    """Where a wide lens takes each pixel from."""
    y, x = np.mgrid[:HEIGHT, :WIDTH] - np.array([HEIGHT - 1, WIDTH - 1]).reshape(2, 1, 1) / 2
    bulge = (1 + strength * (x * x + y * y) / (x[0, 0] ** 2 + y[0, 0] ** 2)) / (1 + strength)
    return (bulge * x - x[0, 0]).astype(np.float32), (bulge * y - y[0, 0]).astype(np.float32)


def _swayed(card: Card, by: Array) -> Card:
    """A plant or a flag, bent by the wind."""
    return card._replace(
        frame=card.frame @ np.array([[1, by[0], by[1] - by[0]], [0, 1, 0.3 * by[2]], [0, 0, 1]])
    )


class Scene:
    def __init__(self, dice: Dice, library: Library) -> None:
        self._dice, self._library = dice, library
        kind = str(dice.generator.choice(list(CAMERAS), p=list(CAMERAS.values())))
        fps = max(RATES[dice.below(len(RATES))], 1 if kind == "fixed" else 8)
        # A few slow frames at the start let the background model mature.
        lead = np.arange(dice.below(10) * (kind in ("fixed", "shake"))) * max(0.4, 1 / fps)
        self._times = np.r_[lead, (lead[-1] if len(lead) else 0) + np.arange(1, 22 + dice.below(22)) / fps]
        self._fps, self._camera = fps, Camera(dice, kind, fps)
        self.is_wide = not self._camera.travels and dice.chance(0.38)
        self._weather = Weather(dice, steady=not self._camera.travels)
        density = dice.scale(0.01, 0.12) if self._camera.travels and dice.chance(0.12) else 0
        self._fog = np.array([*(dice.between(120, 220) + dice.normal(5, 3)), density])
        sun = np.array([[1, dice.normal(0.7)], [0, dice.signed(0.15, 0.6)]])
        self._shadow = (sun, dice.between(0.15, 0.6)) if dice.chance(0.45) else None
        self._backdrop = list(self._world() if self._camera.travels else [self._sky(FAR)])
        self._barrel = (
            _barrel(dice.between(0.05, 0.35)) if self._camera.travels and dice.chance(0.3) else None
        )
        self._props = list(self._scenery())
        self._actors = list(self._cast())
        wind = 0 if self._camera.travels else dice.scale(0.01, 0.12) * dice.chance(0.35)
        plants = [any(card.look.texture is each for each in library.lattices) for card in self._props]
        self._sways = [Wobble(dice, wind * is_plant, dice.scale(0.25, 1.2)) for is_plant in plants]

    def __iter__(self) -> Clip:
        empty = None
        for time in self._times:
            projection, eye = self._camera.pose(time)
            if empty is None or self._camera.kind != "fixed":
                empty = np.zeros((HEIGHT, WIDTH, 5), np.float32)
                draw(empty, self._backdrop, projection, eye, self._fog)
            ahead = projection[:, 2]
            canvas = self._weather.behind(empty, time, ahead[:2] / max(ahead[2], 0.3))
            props = ([_swayed(card, sway(time))] for card, sway in zip(self._props, self._sways, strict=True))
            groups = [*props, *(list(actor.cards(time)) for actor in self._actors)]
            groups.sort(key=lambda cards: -np.linalg.norm((cards[-1].frame[:, 2] - eye)[::2]))
            draw(canvas, [card for cards in groups for card in cards], projection, eye, self._fog)
            if self._barrel:
                canvas = np.dstack(
                    [cv2.remap(part, *self._barrel, cv2.INTER_LINEAR) for part in np.dsplit(canvas, [3])]
                )
            yield Shot(time, self._weather.in_front(canvas[..., :3], time), canvas[..., 3:])

    def _sky(self, distance: float) -> Card:
        dice, texture = self._dice, self._library.surface(self._dice)
        colours = recolouring(dice, 0.7)
        if self._camera.travels and dice.chance(0.4):  # a plain one
            colours = colours * dice.between(0, 0.15) + np.outer(
                dice.between(130, 230) + dice.normal(15, 3), [0, 0, 0, 1]
            )
        reach = self._camera.focal * dice.scale(1, 2)
        window = np.array([*(texture.size / 2 + dice.normal(25, 2)), reach * dice.signed(1, 1), reach])
        return Card(distance * np.eye(3), Look(texture, window, colours, ENDLESS))

    def _world(self) -> Iterator[Card]:
        """A sky, the ground, and perhaps the walls of a street or a corridor."""
        dice = self._dice
        sky = self._sky(FAR)
        for turn in np.arange(-1, 3) * np.pi / 2:  # all round
            cosine, sine = math.cos(turn), math.sin(turn)
            frame = np.array([[cosine, 0, sine], [0, 20, 0], [-sine, 0, cosine]]) * FAR
            yield Card(frame, sky.look._replace(window=sky.look.window * [1, 1, 1, 20], roundness=RECTANGLE))
        altitude = -self._camera.pose(0)[1][1]
        yield Card(
            np.array([[1, 0, 0], [0, 0, 0], [0, 1, 0]]), self._tiled(dice.scale(20, 200) / altitude, ENDLESS)
        )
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
        paint = self._tiled(5, RECTANGLE)._replace(
            colours=np.outer(dice.between(170, 255) + dice.normal(15, 3), [0, 0, 0, 1])
        )
        for _ in range(1 + dice.below(4)):
            line, width, pitch = (
                dice.signed(0.8, 7) * across,
                dice.scale(0.04, 0.15) * across,
                dice.scale(3, 12),
            )
            dashes = [(300.0, 0.0)] if dice.chance(0.4) else [(pitch / 6, n * pitch) for n in range(-1, 9)]
            for length, along in dashes:
                yield Card(np.column_stack([length * heading, width, line + along * heading]), paint)

    def _wall(self, heading: Array, foot: Array) -> Iterator[Card]:
        """Some have windows, in which the distance slides by, as a reflection does."""
        dice = self._dice
        tall, look = (
            dice.scale(2, 20),
            self._tiled(dice.scale(50, 300) / float(np.linalg.norm(foot)), RECTANGLE),
        )
        panels = [(200.0, 0.0, 0.0, tall)]  # half its length, its middle, its bottom and its top
        if dice.chance(0.45):
            sill, lintel, pitch = (
                tall * dice.between(0.05, 0.3),
                tall * dice.between(0.5, 0.9),
                dice.scale(1.5, 6),
            )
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

    def _somewhere(self, time: float, *, margin: float = 0) -> tuple[Array, float]:
        """A point that is in view at that time, on the ground if that is near; and a pixel's length there."""
        dice, (projection, eye) = self._dice, self._camera.pose(time)
        pixel = [WIDTH * dice.between(-margin, 1 + margin), HEIGHT * dice.between(0.2, 1.1), 1]
        ray = np.linalg.solve(projection, pixel)
        depth = dice.between(20, 40)
        if self._camera.travels:
            depth = min(-eye[1] / max(ray[1], 1e-3), -eye[1] * dice.scale(4, 40))
        return eye + depth * ray, depth / self._camera.focal

    def _axes(self, time: float, height: float) -> Array:
        right = np.linalg.solve(self._camera.pose(time)[0], [1, 0, 0]) * [1, 0, 1]
        return np.column_stack([height * right / np.linalg.norm(right), [0, height, 0]])

    def _scenery(self) -> Iterator[Card]:
        """Trees, rocks, fences and posts."""
        dice, library = self._dice, self._library
        for _ in range(int(dice.scale(1, 30)) if self._camera.travels else dice.below(8) * dice.chance(0.5)):
            time = dice.between(0, self._times[-1])
            foot, pixel = self._somewhere(time, margin=0.3)
            tall = dice.scale(12, 130) * pixel
            look, shape = (
                whole(library.lattices[dice.below(len(library.lattices))], recolouring(dice)),
                dice.scale(0.5, 2),
            )
            if dice.chance(0.4):
                look, shape = dressed(dice, library, RECTANGLE), dice.scale(0.02, 0.8)
            right, down = self._axes(time, tall / 2).T
            slant = np.cross(right, [0, 1, 0]) * dice.normal(0.5, 2)[:, None] * self._camera.travels
            yield Card(
                np.column_stack([shape * (right + slant[0]), down + slant[1], foot - 0.8 * down]), look
            )

    def _cast(self) -> Iterator[Actor]:
        dice = self._dice
        count = 0 if dice.chance(0.4 if self._camera.travels else 0.22) else int(dice.scale(1, 8))
        usual = dice.scale(1.5, 8) if self.is_wide else dice.scale(7, 95 / math.sqrt(count or 1))
        if count and not (self._camera.travels or self.is_wide) and dice.chance(0.15):
            count -= 1
            yield self._actor("always", HEIGHT * dice.scale(0.6, 1.3))  # a lorry, or someone at the lens
        for number in range(count + dice.below(5) * dice.chance(0.7)):
            # Beside a camera that travels, one that has stopped cannot be told from the scene.
            choices = SCHEDULES[:6] if self._camera.travels else SCHEDULES
            kind = choices[dice.below(len(choices))] if number < count else "never"
            yield self._actor(
                kind, max(usual * dice.scale(0.6, 1.6), 1.4) if dice.chance(0.85) else dice.scale(4, 130)
            )

    def _actor(self, kind: str, height: float) -> Actor:
        dice, camera = self._dice, self._camera
        schedule, time = (
            Schedule(dice, self._times, kind),
            dice.between(self._times[-20], self._times[-1]),
        )
        foot, pixel = self._somewhere(time)
        foot[1] += 0.3 * height * pixel * (not camera.travels)
        if height > 0.6 * HEIGHT and not camera.travels:  # late in the clip, so that the scene is seen first
            time = self._times[-1]
        pace = dice.scale(0.2, 30 if height < 5 else 9)
        speed = min(max(height**0.7 * pace, 4 / self._times[-1]), self._fps * dice.scale(6, 50))
        speed = max(speed, 0.4 * self._fps * camera.travels)
        bearing = (
            dice.normal(0.4) + math.pi * dice.below(2) if dice.chance(0.6) else dice.between(0, 2 * math.pi)
        )
        axes = self._axes(time, height * pixel)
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
            speed = float(np.linalg.norm(velocity)) / pixel
        elif height > 8 and not camera.travels and dice.chance(0.12):  # it works on the spot, or creeps
            velocity *= min(3 / (speed * self._times[-1]), 1)
        meander = Wobble(dice, 0.08 * speed * pixel * np.array([1, 0.5, 0]), dice.scale(0.2, 1))
        passing = schedule.moved_for(time)
        return Actor(
            dice,
            speck(dice, self._library) if height < 5 else any_body(dice, self._library),
            schedule,
            lambda moved: foot + velocity * (moved - passing) + meander(moved),
            axes,
            speed,
            self._shadow,
        )
