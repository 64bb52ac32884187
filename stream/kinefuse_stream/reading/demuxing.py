"""A recording's packets on one rising clock, with the places marked where the demuxer lost data."""

import itertools
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import av.format
from av.container import InputContainer

from kinefuse_stream.reading.complaints import complained, complaints
from kinefuse_stream.reading.timeline import decoding_time, has_flag, seconds, showing_time

type Packet = av.Packet[Any]

_BYTES_PER_ERROR = 4096  # at least; so a hole of any size is crossed, and a demuxer that is stuck is left
_SPARE_ERRORS = 1000
_SILENT_SKIP = 32_768  # bytes between two packets
_MARK_REACH = 3  # packets; MPEG-TS's mark comes that far ahead of the break in its continuity counter
# Seconds by which the clock must jump for a restart of the recorder: back; ahead at a clean joint; ahead.
_RESTART_BACK, _RESTART_AT_JOINT, _RESTART_AHEAD = 0.5, 30, 3600


class Demuxer:
    """In what it yields, None marks a place where data was lost."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, period: float, timed: bool) -> None:
        self._container, self._video, self._period, self._timed = container, stream.index, period, timed
        self._serials = itertools.count()
        self._may_restart = has_flag(container, av.format.Flags.ts_discont)
        self.shift = 0.0  # seconds that are being added to the timestamps
        self.last_stamp = 0.0  # the end of the latest packet of any stream
        self.broke_off = False
        self.position = 0  # bytes; where the furthest packet so far ends
        # An MPEG program stream's demuxer skips any amount of damage without a word.
        self._is_playlist = container.format.name == "hls"
        self._skips_in_silence = container.format.name == "mpeg"

    def packets(self, shift: float = 0) -> Iterator[Packet | None]:
        self.shift, self.broke_off = shift, False
        self._steps = deque([self._period], maxlen=30)
        self._decoded_at: float | None = None  # the video's latest decoding time
        self._shown_at, self._restarted = 0.0, False
        self._suspect, self._lost = 0, False  # for how many more packets a jump is suspect; whether data went
        for packet in self._with_marks_judged(self._as_stored()):
            if packet is None:
                self._suspect, self._lost = _MARK_REACH, True
                yield None
                continue
            if packet.pos is not None:
                if self._skips_in_silence and packet.pos - self.position > _SILENT_SKIP:
                    self._suspect = _MARK_REACH
                self.position = max(self.position, packet.pos + packet.size)
            if packet.stream_index != self._video:
                if not self._is_from_another_recording(packet):
                    yield self._retimed(packet)
                continue
            if not self._timed:  # a serial number tells how many frames damage has cost
                packet.pts = next(self._serials)
            elif self._follow_clock(packet):
                yield None
            self._suspect = _MARK_REACH if packet.is_corrupt else max(self._suspect - 1, 0)
            self._lost &= self._suspect > 0
            yield self._retimed(packet)

    def _follow_clock(self, packet: Packet) -> bool:
        """Close the gap that a restart leaves. True if frames are missing before this one."""
        stored, last, missing = decoding_time(packet), self._decoded_at, False
        if stored is None:
            return False
        if last is not None:
            step = stored + self.shift - last
            at_joint = self._suspect and packet.is_keyframe and not self._lost
            ahead = _RESTART_AT_JOINT if at_joint else _RESTART_AHEAD
            if step < -_RESTART_BACK or (self._may_restart and step > ahead):
                self.shift = max(last - stored, self._shown_at - showing_time(packet)) + self._period
                self._restarted, missing = True, not packet.is_keyframe
            elif self._suspect and step > 1.5 * max(self._steps):
                missing = True
            elif self._is_playlist and packet.is_keyframe and step > 1 + 4 * max(self._steps):
                missing = True  # a segment could not be had
            elif step > 0:
                self._steps.append(step)
        self._decoded_at = stored + self.shift
        self._shown_at = max(self._shown_at, showing_time(packet) + self.shift)
        return missing

    def _is_from_another_recording(self, sound: Packet) -> bool:
        """Around a restart, sound can come early, and the parser's last packet comes late."""
        late, self._restarted = self._restarted, False
        stored, video = decoding_time(sound), self._decoded_at
        if not self._may_restart or stored is None or video is None:
            return False
        return late or abs(stored + self.shift - video) > _RESTART_AT_JOINT

    def _retimed(self, packet: Packet) -> Packet:
        if self.shift:
            ticks = round(self.shift / seconds(1, packet.time_base))
            packet.pts, packet.dts = (None if at is None else at + ticks for at in (packet.pts, packet.dts))
        end = showing_time(packet) + seconds(packet.duration or 0, packet.time_base)
        self.last_stamp = max(self.last_stamp, end)
        return packet

    def _with_marks_judged(self, packets: Iterator[Packet | None]) -> Iterator[Packet | None]:
        """A packet marked as corrupt is a loss, unless what follows is the start of another file."""
        held: list[Packet] = []  # from a marked one on
        for packet in packets:
            is_video = packet is not None and packet.stream_index == self._video
            if packet is None:
                held = []
            elif held or (is_video and packet.is_corrupt):
                held.append(packet)
                since = sum(each.stream_index == self._video for each in held)
                at_joint = is_video and since > 1 and (packet.is_keyframe or self._counts_afresh(packet))
                if at_joint or since == _MARK_REACH:
                    yield from held if at_joint else [None, *held[1:]]
                    held = []
                continue
            yield packet
        if held:
            yield None
            yield from held[1:]

    def _counts_afresh(self, packet: Packet) -> bool:
        """Whether MPEG-TS's continuity counter is 0 there. If we cannot look, the decoder must judge."""
        path = self._container.name.removeprefix("file:")
        if packet.pos is None or self._container.format.name != "mpegts" or not os.path.isfile(path):
            return True
        with Path(path).open("rb") as file:
            file.seek(packet.pos)
            header = file.read(8).partition(b"\x47")[2]
        return len(header) > 2 and not header[2] & 15

    def _as_stored(self) -> Iterator[Packet | None]:
        container, errors = self._container, 0
        packets, name = container.demux(), container.format.name
        while errors < _SPARE_ERRORS + max(container.size or 0, 0) // _BYTES_PER_ERROR:
            try:
                with complaints() as log:
                    packet = next(packets, None)
            except av.InvalidDataError, BlockingIOError:  # the second is MPEG-TS finding no sync byte
                packets, errors = container.demux(), errors + 1
                yield None
                continue
            except av.FFmpegError, OSError:
                break
            if complained(log, name):
                yield None
            if packet is None:
                return
            if packet.size:
                errors = 0
                yield packet
        self.broke_off = True
