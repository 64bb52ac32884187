"""The overlay: each object tinted and outlined, with its id and its trail."""

import colorsys
import functools
from collections.abc import Collection, Mapping, Sequence

import cv2
import numpy as np

from kinefuse.arrays import Array, Box, Labels, Picture, as_bgr
from kinefuse.kernels.compiled import f32, i32, kernel
from kinefuse.objects.observation import Object
from kinefuse.objects.trails import Trail
from kinefuse.options import LAYERS, Layer
from kinefuse.render.places import Stroke, draw_stroke

TINT = 0.4
USUAL_LAYERS: tuple[Layer, ...] = ("tint", "outline", "id", "trail")
_GOLDEN = 0.618034  # steps round the colour wheel that keep neighbours in the sequence apart
_FONT = cv2.FONT_HERSHEY_SIMPLEX

type Patch = tuple[int, int, Picture]  # left and top, which are even, and the BGR pixels there
type Layers = Layer | Collection[Layer] | None


def checked_layers(draw: Layers) -> Collection[Layer]:
    layers = USUAL_LAYERS if draw is None else (draw,) if isinstance(draw, str) else draw
    if unknown := [layer for layer in layers if layer not in LAYERS]:
        raise ValueError(f"draw takes any of {', '.join(LAYERS)}; got {unknown[0]!r}")
    return layers


@functools.lru_cache(maxsize=1024)
def colour_of(number: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * _GOLDEN % 1, 0.85, 1)[::-1])


def patches(
    frame: Picture,
    labels: Labels,
    objects: Sequence[Object],
    trails: Mapping[int, Trail],
    strokes: Sequence[Stroke],
    layers: Collection[Layer],
) -> list[Patch]:
    """The parts of the overlay that differ from the frame. The rest is never touched."""
    canvas, line = np.empty((*labels.shape, 3), np.uint8), max(round(min(labels.shape) / 450), 1)
    tags = [tag(str(found.id), *_summit(labels, found), 0.15 + 0.2 * line) for found in objects]
    paths = [_path(found, trails[found.id]) for found in objects]
    captions = [_caption(stroke, labels.shape[1], 0.3 + 0.2 * line) for stroke in strokes]
    outlines = [
        [*path, found.box[:2], np.add(found.box[:2], found.box[2:]).tolist()]
        for found, path in zip(objects, paths, strict=True)
    ]
    drawn = []
    for points, (_, box) in zip(
        outlines + [stroke.points for stroke in strokes], tags + captions, strict=True
    ):
        left, top, right, bottom = _even_box([*points, box[:2], box[2:]], line + 2)
        canvas[top:bottom, left:right] = as_bgr(frame[top:bottom, left:right])
        drawn.append((left, top, canvas[top:bottom, left:right]))
    tint = TINT * ("tint" in layers)
    for found in objects:
        _tint(
            canvas,
            labels,
            found.label,
            found.box,
            colour_of(found.id),
            line,
            (tint, 1.0 if "outline" in layers else tint),
        )
    for found, label, path in zip(objects, tags, paths, strict=True):
        if "box" in layers:
            cv2.rectangle(canvas, found.box, colour_of(found.id), line)
        if "trail" in layers:
            cv2.polylines(canvas, [np.array(path, np.int32)], False, colour_of(found.id), line, cv2.LINE_AA)
        if "id" in layers:
            draw_tag(canvas, label, colour_of(found.id))
    for stroke, caption in zip(strokes, captions, strict=True):
        draw_stroke(canvas, stroke, line)
        if stroke.caption:
            draw_tag(canvas, caption, stroke.colour)
    return drawn


def _caption(stroke: Stroke, width: int, scale: float) -> tuple[Array, Box]:
    x, y = stroke.points[0]
    return tag(stroke.caption, max(min(x, width - _ink(stroke.caption, scale).shape[1]), 0), y, scale)


def tag(text: str, x: int, y: int, scale: float) -> tuple[Array, Box]:
    """The ink and the box of a tag that stands on (x, y), or hangs from the top edge if there is no room."""
    ink = _ink(text, scale)
    height, width, _ = ink.shape
    top = max(y - height, 0)
    return ink, (x, top, x + width, top + height)


def draw_tag(picture: Picture, placed: tuple[Array, Box], colour: Sequence[int]) -> None:
    ink, (left, top, right, bottom) = placed
    area = picture[top:bottom, left:right]
    area[:] = ink[: area.shape[0], : area.shape[1]] * colour


@functools.lru_cache(maxsize=1024)
def _ink(text: str, scale: float) -> Array:
    """(h, w, 1): 0 on the letters, and 1 around them."""
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    paper = np.full((height + 5, width + 4, 1), 255, np.uint8)
    cv2.putText(paper, text, (2, height + 2), _FONT, scale, (0,), 1, cv2.LINE_AA)
    return paper / 255


def _summit(labels: Labels, found: Object) -> tuple[int, int]:
    """The corner of its box can be far from the object."""
    x, y, width, _ = found.box
    return x + int((labels[y, x : x + width] == found.label).argmax()), y


def _path(found: Object, trail: Trail) -> list[tuple[int, int]]:
    """Back from the middle of its box."""
    (x, y, width, height), (_, last_x, last_y) = found.box, trail[-1]
    return [(int(x + width / 2 + u - last_x), int(y + height / 2 + v - last_y)) for _, u, v in trail[::-3]]


def _even_box(points: Sequence[Sequence[int]], margin: int) -> Box:
    """Chroma is stored for blocks of 2x2."""
    xs, ys = zip(*points, strict=True)
    left, top = max(min(xs) - margin, 0), max(min(ys) - margin, 0)
    return left // 2 * 2, top // 2 * 2, (max(xs) + margin + 2) // 2 * 2, (max(ys) + margin + 2) // 2 * 2


@kernel
def _tint(
    picture: Picture,
    labels: Labels,
    label: int,
    box: tuple[int, ...],
    colour: tuple[int, ...],
    line: int,
    shares: tuple[float, float],
) -> None:
    """`shares` of the colour are for the inside, and for the outermost `line` pixels."""
    left, top, width, height = box
    inside = np.zeros((height + 2 * line, width + 2 * line), np.uint8)
    for y in range(height):
        for x in range(width):
            at = (top + y) * labels.shape[1] + left + x
            inside.flat[(y + line) * inside.shape[1] + x + line] = labels.flat[at] == label
    for y in range(height):
        above, here, below = inside[y, line:], inside[y + line], inside[y + 2 * line, line:]
        pixels = picture[top + y, left:]
        for x in range(width):
            if here.flat[x + line]:
                share = f32(
                    shares[0] if above[x] & below[x] & here[x] & here.flat[x + 2 * line] else shares[1]
                )
                for channel in range(3):
                    old = f32(pixels[x, channel])
                    pixels[x, channel] = i32(old + share * (f32(colour[channel]) - old) + f32(0.5))
