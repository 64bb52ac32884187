"""What actors look like: people, animals, vehicles, boats, specks, and cut-outs from real footage."""

import math
from collections.abc import Callable

import numpy as np

from kinefuse.arrays import Array
from train.clips import Dice, plain, recolouring
from train.raster import RECTANGLE, Look
from train.textures import Library, Texture

# For each phase of its gait, a body's parts. Each is a 2x3 frame, in units of the body's height, and a look.
type Body = Callable[[float], list[tuple[Array, Look]]]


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
        return colours * 0.15 + plain(dice.between(10, 220) + dice.normal(dice.scale(15, 70), 3))
    return colours


def _part(x: float, y: float, width: float, length: float, angle: float = 0) -> Array:
    """It hangs from (x, y). The feet are at y = 0 and the top at -1."""
    sine, cosine = math.sin(angle), math.cos(angle)
    down = np.array([sine, cosine]) * length / 2
    return np.array([[cosine * width / 2, down[0], x + down[0]], [-sine * width / 2, down[1], y + down[1]]])


def any_body(dice: Dice, library: Library) -> Body:
    kinds = [_person] * 3 + [_cut_out] * 4 * bool(library.cut_outs) + [_vehicle] * 2 + [_animal, _boat, _lump]
    return kinds[dice.below(len(kinds))](dice, library)


def speck(dice: Dice, library: Library) -> Body:
    """Someone far away."""
    shade = dice.between(0, 70) if dice.chance(0.6) else dice.between(0, 255)
    look = dressed(dice, library, 5.0, plain(shade + dice.normal(15, 3)))
    width = dice.scale(0.35, 2)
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


def _animal(dice: Dice, library: Library) -> Body:
    fur, length, leg = dressed(dice, library, dice.scale(2, 4)), dice.scale(0.7, 1.4), dice.between(0.25, 0.5)
    facing, stride, thickness = dice.signed(1, 1), dice.between(0.1, 0.6), dice.scale(0.05, 0.13)

    def parts(phase: float) -> list[tuple[Array, Look]]:
        legs = [
            _part(length * along, -leg - 0.1, thickness, leg + 0.1, stride * math.sin(phase + lag))
            for along, lag in ((-0.36, 0), (-0.3, 3), (0.3, 1.5), (0.36, 4.5))
        ]
        neck = _part(facing * length * 0.35, -0.65, 0.2, 0.45, facing * (2.4 + 0.2 * math.sin(phase / 3)))
        head = _part(facing * (length * 0.35 + 0.2), -0.98, 0.17, 0.32, facing)
        return [(frame, fur) for frame in (*legs, _part(0, -0.8, length, 0.85 - leg), neck, head)]

    return parts


def _boat(dice: Dice, library: Library) -> Body:
    """Or a trailer: long, low and plain, with a load."""
    length, hull = dice.scale(1.5, 5), dice.between(0.2, 0.5)
    parts = [
        (
            _part(length * dice.between(-0.35, 0.35), -top, dice.scale(0.2, 0.7), top - hull / 2),
            dressed(dice, library, 2.5),
        )
        for top in dice.generator.uniform(0.6, 1, dice.below(4))
    ]
    parts.append((_part(0, -hull, length, hull), dressed(dice, library, dice.scale(2.5, 8))))
    return lambda _: parts


def camouflaged(body: Body, surroundings: Look) -> Body:
    """A cut-out keeps its own picture, which holds its outline."""
    texture, _, colours, _ = surroundings
    return lambda phase: [
        (frame, look if look.roundness == RECTANGLE else look._replace(texture=texture, colours=colours))
        for frame, look in body(phase)
    ]
