"""Soft edges: near an outline, a pixel is a mixture of the colours on its two sides."""

from collections.abc import Sequence

import cv2
import numpy as np

from kinefuse.arrays import Labels, Picture, as_bgr
from kinefuse.kernels.compiled import f32, i32, kernel
from kinefuse.objects.observation import Object

ALIKE = 3 * 20.0**2  # square levels; where the two sides differ by less, the picture cannot tell them apart


def matte(frame: Picture, labels: Labels, objects: Sequence[Object]) -> Picture:
    alpha, reach = np.zeros_like(labels), max(round(min(labels.shape) / 360), 1) + 1
    for x, y, width, height in (found.box for found in objects):
        # What lies within twice the reach of the box is right, given as much again around it.
        top, left = max(y - 4 * reach, 0), max(x - 4 * reach, 0)
        box = np.s_[top : y + height + 4 * reach, left : x + width + 4 * reach]
        hard = cv2.threshold(labels[box], 0, 255, cv2.THRESH_BINARY)[1]
        soft = cv2.blur(hard, (2 * reach + 1,) * 2)
        mixed = cv2.GaussianBlur(_unmixed(np.ascontiguousarray(as_bgr(frame[box])), soft, reach), (3, 3), 0.6)
        inner = np.s_[
            max(y - reach, 0) - top : y + height + reach - top,
            max(x - reach, 0) - left : x + width + reach - left,
        ]
        alpha[box][inner] = mixed[inner]
    return alpha


@kernel
def _unmixed(bgr: Picture, soft: Picture, reach: int) -> Picture:
    """The blurred mask is the prior. It bounds the answer too, so no speck appears off the outline."""
    alpha, (height, width), sums = soft.copy(), soft.shape, np.empty((2, 4), np.float32)
    for y in range(height):
        for x in range(width):
            if soft[y, x] == 0 or soft[y, x] == 255:
                continue
            sums.fill(1e-3)
            for step in range(9):
                row = min(max(y + (step // 3 - 1) * (reach + 1), 0), height - 1)
                column = min(max(x + (step % 3 - 1) * (reach + 1), 0), width - 1)
                side, weight = i32(soft[row, column] > 127), (f32(soft[row, column]) / 127.5 - 1.0) ** 2
                for channel in range(3):
                    sums[side, channel] += weight * f32(bgr[row, column, channel])
                sums[side, 3] += weight
            prior = f32(soft[y, x]) / 255.0
            along, apart = ALIKE * min(max(2.0 * prior - 0.5, 0.0), 1.0), ALIKE
            for channel in range(3 * (min(sums[0, 3], sums[1, 3]) > 0.1)):
                scene = sums[0, channel] / sums[0, 3]
                contrast = sums[1, channel] / sums[1, 3] - scene
                along = along + contrast * (f32(bgr[y, x, channel]) - scene)
                apart = apart + contrast * contrast
            least, most = max(2.0 * prior - 1.0, 0.0), min(2.0 * prior, 1.0)
            alpha[y, x] = i32(255.0 * min(max(along / apart, least), most) + 0.5)
    return alpha


def cutout(frame: Picture, alpha: Picture) -> Picture:
    picture = np.zeros((*alpha.shape, 4), np.uint8)
    x, y, width, height = cv2.boundingRect(alpha)
    if width:
        box = np.s_[y : y + height, x : x + width]
        cv2.copyTo(cv2.merge([as_bgr(frame[box]), alpha[box]]), alpha[box], picture[box])
    return picture
