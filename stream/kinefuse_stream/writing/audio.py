"""Carries a source's audio into an output."""

from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from kinefuse_stream.reading.frames import AudioPacket
from kinefuse_stream.reading.timeline import seconds
from kinefuse_stream.writing.encoding import retimed

_ENCODERS = {"opus": "libopus", "mp3": "libmp3lame"}
_RATE = 48000  # every encoder that we transcode to takes it


class AudioTrack:
    """Copies the packets where the container takes their codec, and transcodes them otherwise."""

    def __init__(self, container: OutputContainer, source: av.AudioStream, accepted: tuple[str, ...]) -> None:
        self._copying = source.codec_context.codec.canonical_name in accepted
        self._last_time = -float("inf")
        self._source_rate = source.codec_context.sample_rate
        self._next_sample: int | None = None
        if self._copying:
            self._stream = container.add_stream_from_template(source)
        else:
            layout = "mono" if source.codec_context.channels == 1 else "stereo"
            stream = container.add_stream(_ENCODERS.get(accepted[0], accepted[0]), _RATE, layout=layout)
            assert isinstance(stream, av.AudioStream)
            self._stream = stream

    def encode(self, sound: AudioPacket, time: float) -> list["av.Packet[Any]"]:
        """`time` is where the sound falls in the output."""
        if time <= self._last_time:  # muxers refuse to go back
            return []
        self._last_time = time
        if self._copying:
            shift = time - seconds(sound.packet.pts or 0, sound.packet.time_base)
            return [retimed(sound.packet, self._stream, shift)]
        packets = []
        self._next_sample = max(round(time * self._source_rate), self._next_sample or 0)
        for samples in sound.samples:
            # The decoded samples are shared with other outputs, so their timestamps are not ours to set.
            own = av.AudioFrame(samples.format.name, samples.layout.name, samples.samples)
            for source, target in zip(samples.planes, own.planes, strict=True):
                length = min(source.buffer_size, target.buffer_size)
                memoryview(target)[:length] = memoryview(source)[:length]
            own.sample_rate, own.time_base = self._source_rate, Fraction(1, self._source_rate)
            own.pts = self._next_sample
            self._next_sample += samples.samples
            packets += self._stream.encode(own)
        return packets

    def flush(self) -> list["av.Packet[Any]"]:
        return [] if self._copying or self._next_sample is None else self._stream.encode(None)
