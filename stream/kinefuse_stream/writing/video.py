"""Video to a file, a pipe, a device or one network connection."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from numpy.typing import NDArray

from kinefuse_stream.address import local, public_name, scheme_of
from kinefuse_stream.errors import UsageError
from kinefuse_stream.network import tls_options
from kinefuse_stream.reading.frames import AudioPacket, Frame, StreamInfo, as_rate
from kinefuse_stream.writing.audio import AudioTrack
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.encoding import VideoTrack
from kinefuse_stream.writing.formats import Format, choose_format, encoder_options, is_broadcast, is_pipe

# By these a scan knows what an earlier one made: the first with a clip's name, and the second under any.
SIGNATURE, EXCERPT = {"comment": "Written by kinefuse"}, {"comment": "Events found by kinefuse"}
_AUDIO_LAG = 1.0  # seconds by which a file may store its sound after its pictures
FLUSHING = {"flush_packets": "1", "max_interleave_delta": "500000"}  # so that little is lost to a kill -9


class Chapter(NamedTuple):
    title: str
    start: float
    end: float


class VideoWriter:
    """Opens its target at the first picture, which fixes the size and time 0."""

    def __init__(
        self,
        target: str,
        chosen: Format,
        info: StreamInfo,
        *,
        timeout: float | None = None,
        tags: dict[str, str] = SIGNATURE,
        chapters: Sequence[Chapter] = (),
    ) -> None:
        self._tags, self._chapters = tags, chapters
        self._target, self._chosen, self._info, self._timeout = target, chosen, info, timeout
        self._container: av.container.OutputContainer | None = None
        self._audio: AudioTrack | None = None
        self._early_sounds: list[AudioPacket] = []

    def write(self, drawing: Drawing, frame: Frame) -> None:
        container = self._container or self._open(drawing.shape, frame)
        container.mux(self._video.encode(drawing, frame, frame.time - self._origin))
        while self._early_sounds:
            self.write_audio(self._early_sounds.pop(0))
        if self._audio:
            container.mux(self._audio.silence_until(frame.time - self._origin - _AUDIO_LAG))

    def write_audio(self, sound: AudioPacket) -> None:
        if not self._container:
            self._early_sounds.append(sound)
        elif self._audio and sound.time >= self._origin:
            self._container.mux(self._audio.encode(sound, sound.time - self._origin))

    def close(self) -> None:
        container, self._container = self._container, None
        if container:
            with container:
                container.mux(self._video.flush() + (self._audio.flush() if self._audio else []))

    def _open(self, shape: tuple[int, ...], frame: Frame) -> av.container.OutputContainer:
        target, chosen, info = self._target, self._chosen, self._info
        address = "pipe:1" if target == "-" else target if is_broadcast(target) else local(target)
        options = FLUSHING | chosen.options | (tls_options() if scheme_of(target) else {})
        if self._timeout:  # the protocol's own, whose error says that it timed out
            options["timeout" if chosen.muxer == "rtsp" else "rw_timeout"] = str(round(self._timeout * 1e6))
        if target == "-" and not info.live:
            _widen_stdout()
        container = av.open(address, "w", chosen.muxer, container_options=options, timeout=self._timeout)
        container.metadata.update(self._tags)
        if self._chapters:
            container.set_chapters(
                [
                    {
                        "id": number,
                        "start": round(1000 * start),
                        "end": round(1000 * end),
                        "time_base": Fraction(1, 1000),
                        "metadata": {"title": title},
                    }
                    for number, (title, start, end) in enumerate(self._chapters, 1)
                ]
            )
        low_delay = info.live or is_broadcast(target) or is_pipe(target) or info.rate < 10
        self._video = VideoTrack(container, chosen, info, shape, frame, low_delay=low_delay)
        if (info.audio or info.spliced_audio) and chosen.audio and not scheme_of(target):
            self._audio = AudioTrack(container, info.audio, chosen)
        self._origin = frame.time
        container.start_encoding()
        self._container = container
        if chosen.muxer == "rawvideo":
            height, width = shape
            layout = f"-pixel_format {chosen.pixels} -video_size {width}x{height}"
            reader = f"ffplay -f rawvideo {layout} -framerate {info.rate}"
            logging.getLogger("kinefuse").info(
                "raw video has no header; read it with: %s -i %s", reader, target
            )
        return container


def _widen_stdout() -> None:
    """Through a pipe's usual 64 KB, a raw frame takes dozens of turns with its reader."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # it is no pipe
            fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)


def check_writable(target: str, chosen: Format) -> None:
    """Try the codec in its container, in memory, before any real file is touched."""
    if is_broadcast(target):
        return
    if target == "-" and os.isatty(1):
        raise UsageError("video would flood the terminal; pipe it into a program, or give a path")
    try:
        container = av.open(io.BytesIO(), "w", chosen.muxer)
        stream = container.add_stream(chosen.codec, 25, encoder_options(chosen, low_delay=False))
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.pix_fmt = chosen.pixels
        stream.codec_context.width = stream.codec_context.height = 256
        container.start_encoding()
        with suppress(av.FFmpegError):  # GIF objects to having no frames
            container.close()
    except av.FFmpegError, ValueError:
        raise UsageError(
            f"{public_name(target)}: cannot write {chosen.codec} video into {chosen.muxer} here;"
            " choose another codec or container"
        ) from None


def save_video(path: Path, pictures: Iterable[NDArray[Any]], fps: float, quality: int = 16) -> None:
    """Write BGR pictures that came from no source."""
    target, rate = str(path), as_rate(fps)
    with closing(
        VideoWriter(target, choose_format(target, quality=quality), StreamInfo(target, rate))
    ) as writer:
        for index, picture in enumerate(pictures):
            writer.write(
                Drawing.of(picture),
                Frame(index, index / fps, av.VideoFrame.from_numpy_buffer(picture, "bgr24")),
            )
