"""Spares the default method most frames of a scene in which nothing changes."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from kinefuse.arrays import Labels, Picture, as_bgr
from kinefuse.methods.auto import AutoMethod
from kinefuse.objects.observation import Segmentation
from kinefuse.running import fading
from kinefuse.spatial.images import Image
from kinefuse.spatial.working import padded

SETTLING = 10  # frames that the model gets in a row, at its start and after any change
MOST_SKIPPED, LONGEST_SKIP = 12, 0.95  # frames and seconds
LOOK_BACK, SAMPLE_EVERY = 1.0, 0.19  # seconds
LEAST_CHANGE, MOST_NOISE = 4, 12  # levels; a "noise" beyond the second is the camera moving
NOISE_MARGIN = 4  # times the median difference
LEAST_PIXELS = 4  # of the small picture
HABIT_MEMORY = 5.0  # seconds
MOST_MUTED = 0.04  # of the frame


class GatedMethod:
    """While the gate is shut the method still gets a frame or two a second.

    So its model of the scene stays warm, and what is too slow or faint for the gate is not hidden from it.
    """

    def __init__(self, method: AutoMethod) -> None:
        self._method, self._gate, self.restrict = method, Gate(), method.restrict
        self._skipped: tuple[Image, int, float] | None = None  # the last frame, how many, and their seconds
        self._settling, self.is_quiet = SETTLING, False

    @property
    def is_steady(self) -> bool:
        return self._method.is_steady

    def step(self, image: Image, elapsed: float, *, glitch: bool = False) -> Segmentation:
        method, (last, count, behind) = self._method, self._skipped or (None, 0, 0.0)
        self._settling, self._skipped = max(self._settling - 1, 0), None
        self.is_quiet = (
            method.is_idle
            and not self._gate.sees_change(padded(image.small), elapsed, method.small_allowed)
            and not (glitch or self._settling)
        )
        if self.is_quiet and count < MOST_SKIPPED and behind + elapsed < LONGEST_SKIP:
            self._skipped = image, count + 1, behind + elapsed
            return method.segmentation(image)
        change = None
        if last and not self.is_quiet:  # what stirred is measured against the moment before it
            change, behind = method.step(last, behind).change, 0
        found = method.step(image, behind + elapsed, glitch=glitch)
        self.is_quiet &= method.is_idle
        if change := found.change or change:
            self._settling = SETTLING
        return replace(found, change=change)


class Gate:
    """Compares each small picture with one from a moment ago. It errs towards opening."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Picture]] = deque()
        self._time = 0.0

    def sees_change(self, picture: Picture, elapsed: float, allowed: Labels | None) -> bool:
        smooth, recent = cv2.blur(as_bgr(picture), (3, 3)), self._recent
        self._time += elapsed
        if not recent:
            self._habit = np.zeros(smooth.shape[:2], np.float32)
        if not recent or self._time - recent[-1][0] >= SAMPLE_EVERY:
            recent.append((self._time, smooth))
        while len(recent) > 2 and self._time - recent[1][0] >= LOOK_BACK:
            recent.popleft()
        blue, green, red = cv2.split(cv2.absdiff(smooth, recent[0][1]))
        difference = cv2.max(cv2.max(blue, green), red)
        samples = difference[::7, ::7].ravel()
        noise = int(np.partition(samples, len(samples) // 2)[len(samples) // 2])
        changed = (difference > LEAST_CHANGE + min(NOISE_MARGIN * noise, MOST_NOISE)).view(np.uint8)
        if allowed is not None:
            changed &= allowed
        cv2.accumulateWeighted(changed, self._habit, fading(elapsed, HABIT_MEMORY))
        if cv2.countNonZero(changed) < LEAST_PIXELS:
            return False
        return cv2.countNonZero(changed & self._unmuted()) >= LEAST_PIXELS

    def _unmuted(self) -> Labels | np.uint8:
        """Leaves out a small place that always changes without being a mover, as a burnt-in clock does."""
        reach = np.ones((len(self._habit) // 60 * 2 + 1, self._habit.shape[1] // 30 * 2 + 1), np.uint8)
        muted: Labels = cv2.dilate((self._habit > 0.6).view(np.uint8), reach)
        return muted ^ 1 if cv2.countNonZero(muted) < MOST_MUTED * muted.size else np.uint8(1)
