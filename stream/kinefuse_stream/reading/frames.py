"""What a source yields."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from time import monotonic
from typing import Any, Literal, Protocol

import av
import cv2
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from kinefuse_stream.errors import SourceError
from kinefuse_stream.limits import size_problem

_ROTATIONS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class _Reformatters(threading.local):
    """A reformatter is costly to set up, and serves one conversion in one thread."""

    def __init__(self) -> None:
        self.full, self.small = VideoReformatter(), VideoReformatter()


_reformatters = _Reformatters()


@dataclass
class Frame:
    """A decoded frame. Its pixels are converted only when they are asked for."""

    index: int
    time: float  # seconds from the source's first frame
    stored: av.VideoFrame
    rotation: int = 0  # degrees counterclockwise that make it upright
    arrived: float = field(default_factory=monotonic)

    @cached_property
    def picture(self) -> NDArray[Any]:
        """Upright, full-range BGR."""
        return self._upright(_reformatters.full.reformat(self.stored, format="bgr24", threads=1))

    def thumbnail(self, shrink: int) -> NDArray[Any]:
        """`picture`, `shrink` times smaller, at a small part of its cost."""
        stored = self.stored
        width, height = max(stored.width // shrink, 1), max(stored.height // shrink, 1)
        return self._upright(
            _reformatters.small.reformat(stored, width, height, "bgr24", interpolation="AREA", threads=1)
        )

    def _upright(self, converted: av.VideoFrame) -> NDArray[Any]:
        pixels = converted.to_ndarray()
        return cv2.rotate(pixels, _ROTATIONS[self.rotation]) if self.rotation in _ROTATIONS else pixels


@dataclass(frozen=True)
class AudioPacket:
    """One audio packet, both as stored and decoded, since outputs differ in what they can hold."""

    time: float
    packet: "av.Packet[Any]"
    samples: list[av.AudioFrame]


@dataclass(frozen=True)
class SourceEvent:
    """News about the source itself. Times are those of its frames."""

    type: Literal["unreadable", "signal-lost", "signal-restored"]
    start: float
    end: float
    reason: str = ""


Item = Frame | AudioPacket | SourceEvent


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source."""

    start: float = 0
    end: float | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    live: bool = False
    sound: bool = False
    skim: bool = False  # for speed, frames may be left out or rough, and their numbers estimated


@dataclass(frozen=True)
class StreamInfo:
    """What is known of a source once it is open."""

    name: str  # safe to show
    rate: Fraction
    duration: float | None = None
    live: bool = False
    pixel_aspect: Fraction = Fraction(1)  # of the stored frame
    audio: av.AudioStream | None = None


class Source(Protocol):
    info: StreamInfo

    def __iter__(self) -> Iterator[Item]: ...

    def interrupt(self) -> None:
        """Ask, from any thread, that the iteration end soon."""

    def close(self) -> None: ...


def as_rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)


def check_size(name: str, width: int, height: int) -> None:
    if problem := size_problem(width, height):
        raise SourceError(f"{name}: {problem}; scale it down first")
