"""The small copies of a frame on which the default method estimates motion."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Picture
from kinefuse.kernels.compiled import f32, i32, inlined, kernel
from kinefuse.kernels.filters import blurred, halved, taps
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import clipped
from kinefuse.running import fading

WORKING_PIXELS = 48_000  # roughly; a frame is downscaled by a whole factor
DOWNSCALE_POWER = 0.54  # over a half, since a large frame shrinks to a cleaner picture and can spare more
LEAST_SIDE = 64  # working pixels; smaller frames are padded, as the flow needs a pyramid
USUAL_SPREAD, USUAL_LEVEL = 48, 128  # grey levels: the standard deviation and mean of a well-exposed picture
MOST_GAIN = 4
EXPOSURE_MEMORY = 10.0  # seconds; slow enough for the background model to follow
LUMA_BINS, CHROMA_BINS = 16, 5  # an odd count puts grey in the middle of a bin
BINS = LUMA_BINS * CHROMA_BINS**2
CHROMA_STEP = 9  # levels
_SOFTENING = taps(1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)


class WorkingFrame(NamedTuple):
    """Outlines come from the fine grid, smooth cues from the coarse one, which is half its size."""

    luma: Field  # fine
    bins: Array  # fine, uint16: each pixel's cell in a colour histogram
    coarse: tuple[Field, Field, Field]  # Y, Cr and Cb, the last two about 0
    soft: Field  # the coarse luma without aliasing, which would pass for motion as the camera pans
    grey: Picture  # the coarse luma in bytes


def downscale_factor(shape: tuple[int, ...]) -> int:
    return max(round(math.pow(shape[0] * shape[1] / WORKING_PIXELS, DOWNSCALE_POWER)), 1)


def padded(small: Picture) -> Picture:
    """To the fine grid."""
    below, beside = (max(side % 2, LEAST_SIDE - side) for side in small.shape[:2])
    if below or beside:
        small = cv2.copyMakeBorder(small, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    return small


class Exposure:
    """Stretches dark or foggy footage to the usual contrast, so that the cues mean the same in it."""

    def __init__(self) -> None:
        self._levels = np.zeros(2)
        self._started = False

    def frame(self, bgr: Picture, elapsed: float) -> WorkingFrame:
        share, self._started = fading(elapsed, EXPOSURE_MEMORY) if self._started else 1.0, True
        return _exposed(bgr, self._levels, share)


@kernel
def _exposed(bgr: Picture, levels: Array, share: float) -> WorkingFrame:
    """`levels` are the running mean and standard deviation of the brightness."""
    for k, latest in enumerate(_levels(bgr)):
        levels[k] += share * (latest - levels[k])
    gain = f32(min(max(USUAL_SPREAD / (levels[1] + 1), 1), MOST_GAIN))
    brightening = f32(min(gain, max(USUAL_LEVEL / (levels[0] + 1), 1)))
    fog = (gain - brightening) * f32(levels[0])  # which the rest of the gain takes off

    shape = bgr.shape[:2]
    luma, red, blue = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    for i in range(luma.size):
        y, cr, cb = _ycrcb(bgr.flat[3 * i], bgr.flat[3 * i + 1], bgr.flat[3 * i + 2])
        luma.flat[i] = max(gain * y - fog, f32(0))
        red.flat[i] = brightening * cr
        blue.flat[i] = brightening * cb
    bins = np.empty(shape, np.uint16)
    for i in range(bins.size):
        bins.flat[i] = i32(_bin(f32(luma.flat[i]), f32(red.flat[i]), f32(blue.flat[i])))
    coarse = halved(luma)
    grey = np.empty(coarse.shape, np.uint8)
    for i in range(grey.size):
        grey.flat[i] = i32(min(coarse.flat[i] + f32(0.5), f32(255)))
    soft = halved(blurred(luma, _SOFTENING))
    return WorkingFrame(luma, bins, (coarse, halved(red), halved(blue)), soft, grey)


@inlined
def _levels(bgr: Picture) -> tuple[float, float]:
    count, total, squares = 0, np.float64(0), np.float64(0)
    for y in range(0, bgr.shape[0], 4):
        for x in range(0, bgr.shape[1], 4):
            luma = _ycrcb(bgr[y, x, 0], bgr[y, x, 1], bgr[y, x, 2])[0]
            count, total, squares = count + 1, total + luma, squares + luma * luma
    return total / count, math.sqrt(max(squares / count - (total / count) ** 2, 0))


@formula
def _ycrcb(blue: float, green: float, red: float) -> tuple[float, float, float]:
    """As in JPEG."""
    luma = 0.114 * blue + 0.587 * green + 0.299 * red
    return luma, 0.713 * (red - luma), 0.564 * (blue - luma)


@formula
def _bin(luma: float, red: float, blue: float) -> float:
    reddish = clipped(np.floor(red / CHROMA_STEP + CHROMA_BINS / 2), 0, CHROMA_BINS - 1)
    bluish = clipped(np.floor(blue / CHROMA_STEP + CHROMA_BINS / 2), 0, CHROMA_BINS - 1)
    shade = clipped(np.floor(luma * LUMA_BINS / 256), 0, LUMA_BINS - 1)
    return shade + LUMA_BINS * (reddish + CHROMA_BINS * bluish)
