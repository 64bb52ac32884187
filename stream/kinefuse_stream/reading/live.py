"""Sources without an end."""

import contextlib
import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, Protocol

import av
from av.container import InputContainer

from kinefuse_stream.address import public_name
from kinefuse_stream.errors import SourceError
from kinefuse_stream.limits import DEFAULT_FPS
from kinefuse_stream.network import REFUSED, delays_after_refusal, network_cause, retry_delays
from kinefuse_stream.reading.conversion import Orientations
from kinefuse_stream.reading.decoding import decoded_or_none, deinterlaced
from kinefuse_stream.reading.frames import (
    AudioPacket,
    Frame,
    Item,
    ReadOptions,
    SourceEvent,
    StreamInfo,
    as_rate,
    check_size,
)
from kinefuse_stream.reading.opening import open_video
from kinefuse_stream.reading.timeline import is_timed, measured_rate, seconds, stated_rate

_CLOCK_JUMP = 5.0  # seconds by which a timestamp may disagree with the wall before it is taken for a reset
_MEASURED_PACKETS = 4  # where a stream does not state its rate
_MEASURED_ARRIVALS = 1.0  # seconds, where it has no timestamps either
# Seconds of data with no sound frame in it, before that is reported, and before we connect again.
_BLIND_AFTER, _NO_PICTURE_TIMEOUT = 2.0, 120.0
_MOST_DELAY = 4  # packets that a decoder may take in without giving a frame
_DAMAGED = "the picture is damaged"
_MOST_UNTIMED = 50  # packets that wait for a frame, to learn their times


class Tap(Protocol):
    """Is given what a source sends, on the thread that reads it."""

    def connect(self, stream: av.VideoStream | None) -> None:
        """None if its packets have no times."""

    def video(self, packet: av.Packet[Any], time: float) -> None: ...

    def audio(self, sound: AudioPacket) -> None: ...


