"""Things in a scene that move, start, stop, fidget, or only stand there."""

import math
from collections.abc import Callable

import numpy as np

from kinefuse.arrays import Array
from train.bodies import Body
from train.clips import Dice, Wobble
from train.raster import MOVING, STILL, UNJUDGED, Card

LEAST_TRAVEL = 0.8  # pixels, before which a mover cannot be known for one
LONGEST_REST = 6.0  # seconds, after which it may count as either
SPECK = 3.0  # pixels; what is lower than this has the whole of every pixel that it takes much of
UPRIGHT = np.eye(2)


class Schedule:
    """When an actor moves, and when it is in sight: some come out of a door, or go behind something."""

    def __init__(self, dice: Dice, times: Array, kind: str) -> None:
        first, second = np.quantile(times, sorted(dice.generator.uniform(0.1, 0.8, 2)))
        self._spells = {
            "starts": [(first, 1e3)],
            "stops": [(-1e3, second)],
            "pauses": [(-1e3, first), (second, 1e3)],
            "never": [],
        }.get(kind, [(-1e3, 1e3)])
        self.arrives = first if kind == "arrives" else -math.inf
        self.leaves = second if kind == "leaves" else math.inf

    def moved_for(self, time: float) -> float:
        """Seconds, since time 0."""
        return sum(max(min(end, time) - max(start, 0), 0) for start, end in self._spells)


class Actor:
    """A body on a card that faces the camera.

    Args:
        place: Where its feet are, after so many seconds of moving.
        axes: (3, 2): its height's length to the right and downwards, in the world.
        height: About how many pixels high it is.
        speed: And how many it goes in a second.
    """

    def __init__(
        self,
        dice: Dice,
        body: Body,
        schedule: Schedule,
        place: Callable[[float], Array],
        axes: Array,
        height: float,
        speed: float,
    ) -> None:
        self._body, self._schedule, self._place, self._axes = body, schedule, place, axes
        self._speed, self._moving = speed, (2.0, 0.0) if height < SPECK else MOVING
        self._phase, self._cadence = dice.between(0, 7), dice.scale(2, 10)
        self._fidget = Wobble(dice, np.array([0.012, 0.003, 0.5]) * dice.chance(0.3), dice.scale(0.2, 1))

    def cards(self, time: float, laid: Array = UPRIGHT) -> list[Card]:
        """`laid` is a 2x2 map about its feet, which makes a shadow or a reflection of it."""
        if not self._schedule.arrives <= time < self._schedule.leaves:
            return []
        moved = self._schedule.moved_for(time)
        is_unknown = (
            moved == self._schedule.moved_for(time - LONGEST_REST) or moved * self._speed < LEAST_TRAVEL
        )
        label = STILL if not moved else UNJUDGED if is_unknown else self._moving
        fidget = self._fidget(time) * (moved > 0)
        feet, axes = np.outer(self._place(moved) + self._axes @ fidget[:2], [0, 0, 1]), self._axes @ laid
        parts = self._body(self._phase + self._cadence * moved + fidget[2])
        return [Card(axes @ frame + feet, look, label) for frame, look in parts]
