"""Made-up scenes with known truth, for the demo, the tests and the benchmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from kinefuse.arrays import Array, Labels, Picture

type Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Mover:
    """A textured shape. Lengths are in frame heights, measured on the scene behind it."""

    path: Sequence[Sequence[float]]  # (seconds, x, y) of its centre; it rests before and after
    size: tuple[float, float] = (0.12, 0.26)
    colour: Colour = (50, 60, 170)
    contrast: float = 22  # grey levels
    roundness: float = 3  # the exponent of a superellipse: 2 is an ellipse, 10 nearly a box

    def centre(self, time: float) -> Array:
        times, xs, ys = zip(*self.path, strict=True)
        return np.array([np.interp(time, times, xs), np.interp(time, times, ys)])


@dataclass(frozen=True)
class Scene:
    """Movers over textured ground, later ones in front. Iterating gives (picture, truth) pairs."""

    movers: Sequence[Mover] = ()
    size: tuple[int, int] = (320, 240)
    seconds: float = 2
    fps: float = 25
    ground: Colour = (120, 135, 125)
    contrast: float = 22  # grey levels
    props: int = 0  # still shapes on the ground, as colourful as movers
    pan: tuple[float, float] = (0, 0)  # frame heights a second
    zoom: float = 0  # log magnification a second
    shake: float = 0  # frame heights
    noise: float = 1.5  # grey levels
    rain: int = 0  # streaks a frame
    seed: int = 0

    def __len__(self) -> int:
        return round(self.seconds * self.fps)

    def __iter__(self) -> Iterator[tuple[Picture, Labels]]:
        return (self.frame(index) for index in range(len(self)))

    def frame(self, index: int) -> tuple[Picture, Labels]:
        """The BGR picture, and labels in which mover n, counted from 1, has the value n."""
        time, random = index / self.fps, np.random.default_rng([self.seed, index])
        height = self.size[1]
        camera: Array = cv2.getRotationMatrix2D(np.divide(self.size, 2).tolist(), 0, np.exp(self.zoom * time))
        camera[:, 2] -= height * (np.multiply(self.pan, time) + random.normal(0, self.shake, 2))
        picture = cv2.warpAffine(self._backdrop, camera, self.size, borderMode=cv2.BORDER_REFLECT)
        truth = np.zeros(picture.shape[:2], np.uint8)
        for label, (mover, (skin, shape)) in enumerate(zip(self.movers, self._sprites, strict=True), 1):
            place = camera.copy()
            place[:, 2] = camera @ [*(height * mover.centre(time) - np.divide(shape.shape[::-1], 2)), 1]
            covered = cv2.warpAffine(shape, place, self.size) > 127
            dressed = cv2.warpAffine(skin, place, self.size, borderMode=cv2.BORDER_REPLICATE)
            cv2.copyTo(dressed, covered.view(np.uint8), picture)
            truth[covered] = min(label, 255)
        if self.rain:
            streaks = picture.copy()
            for x, y in random.integers(self.size, size=(self.rain, 2)).tolist():
                cv2.line(
                    streaks, (x, y), (x - height // 80, y + height // 16), (240, 240, 240), 1, cv2.LINE_AA
                )
            picture = cv2.addWeighted(picture, 0.6, streaks, 0.4, 0)
        grain = np.multiply(self.noise, random.standard_normal(truth.shape, np.float32), dtype=np.float32)
        return cv2.add(picture, cv2.merge([grain] * 3), dtype=cv2.CV_8U), truth

    @cached_property
    def _backdrop(self) -> Picture:
        random, (width, height) = np.random.default_rng(self.seed), self.size
        backdrop = _texture(random, (height, 2 * width), self.ground, self.contrast, height)
        for _ in range(self.props):
            prop = Mover((), tuple(random.uniform(0.04, 0.4, 2)), tuple(random.uniform(30, 230, 3)), 12, 8)
            skin, shape = _sprite(random, prop, height)
            y, x = random.integers(np.subtract(backdrop.shape[:2], shape.shape).clip(1))
            cv2.copyTo(skin, shape, backdrop[y : y + shape.shape[0], x : x + shape.shape[1]])
        return backdrop

    @cached_property
    def _sprites(self) -> list[tuple[Picture, Labels]]:
        random = np.random.default_rng(self.seed + 1)
        return [_sprite(random, mover, self.size[1]) for mover in self.movers]


def _texture(
    random: np.random.Generator, shape: Sequence[int], colour: Colour, contrast: float, unit: int
) -> Picture:
    """Noise with detail at every scale, like that of a photograph."""
    total = np.zeros((*shape, 3), np.float32)
    for cells in (5, 12, 30, 75):
        rows, columns = (max(2, side * cells // unit) for side in shape)
        coarse = random.standard_normal((rows, columns, 1)) + 0.25 * random.standard_normal(
            (rows, columns, 3)
        )
        total += cv2.resize(coarse.astype(np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    picture: Picture = (total * (contrast / 1.8) + colour).clip(0, 255).astype(np.uint8)
    return picture


def _sprite(random: np.random.Generator, mover: Mover, unit: int) -> tuple[Picture, Labels]:
    across, down = (
        abs(np.linspace(-1, 1, max(3, round(side * unit)))) ** mover.roundness for side in mover.size
    )
    shape = 255 * (down[:, None] + across <= 1).astype(np.uint8)
    return _texture(random, shape.shape, mover.colour, mover.contrast, unit), shape


def demo_scene(size: tuple[int, int] = (854, 480)) -> Scene:
    movers = [
        Mover([(0, 0.25, 0.30), (6, 2.00, 0.42)], (0.34, 0.17), (60, 70, 190), roundness=4),
        Mover([(0, 1.55, 0.72), (6, 0.75, 0.66)], (0.13, 0.30), (170, 90, 40)),
        Mover([(0, 0.55, 0.80), (3, 1.10, 0.55), (6, 1.85, 0.82)], (0.15, 0.15), (60, 190, 215), roundness=2),
    ]
    return Scene(movers, size, seconds=6, props=10, pan=(0.09, 0))
