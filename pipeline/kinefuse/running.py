"""Means over the recent past."""

import math
from typing import NamedTuple

from kinefuse.kernels.compiled import helper


class Clock(NamedTuple):
    elapsed: float  # seconds since the last frame
    frames: int  # since the start, this one included


@helper
def fading(elapsed: float, memory: float) -> float:
    """How much of a mean that forgets over `memory` seconds is replaced in `elapsed` seconds."""
    return 1 - math.exp(-elapsed / memory)


@helper
def new_share(clock: Clock, memory: float) -> float:
    """The same, for a mean that starts as a plain one."""
    return max(1 / clock.frames, fading(clock.elapsed, memory))
