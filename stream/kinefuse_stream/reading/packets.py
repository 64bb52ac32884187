"""A recording's packets, from a keyframe before any given time, and how far they should reach."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import TypeGuard

import av
from av.container import InputContainer

from kinefuse_stream.reading.demuxing import Demuxer, Packet
from kinefuse_stream.reading.frames import EntryPoint
from kinefuse_stream.reading.timeline import Timeline, seconds

_FIRST_SEEK_LEAD = 1.0  # seconds; seeks land late in HEVC and fragmented MP4
_MOST_OPENING_PACKETS = 2000  # held while looking for the first frame
_ENTRY_SPACING = 5.0  # seconds
_INDEX_BYTES = 100  # a frame, at most, in the index that ends a fragmented MP4
_SOUGHT_BY_BYTES = ("mpegts", "mpeg")
_DURATION_FROM_ZERO = ("matroska", "flv", "nut")  # their writers may count it from 0, not the first packet


class Packets:
    """In what it yields, None marks a place where data was lost."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, timeline: Timeline, seekable: bool
    ) -> None:
        self._container, self._stream, self._timeline, self.seekable = container, stream, timeline, seekable
        self._format = container.format.name.partition(",")[0]
        self._demuxer = Demuxer(container, stream, timeline.period, timeline.timed)
        self._opening: list[Packet | None] | None = None
        self._rest = self._demuxer.packets()

    @property
    def duration(self) -> float | None:
        """By the header, or for MPEG-TS by FFmpeg's look at the end, which a restart misleads."""
        if not self._timeline.timed:
            return None
        if self._stream.duration:
            return seconds(self._stream.duration, self._stream.time_base)
        start, end = self._declared_span()
        if tag := re.fullmatch(r"(\d+):(\d+):([\d.]+)", self._stream.metadata.get("DURATION", "")):
            # Matroska's, for the video alone. A cutter may have left the original's in place.
            own = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
            if abs(own - end) < 1:
                start, end = seconds(self._stream.start_time or 0, self._stream.time_base), own
        return end - start or None

    def _declared_span(self) -> tuple[float, float]:
        duration, start = (
            (value or 0) / av.time_base for value in (self._container.duration, self._container.start_time)
        )
        from_zero = self._format in _DURATION_FROM_ZERO and duration > start > 0
        return start, duration if from_zero else start + duration

    @property
    def reached(self) -> float:
        return self._demuxer.last_stamp - self._timeline.origin if self._timeline.timed else 0

    @property
    def declared_end(self) -> float | None:
        """Where the header says that the file ends, in the formats whose header knows."""
        if self._format == "avi" and 0 < self._stream.frames < 2**30:  # a piped AVI claims 2**30
            return seconds(self._stream.frames, self._stream.time_base) - self._timeline.origin
        if unread := self._unread_tail():
            return self.reached * (1 + unread)
        start, end = self._declared_span()
        if self._format in ("mov", "hls", "mxf", *_DURATION_FROM_ZERO) and end > start:
            # In MP4 too, writers disagree on where a duration counts from.
            doubt = start if self._format == "mov" and 0 < start < end - start else 0
            return end - doubt - self._timeline.origin
        return None

    def _unread_tail(self) -> float:
        """Against what was read, in formats that no header gives the length of.

        A fragmented MP4 seems to end at a hole, and MPEG-TS where its video moves to another PID.
        """
        read, size = self._demuxer.position, self._container.size or 0
        index = _INDEX_BYTES * (1 + self.reached / self._timeline.period)
        unbounded = self.needs_index or (self._format == "mov" and not self._stream.frames)
        return (size - read) / read if unbounded and read and size - read > max(index, 65_536) else 0

    @property
    def cut_short(self) -> bool:
        missing = (self.declared_end or 0) - self.reached
        return self._demuxer.broke_off or missing > max(0.25, 3 * self._timeline.period)

    @property
    def needs_index(self) -> bool:
        """Whether restarts and holes can make seeking by timestamp a lottery."""
        return self._format in _SOUGHT_BY_BYTES

    def index(self) -> tuple[list[EntryPoint], float]:
        """Read through without decoding, for the entry points and the true duration. Uses up the packets."""
        entries, end = list[EntryPoint](), 0.0
        self.find_origin()
        for packet in filter(self._is_video, itertools.chain(self._opening or [], self._rest)):
            time = self._timeline.time_of(packet)
            end = max(end, time + self._timeline.period)
            due = time >= (entries[-1].time if entries else 0) + _ENTRY_SPACING
            if due and packet.is_keyframe and packet.pos is not None:
                entries.append(EntryPoint(time, packet.pos, self._demuxer.shift))
        return entries, end

    def count(self) -> int:
        """The video's packets, which this uses up."""
        return sum(map(self._is_video, self._rest))

    def find_origin(self) -> None:
        """Time 0 is that of the first frame, which only decoding can tell."""
        if self._opening is not None:
            return
        self._opening, context = [], self._stream.codec_context
        self._timeline.origin = seconds(self._stream.start_time or 0, self._stream.time_base)
        for packet in itertools.islice(self._rest, _MOST_OPENING_PACKETS):
            self._opening.append(packet)
            if packet is None:  # the first frames are lost, so go by the header
                start, end = self._declared_span()
                if self._format in _DURATION_FROM_ZERO and start < end - start:
                    self._timeline.origin = 0
                break
            try:
                frames = context.decode(packet) if self._is_video(packet) else []
            except av.FFmpegError:
                break
            if frames:
                self._timeline.origin = self._timeline.stamp_of(frames[0]) or 0
                break
        context.flush_buffers()

    def head(self) -> list[Packet]:
        """The video before the first keyframe, which only the decoder of the file before can use."""
        if not self._timeline.timed:  # and `count` needs the packets that finding the origin would take
            return []
        self.find_origin()
        video = filter(self._is_video, self._opening or [])
        head = itertools.takewhile(
            lambda each: not each.is_keyframe and self._timeline.time_of(each) < 0, video
        )
        return list(head)

    def starting_before(
        self, time: float, entry: EntryPoint | None, *, exact: bool, margin: float = 0.5
    ) -> Iterator[Packet | None]:
        """From the last keyframe that is `margin` seconds early, so that audio is not cut.

        With `exact`, frames keep their numbers at any cost. It can be called once.
        """
        self.find_origin()
        packets: Iterator[Packet | None] = itertools.chain(self._opening or [], self._rest)
        if not time or not self._timeline.timed:
            return packets
        if entry:
            self._container.seek(entry.position, unsupported_byte_offset=True)
            return self._counted_up_to(time, self._demuxer.packets(entry.shift), margin, counting=False)
        if self.seekable and not self.needs_index and (not exact or self._evenly_spaced()):
            return self._counted_up_to(time, self._sought(time), margin, counting=False)
        return self._counted_up_to(time, packets, margin, counting=True)

    def _is_video(self, packet: Packet | None) -> TypeGuard[Packet]:
        return packet is not None and packet.stream_index == self._stream.index

    def _evenly_spaced(self) -> bool:
        frames = self._stream.frames
        return frames > 0 and abs(frames - (self.duration or 0) / self._timeline.period) < 0.5

    def _counted_up_to(
        self, time: float, packets: Iterator[Packet | None], margin: float, *, counting: bool
    ) -> Iterator[Packet | None]:
        """Skip without decoding. `counting` from the top keeps frame numbers exact at any frame rate."""
        group: list[Packet | None] = []
        seen, skipped, begins = 0, 0, 0.0
        for packet in packets:
            if self._is_video(packet) and not packet.is_discard:
                at = self._timeline.time_of(packet)
                if group and group[-1] is None:  # frames are numbered across a hole as if they were there
                    counting = False
                if packet.is_keyframe and (at <= time - margin if seen else not counting and at <= time):
                    group, skipped, begins = [], seen, at
                skipped += 0 <= at < begins  # an open group's leading frames cannot be decoded
                seen += 1
                if at >= time:
                    group.append(packet)
                    break
            group.append(packet)
        self._timeline.resume(skipped if counting else None, begins)
        yield from group
        yield from packets

    def _sought(self, time: float) -> Iterator[Packet | None]:
        base, lead = self._stream.time_base, _FIRST_SEEK_LEAD
        earliest = min(self._stream.start_time or 0, 0)  # AVI refuses anything before it
        while True:
            target = self._timeline.origin + time - lead
            with contextlib.suppress(av.FFmpegError):  # as in a hole; an earlier place may do
                self._container.seek(max(int(target / seconds(1, base)), earliest), stream=self._stream)
            packets = self._demuxer.packets()
            first = next((each for each in packets if self._is_video(each) and each.is_keyframe), None)
            early_enough = first is not None and self._timeline.time_of(first) <= time
            if early_enough or lead > time + _FIRST_SEEK_LEAD:
                break
            lead *= 4
        if not early_enough:
            yield None
        yield first
        yield from packets
