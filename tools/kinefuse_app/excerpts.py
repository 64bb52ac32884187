"""Stretches of recordings, encoded into one video that browsers play."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from kinefuse.arrays import Picture
from kinefuse.options import Options
from kinefuse.runner.segmenting import Segmented, segmented
from kinefuse.runner.sinks import drawing_of
from kinefuse.segmenter import Segmenter
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import AudioPacket, Frame, StreamInfo
from kinefuse_stream.reading.splicing import Piece, Spliced
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.formats import choose_format
from kinefuse_stream.writing.video import EXCERPT, Chapter, VideoWriter

QUALITY = 23


@dataclass(frozen=True)
class Stretch:
    pieces: tuple[Piece, ...]
    caption: Callable[[float], str] | None = None  # for a time in the video


def encode(
    target: str,
    stretches: Sequence[Stretch],
    info: StreamInfo,
    overlay: Options | None,
    chapters: Sequence[Chapter] = (),
) -> float:
    """Returns the time of the first frame, whose shape the others are fitted into."""
    first: tuple[float, tuple[int, ...]] | None = None
    chosen = choose_format(target, quality=QUALITY)
    with closing(VideoWriter(target, chosen, info, tags=EXCERPT, chapters=chapters)) as writer:
        for stretch in stretches:
            for step in _drawn(stretch.pieces, overlay):
                if isinstance(step, AudioPacket):
                    writer.write_audio(step)
                    continue
                frame, drawing = step
                first = first or (frame.time, drawing.shape)
                if drawing.shape != first[1]:
                    drawing = Drawing.of(_letterboxed(drawing.picture(), *first[1]))
                writer.write(
                    _captioned(drawing, stretch.caption(frame.time)) if stretch.caption else drawing, frame
                )
    if not first:
        raise SourceError("not one frame of it could be read")
    return first[0]


def _drawn(pieces: Sequence[Piece], overlay: Options | None) -> Iterator[tuple[Frame, Drawing] | AudioPacket]:
    footage = Spliced([replace(piece, reading=replace(piece.reading, sound=True)) for piece in pieces])
    for step in segmented(footage, Segmenter(**asdict(overlay))) if overlay else footage:
        if isinstance(step, Segmented):
            yield step.frame, drawing_of(step.result, "overlay")
        elif isinstance(step, Frame):
            yield step, Drawing.plain(step)
        elif isinstance(step, AudioPacket):
            yield step


def _letterboxed(picture: Picture, height: int, width: int) -> Picture:
    scale = min(height / picture.shape[0], width / picture.shape[1])
    fitted = cv2.resize(
        picture,
        [max(math.floor(side * scale), 1) for side in picture.shape[1::-1]],
        interpolation=cv2.INTER_AREA,
    )
    rows, columns = height - fitted.shape[0], width - fitted.shape[1]
    return cv2.copyMakeBorder(
        fitted, rows // 2, rows - rows // 2, columns // 2, columns - columns // 2, cv2.BORDER_CONSTANT
    )


def _captioned(drawing: Drawing, text: str) -> Drawing:
    """White on black, in the bottom left corner; cameras burn their own clock in at the top."""
    (height, width), scale = drawing.shape, max(min(drawing.shape) / 900, 0.35)
    (length, rise), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    label = np.zeros(
        (min(2 * rise, height // 2 * 2), min((length + rise) // 2 * 2, width // 2 * 2), 3), np.uint8
    )
    cv2.putText(
        label,
        text,
        (rise // 2, 3 * rise // 2),
        cv2.FONT_HERSHEY_SIMPLEX,
        scale,
        (255, 255, 255),
        1,
        cv2.LINE_AA,
    )
    top, patches = (height - len(label)) // 2 * 2, drawing.patches

    def picture() -> Picture:
        whole = drawing.picture().copy()
        whole[top : top + len(label), : label.shape[1]] = label
        return whole

    return Drawing(drawing.shape, picture, (lambda: [*patches(), (0, top, label)]) if patches else None)
