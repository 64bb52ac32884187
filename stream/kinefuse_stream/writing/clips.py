"""Short files around events, recorded as they happen."""

import heapq
import math
import re
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from kinefuse_stream.address import portable
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import AudioPacket, ReadOptions
from kinefuse_stream.reading.opening import open_video
from kinefuse_stream.writing.encoding import TICK
from kinefuse_stream.writing.excerpt import ExcerptFile
from kinefuse_stream.writing.formats import FORMATS
from kinefuse_stream.writing.tape import Tape, VideoPacket
from kinefuse_stream.writing.video import EXCERPT, FLUSHING, SIGNATURE

PADDING = 3.0  # seconds before an event
_CLIP_NAME = re.compile(r".*-(\d+h\d\dm\d\ds|\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)(-\d+)?\.(mp4|mkv)", re.DOTALL)


def clip_name(stem: str, start: float | datetime) -> str:
    if isinstance(start, datetime):
        return f"{portable(stem)}-{start:%Y-%m-%dT%H-%M-%S}"
    minutes, second = divmod(int(start), 60)
    return f"{portable(stem)}-{minutes // 60:02d}h{minutes % 60:02d}m{second:02d}s"


class ClipRecorder:
    """Copies from a tape to files. A clip can be cut short by a kill, and is readable up to there."""

    def __init__(self, tape: Tape, longest: float = math.inf) -> None:
        """A clip goes on in another file after `longest` seconds, and where the camera's coding changes."""
        self._tape, self._longest = tape, longest
        self._name: Callable[[float], Path] | None = None
        self._clip: _Clip | None = None

    def begin(self, start: float, name: Callable[[float], Path]) -> None:
        """`name` gives each file's path, from its time."""
        self.end()
        self._name, self._position = name, self._tape.keyframe_before(start - PADDING)
        self.catch_up()

    def catch_up(self) -> None:
        if not self._name:
            return
        self._position, entries = self._tape.since(self._position)
        for entry in entries:
            if isinstance(entry, VideoPacket) and entry.packet.is_keyframe and self._is_due(entry):
                self._close()
                self._clip = _Clip(self._name(entry.time), entry, self._tape.has_sound)
            if self._clip and isinstance(entry, VideoPacket):
                self._clip.write(entry)
            elif self._clip and isinstance(entry, AudioPacket):
                self._clip.write_audio(entry, entry.time)

    def end(self) -> None:
        try:
            self.catch_up()
        finally:
            self.abandon()

    def abandon(self) -> None:
        self._name = None
        self._close()

    def _is_due(self, keyframe: VideoPacket) -> bool:
        clip = self._clip
        return not clip or keyframe.coding is not clip.coding or keyframe.time - clip.origin >= self._longest

    def _close(self) -> None:
        clip, self._clip = self._clip, None
        if clip:
            clip.close()


class _Clip(ExcerptFile):
    origin: float

    def __init__(self, path: Path, keyframe: VideoPacket, has_sound: bool) -> None:
        super().__init__(path, keyframe.coding.template, FLUSHING | FORMATS["mp4"].options)
        self.origin, self.coding, context = keyframe.time, keyframe.coding, self._video.codec_context
        context.width, context.height = self.coding.width, self.coding.height
        if has_sound:
            self.add_sound(None)
        # RTSP carries no decoding times. They are the times of showing, in order and a few frames early.
        self._undecoded = [-self.coding.period * n for n in range(self.coding.reordering, 0, -1)]
        self._last_tick = -sys.maxsize

    def write(self, entry: VideoPacket) -> None:
        if (time := entry.time - self.origin) < 0:
            return
        packet: av.Packet[Any] = av.Packet(bytes(entry.packet))
        packet.stream, packet.time_base, packet.is_keyframe = self._video, TICK, entry.packet.is_keyframe
        packet.dts = self._last_tick = max(
            round(heapq.heappushpop(self._undecoded, time) / TICK), self._last_tick + 1
        )
        packet.pts = max(round(time / TICK), self._last_tick)
        packet.duration = round(self.coding.period / TICK)
        self._file.mux(packet)


def is_excerpt(container: InputContainer, path: Path) -> bool:
    """Whether it is a clip or a video of events that we made. A name alone could be a recorder's."""
    tags = container.metadata.values()
    return EXCERPT["comment"] in tags or (SIGNATURE["comment"] in tags and is_named_as_clip(path))


def is_clip(path: Path) -> bool:
    try:
        container, _ = open_video(str(path), ReadOptions())
    except SourceError:
        return False
    with container:
        return is_excerpt(container, path)


def is_named_as_clip(path: Path) -> bool:
    return bool(_CLIP_NAME.fullmatch(path.name))
