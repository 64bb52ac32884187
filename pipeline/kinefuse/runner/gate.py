"""Spares the segmenter most frames of quiet footage."""

import math
from collections import deque

import cv2
import numpy as np

from kinefuse.arrays import Labels, Picture
from kinefuse.objects.zones import Zones
from kinefuse.result import Result
from kinefuse.running import fading
from kinefuse.segmenter import Segmenter
from kinefuse.spatial.working import downscale_factor
from kinefuse_stream.reading.frames import Frame

CHECK_EVERY = 0.19  # seconds
IDLE_STEP, BUSY_STEP = 0.95, 0.06  # seconds between segmented frames; events need no more than 15 a second
LOOK_BACK = 1.0  # seconds
LEAST_CHANGE, MOST_NOISE = 5, 12  # levels; a "noise" beyond the second is the camera moving
NOISE_MARGIN = 4  # times the median difference
LEAST_PIXELS = 6  # of the small picture
HABIT_MEMORY = 5.0  # seconds
MOST_MUTED = 0.04  # of the frame


class GatedSegmenter:
    """While the gate is shut the segmenter still gets a frame a second.

    So its model of the scene stays warm, and what is too slow or faint for the gate is not hidden from it.
    """

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter, self._gate = segmenter, Gate(segmenter.zones)
        self._passed_over: tuple[Frame, Picture] | None = None
        self._stirring, self._last_time = False, -math.inf

    def see(self, frame: Frame) -> list[Result]:
        """The results are of small frames, which is all that the default method works on anyway."""
        awake, due = self._stirring or self.segmenter.alert, self._gate.is_due(frame.time)
        if frame.time - self._last_time < BUSY_STEP or not (due or awake):
            return []
        small = frame.thumbnail(_factor(frame))
        if due:
            self._stirring = self._gate.check(small, frame.time, explained=self.segmenter.busy)
        before, self._passed_over = self._passed_over, None
        if self._stirring and before:  # what stirred is measured against the moment before it
            return [self._segment(*before), self._segment(frame, small)]
        if awake or self._stirring or frame.time - self._last_time >= IDLE_STEP:
            return [self._segment(frame, small)]
        self._passed_over = frame, small
        return []

    def _segment(self, frame: Frame, small: Picture) -> Result:
        self._last_time = frame.time
        if self.segmenter.options.method == "paper":
            return self.segmenter.advance(frame.picture, frame.time, frame.index)
        return self.segmenter.advance(small, frame.time, frame.index, downscaled=_factor(frame))


def _factor(frame: Frame) -> int:
    return downscale_factor((frame.stored.height, frame.stored.width))


class Gate:
    """Compares each small picture with one from a moment ago. It errs towards opening."""

    def __init__(self, zones: Zones) -> None:
        self._zones = zones
        self._recent: deque[tuple[float, Picture]] = deque()
        self.checked_at = -np.inf

    def is_due(self, time: float) -> bool:
        return time - self.checked_at >= CHECK_EVERY

    def check(self, picture: Picture, time: float, *, explained: bool) -> bool:
        """Whether anything has changed. `explained` says that the segmenter is reporting motion."""
        smooth = cv2.blur(picture, (3, 3))
        if not self._recent or self._recent[0][1].shape != smooth.shape:
            self._start(smooth, time)
        elapsed, self.checked_at = time - self._recent[-1][0], time
        self._recent.append((time, smooth))
        while len(self._recent) > 2 and time - self._recent[1][0] >= LOOK_BACK:
            self._recent.popleft()
        blue, green, red = cv2.split(cv2.absdiff(smooth, self._recent[0][1]))
        difference = cv2.max(cv2.max(blue, green), red)
        noise = np.median(difference[::5, ::5])
        threshold = LEAST_CHANGE + min(NOISE_MARGIN * noise, MOST_NOISE)
        changed = (difference > threshold).view(np.uint8) & self._allowed
        if cv2.countNonZero(changed) < LEAST_PIXELS:
            self._habit *= 1 - fading(elapsed, HABIT_MEMORY)
            return False
        if not explained:
            cv2.accumulateWeighted(changed, self._habit, fading(elapsed, HABIT_MEMORY))
        return cv2.countNonZero(changed & self._unmuted()) >= LEAST_PIXELS

    def _start(self, smooth: Picture, time: float) -> None:
        shape: tuple[int, ...] = smooth.shape[:2]
        allowed = self._zones.mask(*shape)
        self._allowed = np.uint8(1) if allowed is None else allowed
        self._recent = deque([(time, smooth)])
        self._habit = np.zeros(shape, np.float32)

    def _unmuted(self) -> Labels | np.uint8:
        """Leaves out a small place that always changes without an event, as a burnt-in clock does."""
        reach = np.ones((len(self._habit) // 60 * 2 + 1, self._habit.shape[1] // 30 * 2 + 1), np.uint8)
        muted: Labels = cv2.dilate((self._habit > 0.6).view(np.uint8), reach)
        return muted ^ 1 if cv2.countNonZero(muted) < MOST_MUTED * muted.size else np.uint8(1)
