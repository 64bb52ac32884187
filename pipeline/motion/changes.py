"""Tells a cut or a switch of light from motion."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Field
from kinefuse.pipeline.filters import RunningMean, quantile
from kinefuse.pipeline.objects.sighting import Change

USUAL_MEMORY = 1.0  # seconds
SUDDEN = 2.5  # times the usual difference between frames
LEAST_CHANGE = 0.2  # of the picture's standard deviation
SAME_SCENE = 0.6  # the correlation of fine detail above which only the light has changed


class ChangeDetector:
    def __init__(self) -> None:
        self._usual: float | None = None
        self._mean = RunningMean(USUAL_MEMORY)

    def is_sudden(self, now: Field, expected: Field, elapsed: float) -> bool:
        """Whether most (channels, N) samples are not what the flow led us to expect."""
        difference = quantile(abs(now - expected).sum(axis=0))
        spread = min(float(cv2.meanStdDev(samples[0])[1][0, 0]) for samples in (now, expected))
        # With no history, allow for footage as restless as the picture is varied.
        usual = spread / 8 if self._usual is None else self._usual
        sudden = difference > SUDDEN * usual + LEAST_CHANGE * spread + 1
        self._usual = usual + self._mean.share(elapsed) * (min(difference, 2 * usual + 1) - usual)
        return sudden


def kind_of_change(now: Field, before: Field) -> Change:
    """From two small luma planes: a change of light leaves the edges where they were."""
    a, b = (np.diff(plane, axis=1).ravel() for plane in (now, before))
    return "light" if (a * b).sum() > SAME_SCENE * np.sqrt((a * a).sum() * (b * b).sum()) else "cut"
