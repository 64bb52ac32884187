"""The last seconds of a video as packets, so that a clip can begin in the past."""

import io
import itertools
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import av

from kinefuse_stream.reading.frames import AudioPacket, Frame, Item, Source, StreamInfo
from kinefuse_stream.reading.live import LiveSource
from kinefuse_stream.reading.timeline import seconds
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.encoding import VideoTrack
from kinefuse_stream.writing.formats import FORMATS, MP4_CODECS

REMEMBERED = 9.0  # seconds: a clip's padding, and the most by which an event starts before it is confirmed
MOST_BYTES = 48_000_000
QUALITY = 23


@dataclass(frozen=True, eq=False)
class Coding:
    """What a run of packets needs to be played. It outlives the connection that they came by."""

    template: av.VideoStream
    period: float  # seconds
    width: int  # the template may have been made before a frame told these
    height: int
    reordering: int  # frames


class VideoPacket(NamedTuple):
    time: float
    packet: av.Packet[Any]
    coding: Coding


class Tape:
    """One thread adds to it, and any may read it. Each entry has a number."""

    def __init__(self, info: StreamInfo) -> None:
        self._info, self._lock = info, threading.Lock()
        self._entries: deque[VideoPacket | AudioPacket] = deque()
        self._keyframes: deque[tuple[int, float]] = deque()  # their numbers and times
        self._first = self._connected = self._bytes = 0
        self._form: tuple[int, ...] = ()
        self._track: VideoTrack | None = None
        self.has_sound = self.is_copying = False

    def connect(self, stream: av.VideoStream | None) -> None:
        self._stream, self._form, self._connected = stream, (), self._first + len(self._entries)
        self.is_copying = stream is not None and stream.codec_context.codec.canonical_name in MP4_CODECS

    def video(self, packet: av.Packet[Any], time: float) -> None:
        if not (self._stream and self.is_copying):
            return
        context = self._stream.codec_context
        if (form := (context.width, context.height, context.reorder_depth)) != self._form:
            template = av.open(io.BytesIO(), "w", "mp4").add_stream_from_template(self._stream, opaque=True)
            self._form, self._coding = form, Coding(template, self._info.period, *form)
        self._add(VideoPacket(time, packet, self._coding))

    def audio(self, sound: AudioPacket) -> None:
        self.has_sound = True
        self._add(sound)

    def encode(self, drawing: Drawing, frame: Frame) -> None:
        """For pictures that come in no codec that a clip can hold."""
        if not self._track:
            home = av.open(io.BytesIO(), "w", "mp4")  # never fed; gives the encoder MP4's settings
            chosen = replace(FORMATS["mp4"], quality=QUALITY)
            self._track = VideoTrack(home, chosen, self._info, drawing.shape, frame, low_delay=True)
            home.start_encoding()
            context = self._track.stream.codec_context
            self._encoded = Coding(self._track.stream, self._info.period, context.width, context.height, 0)
        for packet in self._track.encode(drawing, frame, frame.time):
            self._add(VideoPacket(seconds(packet.pts or 0, packet.time_base), packet, self._encoded))

    def keyframe_before(self, time: float) -> int:
        """Its number, or failing that the oldest entry's. What came before an outage does not count."""
        with self._lock:
            return max(
                self._first, self._connected, *(number for number, at in self._keyframes if at <= time)
            )

    def since(self, number: int) -> tuple[int, list[VideoPacket | AudioPacket]]:
        """The number that the next entry will have, and those from `number` on that are still here."""
        with self._lock:
            end = self._first + len(self._entries)
            return end, list(itertools.islice(reversed(self._entries), end - number))[::-1]

    def _add(self, entry: VideoPacket | AudioPacket) -> None:
        with self._lock:
            if isinstance(entry, VideoPacket) and entry.packet.is_keyframe:
                self._keyframes.append((self._first + len(self._entries), entry.time))
            self._entries.append(entry)
            self._bytes += entry.packet.size
            while len(self._keyframes) > 1 and self._keyframes[1][1] < entry.time - REMEMBERED:
                self._keyframes.popleft()
            while self._bytes > MOST_BYTES or (self._keyframes and self._first < self._keyframes[0][0]):
                self._bytes -= self._entries.popleft().packet.size
                self._first += 1
                if self._keyframes and self._keyframes[0][0] < self._first:
                    self._keyframes.popleft()


class Taped:
    """A source that also feeds a tape: with its own packets where it can, and else with its frames."""

    def __init__(self, source: Source) -> None:
        self._source, self.info, self.tape = source, source.info, Tape(source.info)
        if isinstance(source, LiveSource):
            source.tap = self.tape

    def __iter__(self) -> Iterator[Item]:
        for item in self._source:
            if isinstance(item, Frame) and not self.tape.is_copying:
                self.tape.encode(Drawing.plain(item), item)
            yield item

    def interrupt(self) -> None:
        self._source.interrupt()

    def close(self) -> None:
        self._source.close()
