"""A recording's packets, from a keyframe before any given time, with an eye on what is missing."""

import itertools
from collections.abc import Iterator
from typing import Any, TypeAlias, TypeGuard

import av
import av.format
from av.container import InputContainer

from kinefuse_stream.reading.timeline import Timeline, has_flag, seconds

Packet: TypeAlias = "av.Packet[Any]"

_FIRST_SEEK_LEAD = 1.0  # seconds; seeks land late in HEVC, MPEG-TS and fragmented MP4
_MOST_ERRORS_IN_A_ROW = 100
_MOST_OPENING_PACKETS = 2000  # held while looking for the first frame
_SKIPPED_BYTES = 1024  # more than this between two Matroska blocks, with a jump in time, is a resync


class Packets:
    """In what it yields, None marks a place where data was lost."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, timeline: Timeline, seekable: bool
    ) -> None:
        self._container, self._stream, self._timeline, self.seekable = container, stream, timeline, seekable
        self._format = container.format.name.partition(",")[0]
        self._opening: list[Packet | None] | None = None
        self._rest = self._demuxed()
        self._fresh = True
        self._last_stamp = 0.0  # the end of the latest packet of any stream
        self._broke_off = False

    @property
    def duration(self) -> float | None:
        if not self._timeline.timed:
            return None
        if self._stream.duration:
            return seconds(self._stream.duration, self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def reached(self) -> float:
        return self._last_stamp - self._timeline.origin if self._timeline.timed else 0

    @property
    def declared_end(self) -> float | None:
        """Where the header says that the file ends, in the formats whose header knows."""
        duration, start = (
            (value or 0) / av.time_base for value in (self._container.duration, self._container.start_time)
        )
        if self._format == "avi" and 0 < self._stream.frames < 2**30:  # a piped AVI claims 2**30
            return seconds(self._stream.frames, self._stream.time_base) - self._timeline.origin
        if self._format in ("mov", "matroska") and duration:
            # Muxers disagree on whether a duration counts from 0 or from the first packet.
            return duration + min(start, 0) - self._timeline.origin
        return None

    @property
    def cut_short(self) -> bool:
        missing = (self.declared_end or 0) - self.reached
        return self._broke_off or missing > max(0.25, 3 * self._timeline.period)

    def runs_forwards(self) -> bool:
        """False where the clock jumps back, which makes seeking a lottery. Uses up the packets."""
        if not has_flag(self._container, av.format.Flags.ts_discont):
            return True
        stamps = (seconds(p.dts, p.time_base) for p in self._rest if self._is_video(p) and p.dts is not None)
        return all(later > earlier - 0.5 for earlier, later in itertools.pairwise(stamps))

    def find_origin(self) -> None:
        """Time 0 is that of the first frame, which only decoding can tell."""
        if self._opening is not None:
            return
        self._opening, context = [], self._stream.codec_context
        self._timeline.origin = seconds(self._stream.start_time or 0, self._stream.time_base)
        for packet in itertools.islice(self._rest, _MOST_OPENING_PACKETS):
            self._opening.append(packet)
            try:
                frames = context.decode(packet) if self._is_video(packet) else []
            except av.FFmpegError:
                break
            if frames:
                self._timeline.origin = self._timeline.stamp_of(frames[0]) or 0
                break
        context.flush_buffers()

    def starting_before(self, time: float, *, exact: bool) -> Iterator["Packet | None"]:
        fresh, self._fresh = self._fresh, False
        from_the_top = itertools.chain(self._opening or [], self._rest)
        if fresh and (not time or not self._timeline.timed):
            return from_the_top
        if fresh and (not self.seekable or (exact and not self._evenly_spaced())):
            return self._counted_up_to(time, from_the_top, margin=0.5)  # so that audio is not cut
        return self._sought(time)

    def from_keyframe(self, time: float) -> Iterator["Packet | None"]:
        """From the very last keyframe at or before `time`."""
        return self._counted_up_to(time, self._sought(time), margin=0)

    def _is_video(self, packet: "Packet | None") -> TypeGuard[Packet]:
        return packet is not None and packet.stream_index == self._stream.index

    def _evenly_spaced(self) -> bool:
        frames = self._stream.frames
        return frames > 0 and abs(frames - (self.duration or 0) / self._timeline.period) < 0.5

    def _counted_up_to(
        self, time: float, packets: Iterator["Packet | None"], margin: float
    ) -> Iterator["Packet | None"]:
        """Skip without decoding, but count, so that frame numbers stay exact at any frame rate."""
        group: list[Packet | None] = []
        seen, skipped, begins = 0, 0, 0.0
        for packet in packets:
            if self._is_video(packet) and not packet.is_discard:
                at = self._timeline.time_of(packet)
                if packet.is_keyframe and at <= time - margin and seen:
                    group, skipped, begins = [], seen, at
                skipped += 0 <= at < begins  # an open group's leading frames cannot be decoded
                seen += 1
                if at >= time:
                    group.append(packet)
                    break
            group.append(packet)
        self._timeline.resume(skipped, begins)
        yield from group
        yield from packets

    def _sought(self, time: float) -> Iterator["Packet | None"]:
        base, lead = self._stream.time_base, _FIRST_SEEK_LEAD
        while True:
            target = self._timeline.origin + time - lead
            earliest = min(self._stream.start_time or 0, 0)  # AVI refuses anything before it
            self._container.seek(max(int(target / seconds(1, base)), earliest), stream=self._stream)
            self._stream.codec_context.flush_buffers()
            packets = self._demuxed()
            first = next(
                (packet for packet in packets if self._is_video(packet) and packet.is_keyframe), None
            )
            early_enough = first is not None and self._timeline.time_of(first) <= time
            if early_enough or lead > time + _FIRST_SEEK_LEAD:
                break
            lead *= 4
        begins = time if first is None else self._timeline.time_of(first)
        self._timeline.resume(None, max(min(begins, time), 0))
        yield first
        yield from packets

    def _demuxed(self) -> Iterator["Packet | None"]:
        errors, position, video_stamp = 0, None, None
        self._broke_off = False
        while errors < _MOST_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux():
                    if not packet.size:
                        continue
                    errors = 0
                    stamp = self._timeline.time_of(packet) + self._timeline.origin
                    if self._format == "matroska" and packet.pos is not None:
                        jumped = video_stamp is not None and stamp - video_stamp > 2.5 * self._timeline.period
                        if jumped and position is not None and packet.pos - position > _SKIPPED_BYTES:
                            yield None
                        position = packet.pos + packet.size
                    if packet.stream_index == self._stream.index:
                        video_stamp = stamp
                    end = stamp + seconds(packet.duration or 0, packet.time_base)
                    self._last_stamp = max(self._last_stamp, end)
                    yield packet
                return
            except av.InvalidDataError:
                errors += 1
                yield None
            except av.FFmpegError:
                break
        self._broke_off = True
