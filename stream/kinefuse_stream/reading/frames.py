"""What a source yields."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from time import monotonic
from typing import Any, Literal, NamedTuple, Protocol

import av
from numpy.typing import NDArray

from kinefuse_stream.errors import SourceError, UsageError
from kinefuse_stream.limits import size_problem
from kinefuse_stream.reading.conversion import Orientation, to_bgr

SLACK = 1e-4  # seconds; timestamps are rounded, so --start 0.12 must still take the frame at 0.12


@dataclass
class Frame:
    """A decoded frame. Its pixels are converted only when they are asked for."""

    index: int
    time: float  # seconds from the source's first frame
    stored: av.VideoFrame
    orientation: Orientation = field(default_factory=Orientation)
    arrived: float = field(default_factory=monotonic)
    glitches: int = 0  # how often so far the picture has jumped, as damage was concealed or healed

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of `picture`."""
        height, width = self.stored.height, self.stored.width
        return (width, height) if self.orientation.transpose else (height, width)

    def is_before(self, time: float) -> bool:
        return self.time < time - SLACK

    @cached_property
    def picture(self) -> NDArray[Any]:
        """Upright, full-range BGR."""
        return self.thumbnail(1)

    def thumbnail(self, factor: int) -> NDArray[Any]:
        """`picture`, downscaled by `factor`, at a small part of its cost."""
        return self.orientation.upright(to_bgr(self.stored, factor))


@dataclass(frozen=True)
class AudioPacket:
    """One audio packet, both as stored and decoded, since outputs differ in what they can hold."""

    time: float
    packet: av.Packet[Any]
    samples: list[av.AudioFrame]


@dataclass(frozen=True)
class SourceEvent:
    """News about the source itself. Times are those of its frames."""

    type: Literal["unreadable", "signal-lost", "signal-restored"]
    start: float
    end: float
    reason: str = ""


type Item = Frame | AudioPacket | SourceEvent


class EntryPoint(NamedTuple):
    """A keyframe from which a file can be read, in a format whose timestamps cannot be sought."""

    time: float
    position: int  # in bytes
    shift: float  # seconds that are added to the timestamps there


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source."""

    start: float = 0
    end: float | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    live: bool = False
    sound: bool = False
    tapped: bool = False  # whether a live source's own packets are wanted, its sound among them
    skim: bool = False  # for speed, frames may be left out or rough, and their numbers estimated
    entry: EntryPoint | None = None  # one before `start` spares reading from the top; numbers are estimated
    sequel: str | None = None  # a file that begins with this one's last frames, up to its first keyframe

    def check(self) -> None:
        if self.start < 0 or (self.end is not None and self.end <= self.start):
            raise UsageError(f"start must be at least 0, and end after it; got {self.start:g} and {self.end}")
        if self.fps is not None and not 0.001 <= self.fps <= 1000:
            raise UsageError(f"fps must be from 0.001 to 1000; got {self.fps:g}")


@dataclass(frozen=True)
class StreamInfo:
    """What is known of a source once it is open."""

    name: str  # safe to show
    rate: Fraction
    duration: float | None = None
    live: bool = False
    pixel_aspect: Fraction = Fraction(1)  # of the stored frame
    audio: av.AudioStream | None = None
    start: float = 0  # what comes before it is only a warm-up
    spliced_audio: bool = False  # whether sound comes from several streams, with gaps and overlaps

    @property
    def period(self) -> float:
        """Seconds between frames."""
        return float(1 / self.rate)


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
