"""Video with an end: a file, a pipe or a download."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard

from kinefuse_stream.address import Kind, kind_of, public_name
from kinefuse_stream.limits import DEFAULT_FPS
from kinefuse_stream.reading.conversion import Orientations
from kinefuse_stream.reading.decoding import Decoder, deinterlaced
from kinefuse_stream.reading.frames import (
    SLACK,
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
from kinefuse_stream.reading.packets import Packets
from kinefuse_stream.reading.timeline import (
    Timeline,
    as_fraction,
    decoding_time,
    guessed_rate,
    is_timed,
    retimed,
    stated_rate,
)

_SPARE_FRAMES_FROM = 20  # frames a second, from which a skimmer can do without those that no other depends on
_SPARE_DETAIL_FROM = 1280 * 720  # pixels, from which shrinking hides what the deblocking filter would mend


class Recording:
    """Yields frames in order, audio if asked, and an `unreadable` notice for each gap."""

    def __init__(
        self, source: str, reading: ReadOptions, opened: tuple[InputContainer, av.VideoStream] | None = None
    ):
        self.container, self.stream = opened or open_video(source, reading)
        self._reading = reading
        self._interrupted = False
        self.passed_the_end = False  # whether it stopped at the end asked for, with more to come
        stream, container = self.stream, self.container
        timed = is_timed(container)
        rate = (stated_rate(stream) or guessed_rate(stream)) if timed else as_rate(reading.fps or DEFAULT_FPS)
        audio = _audio_stream(container) if reading.sound and not reading.live else None
        self.timeline = Timeline(rate, timed, by_decode_time=container.format.name == "avi")
        self.packets = Packets(
            container, stream, self.timeline, seekable=timed and kind_of(source) is not Kind.STDIN
        )
        self.info = StreamInfo(
            public_name(source),
            rate,
            self.packets.duration,
            pixel_aspect=as_fraction(stream.sample_aspect_ratio) or Fraction(1),
            audio=audio,
        )

    def __iter__(self) -> Iterator[Item]:
        start, end = self._reading.start, self._reading.end
        if self._reading.skim:
            self._cut_corners()
        stop = math.inf if end is None else end - SLACK
        sound_from = start - SLACK if start else -math.inf  # it can begin before the first frame
        for item in deinterlaced(self._decoded(self.packets_asked_for(exact=not self._reading.skim))):
            if isinstance(item, SourceEvent):
                if item.end > start and item.start < stop:
                    yield replace(item, start=max(item.start, start), end=min(item.end, end or math.inf))
            elif isinstance(item, Frame) and item.time >= stop:
                self.passed_the_end = True
                return
            elif item.time < stop and item.time >= (
                sound_from if isinstance(item, AudioPacket) else start - SLACK
            ):
                yield item

    def packets_asked_for(self, *, exact: bool, margin: float = 0.5) -> Iterator[av.Packet[Any] | None]:
        """As `Packets.starting_before` gives them, and then the head of the sequel."""
        reading, last = self._reading, None
        for packet in self.packets.starting_before(reading.start, reading.entry, exact=exact, margin=margin):
            if packet is not None and packet.stream_index == self.stream.index:
                last = packet
            yield packet
        if reading.sequel and last is not None and (decoded_at := decoding_time(last)) is not None:
            yield from self._head_of(reading.sequel, decoded_at + self.timeline.period)

    def _head_of(self, sequel: str, due: float) -> list[av.Packet[Any]]:
        """Moved in time, so that its first packet is `due` to be decoded then."""
        with closing(Recording(sequel, ReadOptions())) as following:
            head = following.packets.head()
            stamps = (
                None if (time := decoding_time(packet)) is None else time - n * self.timeline.period
                for n, packet in enumerate(head)
            )
            first = next((stamp for stamp in stamps if stamp is not None), None)
            return [] if first is None else [retimed(packet, self.stream, due - first) for packet in head]

    def _cut_corners(self) -> None:
        context = self.stream.codec_context
        options: dict[str, Any] = {"threads": "1"}  # skimmers run one to a core
        stamped = self.timeline.timed and self.container.format.name != "avi"
        if stamped and self.info.rate >= _SPARE_FRAMES_FROM:
            options["skip_frame"] = "noref"
        if context.width * context.height >= _SPARE_DETAIL_FROM:
            options["skip_loop_filter"] = "all"
        context.options = options

    def _decoded(self, packets: Iterable[av.Packet[Any] | None]) -> Iterator[Item]:
        decoder, timeline, in_gap = Decoder(self.stream), self.timeline, False
        orientations = Orientations()
        outputs: Iterable[av.VideoFrame | None]
        for packet in itertools.chain(packets, [Ellipsis]):
            if self._interrupted:
                return
            if packet is Ellipsis:
                outputs = decoder.decode(None)
            elif packet is None:
                outputs = decoder.distrust()
            elif packet.stream_index == self.stream.index:
                outputs = decoder.decode(packet)
            else:
                yield from self.sounds(packet)
                continue
            for stored in outputs:
                if stored is None:
                    in_gap = True
                    continue
                check_size(self.info.name, stored.width, stored.height)
                expected = timeline.next_time
                index, time = timeline.place(stored, after_gap=in_gap)
                if in_gap and time > expected + timeline.period / 2:
                    yield SourceEvent("unreadable", expected, time, "the data is damaged")
                in_gap = False
                yield Frame(index, time, stored, orientations.of(stored))
        if in_gap or self.packets.cut_short:
            reason = "the file is cut short" if self.packets.cut_short else "the data is damaged"
            end = max(
                self.packets.declared_end or 0, self.packets.reached, timeline.next_time + timeline.period
            )
            yield SourceEvent("unreadable", timeline.next_time, end, reason)

    def sounds(self, packet: av.Packet[Any]) -> Iterator[AudioPacket]:
        audio = self.info.audio
        if audio is None or packet.stream_index != audio.index or packet.pts is None:
            return
        try:
            samples = audio.codec_context.decode(packet)
        except av.FFmpegError:
            return  # a moment's silence is no reason to stop
        yield AudioPacket(self.timeline.time_of(packet), packet, samples)

    def interrupt(self) -> None:
        self._interrupted = True

    def close(self) -> None:
        self.container.close()


def _audio_stream(container: InputContainer) -> av.AudioStream | None:
    """A track that is announced but never sent has no sample rate."""
    for stream in (container.streams.best("audio"), *container.streams.audio):
        if isinstance(stream, av.AudioStream) and stream.discard != Discard.all:
            context = stream.codec_context
            if context and context.sample_rate and context.channels:
                return stream
    return None
