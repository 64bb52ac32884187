"""Timestamps, as containers really have them, to frame numbers and seconds."""

import itertools
import statistics
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import av
import av.format
from av.container import InputContainer

from kinefuse_stream.limits import DEFAULT_FPS
from kinefuse_stream.reading.frames import as_rate


def has_flag(container: InputContainer, flag: av.format.Flags) -> bool:
    return flag in av.format.Flags(container.format.flags)


def is_timed(container: InputContainer) -> bool:
    """False for bare bitstreams and stills, whose timestamps FFmpeg invents."""
    bare = has_flag(container, av.format.Flags.no_timestamps)
    return not bare and not container.format.name.endswith(("_pipe", "image2"))


def stated_rate(stream: av.VideoStream) -> Fraction | None:
    """From the container's timestamps if enough were probed, or else from the codec's header."""
    guessed, average, header = (
        as_fraction(rate)
        for rate in (stream.guessed_rate, stream.average_rate, stream.codec_context.framerate)
    )
    if not average:
        return header
    # The guess is the field rate for interlaced video, and the average is too low for variable rates.
    return guessed if guessed and guessed < 1.9 * average else average


def guessed_rate(stream: av.VideoStream) -> Fraction:
    """With few packets probed, FFmpeg may take the clock's rate for the frames'."""
    guess = as_fraction(stream.guessed_rate)
    return guess if guess and guess < 1000 else as_rate(DEFAULT_FPS)


def as_fraction(ratio: Any) -> Fraction | None:
    """PyAV has a ratio of its own, which is 0/0 when unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def measured_rate(packets: Iterable[av.Packet[Any]]) -> Fraction:
    """From the usual step between a few packets."""
    stamps = sorted({seconds(packet.pts, packet.time_base) for packet in packets if packet.pts is not None})
    steps = [later - earlier for earlier, later in itertools.pairwise(stamps)]
    return as_rate(round(1 / statistics.median_low(steps), 2) if steps else DEFAULT_FPS)


def seconds(stamp: int, time_base: Any) -> float:
    return float(stamp * time_base.numerator / time_base.denominator)


def retimed(packet: av.Packet[Any], stream: av.stream.Stream, shift: float) -> av.Packet[Any]:
    """A copy of `packet` for `stream`, `shift` seconds later. Muxing alters the packet that it is given."""
    assert packet.time_base is not None
    ticks = round(shift * packet.time_base.denominator / packet.time_base.numerator)
    copy: av.Packet[Any] = av.Packet(bytes(packet))
    copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
    copy.pts, copy.dts = (None if stamp is None else stamp + ticks for stamp in (packet.pts, packet.dts))
    copy.duration = packet.duration or 0
    return copy


def decoding_time(packet: av.Packet[Any]) -> float | None:
    return None if packet.dts is None else seconds(packet.dts, packet.time_base)


def showing_time(packet: av.Packet[Any]) -> float:
    return seconds((packet.dts if packet.pts is None else packet.pts) or 0, packet.time_base)


class Timeline:
    """Counts frames, and gives each a time that starts at 0 and only rises."""

    def __init__(self, rate: Fraction, timed: bool, by_decode_time: bool = False) -> None:
        self.period = float(1 / rate)
        self.origin = 0.0  # the timestamp of time 0
        self.timed = timed
        self._by_decode_time = by_decode_time  # AVI stores no other
        self.resume(0, 0.0)

    def resume(self, index: int | None, time: float) -> None:
        """Expect the next frame at `time`; with no `index`, reckon that from its time."""
        self._index, self.next_time, self._last = index, time, -float("inf")

    def stamp_of(self, frame: av.VideoFrame) -> float | None:
        stamp = frame.dts if self._by_decode_time else frame.pts
        if not self.timed or stamp is None or not frame.time_base:
            return None
        return seconds(stamp, frame.time_base)

    def time_of(self, packet: av.Packet[Any]) -> float:
        return showing_time(packet) - self.origin

    def place(self, frame: av.VideoFrame, *, after_gap: bool) -> tuple[int, float]:
        stamp = self.stamp_of(frame)
        time = self.next_time if stamp is None else stamp - self.origin
        if after_gap and stamp is None:  # untimed packets have serial numbers, and an AVI's are as good
            time = max((frame.pts or 0) * self.period - self.origin, self.next_time + self.period)
        if time <= self._last:  # a wrong timestamp
            time = self.next_time if self._last - time > 0.5 else self._last + 0.001
        if self._index is None:
            self._index = round(time / self.period)
        elif after_gap:
            self._index += max(round((time - self.next_time) / self.period), 0)
        index, self._last = self._index, time
        self._index, self.next_time = index + 1, time + self.period
        return index, round(time, 6)
