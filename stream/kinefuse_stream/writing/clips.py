"""Short files around events, made without encoding twice."""

import io
import itertools
import math
import re
from collections import deque
from contextlib import closing
from pathlib import Path
from typing import Any

import av

from kinefuse_stream.address import local, portable
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import Frame, ReadOptions, StreamInfo
from kinefuse_stream.reading.opening import open_video
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.timeline import seconds
from kinefuse_stream.writing.audio import AudioTrack
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.encoding import VideoTrack, retimed, tag_for_apple
from kinefuse_stream.writing.formats import FORMATS, choose_format
from kinefuse_stream.writing.video import FLUSHING, SIGNATURE

PADDING = 3.0  # seconds before an event; as much again may pass before it is confirmed
_CLIP_NAME = re.compile(r".*-(\d+h\d\dm\d\ds|\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)(-\d+)?\.(mp4|mkv)", re.DOTALL)
_BROWSER_CODECS = ("h264", "hevc", "vp9", "av1")
_MATROSKA_CODECS = ("mjpeg", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v3",
                    "vp8", "ffv1", "prores", "theora")  # fmt: skip


def clip_name(stem: str, start: float) -> str:
    minutes, second = divmod(int(start), 60)
    return f"{portable(stem)}-{minutes // 60:02d}h{minutes % 60:02d}m{second:02d}s"


class ClipRecorder:
    """Encodes all the time and remembers the last seconds, so that a clip can begin in the past."""

    def __init__(self, info: StreamInfo) -> None:
        self._info = info
        self._encoder_home = av.open(io.BytesIO(), "w", "mp4")  # never fed; gives the encoder MP4's settings
        self._track: VideoTrack | None = None
        self._groups: deque[list[av.Packet[Any]]] = deque()  # each starts at a keyframe
        self._clip: av.container.OutputContainer | None = None

    def write(self, drawing: Drawing, frame: Frame) -> None:
        if not self._track:
            self._track = VideoTrack(
                self._encoder_home, FORMATS["mp4"], self._info, drawing.shape, frame, low_delay=True
            )
            self._encoder_home.start_encoding()
        for packet in self._track.encode(drawing, frame, frame.time):
            if packet.is_keyframe:
                self._groups.append([])
            self._groups[-1].append(packet)
            self._record(packet)
        while len(self._groups) > 1 and _time(self._groups[1][0]) < frame.time - 2 * PADDING:
            self._groups.popleft()

    def begin(self, path: Path, start: float) -> None:
        assert self._track
        self.end()
        self._clip = av.open(local(path), "w", "mp4", container_options=FLUSHING | FORMATS["mp4"].options)
        self._clip.metadata.update(SIGNATURE)
        self._stream = self._clip.add_stream_from_template(self._track.stream)
        first = max(sum(_time(group[0]) <= start - PADDING for group in self._groups) - 1, 0)
        self._origin = _time(self._groups[first][0])
        for packet in itertools.chain.from_iterable(list(self._groups)[first:]):
            self._record(packet)

    def end(self) -> None:
        clip, self._clip = self._clip, None
        if clip:
            clip.close()

    def close(self) -> None:
        self.end()
        self._encoder_home.close()

    def _record(self, packet: "av.Packet[Any]") -> None:
        if self._clip:
            self._clip.mux(retimed(packet, self._stream, -self._origin))


def _time(packet: "av.Packet[Any]") -> float:
    return seconds(packet.pts or 0, packet.time_base)


def is_clip(path: Path) -> bool:
    """Whether we cut or recorded it. Its name alone could be a recorder's."""
    if not _CLIP_NAME.fullmatch(path.name):
        return False
    try:
        container, _ = open_video(str(path), ReadOptions())
    except SourceError:
        return False
    with container:
        return SIGNATURE["comment"] in container.metadata.values()


def copy_suffix(recording: Recording) -> str | None:
    """The container that this video can be copied into, or None if it has to be encoded again."""
    context, container = recording.stream.codec_context, recording.container.format.name
    reordered_avi = container == "avi" and context.has_b_frames
    if not recording.packets.seekable or reordered_avi or container in ("mpeg", "mpegvideo"):
        return None  # packets there lack the timestamps that a copy needs
    codec = context.codec.canonical_name
    return ".mp4" if codec in _BROWSER_CODECS else ".mkv" if codec in _MATROSKA_CODECS else None


def copy_clip(source: str, span: ReadOptions, path: Path) -> None:
    """Copy from the last keyframe at or before the span's start up to its end, with the audio."""
    recording, end = Recording(source, ReadOptions(sound=True)), span.end or math.inf
    chosen, timeline = choose_format(str(path)), recording.timeline
    with closing(recording), av.open(local(path), "w", chosen.muxer) as clip:
        clip.metadata.update(SIGNATURE)
        video = clip.add_stream_from_template(recording.stream, opaque=True)
        tag_for_apple(video, chosen)
        audio = recording.info.audio and AudioTrack(clip, recording.info.audio, chosen)
        packets = recording.packets.starting_before(span.start, span.entry, exact=False, margin=0)
        origin, decoded_at, whole = None, -math.inf, False
        for packet in packets:
            if packet is None:
                whole = False
            elif packet.stream_index != recording.stream.index:
                for sound in recording.sounds(packet):
                    if audio and origin is not None and origin <= sound.time < end:
                        clip.mux(audio.encode(sound, sound.time - origin))
            elif whole := whole or packet.is_keyframe:
                time = timeline.time_of(packet)
                origin = time if origin is None else origin
                if packet.dts is not None:
                    previous, decoded_at = decoded_at, max(seconds(packet.dts, packet.time_base), decoded_at)
                    if decoded_at > timeline.origin + end:
                        break
                    if decoded_at == previous:  # muxers refuse to go back
                        continue
                if time >= origin:
                    clip.mux(retimed(packet, video, -origin - timeline.origin))
        if audio:
            clip.mux(audio.flush())
