"""Which frames can be left out where events are wanted, and not each frame's labels."""

from collections.abc import Callable
from dataclasses import dataclass

from kinefuse.segmenter import Segmenter

# Seconds between the frames that are segmented; each is a little under a whole number of usual periods.
WATCHFUL, QUIET, CERTAIN = 0.06, 0.19, 0.24


@dataclass(frozen=True)
class Skimmer:
    is_viewed: Callable[[], bool] = lambda: False  # whether someone sees the labels, who would see them lag

    def step(self, segmenter: Segmenter) -> float:
        if segmenter.is_quiet:
            return QUIET
        return CERTAIN if segmenter.is_certain and not self.is_viewed() else WATCHFUL
