"""An object's velocity, without lag."""

from collections.abc import Sequence

import numpy as np

from kinefuse.running import fading

MEMORY = 0.3  # seconds


class Speedometer:
    """Four witnesses each way: the two edges of the box, the centroid, and the flow. Their median is taken.

    An edge errs when a leg swings or something hides it, and the flow when the object is small or plain.
    Each is smoothed twice, and the difference added back, which cancels the lag (Brown, 1959).
    """

    def __init__(self, box: Sequence[float], centroid: Sequence[float], flow: Sequence[float]) -> None:
        self._places, self._count = np.array([box[:2], box[2:], centroid]), 0
        self._once, self._twice = np.zeros((2, 4, 2))
        self.velocity = flow[0], flow[1]

    def carry(self, camera_shift: Sequence[float]) -> None:
        self._places += camera_shift

    def update(
        self,
        box: Sequence[float],
        centroid: Sequence[float],
        flow: Sequence[float],
        frame_size: tuple[int, int],
        elapsed: float,
    ) -> None:
        places, rates = np.array([box[:2], box[2:], centroid]), np.empty((4, 2))
        rates[:3], rates[3], self._places = (places - self._places) / elapsed, flow, places
        for axis in (0, 1):  # an edge on the frame's border says nothing, and holds the centroid back
            near, far = box[axis] <= 0, box[axis + 2] >= frame_size[axis]
            if near or far:
                rates[:3, axis] = rates[3 if near and far else int(near), axis]
        self._count += 1
        share = fading(elapsed, MEMORY)
        self._once += max(share, 1 / self._count) * (rates - self._once)
        self._twice += max(share, 3 / (self._count + 2)) * (self._once - self._twice)
        _, (low_x, low_y), (high_x, high_y), _ = np.sort(2 * self._once - self._twice, axis=0).tolist()
        self.velocity = (low_x + high_x) / 2, (low_y + high_y) / 2

    def set(self, box: Sequence[float], centroid: Sequence[float], velocity: Sequence[float]) -> None:
        """While part of the object is hidden by another, its outline is no guide."""
        self._places = np.array([box[:2], box[2:], centroid])
        self._once[:] = self._twice[:] = self.velocity = velocity[0], velocity[1]
