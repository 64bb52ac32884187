"""The paper's motion field: a fixed number of classes, each translating as one."""

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.markov.ice import MarkovSegmenter

LEAST_VARIANCE = 0.05  # square pixels
SAME_VELOCITY = 0.4  # pixels a frame; classes closer than this are one
LEAST_AREA = 80  # pixels; a class hardly larger than the flow's window is noise
TAKEOVER = 1.2  # how much larger a class must grow than the scene's before it becomes the scene


class Translations:
    """Labels flow by class. The largest is the scene, 0; the others keep their labels through time."""

    def __init__(self, count: int, beta: float) -> None:
        self._markov = MarkovSegmenter(count, beta, LEAST_VARIANCE)
        self._label_of = np.arange(count, dtype=np.uint8)
        self.velocities = np.zeros((count, 2))  # of each label relative to the scene, in pixels a frame

    def segment(self, flow: Field) -> Labels:
        classes = self._markov.segment(flow)
        assert self._markov.classes
        means, label_of = self._markov.classes.means, self._label_of
        sizes: Array = np.bincount(classes[::4, ::4].ravel(), minlength=len(means))
        leaders = _leaders(means, self._markov.classes.covariances, sizes)
        leaders[16 * sizes < LEAST_AREA] = sizes.argmax()
        sizes = np.bincount(leaders, sizes, len(means))
        scene, largest = int(label_of.argmin()), int(sizes.argmax())
        if sizes[largest] > TAKEOVER * sizes[scene]:
            label_of[[scene, largest]] = label_of[[largest, scene]]
        self.velocities[label_of] = means - means[label_of.argmin()]
        return cv2.LUT(classes, np.resize(label_of[leaders], 256))


def _leaders(means: Array, covariances: Array, sizes: Array) -> Array:
    """For each class, the largest one of practically the same velocity.

    A class whose own scatter reaches the other's mean is that one's noise, not another motion.
    """
    leaders, order = np.arange(len(means)), np.argsort(-sizes, kind="stable")
    for rank, k in enumerate(order):
        for larger in order[:rank]:
            gap = means[k] - means[larger]
            if leaders[larger] == larger and (
                np.hypot(*gap) < SAME_VELOCITY or gap @ np.linalg.solve(covariances[k], gap) < 1
            ):
                leaders[k] = larger
                break
    return leaders
