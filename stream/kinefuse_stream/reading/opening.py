"""Opens a container, and says in plain words why that failed."""

import contextlib
import errno
import re
import time
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from kinefuse_stream.address import Kind, kind_of, local, public_name, scheme_of
from kinefuse_stream.errors import SourceError
from kinefuse_stream.limits import MAX_PIXELS
from kinefuse_stream.reading.cameras import camera_attempts
from kinefuse_stream.reading.frames import ReadOptions, check_size

OPEN_TIMEOUT = 10.0  # seconds; long enough to wait for a camera's next keyframe
READ_TIMEOUT = 2.5  # seconds; FFmpeg takes up to twice this to give up
PATIENT_READ_TIMEOUT = 15.0  # seconds; HLS and downloads arrive in bursts

# FFmpeg's default probing holds the first frames back for seconds, then delivers them in a burst.
_PROTOCOL_OPTIONS = {
    "rtsp": {
        "rtsp_transport": "tcp",
        "probesize": "32",
        "analyzeduration": "0",
        "allowed_media_types": "video",
    },
    "rtmp": {"analyzeduration": "500000", "fpsprobesize": "0", "rtmp_live": "live"},
    "udp": {"analyzeduration": "2000000", "fpsprobesize": "0", "overrun_nonfatal": "1"},
    "http": {"analyzeduration": "1000000"},
}
# av 18 raises on tags that are not UTF-8; av 19 has neither the fault nor the option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg renders text files as video


def open_video(source: str, reading: ReadOptions) -> tuple[InputContainer, av.VideoStream]:
    began, name = time.monotonic(), public_name(source)
    try:
        container = _open(source, reading)
    except (av.FFmpegError, OSError) as error:
        # FFmpeg's own message quotes the URL, password and all.
        cause = _why_not(source, error, time.monotonic() - began)
    else:
        try:
            return container, _video_stream(container, name)
        except SourceError:
            container.close()
            raise
    raise SourceError(f"{name}: {cause}")


def _open(source: str, reading: ReadOptions) -> InputContainer:
    *preferred, last = _attempts(source, reading)
    for attempt in preferred:
        with contextlib.suppress(av.FFmpegError):
            return cast(InputContainer, av.open(mode="r", **attempt, **_LENIENT_TAGS))
    return cast(InputContainer, av.open(mode="r", **last, **_LENIENT_TAGS))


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
            options |= _PROTOCOL_OPTIONS.get(protocol, {})
            return [{"file": source, "options": options, "timeout": timeout}]
        case _:
            return [{"file": local(source), "options": options | {"pattern_type": "none"}}]


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    if container.format.name in _TEXT_FORMATS:
        raise SourceError(f"{name}: not a video file, but text")
    stream = container.streams.best("video")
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
        return network_cause(error, timed_out=waited > 0.9 * OPEN_TIMEOUT)
    if kind is Kind.CAMERA:
        return f"cannot open the camera ({error.strerror}); kinefuse devices lists those there are"
    if kind is Kind.STDIN:
        return "standard input holds no video that can be streamed; pipe MPEG-TS, Matroska, NUT or Y4M"
    if isinstance(error, FileNotFoundError):
        like_a_host = re.match(r"(\S+@)?([\w.-]+:\d+|\d+(\.\d+){3})(/|$)", source)
        return "no such file; " + (
            "a stream needs its scheme, such as rtsp://" if like_a_host else "check the path"
        )
    if not Path(source).is_file() or (isinstance(error, PermissionError) and error.errno == errno.EACCES):
        return f"cannot be read ({error.strerror}); check the path and its permissions"
    with Path(source).open("rb") as file:
        head = file.read(8)
    if not head:
        return "the file is empty; record or copy it again"
    if head[4:] == b"ftyp":
        return "the MP4 has no index, so its recording or copying was cut short; copy it again or repair it"
    return "not a video file, or not in a format that FFmpeg reads; check the path"


def network_cause(error: av.FFmpegError | OSError, *, timed_out: bool = False) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused; check the host and port, and that the server is running"
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "wrong user name or password"
    if isinstance(error, av.HTTPNotFoundError):
        return "no such path on the server; check it, and that something is being published there"
    if isinstance(error, av.ProtocolNotFoundError):
        return "unknown protocol; use rtsp, rtmp, http, https or udp"
    if timed_out or isinstance(error, TimeoutError | av.ExitError):
        return "timed out; check the address, and that the server is sending"
    return f"connection failed ({error.strerror}); check the address"
