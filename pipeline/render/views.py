"""The pictures that `--view` chooses between."""

import colorsys
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Box, Field, Labels, Picture
from kinefuse.pipeline.objects.sighting import Stages
from kinefuse.pipeline.objects.trails import Trail

if TYPE_CHECKING:
    from kinefuse.pipeline.result import Object

TINT = 0.4
PANEL_WIDTH = 640  # pixels, at most, in the stages view
_GOLDEN = 0.618034  # steps round the colour wheel that keep neighbours in the sequence apart
_FONT = cv2.FONT_HERSHEY_SIMPLEX


@functools.lru_cache(maxsize=1024)
def colour_of(number: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * _GOLDEN % 1, 0.85, 1)[::-1])


def _bgr(frame: Picture) -> Picture:
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame.copy()


def overlay(
    frame: Picture, labels: Labels, objects: Sequence["Object"], trails: Mapping[int, Trail]
) -> tuple[Picture, list[Box]]:
    """The picture, and boxes outside which it is the frame's."""
    picture, touched = _bgr(frame), []
    line = max(round(min(labels.shape) / 450), 1)
    for found in objects:
        x, y, width, height = found.box
        box, colour = np.s_[y : y + height, x : x + width], colour_of(found.id)
        own = (labels[box] == found.label).view(np.uint8)
        tinting = np.column_stack([(1 - TINT) * np.eye(3), np.multiply(TINT, colour)])
        cv2.copyTo(cv2.transform(picture[box], tinting), own, picture[box])
        outlines, _ = cv2.findContours(own, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
        cv2.polylines(picture, outlines, True, colour, line)
    for found in objects:
        x, y, width, height = found.box
        colour, path = colour_of(found.id), np.array(trails[found.id])[::-3, 1:]
        trail = (path - path[0] + (x + width / 2, y + height / 2)).astype(np.int32)
        cv2.polylines(picture, [trail], False, colour, line, cv2.LINE_AA)
        tag = _caption(picture, str(found.id), x, y, colour, 0.15 + 0.2 * line)
        x, y, width, height = cv2.boundingRect(
            np.array([*trail, *tag, (x, y), (x + width, y + height)], np.int32)
        )
        touched.append(
            (max(x - line - 1, 0), max(y - line - 1, 0), x + width + line + 1, y + height + line + 1)
        )
    return picture, touched


def _caption(
    picture: Picture, text: str, x: int, y: int, colour: Sequence[int], scale: float
) -> list[tuple[int, int]]:
    """A tag that stands on (x, y), or hangs from the top edge if there is no room. Returns its corners."""
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    y = max(y, height + 4)
    cv2.rectangle(picture, (x, y - height - 4), (x + width + 3, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 2, y - 2), _FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return [(x, y - height - 4), (x + width + 3, y)]


def matte(labels: Labels) -> Picture:
    return cv2.threshold(labels, 0, 255, cv2.THRESH_BINARY)[1]


def cutout(frame: Picture, labels: Labels) -> Picture:
    picture = np.zeros((*labels.shape, 4), np.uint8)
    x, y, width, height = cv2.boundingRect(labels)
    if width:
        box = np.s_[y : y + height, x : x + width]
        cv2.copyTo(
            cv2.cvtColor(frame[box], cv2.COLOR_GRAY2BGRA if frame.ndim == 2 else cv2.COLOR_BGR2BGRA),
            labels[box],
            picture[box],
        )
    return picture


def stages(frame: Picture, fields: Stages, fused: Picture, objects: Sequence["Object"]) -> Picture:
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
        "frame": _bgr(cv2.resize(frame, size, interpolation=cv2.INTER_AREA)),
        "r": palette.take(regions.view(np.uint8), axis=0) // 4 * 3,
        "flow": _flow_wheel(np.array([cv2.resize(plane, size) for plane in fields.flow])),
        "x0": label_palette.take(rough.view(np.uint8), axis=0),
        "fused": cv2.resize(fused, size, interpolation=cv2.INTER_AREA),
    }
    for name, panel in panels.items():
        _caption(panel, name, 0, 0, (255, 255, 255), 0.5)
    return np.hstack(list(panels.values()))


def _flow_wheel(flow: Field) -> Picture:
    """Direction as hue and speed as saturation, against the fastest in the frame."""
    speed, degrees = cv2.cartToPolar(flow[0], flow[1], angleInDegrees=True)
    saturation = np.minimum(speed * (255 / max(float(np.quantile(speed[::8, ::8], 0.995)), 0.5)), 255)
    wheel: Picture = np.dstack([degrees / 2, saturation, np.full_like(speed, 255)]).astype(np.uint8)
    return cv2.cvtColor(wheel, cv2.COLOR_HSV2BGR)
