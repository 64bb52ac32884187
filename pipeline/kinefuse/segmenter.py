"""Frames in, results out."""

import itertools
import math
from collections import Counter
from typing import Unpack

from kinefuse.arrays import Picture, checked_picture
from kinefuse.kernels.signals import signals_deferred
from kinefuse.methods.auto import AutoMethod
from kinefuse.methods.gate import GatedMethod
from kinefuse.methods.paper import PaperMethod
from kinefuse.objects.events import Event, MotionEvents, enough_evidence
from kinefuse.objects.evidence import Witness
from kinefuse.objects.lines import LineCounter
from kinefuse.objects.observation import Observation, Segmentation
from kinefuse.objects.trails import Trails
from kinefuse.objects.zones import Zones
from kinefuse.options import Keywords, Options
from kinefuse.render.places import Places
from kinefuse.result import Result, Tracking
from kinefuse.spatial.images import ArrayImage, Image
from kinefuse_stream.limits import DEFAULT_FPS, size_problem

DEFAULT_PERIOD = 1 / DEFAULT_FPS  # seconds between frames that come without a time
LONGEST_STEP = 5.0  # seconds; frames further apart, when the ones before were not, are not a pair
_SHORTEST_STEP = 1e-6  # seconds; velocities would overflow
_NEWCOMER = 1.0  # seconds in view, within which an object counts as moving since it was first seen
_ONE_CHANGE = 1.0  # seconds; lamps flicker on, and the exposure takes a few frames to follow


class Segmenter:
    """Labels what moves on its own in each frame of one video.

    Keywords are the fields of `Options`, named as the command's flags are.
    """

    def __init__(self, **options: Unpack[Keywords]) -> None:
        self.options = Options.of(options)
        self.zones = self._zones = Zones(self.options)  # any thread may replace the first
        self._witness, self._lines = Witness(), LineCounter(self.zones.lines)
        self._ids = itertools.count(1)
        self._events, self._trails = MotionEvents(), Trails()
        self._method: GatedMethod | PaperMethod | None = None
        self._glitch = False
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
        frame = checked_picture(frame)
        if problem := size_problem(frame.shape[1], frame.shape[0]):
            raise ValueError(problem)
        with signals_deferred():
            result = self.advance(ArrayImage(frame, borrowed=True), float(time), self._index + 1)
            _ = result.labels
        return result

    def advance(self, image: Image, time: float, index: int) -> Result:
        """`update` for a frame that has its own number. The fusion waits until the labels are asked for."""
        if not self._time < time < math.inf:
            raise ValueError(
                f"time must be finite and later than the last frame's, {self._time:g}; got {time:g}"
            )
        elapsed = DEFAULT_PERIOD if self._index < 0 else max(time - self._time, _SHORTEST_STEP)
        events = self.finish() if self._index > 0 and elapsed > max(LONGEST_STEP, 4 * self._elapsed) else []
        resized = self._method is not None and image.shape != self._shape
        self._index, self._time, self._elapsed = index, time, elapsed
        with signals_deferred():
            found = self._method_for(image.shape).step(image, elapsed, glitch=self._glitch)
        self._glitch = False
        if change := "size" if resized else found.change:
            if time - self._last_change > _ONE_CHANGE:
                events.append(Event("scene-change", time, time, change))
            self._last_change = time
        events += self._what_happened(found)
        trails = self._trails.extended(found.observations, time, elapsed)
        places = Places(self._zones, self.crossings.copy(), self._events.zones_in_motion(time))
        confidences = {id_: evidence.confidence for id_, evidence in self._witness.of.items()}
        return Result(index, time, image, found, Tracking(trails, confidences), places, events)

    def _method_for(self, shape: tuple[int, ...]) -> GatedMethod | PaperMethod:
        zones, starts = self.zones, self._method is None or shape != self._shape
        if self._method is None or starts:
            is_paper = self.options.method == "paper"
            self._method = (
                PaperMethod(self.options, self._ids)
                if is_paper
                else GatedMethod(AutoMethod(self.options, self._ids))
            )
        if starts or zones is not self._zones:
            self._method.restrict(zones.mask(*shape))
        self._shape, self._zones = shape, zones
        return self._method

    def _what_happened(self, found: Segmentation) -> list[Event]:
        time, elapsed, size = self._time, self._elapsed, math.sqrt(math.prod(self._shape))
        moving = self._witness.update(found.observations, found.remembered, time, elapsed, size)
        evidence, enough = self._witness.of, enough_evidence(self.options.sensitivity)
        weights = {seen.id: evidence[seen.id].weight / enough for seen in moving}
        credible = {id_ for id_, weight in weights.items() if weight >= 1}
        crossings = self._lines.update(found.observations, credible, found.remembered, time, self._shape)
        moves = {seen.id: self._move(seen, found) for seen in moving}
        return self._events.update(moves, weights, time, elapsed) + crossings

    def _move(self, seen: Observation, found: Segmentation) -> Event:
        """What one object did in this frame."""
        (height, width), (left, top, right, bottom) = self._shape, seen.box
        box = (
            left / width,
            top / height,
            (min(right, width) - left) / width,
            (min(bottom, height) - top) / height,
        )
        zones = self._zones.touched(found.rough, seen.label, [edge / found.factor for edge in seen.box])
        confidence = self._witness.of[seen.id].confidence
        start = round(self._time - seen.age, 6) if seen.age < _NEWCOMER else self._time
        return Event("motion", start, self._time, zones=zones, box=box, confidence=confidence)

    def expect_glitch(self) -> None:
        """The next frame may differ from the last through a fault in decoding, which is no mover."""
        self._glitch = True

    def end_warm_up(self, time: float) -> None:
        """What happened before `time` is forgotten, but not what the scene looks like or who is in it."""
        self._events = MotionEvents(quiet_until=time)
        self._lines.counts.clear()

    def finish(self) -> list[Event]:
        """End the video, and return the events that were still open. A later frame starts afresh."""
        self._method = None
        return self._lines.update([], set(), set(), self._time, self._shape or (1, 1)) + self._events.finish()

    @property
    def busy(self) -> bool:
        """Whether a motion event is open."""
        return self._events.open is not None

    @property
    def is_quiet(self) -> bool:
        """Whether nothing is changing or being followed, so that frames can be left out."""
        return self._method is not None and self._method.is_quiet

    @property
    def is_certain(self) -> bool:
        """Whether something plainly moves before a steady camera, so that only its end is yet to be known."""
        event, zones = self._events.open, self._zones
        is_moving = event is not None and event.end == self._time
        return (
            is_moving
            and self._method is not None
            and self._method.is_steady
            and not (zones.lines or zones.names)
        )

    @property
    def crossings(self) -> Counter[tuple[str, str]]:
        """So far, by line and direction."""
        return self._lines.counts