class LiveSource:
    """A camera or a network stream. Whenever it ends or stalls, it is opened again.

    The next keyframe may be half a minute away, so only the frames that damage has hit are left out.
    Later ones carry the decoder's concealment, and show what happens in the rest of the picture.
    """

    def __init__(
        self, source: str, reading: ReadOptions, opened: tuple[InputContainer, av.VideoStream]
    ) -> None:
        self._source, self._reading = source, reading
        self._container, self._stream = opened
        self._interrupted = threading.Event()
        self._began: float | None = None  # monotonic time of the first frame
        self._index, self._time = -1, 0.0
        self._lost, self._glitches = False, 0
        self._opening: list[av.Packet[Any]] = []
        self.tap: Tap | None = None
        self.info = StreamInfo(
            public_name(source), as_rate(reading.fps) if reading.fps else self._rate(), live=True
        )

    @property
    def _timed(self) -> bool:
        """MJPEG over HTTP has invented timestamps, so its frames are stamped on arrival."""
        return is_timed(self._container) and self._container.format.name != "mpjpeg"

    def _rate(self) -> Fraction:
        packets = self._container.demux(self._stream)
        with contextlib.suppress(av.FFmpegError, OSError):  # reading will fail again, and report it
            if not self._timed and self._stream.codec_context.name == "mjpeg":
                return _arrival_rate(packets)
            if stated := stated_rate(self._stream):
                return stated
            self._opening.extend(itertools.islice(packets, _MEASURED_PACKETS))
        return measured_rate(self._opening)

    def __iter__(self) -> Iterator[Item]:
        start, end = self._reading.start, self._reading.end
        for item in deinterlaced(self._for_ever()):
            if isinstance(item, Frame) and end is not None and item.time >= end:
                return
            if not isinstance(item, Frame) or item.time >= start:
                yield item

    def _for_ever(self) -> Iterator[Item]:
        delays = retry_delays()
        while not self._interrupted.is_set():
            reason, first = "the stream ended", self._index
            try:
                yield from self._one_connection()
            except SourceError:
                raise
            except (av.FFmpegError, OSError) as error:
                reason = network_cause(error).partition(";")[0]
            self._container.close()
            yield from self._lose_signal(reason)
            delays = retry_delays() if self._index > first else delays
            yield from self._reconnect(delays)

    def _reconnect(self, usual: Iterator[float]) -> Iterator[SourceEvent]:
        delays, patient, was_refused = usual, delays_after_refusal(), False
        while not self._interrupted.wait(next(delays)):
            try:
                self._container, self._stream = open_video(self._source, self._reading)
                return
            except SourceError as error:
                delays = patient if REFUSED in str(error) else usual
            if delays is patient and not was_refused:  # only the owner can mend that
                was_refused = True
                yield SourceEvent("signal-lost", self._time, self._time, REFUSED)

    def _lose_signal(self, reason: str) -> Iterator[SourceEvent]:
        if not self._lost and not self._interrupted.is_set():
            self._lost = True
            yield SourceEvent("signal-lost", self._time, self._time, reason)

    def _one_connection(self) -> Iterator[Item]:
        context, orientations = self._stream.codec_context, Orientations()
        self._offset: float | None = None  # from the stream's timestamps to our times
        hit = smeared = False
        last_frame, fruitless = time.monotonic(), 0  # packets since then
        if self.tap:
            self.tap.connect(self._stream if self._timed else None)
        untimed: deque[av.Packet[Any]] = deque(maxlen=_MOST_UNTIMED)
        for packet in self._packets():
            if packet.stream_index != self._stream.index:
                self._hear(packet)
                continue
            frames, fruitless = decoded_or_none(context, packet), fruitless + 1
            hit |= frames is None
            if self.tap and self._timed:
                untimed.append(packet)
            for stored in frames or ():
                if stored.is_corrupt:
                    hit = True
                    continue
                expected = self._time + self.info.period
                if not self._advance_clock(stored):
                    return
                if self._lost:
                    self._lost = False
                    yield SourceEvent("signal-restored", self._time, self._time)
                elif hit and self._index and self._time > expected + 0.5 / self.info.rate:
                    yield SourceEvent("unreadable", expected, self._time, _DAMAGED)
                self._hand_over(untimed)
                check_size(self.info.name, stored.width, stored.height)
                self._glitches += hit or (smeared and stored.key_frame)
                yield Frame(
                    self._index,
                    round(self._time, 6),
                    stored,
                    orientations.of(stored),
                    glitches=self._glitches,
                )
                hit, smeared = False, (hit or smeared) and not stored.key_frame
                last_frame, fruitless = time.monotonic(), 0
            waited = time.monotonic() - last_frame
            if waited > _BLIND_AFTER and fruitless > _MOST_DELAY and self._index >= 0:
                yield from self._lose_signal(_DAMAGED)
            if waited > _NO_PICTURE_TIMEOUT:
                return

    def _time_of(self, packet: av.Packet[Any]) -> float | None:
        """It is known only once a frame has set the clock."""
        if self._offset is None or packet.pts is None:
            return None
        return seconds(packet.pts, packet.time_base) + self._offset

    def _hand_over(self, packets: deque[av.Packet[Any]]) -> None:
        """RTSP gives its first packet no time, so that is put a frame before this one."""
        while self.tap and packets and self._offset is not None:
            time = self._time_of(packet := packets.popleft())
            self.tap.video(packet, self._time - self.info.period if time is None else time)

    def _hear(self, packet: av.Packet[Any]) -> None:
        context = self._container.streams[packet.stream_index].codec_context
        if (
            self.tap
            and isinstance(context, av.AudioCodecContext)
            and (time := self._time_of(packet)) is not None
        ):
            with contextlib.suppress(av.FFmpegError):  # a moment's silence is no reason to stop
                self.tap.audio(AudioPacket(time, packet, context.decode(packet)))

    def _advance_clock(self, stored: av.VideoFrame) -> bool:
        """Move on to this frame's number and time. False if we were interrupted in waiting for it."""
        now, in_bursts = time.monotonic(), self._container.format.name == "hls"
        self._began = now if self._began is None else self._began
        at = wall = now - self._began
        if self._timed and stored.pts is not None:
            stamp = seconds(stored.pts, stored.time_base)
            latest = max(self._time, 0 if in_bursts else wall) + _CLOCK_JUMP
            if self._offset is None or not self._time - 0.5 < stamp + self._offset < latest:
                lost = self._offset is None and self._index >= 0
                self._index += lost * max(round((wall - self._time) * self.info.rate) - 1, 0)
                self._offset = max(wall, self._time) - stamp
            at = stamp + self._offset
        self._index += 1
        self._time = max(at, self._time + 0.001) if self._index else 0.0
        return not (in_bursts and self._interrupted.wait(min(at - wall, 1)))

    def _packets(self) -> Iterator[av.Packet[Any]]:
        while not self._interrupted.is_set():
            try:
                opening, self._opening = self._opening, []
                streams = (self._stream, *self._container.streams.audio[: bool(self.tap)])
                for packet in itertools.chain(opening, self._container.demux(streams)):
                    if self._interrupted.is_set():
                        return
                    if packet.size:
                        yield packet
                return
            except BlockingIOError:  # how macOS says "no frame yet"
                self._interrupted.wait(0.003)

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._container.close()


def _arrival_rate(packets: Iterator[av.Packet[Any]]) -> Fraction:
    """By the wall, from the first packet that had to be waited for: those before it had piled up."""
    arrivals, asked = list[float](), time.monotonic()
    deadline = asked + 3 * _MEASURED_ARRIVALS
    for _ in packets:
        now = time.monotonic()
        if arrivals or now - asked > 0.005 or now > deadline:
            arrivals.append(now)
        asked = now
        if len(arrivals) > 1 and (span := now - arrivals[0]) >= _MEASURED_ARRIVALS:
            rate = (len(arrivals) - 1) / span
            return as_rate(round(rate) if rate > 3 else round(rate, 1) or rate)
    return as_rate(DEFAULT_FPS)
