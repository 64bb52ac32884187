"""A file made of a source's own video packets."""

from collections.abc import Mapping
from pathlib import Path

import av

from kinefuse_stream.address import local
from kinefuse_stream.reading.frames import AudioPacket
from kinefuse_stream.writing.audio import AudioTrack
from kinefuse_stream.writing.encoding import tag_for_apple
from kinefuse_stream.writing.formats import choose_format
from kinefuse_stream.writing.video import EXCERPT


class ExcerptFile:
    """Its subclasses give the video its times. Those of the sound are the source's, less the `origin`."""

    def __init__(
        self, path: Path, template: av.VideoStream, options: Mapping[str, str] | None = None
    ) -> None:
        self._format = choose_format(str(path))
        self._file = av.open(local(path), "w", self._format.muxer, container_options=dict(options or {}))
        self._file.metadata.update(EXCERPT)
        self._video = self._file.add_stream_from_template(template, opaque=True)
        tag_for_apple(self._video, self._format)
        self._audio: AudioTrack | None = None
        self.origin: float | None = None  # the time of its first frame

    def add_sound(self, source: av.AudioStream | None) -> None:
        """Before anything is written. `source` is as for AudioTrack."""
        self._audio = AudioTrack(self._file, source, self._format)

    def write_audio(self, sound: AudioPacket, time: float) -> None:
        if self._audio and self.origin is not None and time >= self.origin:
            self._file.mux(self._audio.encode(sound, time - self.origin))

    def close(self) -> None:
        with self._file:
            if self._audio:
                self._file.mux(self._audio.flush())
