"""Lines a picture of the scene up with the frame, in place and in brightness."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.filters import SAMPLE_STEP, pixel_grid, quantile, sampled
from kinefuse.pipeline.flow.camera import TERMS, product, sampled_basis
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.flow.robust import robust_fit

LEAST_NOISE = 1.5  # grey levels
CONVERGED = 0.1  # fine pixels
_AFFINE = 3  # terms; the rest of the flow's estimate stands


def register(model: Field, pair: FramePair) -> tuple[Array, Array, float]:
    """Refine the flow's camera on the fine `model` itself, so that errors don't add up from frame to frame.

    Returns:
        The (2, TERMS) motion in fine pixels, the (TERMS,) gain less one, and the motion's mean size.
    """
    luma, terms = pair.now.luma, sampled_basis(*pair.texture.shape)
    rows, columns = (len(range(1, side, SAMPLE_STEP)) for side in pair.texture.shape)

    def at(down: int, across: int) -> Field:
        return luma[2 + down :: 2 * SAMPLE_STEP, 2 + across :: 2 * SAMPLE_STEP][:rows, :columns].ravel()

    observed, slopes = (
        at(0, 0),
        [(at(0, 1) - at(0, -1)) / 2 * terms[:_AFFINE], (at(1, 0) - at(-1, 0)) / 2 * terms[:_AFFINE]],
    )
    places, weights = 2 * sampled(pixel_grid(*pair.texture.shape)), 1.02 - sampled(pair.was_mover)
    motion, fit = 2 * pair.camera, np.zeros((1, 2 * _AFFINE + TERMS))

    def moved(by: Array) -> Field:
        x, y = (places - product(by, terms)).reshape(2, rows, columns)
        return cv2.remap(model, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(1, -1)

    # A lorry that fills the view can carry the flow's camera off with it; the model knows better.
    if abs(motion).max() > 1:
        motion = min(motion, 0 * motion, key=lambda by: quantile(abs(observed - moved(by)[0]), 0.3))
    for _ in range(2):
        expected = moved(motion)
        fit[0, : 2 * _AFFINE] = 0
        robust_fit(
            np.concatenate([*slopes, expected / 100 * terms]),
            observed - expected,
            weights,
            fit,
            LEAST_NOISE,
            3,
        )
        motion[:, :_AFFINE] -= fit[0, : 2 * _AFFINE].reshape(2, _AFFINE)
        if abs(fit[0, : 2 * _AFFINE]).max() < CONVERGED:
            break
    return motion, fit[0, 2 * _AFFINE :] / 100, float(abs(product(motion, terms)).mean())
