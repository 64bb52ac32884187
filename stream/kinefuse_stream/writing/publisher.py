"""Publishes to a server, and keeps at it when the server goes away."""

import contextlib
import logging
import socket
import time
from urllib.parse import urlsplit

import av

from kinefuse_stream.address import public_name
from kinefuse_stream.errors import OutputError
from kinefuse_stream.network import network_cause, retry_delays
from kinefuse_stream.reading.frames import AudioPacket, Frame, StreamInfo
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.formats import Format
from kinefuse_stream.writing.video import VideoWriter

TIMEOUT = 6.0  # seconds; servers pause for a few before they refuse a password
_PORTS = {"rtsp": 554, "rtmp": 1935, "rtsps": 322, "rtmps": 443}
log = logging.getLogger("kinefuse")


class Publisher:
    """A first connection that fails is an error. After that, frames are skipped until the server is back."""

    def __init__(self, url: str, chosen: Format, info: StreamInfo) -> None:
        self._url, self._name = url, public_name(url)
        self._writer = VideoWriter(url, chosen, info, timeout=TIMEOUT)
        self._connected = self._ever_connected = False
        self._retry_at, self._delays = 0.0, retry_delays()
        try:
            _knock(url)
        except OSError as error:
            raise OutputError(f"{self._name}: {network_cause(error)}") from None

    def write(self, drawing: Drawing, frame: Frame) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            self._writer.write(drawing, frame)
        except (av.FFmpegError, OSError) as error:
            cause = network_cause(error, "" if self._ever_connected else self._url)
        else:
            if self._ever_connected and not self._connected:
                log.warning("%s: publishing again", self._name)
            self._connected = self._ever_connected = True
            return
        if not self._ever_connected:
            raise OutputError(f"{self._name}: {cause}")
        if self._connected:
            log.warning("%s: %s; retrying", self._name, cause.partition(";")[0])
            self._connected, self._delays = False, retry_delays()
        self.close()
        self._retry_at = time.monotonic() + next(self._delays)

    def write_audio(self, sound: AudioPacket) -> None:
        pass

    def close(self) -> None:
        with contextlib.suppress(av.FFmpegError, OSError):
            self._writer.close()


def _knock(url: str) -> None:
    """So that a wrong address is refused before any other output is made."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise OSError(0, "malformed URL; percent-encode the password") from None
    if parts.scheme in _PORTS:
        socket.create_connection((parts.hostname, port or _PORTS[parts.scheme]), TIMEOUT).close()
