"""Weighs, along each track, whether it is something that moves on its own and would interest a person."""

import math
from collections.abc import Sequence, Set

from kinefuse.objects.observation import Observation
from kinefuse.running import fading

# Lengths are parts of the frame's size, the square root of its area.
INSECT, LARGE = 0.06, 0.17  # girths; beyond the first a thing needs ever less time, as no insect is large
MOST_BULK = 8.0  # times the rate of a small thing, that size can add
LEAST_SURENESS = 0.25  # a speck is never sure
LONGEST_GLIMPSE = 0.5  # seconds that one frame can count for
MEMORY = 5.0  # seconds of moving
SOLID = 0.25  # of its box; a thread or a twig fills less
FAR_ENOUGH = 0.02  # and its own girth, beyond which it has travelled and not swayed
GLINT = 0.025  # a girth; what is smaller and stays where it is may be a twinkle
HABITUAL = 0.4  # of how much it stirs now; if the place stirred that much before, it is the place's own way
KNOWN_AFTER = 4.0  # seconds of watching, before which the place's own way is not known
STIRRING = 0.05  # of its pixels
STRIDE, STRIDE_TIME = 0.002, 2.0  # the least move that counts as one, and the seconds that it may take


class Evidence:
    """Of one object. Points in the plane are complex numbers."""

    def __init__(self, time: float, watched: float) -> None:
        self._known = min(watched / KNOWN_AFTER, 1) ** 2
        self.weight = 0.0  # 1 is enough for an event, at the default sensitivity
        self.moved_at = -math.inf
        self._seen_at = self._stride_began = time
        self._place = self._flow = self._at_last_stride = 0j
        self._reach = self._path = 0.0

    @property
    def confidence(self) -> float:
        return self.weight / (1 + self.weight)

    def update(self, seen: Observation, time: float, elapsed: float, frame_size: float) -> bool:
        """Whether it is moving."""
        step, girth = complex(*seen.velocity) * (time - self._seen_at) / frame_size, seen.girth / frame_size
        self._seen_at = time
        self._place += step
        self._flow += complex(*seen.flow) / frame_size
        self._reach, self._path = max(self._reach, abs(self._place)), self._path + abs(step)
        stirs, strode = seen.stirring > STIRRING + seen.habit / 2, self._has_strode(time)
        if not (stirs or strode):
            return False
        left, top, right, bottom = seen.box
        solidity = min(seen.girth**2 / ((right - left) * (bottom - top)) / SOLID, 1)
        glimpse = min(max(elapsed, time - self.moved_at if strode and not stirs else 0), LONGEST_GLIMPSE)
        size = min(girth, LARGE)
        # The network is seldom in doubt of a large mover.
        sureness = max(seen.sureness, LEAST_SURENESS) ** (0.5 + 4 * (size / LARGE) ** 2)
        bulk = 1 + min((size / INSECT) ** 3, MOST_BULK)
        rate = bulk * seen.trust * sureness * solidity**2 * self._unlike_the_scene(seen, girth)
        self.weight += rate * glimpse - fading(glimpse, MEMORY) * self.weight
        self.moved_at = time
        return True

    def _unlike_the_scene(self, seen: Observation, girth: float) -> float:
        """From 0 to 1. Either it goes somewhere, or it stirs where nothing used to."""
        travel = min(self._reach / (FAR_ENOUGH + girth), 1) ** 3
        straightness = min(2 * self._reach / (self._path + 1e-9), 1) if self._reach < 4 * girth else 1
        novelty = max(1 - seen.habit / (HABITUAL * max(seen.stirring, STIRRING)), 0)
        is_no_glint = min(max(girth / GLINT, self._reach / (2 * girth)), 1) ** 2
        return max(travel * straightness, novelty * self._known * is_no_glint)

    def _has_strode(self, time: float) -> bool:
        """A slow mover hardly stirs. An outline also flickers, but then no texture goes its way."""
        stride = self._place - self._at_last_stride
        strode = abs(stride) > STRIDE and (self._flow * stride.conjugate()).real > 0.3 * abs(stride) ** 2
        if strode or time - self._stride_began > STRIDE_TIME:
            self._at_last_stride, self._flow, self._stride_began = self._place, 0j, time
        return strode


class Witness:
    """Keeps the evidence of every object."""

    def __init__(self) -> None:
        self.of: dict[int, Evidence] = {}
        self._watched = 0.0  # seconds

    def update(
        self,
        observations: Sequence[Observation],
        remembered: Set[int],
        time: float,
        elapsed: float,
        size: float,
    ) -> list[Observation]:
        """Those that are moving."""
        self._watched += elapsed
        self.of = {id_: self.of.get(id_) or Evidence(time, self._watched) for id_ in remembered}
        return [seen for seen in observations if self.of[seen.id].update(seen, time, elapsed, size)]
