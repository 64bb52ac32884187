"""Things in a scene: people, animals and vehicles that move, start, stop, fidget, or only stand there."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from kinefuse.arrays import Array
from train.clips import Dice, Wobble, recolouring
from train.raster import MOVING, RECTANGLE, SEE_THROUGH, STILL, UNJUDGED, Card, Look
from train.textures import Library, Texture

LEAST_TRAVEL = 0.8  # pixels, before which a mover cannot be known for one
LONGEST_REST = 6.0  # seconds, after which it may count as either

# For each phase of its gait, a body's parts. Each is a 2x3 frame, in units of the body's height, and a look.
Body = Callable[[float], list[tuple[Array, Look]]]


def dressed(dice: Dice, library: Library, roundness: float, colours: Array | None = None) -> Look:
    texture = library.surface(dice)
    window = np.array([*(texture.size * dice.generator.random(2)), *(dice.scale(4, 70) * np.ones(2))])
    return Look(texture, window, _clothes(dice) if colours is None else colours, roundness)


def whole(texture: Texture, colours: Array, mirror: float = 1) -> Look:
    half = texture.size / 2
    return Look(texture, np.array([*half, mirror * half[0], half[1]]), colours, RECTANGLE)


def _clothes(dice: Dice) -> Array:
    colours = recolouring(dice)
    if dice.chance(0.3):  # a black coat, which is no shadow
        return colours * dice.between(0.05, 0.3)
    if dice.chance(0.35):  # plain paint
        return colours * 0.15 + np.outer(
            dice.between(10, 220) + dice.normal(dice.scale(15, 70), 3), [0, 0, 0, 1]
        )
    return colours


def _part(x: float, y: float, width: float, length: float, angle: float = 0) -> Array:
    """It hangs from (x, y). The feet are at y = 0 and the top at -1."""
    sine, cosine = math.sin(angle), math.cos(angle)
    down = np.array([sine, cosine]) * length / 2
    return np.array([[cosine * width / 2, down[0], x + down[0]], [-sine * width / 2, down[1], y + down[1]]])


def any_body(dice: Dice, library: Library) -> Body:
    return (_person, _person, _cut_out, _cut_out, _vehicle, _lump)[dice.below(6)](dice, library)


def speck(dice: Dice, library: Library) -> Body:
    """Someone far away."""
    shade = dice.between(0, 70) if dice.chance(0.6) else dice.between(0, 255)
    look, width = (
        dressed(dice, library, 5.0, np.outer(shade + dice.normal(15, 3), [0, 0, 0, 1])),
        dice.scale(0.4, 1.5),
    )
    return lambda _: [(_part(0, -1, width, 1), look)]


def _person(dice: Dice, library: Library) -> Body:
    coat, head, trousers = (dressed(dice, library, roundness) for roundness in (3.0, 2.0, 4.0))
    trousers = coat if dice.chance(0.3) else trousers
    girth, stride = dice.between(0.8, 1.5), dice.between(0.1, 0.5)

    def parts(phase: float) -> list[tuple[Array, Look]]:
        swing = stride * math.sin(phase)
        legs = [(_part(0.04 * side, -0.5, 0.11 * girth, 0.5, side * swing), trousers) for side in (-1, 1)]
        arms = [(_part(0.1 * side, -0.82, 0.07 * girth, 0.38, -side * swing), coat) for side in (-1, 1)]
        return [*legs, (_part(0, -0.86, 0.24 * girth, 0.46), coat), *arms, (_part(0, -1, 0.13, 0.16), head)]

    return parts


def _cut_out(dice: Dice, library: Library) -> Body:
    frames = library.cut_outs[dice.below(len(library.cut_outs))]
    first, colours, mirror = dice.below(len(frames)), _clothes(dice), dice.signed(1, 1)
    lively = dice.chance(0.6)

    def parts(phase: float) -> list[tuple[Array, Look]]:
        last = len(frames) - 1
        texture = frames[abs((first + int(3 * phase * lively)) % (2 * last) - last)]
        return [
            (_part(0, -1.1, 1.2 * texture.size[0] / texture.size[1], 1.2), whole(texture, colours, mirror))
        ]

    return parts


def _vehicle(dice: Dice, library: Library) -> Body:
    paint, glass = dressed(dice, library, dice.scale(3, 12)), dressed(dice, library, 5.0)
    tyre, length = dressed(dice, library, 2.0, 0.12 * recolouring(dice)), dice.scale(1, 3.2)
    parts = [(_part(side * length / 3, -0.35, 0.35, 0.35), tyre) for side in (-1, 1)]
    parts += [
        (_part(0, -1, length * dice.between(0.55, 0.95), 0.6), paint),
        (_part(0, -0.65, length, 0.53), paint),
    ]
    parts.append((_part(0, -0.92, length * 0.45, 0.26), glass))
    return lambda _: parts


def _lump(dice: Dice, library: Library) -> Body:
    look, width = dressed(dice, library, dice.scale(1.6, 10)), dice.scale(0.35, 2)
    spin = 0.15 * dice.chance(0.25)
    return lambda phase: [(_part(0, -1, width, 1, spin * math.sin(phase / 3)), look)]


class Schedule:
    """When an actor moves."""

    def __init__(self, dice: Dice, times: Array, kind: str) -> None:
        first, second = np.quantile(times, sorted(dice.generator.uniform(0.1, 0.8, 2)))
        self._spells = {
            "always": [(-1e3, 1e3)],
            "starts": [(first, 1e3)],
            "stops": [(-1e3, second)],
            "pauses": [(-1e3, first), (second, 1e3)],
            "never": [],
        }[kind]

    def moved_for(self, time: float) -> float:
        """Seconds, since time 0."""
        return sum(max(min(end, time) - max(start, 0), 0) for start, end in self._spells)


class Actor:
    """A body on a card that faces the camera.

    Args:
        place: Where its feet are, after so many seconds of moving.
        axes: (3, 2): its height's length to the right and downwards, in the world.
        speed: About how many pixels a second it goes.
        shadow: (2, 2): how the sun lays it on the ground; and how dark that is.
    """

    def __init__(
        self,
        dice: Dice,
        body: Body,
        schedule: Schedule,
        place: Callable[[float], Array],
        axes: Array,
        speed: float,
        shadow: tuple[Array, float] | None,
    ) -> None:
        self._body, self._schedule, self._place, self._axes = body, schedule, place, axes
        self._speed, self._shadow = speed, shadow
        self._phase, self._cadence = dice.between(0, 7), dice.between(3, 9)
        self._fidget = Wobble(dice, np.array([0.012, 0.003, 0.5]) * dice.chance(0.3), dice.scale(0.2, 1))

    def cards(self, time: float) -> Iterator[Card]:
        moved = self._schedule.moved_for(time)
        resting = moved == self._schedule.moved_for(time - LONGEST_REST)
        label = STILL if not moved else UNJUDGED if resting or moved * self._speed < LEAST_TRAVEL else MOVING
        fidget = self._fidget(time) * (moved > 0)
        feet = np.outer(self._place(moved) + self._axes @ fidget[:2], [0, 0, 1])
        parts = self._body(self._phase + self._cadence * moved + fidget[2])
        if self._shadow:
            cast, darkness = self._shadow
            for frame, look in parts:
                yield Card(
                    self._axes @ cast @ frame + feet,
                    look._replace(colours=np.zeros((3, 4))),
                    SEE_THROUGH,
                    darkness,
                )
        for frame, look in parts:
            yield Card(self._axes @ frame + feet, look, label)
