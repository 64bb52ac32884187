"""The paper's closing proposal: its fusion, for label fields that have nothing to do with motion."""

import cv2
import numpy as np

from kinefuse.arrays import Labels, Picture, as_bgr, checked_labels, checked_picture
from kinefuse.fusion.vote import fuse_in_place
from kinefuse.options import checked_option
from kinefuse.spatial.colour import ColourClasses, regions_on_demand
from kinefuse.spatial.working import downscale_factor


def refine(frame: Picture, labels: Labels, *, window: int | None = None, sweeps: int = 3) -> Labels:
    """Snap a rough label field to the frame's edges.

    Args:
        frame: uint8, BGR (H, W, 3) or grey (H, W).
        labels: uint8 or bool, of the same view at any size: a subtractor's mask, quantised
            disparity, a network's small output. Values are names; none is special.
        window: The fusion window in the frame's pixels. It should span twice the error of the
            outlines. By default it follows the frame's size and how much `labels` is enlarged.
        sweeps: The most sweeps to make.

    Returns:
        uint8 (H, W), holding only values that `labels` holds.
    """
    frame = checked_picture(frame)
    is_mask = getattr(labels, "dtype", None) == np.bool_
    labels = checked_labels("labels", labels.view(np.uint8) if is_mask else labels)
    height, width = frame.shape[:2]
    factor = downscale_factor(frame.shape)
    if window is None:
        window = min(max(2 * factor + 9, 2 * round(width / labels.shape[1]) + 3), 63)
    window, sweeps = checked_option("window", window), checked_option("sweeps", sweeps)
    refined = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    colours = ColourClasses()
    colours.fit(as_bgr(frame[::factor, ::factor]), refined[::factor, ::factor])
    fuse_in_place(regions_on_demand(frame, colours.table, window // 2), refined, window, sweeps)
    return refined
