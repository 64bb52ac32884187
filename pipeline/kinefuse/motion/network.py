"""The learned likelihood: a small U-Net (Ronneberger et al., 2015), run by OpenCV."""

import functools
from collections.abc import Callable
from importlib.resources import files

import cv2
import numpy as np

from kinefuse.arrays import Array

STRIDE = 8  # the sides of its input are multiples of this

# From (1, CHANNELS, h, w) measurements to (1, 4, h, w) log-odds of a mover, for each coarse pixel's four.
type Likelihood = Callable[[Array], Array]


@functools.cache
def shipped() -> bytes:
    return files("kinefuse.motion").joinpath("likelihood.onnx").read_bytes()


class Network:
    """It serves one thread."""

    def __init__(self, onnx: bytes | None = None) -> None:
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(onnx or shipped(), np.uint8))

    def __call__(self, measurements: Array) -> Array:
        self._net.setInput(measurements)
        return self._net.forward()
