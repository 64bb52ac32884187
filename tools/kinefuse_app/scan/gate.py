"""The cheap check that decides whether the segmenter need look at all."""

from collections import deque

import cv2
import numpy as np

from kinefuse.arrays import Labels, Picture
from kinefuse.objects.zones import Zones
from kinefuse.running import fading

CHECK_EVERY = 0.19  # seconds
LOOK_BACK = 2.0  # seconds; long enough for the slowest mover that counts to show
LEAST_CHANGE, MOST_NOISE = 5, 12  # levels; a "noise" beyond the second is the camera moving
NOISE_MARGIN = 4  # times the median difference
LEAST_PIXELS = 6  # of the small picture
HABIT_MEMORY = 5.0  # seconds
MOST_MUTED = 0.04  # of the frame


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
