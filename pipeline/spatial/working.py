"""The small copies of a frame on which the default method estimates motion."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field, Picture
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.filters import RunningMean, halved
from kinefuse.pipeline.spatial.shrinking import shrunk

WORKING_PIXELS = 48_000  # roughly; a frame is shrunk by a whole factor
SHRINK_POWER = 0.54  # over a half, since a large frame shrinks to a cleaner picture and can spare more
LEAST_SIDE = 64  # working pixels; smaller frames are padded, as the flow needs a pyramid
USUAL_SPREAD, USUAL_LEVEL = 48, 128  # grey levels: the standard deviation and mean of a well-exposed picture
MOST_GAIN = 4
EXPOSURE_MEMORY = 10.0  # seconds; slow enough for the background model to follow
LUMA_BINS, CHROMA_BINS = 16, 5  # an odd count puts grey in the middle of a bin
BINS = LUMA_BINS * CHROMA_BINS**2
CHROMA_STEP = 9  # levels
_YCRCB = np.array(
    [[0.114, 0.587, 0.299], [-0.081, -0.419, 0.5], [0.5, -0.331, -0.169]]
)  # from BGR, as in JPEG


@dataclass(frozen=True)
class WorkingFrame:
    """Outlines come from the fine grid, smooth cues from the coarse one, which is half its size."""

    bgr: Picture  # fine, as it was filmed
    luma: Field  # fine
    bins: Array  # fine, uint16: each pixel's cell in a colour histogram
    coarse: Field  # (3, h/2, w/2): Y, Cr and Cb, the last two about 0
    soft: Field  # the coarse luma without aliasing, which would pass for motion as the camera pans
    coarse_bytes: Array  # the same as uint8, the last two about 128


def shrink_factor(shape: tuple[int, ...]) -> int:
    return max(round(math.pow(shape[0] * shape[1] / WORKING_PIXELS, SHRINK_POWER)), 1)


def working_picture(picture: Picture) -> Picture:
    """BGR, on the fine grid."""
    small = shrunk(picture, shrink_factor(picture.shape))
    height, width = (max(side + side % 2, LEAST_SIDE) for side in small.shape[:2])
    small = cv2.copyMakeBorder(
        small, 0, height - small.shape[0], 0, width - small.shape[1], cv2.BORDER_REPLICATE
    )
    return small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)


class Exposure:
    """Stretches dark or foggy footage to the usual contrast, so that the cues mean the same in it."""

    def __init__(self) -> None:
        self._levels: Array | None = None
        self._mean = RunningMean(EXPOSURE_MEMORY, settled=True)

    def frame(self, bgr: Picture, elapsed: float) -> WorkingFrame:
        levels = np.ravel(cv2.meanStdDev(cv2.cvtColor(bgr[::4, ::4], cv2.COLOR_BGR2GRAY)))
        self._levels = levels if self._levels is None else self._mean.blend(self._levels, levels, elapsed)
        level, spread = self._levels
        gain = min(max(USUAL_SPREAD / (spread + 1), 1), MOST_GAIN)
        brightening = min(gain, max(USUAL_LEVEL / (level + 1), 1))  # the rest of the gain takes off fog
        mixing = (_YCRCB * [[gain], [brightening], [brightening]]).astype(np.float32)
        height, width, _ = bgr.shape
        fine, bins = _exposed(bgr.reshape(-1), mixing, np.float32((brightening - gain) * level))
        coarse = halved(fine.reshape(-1, width)).reshape(3, height // 2, -1)
        as_bytes = cv2.convertScaleAbs(coarse.reshape(3, -1) + np.array([[0], [128], [128]], np.float32))
        return WorkingFrame(
            bgr,
            fine[0].reshape(height, width),
            bins.reshape(height, width),
            coarse,
            halved(cv2.GaussianBlur(fine[0].reshape(height, width), (5, 5), 0)),
            as_bytes.reshape(coarse.shape),
        )


@kernel
def _exposed(bgr: Array, mixing: Field, offset: np.float32) -> tuple[Field, Array]:
    count = len(bgr) // 3
    planes, bins = np.empty((3, count), np.float32), np.zeros(count, np.uint16)
    for channel in range(3):
        plane, (of_blue, of_green, of_red) = planes[channel], mixing[channel]
        added, least = (np.float32(0), np.float32(-128)) if channel else (offset, np.float32(0))
        for i in range(count):
            blue, green, red = np.float32(bgr[3 * i]), np.float32(bgr[3 * i + 1]), np.float32(bgr[3 * i + 2])
            plane[i] = max(of_blue * blue + of_green * green + of_red * red + added, least)
    for i in range(count):
        luma = _bin(planes[0, i], 256 / LUMA_BINS, 0, LUMA_BINS)
        reddish = _bin(planes[1, i], CHROMA_STEP, CHROMA_BINS / 2, CHROMA_BINS)
        bluish = _bin(planes[2, i], CHROMA_STEP, CHROMA_BINS / 2, CHROMA_BINS)
        bins[i] = np.int32(luma + np.float32(LUMA_BINS) * (reddish + np.float32(CHROMA_BINS) * bluish))
    return planes, bins


@kernel
def _bin(value: np.float32, step: float, zero: float, count: int) -> np.float32:
    return min(
        max(np.floor(value * np.float32(1 / step) + np.float32(zero)), np.float32(0)), np.float32(count - 1)
    )
