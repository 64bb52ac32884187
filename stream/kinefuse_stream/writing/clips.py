"""Short files around events, recorded as they happen."""

import io
import itertools
import re
from collections import deque
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from kinefuse_stream.address import local, portable
from kinefuse_stream.reading.frames import Frame, StreamInfo
from kinefuse_stream.reading.timeline import seconds
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.encoding import VideoTrack, retimed
from kinefuse_stream.writing.formats import FORMATS
from kinefuse_stream.writing.video import EXCERPT, FLUSHING, SIGNATURE

PADDING = 3.0  # seconds before an event; as much again may pass before it is confirmed
_CLIP_NAME = re.compile(r".*-(\d+h\d\dm\d\ds|\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)(-\d+)?\.(mp4|mkv)", re.DOTALL)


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


def is_excerpt(container: InputContainer, path: Path) -> bool:
    """Whether it is a clip or a video of events that we made. A name alone could be a recorder's."""
    tags = container.metadata.values()
    return EXCERPT["comment"] in tags or (SIGNATURE["comment"] in tags and is_named_as_clip(path))


def is_named_as_clip(path: Path) -> bool:
    return bool(_CLIP_NAME.fullmatch(path.name))
