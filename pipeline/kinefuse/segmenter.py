"""Frames in, results out."""

import itertools
import math
from typing import Any

import numpy as np

from kinefuse.arrays import Picture, checked_picture
from kinefuse.methods.auto import AutoMethod
from kinefuse.methods.paper import PaperMethod
from kinefuse.objects.events import Event, MotionEvents
from kinefuse.objects.trails import Trails
from kinefuse.objects.zones import Zones
from kinefuse.options import Options
from kinefuse.result import Result
from kinefuse_stream.limits import DEFAULT_FPS, size_problem

DEFAULT_PERIOD = 1 / DEFAULT_FPS  # seconds between frames that come without a time
LONGEST_STEP = 5.0  # seconds; frames further apart, when the ones before were not, are not a pair
_SHORTEST_STEP = 1e-6  # seconds; velocities would overflow
_ONE_CHANGE = 1.0  # seconds; lamps flicker on, and the exposure takes a few frames to follow


class Segmenter:
    """Labels what moves on its own in each frame of one video.

    Keywords are the fields of `Options`, named as the command's flags are.
    """

    def __init__(self, **options: Any) -> None:
        self.options = Options(**options)
        self._zones = Zones(self.options.zone, self.options.ignore)
        self._ids = itertools.count(1)
        self._events, self._trails = MotionEvents(self.options.sensitivity), Trails()
        self._method: AutoMethod | PaperMethod | None = None
        self._shape: tuple[int, ...] = ()
        self._index, self._time, self._elapsed, self._last_change = -1, -math.inf, math.inf, -math.inf

    def update(self, frame: Picture, time: float | None = None) -> Result:
        """Segment the next frame.

        Args:
            frame: uint8, BGR (H, W, 3) or grey (H, W). It is copied, so its buffer may be reused.
            time: In seconds, later than the last frame's. Without it, frames count as 25 a second.
        """
        if time is None:
            time = round(self._time + DEFAULT_PERIOD, 6) if self._index >= 0 else 0.0
        return self.advance(frame, time, self._index + 1, borrowed=True)

    def advance(self, picture: Picture, time: float, index: int, *, borrowed: bool = False) -> Result:
        """`update` for a frame that has its own number. It is copied only if it is `borrowed`."""
        picture, time = checked_picture(picture), float(time)
        height, width = shape = picture.shape[:2]
        if not self._time < time < math.inf:
            raise ValueError(
                f"time must be finite and later than the last frame's, {self._time:g}; got {time:g}"
            )
        if problem := size_problem(width, height):
            raise ValueError(problem)
        elapsed = DEFAULT_PERIOD if self._index < 0 else max(time - self._time, _SHORTEST_STEP)
        events = self.finish() if self._index > 0 and elapsed > max(LONGEST_STEP, 4 * self._elapsed) else []
        resized = self._method is not None and shape != self._shape
        if self._method is None or resized:
            method = PaperMethod if self.options.method == "paper" else AutoMethod
            self._method, self._shape = method(self.options, self._zones.mask(*shape), self._ids), shape
        self._index, self._time, self._elapsed = index, time, elapsed

        kept = np.empty_like(picture) if borrowed else None
        found = self._method.step(picture, elapsed, kept)
        if change := "size" if resized else found.change:
            if time - self._last_change > _ONE_CHANGE:
                events.append(Event("scene-change", time, time, change))
            self._last_change = time
        events += self._events.update(found.observations, time, elapsed, math.sqrt(height * width))
        trails = self._trails.extended(found.observations, time, elapsed)
        return Result(index, time, picture if kept is None else kept, found, trails, events)

    def expect_glitch(self) -> None:
        """The next frame may differ from the last through a fault in decoding, which is no mover."""
        if isinstance(self._method, AutoMethod):
            self._method.glitch = True

    def finish(self) -> list[Event]:
        """End the video, and return the motion event still open, if any. A later frame starts afresh."""
        self._method = None
        return self._events.finish()

    @property
    def busy(self) -> bool:
        """Whether a motion event is open."""
        return self._events.busy
