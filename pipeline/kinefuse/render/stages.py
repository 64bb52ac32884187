"""The paper's Fig. 1, as a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from kinefuse.arrays import Field, Picture, as_bgr
from kinefuse.objects.observation import Object, Stages
from kinefuse.render.overlay import colour_of, draw_tag, tag

PANEL_WIDTH = 640  # pixels, at most, in the stages view


def stages(frame: Picture, fields: Stages, fused: Picture, objects: Sequence[Object]) -> Picture:
    """Frame, r, flow, x0 and the fused field, side by side."""
    height, width = frame.shape[:2]
    scale = min(PANEL_WIDTH / max(width, height), 1)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    palette = np.array([colour_of(number) for number in range(256)], np.uint8)
    regions, rough = (
        cv2.resize(field, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for field in (fields.regions, fields.rough)
    )
    label_palette = np.full((256, 3), 128, np.uint8)
    label_palette[0] = 0
    for found in objects:
        label_palette[found.label] = colour_of(found.id)
    panels = {
        "frame": as_bgr(cv2.resize(frame, size, interpolation=cv2.INTER_AREA)),
        "r": palette.take(regions.view(np.uint8), axis=0) // 4 * 3,
        "flow": _flow_wheel(np.array([cv2.resize(plane, size) for plane in fields.flow])),
        "x0": label_palette.take(rough.view(np.uint8), axis=0),
        "fused": cv2.resize(fused, size, interpolation=cv2.INTER_AREA),
    }
    for name, panel in panels.items():
        draw_tag(panel, tag(name, 0, 0, 0.5), (255, 255, 255))
    return np.hstack(list(panels.values()))


def _flow_wheel(flow: Field) -> Picture:
    """Direction as hue and speed as saturation, against the fastest in the frame."""
    speed, degrees = cv2.cartToPolar(flow[0], flow[1], angleInDegrees=True)
    saturation = np.minimum(speed * (255 / max(float(np.quantile(speed[::8, ::8], 0.995)), 0.5)), 255)
    wheel: Picture = np.dstack([degrees / 2, saturation, np.full_like(speed, 255)]).astype(np.uint8)
    return cv2.cvtColor(wheel, cv2.COLOR_HSV2BGR)
