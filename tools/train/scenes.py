"""Synthetic clips: a world, a camera, a cast and the weather. The last two also go over real clips."""

import cv2
import numpy as np

from kinefuse.arrays import Array
from train.cameras import Camera
from train.cast import Cast
from train.clips import HEIGHT, WIDTH, Clip, Dice, Shot
from train.footage import Footage, real_clip
from train.raster import CLEAR, draw
from train.restlessness import Restlessness
from train.sensor import filmed
from train.textures import Library
from train.weather import Weather
from train.world import World

CAMERAS = {"fixed": 0.52, "shake": 0.11, "pan": 0.10, "zoom": 0.04, "walk": 0.14, "drive": 0.05, "fly": 0.04}
RATES = (1, 2, 5, 5, 8, 10, 10, 12, 15, 15, 20, 25, 25, 25, 25, 30, 30, 30, 50, 60)


def synthetic_clip(dice: Dice, library: Library) -> Clip:
    scene = Scene(dice, library)
    # Tiny movers are those of a large frame, which is clean once it is downscaled.
    return filmed(dice, iter(scene), harsh=dice.chance(0.35 if scene.is_wide else 0.65))


def restaged_clip(dice: Dice, library: Library, footage: Footage) -> Clip:
    """A real clip, filmed again. Some get more movers, or no footage would have two that are unlike."""
    clip = real_clip(dice, footage)
    if dice.chance(0.35):
        clip = _with_extras(dice, library, list(clip), is_fixed=footage.is_fixed)
    return filmed(dice, clip, harsh=dice.chance(0.25))


def _with_extras(dice: Dice, library: Library, shots: list[Shot], *, is_fixed: bool) -> Clip:
    camera, weather = Camera(dice, "fixed", 25), Weather(dice, steady=is_fixed)
    cast = Cast(dice, library, camera, np.array([shot.time for shot in shots]))
    for _ in range(1 + dice.below(2)):
        cast.add("always", dice.scale(4 if is_fixed else 12, 80))
    for time, picture, truth in shots:
        canvas = np.dstack([picture, np.zeros((HEIGHT, WIDTH, 2), np.float32) if truth is None else truth])
        canvas = cast.on_the_ground(canvas, time)
        draw(canvas, [card for cards in cast.groups(time) for card in cards], *camera.pose(time), CLEAR)
        yield Shot(time, weather.in_front(canvas[..., :3], time), None if truth is None else canvas[..., 3:])


def _barrel(strength: float) -> tuple[Array, Array]:
    """Where a wide lens takes each pixel from."""
    y, x = np.mgrid[:HEIGHT, :WIDTH] - np.array([HEIGHT - 1, WIDTH - 1]).reshape(2, 1, 1) / 2
    bulge = (1 + strength * (x * x + y * y) / (x[0, 0] ** 2 + y[0, 0] ** 2)) / (1 + strength)
    return (bulge * x - x[0, 0]).astype(np.float32), (bulge * y - y[0, 0]).astype(np.float32)


class Scene:
    def __init__(self, dice: Dice, library: Library) -> None:
        kind = str(dice.generator.choice(list(CAMERAS), p=list(CAMERAS.values())))
        fps = max(RATES[dice.below(len(RATES))], 1 if kind == "fixed" else 8)
        # A few slow frames at the start let the background model mature.
        lead = np.arange(dice.below(14) * (kind in ("fixed", "shake"))) * max(0.4, 1 / fps)
        self._times = np.r_[lead, (lead[-1] if len(lead) else 0) + np.arange(1, 22 + dice.below(26)) / fps]
        self._camera = camera = Camera(dice, kind, fps)
        self.is_wide = not camera.travels and dice.chance(0.45)
        self._weather = Weather(dice, steady=not camera.travels)
        self._restlessness = Restlessness(dice) if dice.chance(0.04 if camera.travels else 0.33) else None
        density = dice.scale(0.01, 0.12) if camera.travels and dice.chance(0.12) else 0
        self._fog = np.array([*(dice.between(120, 220) + dice.normal(5, 3)), density])
        self._barrel = _barrel(dice.between(0.05, 0.35)) if camera.travels and dice.chance(0.3) else None
        self._world = World(dice, library, camera, self._times[-1])
        self._cast = Cast(dice, library, camera, self._times, self._world.ground)
        self._cast.add_company(is_wide=self.is_wide)

    def __iter__(self) -> Clip:
        empty = None
        for time in self._times:
            projection, eye = self._camera.pose(time)
            if empty is None or self._camera.kind != "fixed":
                empty = np.zeros((HEIGHT, WIDTH, 5), np.float32)
                draw(empty, self._world.backdrop, projection, eye, self._fog)
                if self._restlessness:
                    self._restlessness.place(empty, projection[:2, 2] / max(projection[2, 2], 0.3))
            canvas = self._cast.on_the_ground(empty, time)
            if self._restlessness:
                self._restlessness.stir(canvas, time)
            groups = [*([card] for card in self._world.props(time)), *self._cast.groups(time)]
            groups.sort(key=lambda cards: -np.linalg.norm((cards[-1].frame[:, 2] - eye)[::2]))
            draw(canvas, [card for cards in groups for card in cards], projection, eye, self._fog)
            if self._barrel:
                canvas = np.dstack(
                    [cv2.remap(part, *self._barrel, cv2.INTER_LINEAR) for part in np.dsplit(canvas, [3])]
                )
            yield Shot(time, self._weather.in_front(canvas[..., :3], time), canvas[..., 3:].clip(0, 1))
