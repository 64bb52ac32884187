"""The camera's motion in the form that other programs take."""

import cv2
import numpy as np

from kinefuse.arrays import Array
from kinefuse.flow.camera import shifts_at


def as_homography(motion: Array, shape: tuple[int, ...], scale: int) -> Array:
    """The nearest one, from the last frame's pixels to this one's, which are `scale` to a coarse pixel."""
    height, width = shape
    now = np.array([(x, y) for x in np.linspace(0, width - 1, 7) for y in np.linspace(0, height - 1, 5)])
    before = now - shifts_at(now, motion, height, width)
    return np.asarray(cv2.findHomography(scale * (before + 0.5) - 0.5, scale * (now + 0.5) - 0.5)[0])
