"""A decoded frame as the segmenter takes it."""

from functools import cached_property
from typing import Any

import cv2

from kinefuse.arrays import Picture
from kinefuse.spatial.downscale import downscale
from kinefuse.spatial.images import ArrayImage
from kinefuse.spatial.working import downscale_factor
from kinefuse_stream.reading.conversion import planar
from kinefuse_stream.reading.frames import Frame


class FrameImage:
    def __init__(self, frame: Frame) -> None:
        self._frame, self.shape = frame, frame.shape

    @property
    def picture(self) -> Picture:
        return self._frame.picture

    @cached_property
    def small(self) -> Picture:
        """From the decoder's own planes where it can be, at a fifth of the cost."""
        frame, factor = self._frame, downscale_factor(self.shape)
        if factor == 1 or any(frame.orientation) or not (planes := planar(frame.stored)):
            return downscale(self.picture, factor)
        height, width = (side // factor for side in self.shape)
        step = factor // 2
        rows, columns = (side * factor // (2 * step) for side in (height, width))
        chroma = [
            cv2.resize(downscale(plane, step)[:rows, :columns], (width, height)) for plane in planes.chroma
        ]
        return cv2.transform(cv2.merge([downscale(planes.luma, factor)[:, :width], *chroma]), planes.to_bgr)

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayImage, (self.picture,)
