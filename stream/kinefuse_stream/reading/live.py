"""Sources without an end, and recordings that stand in for them."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer

from kinefuse_stream.address import public_name
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.decoding import Decoder, deinterlaced
from kinefuse_stream.reading.frames import (
    Frame,
    Item,
    ReadOptions,
    Source,
    SourceEvent,
    StreamInfo,
    as_rate,
    check_size,
)
from kinefuse_stream.reading.opening import network_cause, open_video
from kinefuse_stream.reading.timeline import is_timed, measured_rate, seconds, stated_rate

FIRST_RETRY, LONGEST_RETRY = 0.1, 1.0  # seconds; short, so that we are back soon after the server
_CLOCK_JUMP = 5.0  # seconds by which a timestamp may disagree with the wall before it is taken for a reset
_MEASURED_PACKETS = 4  # where a stream does not state its rate
_NO_PICTURE_TIMEOUT = 30.0  # seconds of data with no frame in it


def retry_delays() -> Iterator[float]:
    delay = FIRST_RETRY
    while True:
        yield delay
        delay = min(2 * delay, LONGEST_RETRY)


class LiveSource:
    """A camera or a network stream. Whenever it ends or stalls, it is opened again."""

    def __init__(
        self, source: str, reading: ReadOptions, opened: tuple[InputContainer, av.VideoStream]
    ) -> None:
        self._source, self._reading = source, reading
        self._container, self._stream = opened
        self._interrupted = threading.Event()
        self._began: float | None = None  # monotonic time of the first frame
        self._index, self._time = -1, 0.0
        self._opening: list[av.Packet[Any]] = []
        rate = as_rate(reading.fps) if reading.fps else stated_rate(self._stream) or self._measured_rate()
        self.info = StreamInfo(public_name(source), rate, live=True)

    def _measured_rate(self) -> Fraction:
        with contextlib.suppress(av.FFmpegError):  # reading will fail again, and report it
            for packet in itertools.islice(self._container.demux(self._stream), _MEASURED_PACKETS):
                self._opening.append(packet)
        return measured_rate(self._opening)

    def __iter__(self) -> Iterator[Item]:
        start, end = self._reading.start, self._reading.end
        for item in deinterlaced(self._for_ever()):
            if isinstance(item, Frame) and end is not None and item.time >= end:
                return
            if not isinstance(item, Frame) or item.time >= start:
                yield item

    def _for_ever(self) -> Iterator[Item]:
        lost_at: float | None = None
        delays = retry_delays()
        while not self._interrupted.is_set():
            reason = "the stream ended"
            try:
                for frame in self._one_connection():
                    if lost_at is not None:
                        yield SourceEvent("signal-restored", frame.time, frame.time)
                        lost_at, delays = None, retry_delays()
                    yield frame
            except av.FFmpegError as error:
                reason = network_cause(error).partition(";")[0]
            self._container.close()
            if lost_at is None and not self._interrupted.is_set():
                lost_at = self._time
                yield SourceEvent("signal-lost", lost_at, lost_at, reason)
            while not self._interrupted.wait(next(delays)):
                try:
                    self._container, self._stream = open_video(self._source, self._reading)
                    break
                except SourceError:
                    continue

    def _one_connection(self) -> Iterator[Frame]:
        # MJPEG over HTTP has invented timestamps, so its frames are stamped on arrival.
        timed = is_timed(self._container) and self._container.format.name != "mpjpeg"
        in_bursts = self._container.format.name == "hls"
        offset: float | None = None
        for stored in self._decoded():
            now = time.monotonic()
            self._began = now if self._began is None else self._began
            at = wall = now - self._began
            if timed and stored.pts is not None:
                stamp = seconds(stored.pts, stored.time_base)
                latest = max(self._time, 0 if in_bursts else wall) + _CLOCK_JUMP
                if offset is None or not self._time - 0.5 < stamp + offset < latest:
                    lost = offset is None and self._index >= 0
                    self._index += lost * max(round((wall - self._time) * self.info.rate) - 1, 0)
                    offset = max(wall, self._time) - stamp
                at = stamp + offset
                if in_bursts and self._interrupted.wait(min(at - wall, 1)):
                    return
            self._index += 1
            self._time = max(at, self._time + 0.001) if self._index else 0.0
            check_size(self.info.name, stored.width, stored.height)
            yield Frame(self._index, round(self._time, 6), stored, round(stored.rotation) % 360)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        decoder, last_picture = Decoder(self._stream), time.monotonic()
        while time.monotonic() - last_picture < _NO_PICTURE_TIMEOUT:
            try:
                opening, self._opening = self._opening, []
                for packet in itertools.chain(opening, self._container.demux(self._stream)):
                    if self._interrupted.is_set() or time.monotonic() - last_picture > _NO_PICTURE_TIMEOUT:
                        return
                    for stored in decoder.decode(packet) if packet.size else ():
                        if stored is not None:
                            yield stored
                            last_picture = time.monotonic()
                return
            except BlockingIOError:  # how macOS says "no frame yet"
                if self._interrupted.wait(0.003):
                    return

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._container.close()


class Paced:
    """A recording, delivered no faster than it was filmed."""

    def __init__(self, recording: Source, *, live: bool) -> None:
        self._recording = recording
        self._interrupted = threading.Event()
        self.info = replace(recording.info, live=live, audio=None if live else recording.info.audio)

    def __iter__(self) -> Iterator[Item]:
        began: float | None = None
        for item in self._recording:
            if isinstance(item, Frame):
                began = time.monotonic() - item.time if began is None else began
                if self._interrupted.wait(began + item.time - time.monotonic()):
                    return
                item.arrived = time.monotonic()
            yield item

    def interrupt(self) -> None:
        self._interrupted.set()
        self._recording.interrupt()

    def close(self) -> None:
        self._recording.close()
