"""Opens a container, and says in plain words why that failed."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from kinefuse_stream.address import Kind, kind_of, local, public_name, scheme_of
from kinefuse_stream.errors import SourceError
from kinefuse_stream.limits import MAX_PIXELS
from kinefuse_stream.network import MALFORMED, network_cause, tls_options
from kinefuse_stream.reading.cameras import camera_attempts
from kinefuse_stream.reading.complaints import complained, complaints
from kinefuse_stream.reading.frames import ReadOptions, check_size
from kinefuse_stream.reading.hls import Fetcher, best_variant

OPEN_TIMEOUT = 10.0  # seconds; long enough to wait for a camera's next keyframe
READ_TIMEOUT = 2.5  # seconds; FFmpeg takes up to twice this to give up
PATIENT_READ_TIMEOUT = 15.0  # seconds; HLS and downloads arrive in bursts

# FFmpeg's default probing holds the first frames back for seconds, then delivers them in a burst.
_PROTOCOL_OPTIONS = {
    "rtsp": {
        "rtsp_transport": "tcp",
        "probesize": "32",
        "analyzeduration": "0",
    },
    "rtmp": {"analyzeduration": "500000", "fpsprobesize": "0", "rtmp_live": "live"},
    "udp": {"analyzeduration": "2000000", "fpsprobesize": "0", "overrun_nonfatal": "1"},
    "http": {"analyzeduration": "1000000"},
}
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg renders text files as video


def open_video(source: str, reading: ReadOptions) -> tuple[InputContainer, av.VideoStream]:
    began, name = time.monotonic(), public_name(source)
    if kind_of(source) is Kind.URL and not scheme_of(source):
        raise SourceError(f"{name}: {MALFORMED}")
    try:
        with complaints() as log:
            container = _open(source, reading)
    except (av.FFmpegError, OSError) as error:
        # FFmpeg's own message quotes the URL, password and all.
        cause = _why_not(source, error, time.monotonic() - began)
    else:
        try:
            stream = _video_stream(container, name)
        except SourceError:
            container.close()
            raise
        if complained(log, container.format.name) and os.path.isfile(source):
            with contextlib.suppress(av.FFmpegError):
                container.seek(0)  # probing has skipped some damage; meet it again, in its place
        return container, stream
    raise SourceError(f"{name}: {cause}")


def holds_video(path: str) -> bool:
    """For a file whose name does not say. Stills and playlists do not count."""
    try:
        container, _ = open_video(path, ReadOptions())
    except SourceError:
        return False
    with container:
        name = container.format.name
        return not (name.endswith(("_pipe", "image2")) or name in ("hls", "dash", "concat", "ico"))


def _open(source: str, reading: ReadOptions) -> InputContainer:
    *preferred, last = _attempts(source, reading)
    for attempt in preferred:
        with contextlib.suppress(av.FFmpegError):
            return _open_with(attempt)
    # FFmpeg has more ways to log in, and a login in the clear has no use for a certificate.
    if scheme_of(source) != "https" and (scheme_of(source) != "http" or "@" in source):
        container = _open_with(last)
        return _by_its_index(container, last) if kind_of(source) is Kind.FILE else container
    if ".m3u" not in source.lower():
        container = _open_with(last)
        if container.format.name != "hls":
            return container
        container.close()
    options = last["options"] | {"http_persistent": "0"}
    return _open_with(last | {"format": "hls", "options": options, "io_open": Fetcher(source, OPEN_TIMEOUT)})


def _by_its_index(container: InputContainer, arguments: dict[str, Any]) -> InputContainer:
    """An AVI that has its whole index is read by it, so that a hole cannot shift the times that follow."""
    stream = container.streams.best("video")
    if container.format.name != "avi" or stream is None or not len(stream.index_entries):
        return container
    if stream.index_entries[len(stream.index_entries) - 1].timestamp < stream.frames - 1 or not stream.frames:
        return container
    container.close()
    return _open_with(arguments | {"options": arguments["options"] | {"fflags": "+sortdts"}})


def _open_with(arguments: dict[str, Any]) -> InputContainer:
    return cast(InputContainer, av.open(mode="r", **arguments))


def _attempts(source: str, reading: ReadOptions) -> list[dict[str, Any]]:
    """Arguments for `av.open`, the best first."""
    options = {"max_pixels": str(2 * MAX_PIXELS)}  # keeps the probe from decoding a monster
    match kind_of(source):
        case Kind.STDIN:
            return [{"file": "pipe:0", "options": options | {"fpsprobesize": "0"}}]
        case Kind.CAMERA:
            return [attempt | {"timeout": OPEN_TIMEOUT} for attempt in camera_attempts(source, reading)]
        case Kind.URL:
            protocol = str(scheme_of(source)).removesuffix("s")
            timeout = (OPEN_TIMEOUT, PATIENT_READ_TIMEOUT if protocol == "http" else READ_TIMEOUT)
            options |= _PROTOCOL_OPTIONS.get(protocol, {}) | tls_options()
            if protocol == "rtsp":
                options["allowed_media_types"] = "video+audio" if reading.tapped else "video"
            return [{"file": source, "options": options, "timeout": timeout}]
        case _:
            options |= {"pattern_type": "none", "merge_pmt_versions": "1"}
            return [{"file": local(source), "options": options}]


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    if container.format.name in _TEXT_FORMATS:
        raise SourceError(f"{name}: not a video file, but text")
    stream = best_variant(container) if container.format.name == "hls" else container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or Disposition.attached_pic in stream.disposition:
        content = "audio only" if container.streams.audio else "no video"
        raise SourceError(f"{name}: it holds {content}; give a file with a video track")
    if stream.codec_context is None:
        raise SourceError(f"{name}: there is no decoder for its video; convert it to H.264 first")
    check_size(name, stream.codec_context.width, stream.codec_context.height)
    return stream


def _why_not(source: str, error: av.FFmpegError | OSError, waited: float) -> str:
    kind = kind_of(source)
    if kind is Kind.URL:
        return network_cause(error, source, timed_out=waited > 0.9 * OPEN_TIMEOUT)
    if kind is Kind.CAMERA:
        return f"cannot open the camera ({error.strerror}); kinefuse devices lists those there are"
    if kind is Kind.STDIN:
        return "standard input holds no video that can be streamed; pipe MPEG-TS, Matroska, NUT or Y4M"
    if isinstance(error, FileNotFoundError):
        return "no such file; check the path"
    if not os.path.isfile(source) or not os.access(source, os.R_OK):
        return f"cannot be read ({error.strerror}); check the path and its permissions"
    with Path(source).open("rb") as file:
        head = file.read(8)
    if not head:
        return "the file is empty; record or copy it again"
    if head[4:8] == b"ftyp":
        return "the MP4 has no index, so its recording or copying was cut short; copy it again or repair it"
    return "not a video file, or not in a format that FFmpeg reads; check the path"
