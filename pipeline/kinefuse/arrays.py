"""Array types, and the checks that stand between callers and the unchecked kernels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs do not track dtypes, so these names inform the reader rather than the checker.
type Picture = NDArray[Any]  # uint8, BGR (H, W, 3) or grey (H, W)
type Labels = NDArray[Any]  # uint8 (H, W)
type Field = NDArray[Any]  # float32 (H, W), or (channels, H, W)
type Array = NDArray[Any]
type Box = tuple[int, int, int, int]  # left, top, right, bottom; the far edges exclusive

# The side of the squares that the full frame is worked on in. It is no less than the fusion's widest
# margin, so that a change reaches adjacent tiles only.
TILE = 32


def as_bgr(picture: Picture) -> Picture:
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture


def _described(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} of shape {value.shape}"
    return type(value).__name__


def _in_kernel_layout(array: Array) -> Array:
    # numba compiles a kernel again for each layout, read-only included.
    fits = array.flags.c_contiguous and array.flags.writeable
    return np.asarray(array) if fits else np.array(array, order="C")


def checked_labels(name: str, value: object) -> Labels:
    if not isinstance(value, np.ndarray) or value.dtype != np.uint8:
        raise TypeError(f"{name} must be a uint8 array, not {_described(value)}")
    if value.ndim != 2 or not value.size:
        raise ValueError(f"{name} must have shape (H, W) and not be empty; got {value.shape}")
    return _in_kernel_layout(value)


def checked_picture(value: object) -> Picture:
    if not isinstance(value, np.ndarray) or value.dtype != np.uint8:
        raise TypeError(f"frame must be a uint8 array, not {_described(value)}")
    if value.ndim < 2 or value.shape[2:] not in ((), (3,)) or not value.size:
        raise ValueError(f"frame must be BGR (H, W, 3) or grey (H, W), and not empty; got {value.shape}")
    return _in_kernel_layout(value)
