"""Carries a source's audio into an output."""

import contextlib
import io
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from kinefuse_stream.reading.frames import AudioPacket
from kinefuse_stream.reading.timeline import retimed, seconds
from kinefuse_stream.writing.formats import Format

_ENCODERS = {"opus": "libopus", "mp3": "libmp3lame"}
_RATE = 48000  # every encoder that we transcode to takes it
_SLIP = 0.01  # seconds by which sound may lag its timestamps before it is taken to have a gap


class AudioTrack:
    """Copies the packets where the container takes them, and transcodes them otherwise.

    Without a `source`, it takes spliced sound: gaps become silence, and overlaps are left out.
    """

    def __init__(self, container: OutputContainer, source: av.AudioStream | None, chosen: Format) -> None:
        self._copying, self._spliced = source is not None and _can_copy(source, chosen), source is None
        self._last_time = -float("inf")
        self._next_sample = 0
        self._form: tuple[object, ...] = ()
        if source and self._copying:
            self._stream = container.add_stream_from_template(source)
        else:
            layout = "mono" if source and source.codec_context.channels == 1 else "stereo"
            stream = container.add_stream(
                _ENCODERS.get(chosen.audio[0], chosen.audio[0]), _RATE, layout=layout
            )
            assert isinstance(stream, av.AudioStream)
            self._stream = stream

    def encode(self, sound: AudioPacket, time: float) -> list[av.Packet[Any]]:
        """`time` is where the sound falls in the output."""
        if time <= self._last_time:  # muxers refuse to go back
            return []
        self._last_time = time
        if self._copying:
            if not sound.samples:  # a damaged packet, which a muxer may refuse
                return []
            shift = time - seconds(sound.packet.pts or 0, sound.packet.time_base)
            copy = retimed(sound.packet, self._stream, shift)
            copy.dts = copy.pts
            return [copy]
        lag, packets = time - self._next_sample / _RATE, []
        if self._spliced and lag < -4 * _SLIP:
            return []
        if lag > _SLIP:
            packets = self.silence_until(time)
            self._next_sample = round(time * _RATE)
        for samples in sound.samples:
            for converted in self._converted(samples):
                packets += self._encoded(converted)
        return packets

    def silence_until(self, time: float) -> list[av.Packet[Any]]:
        """Browsers close up a gap in the timestamps, and the sound would run ahead of the picture."""
        packets, context = [], self._stream.codec_context
        while self._spliced and (missing := round(time * _RATE) - self._next_sample) > 0:
            silence = av.AudioFrame("fltp", context.layout, min(missing, _RATE))
            silence.sample_rate = _RATE
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            packets += self._encoded(silence)
        return packets

    def _encoded(self, samples: av.AudioFrame) -> list[av.Packet[Any]]:
        samples.pts, samples.time_base = self._next_sample, Fraction(1, _RATE)
        self._next_sample += samples.samples
        return self._stream.encode(samples)

    def _converted(self, samples: av.AudioFrame) -> list[av.AudioFrame]:
        """Broadcasts go from 5.1 to stereo and back, and a resampler serves one form only."""
        form = samples.format.name, samples.layout.name, samples.sample_rate
        if form != self._form:
            context = self._stream.codec_context
            self._form, self._resampler = form, av.AudioResampler(context.format, context.layout, _RATE)
        # The decoded samples are shared with other outputs, and may pass through the resampler as they are.
        own = av.AudioFrame(samples.format.name, samples.layout, samples.samples)
        for source, target in zip(samples.planes, own.planes, strict=True):
            length = min(source.buffer_size, target.buffer_size)
            memoryview(target)[:length] = memoryview(source)[:length]
        own.sample_rate = samples.sample_rate
        return self._resampler.resample(own)

    def flush(self) -> list[av.Packet[Any]]:
        return self._stream.encode(None) if self._next_sample else []


def _can_copy(source: av.AudioStream, chosen: Format) -> bool:
    codec = source.codec_context.codec.canonical_name
    # MPEG-TS keeps AAC's settings in each packet, too late for a header that cannot be written again.
    late_header = codec == "aac" and not source.codec_context.extradata and chosen.muxer != "mpegts"
    if codec not in chosen.audio or (late_header and not chosen.rewindable):
        return False
    try:  # MP4 refuses MP3 at 8 kHz, for one
        trial = av.open(io.BytesIO(), "w", chosen.muxer)
        trial.add_stream_from_template(source)
        trial.start_encoding()
    except av.FFmpegError, ValueError:
        return False
    with contextlib.suppress(av.FFmpegError):
        trial.close()
    return True
