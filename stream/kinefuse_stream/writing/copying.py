"""A clip made of a recording's own packets."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import av

from kinefuse_stream.reading.frames import AudioPacket, ReadOptions
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.splicing import Piece
from kinefuse_stream.reading.timeline import retimed, seconds, showing_time
from kinefuse_stream.writing.excerpt import ExcerptFile
from kinefuse_stream.writing.formats import MP4_CODECS

_MATROSKA_CODECS = ("mjpeg", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v3",
                    "vp8", "ffv1", "prores", "theora")  # fmt: skip
_BROWSER_CODECS, _BROWSER_PIXELS = ("h264", "vp9", "av1"), ("yuv420p", "yuvj420p")


class Coding(NamedTuple):
    """Files can be copied into one clip if theirs are equal."""

    suffix: str
    plays_in_browsers: bool
    settings: tuple[object, ...]


def coding_of(recording: Recording) -> Coding | None:
    """None if its video cannot be copied."""
    context, container = recording.stream.codec_context, recording.container.format.name
    reordered_avi = container == "avi" and context.has_b_frames
    if not recording.packets.seekable or reordered_avi or container in ("mpeg", "mpegvideo"):
        return None  # packets there lack the timestamps that a copy needs
    codec, audio = context.codec.canonical_name, recording.info.audio and recording.info.audio.codec_context
    if codec not in (*MP4_CODECS, *_MATROSKA_CODECS):
        return None
    sound = (audio.name, audio.sample_rate, audio.channels) if audio else ()
    return Coding(
        ".mp4" if codec in MP4_CODECS else ".mkv",
        codec in _BROWSER_CODECS and context.pix_fmt in _BROWSER_PIXELS,
        (container, codec, context.extradata, context.width, context.height, *sound),
    )


class PacketCopier(ExcerptFile):
    """It begins with the first packet given, which must be a keyframe."""

    def __init__(self, path: Path, video: av.VideoStream, audio: av.AudioStream | None) -> None:
        super().__init__(path, video)
        if audio:
            self.add_sound(audio)
        self._decoded_at = -math.inf

    def write(self, packet: av.Packet[Any], time: float) -> None:
        self.origin = time if self.origin is None else self.origin
        shift = time - self.origin - showing_time(packet)
        if time < self.origin:  # an open group's leading frames cannot be decoded
            return
        if packet.dts is not None:
            decoded_at = seconds(packet.dts, packet.time_base) + shift
            if decoded_at < self._decoded_at + 0.001:  # muxers refuse to go back
                return
            self._decoded_at = decoded_at
        self._file.mux(retimed(packet, self._video, shift))


def copy_clip(pieces: Sequence[Piece], path: Path, most_lead: float) -> float | None:
    """Copy from the last keyframe at or before the first piece's start, and return that keyframe's time.

    None means that it is more than `most_lead` seconds early, and that there is no clip.
    """
    earliest = pieces[0].offset + pieces[0].reading.start - most_lead
    with (
        closing(_opened(pieces[0])) as first,
        closing(PacketCopier(path, first.stream, first.info.audio)) as clip,
    ):
        for piece in pieces:
            with closing(_opened(piece)) as recording:
                for item, time in _packets(recording, piece.reading):
                    if isinstance(item, AudioPacket):
                        clip.write_audio(item, time + piece.offset)
                    elif clip.origin is None and time + piece.offset < earliest:
                        return None
                    else:
                        clip.write(item, time + piece.offset)
        return clip.origin


def _opened(piece: Piece) -> Recording:
    return Recording(piece.address, replace(piece.reading, sound=True))


def _packets(recording: Recording, span: ReadOptions) -> Iterator[tuple[av.Packet[Any] | AudioPacket, float]]:
    """After damage, video waits for a keyframe."""
    timeline, end, whole = recording.timeline, span.end or math.inf, False
    for packet in recording.packets_asked_for(exact=False, margin=0):
        if packet is None:
            whole = False
        elif packet.stream_index != recording.stream.index:
            yield from ((sound, sound.time) for sound in recording.sounds(packet) if sound.time < end)
        elif whole := whole or packet.is_keyframe:
            if packet.dts is not None and seconds(packet.dts, packet.time_base) > timeline.origin + end:
                return
            yield packet, timeline.time_of(packet)
