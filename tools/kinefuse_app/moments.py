"""The frame that best shows an event."""

import cv2

from kinefuse.result import Result


def share_moving(result: Result) -> float:
    return cv2.countNonZero(result.rough) / result.rough.size


class BestMoment:
    """That at which most is moving, and for choice is wholly in view."""

    def __init__(self) -> None:
        self._result: Result | None = None
        self._score = -1.0

    def offer(self, result: Result) -> None:
        labels = result.rough
        is_cut_off = labels[:, 0].any() or labels[:, -1].any() or labels[0].any()
        if (score := share_moving(result) * (0.5 if is_cut_off else 1)) > self._score:
            self._result, self._score = result, score

    def take(self) -> Result | None:
        result, self._result, self._score = self._result, None, -1.0
        return result
