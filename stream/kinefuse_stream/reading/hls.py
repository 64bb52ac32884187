"""HLS: one variant of a master playlist, and certificates verified on every request."""

import base64
import io
import re
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urljoin

import av
from av.container import InputContainer
from av.stream import Discard

from kinefuse_stream.network import tls_options

_URI = re.compile(r'(?<=URI=")[^"]+|^[^#\s]\S*', re.MULTILINE)


def best_variant(container: InputContainer) -> av.VideoStream | None:
    """The largest picture at the highest bit rate. The other variants are no longer downloaded."""
    videos = [stream for stream in container.streams.video if stream.codec_context]
    best = max(
        videos, key=lambda v: (v.codec_context.width * v.codec_context.height, _bit_rate(v)), default=None
    )
    if best is not None:
        sounds = container.streams.audio
        sound = next((each for each in sounds if _bit_rate(each) in (0, _bit_rate(best))), None)
        for stream in container.streams:
            if stream not in (best, sound):
                stream.discard = Discard.all
    return best


def _bit_rate(stream: av.stream.Stream) -> int:
    return int(stream.metadata.get("variant_bitrate", 0))


class Fetcher:
    """For `av.open(io_open=...)`. FFmpeg's HLS reader drops the TLS options after its first request."""

    def __init__(self, url: str, timeout: float) -> None:
        self._opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        self._timeout, (self._login, self._home) = timeout, _login_and_server(url)
        self._started = False

    def __call__(self, url: str, _: int, options: Mapping[str, str]) -> io.BytesIO:
        if url.startswith(("crypto+https://", "crypto+http://")):
            with av.open(url, "r", "data", {**options, **tls_options()}, timeout=self._timeout) as plain:
                return io.BytesIO(b"".join(map(bytes, plain.demux())))
        try:
            return io.BytesIO(self._body(url, options))
        except HTTPError:
            if not self._started:
                raise
            return io.BytesIO()  # a missing segment costs only itself
        except HTTPException, ValueError:  # their messages can quote the URL
            raise URLError(OSError(0, "a bad address or reply")) from None

    def _body(self, url: str, options: Mapping[str, str]) -> bytes:
        login, server = _login_and_server(url)
        if not server.startswith(("http://", "https://")):  # a playlist must not name our files
            raise ValueError(server)
        request = urllib.request.Request(url.replace(f"{login}@", "", 1) if login else url)
        if login := login or self._login * (server == self._home):
            request.add_unredirected_header(
                "Authorization", f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
            )
        if end := int(options.get("end_offset", 0)):
            request.add_header("Range", f"bytes={options['offset']}-{end - 1}")
        with self._opener.open(request, timeout=self._timeout) as reply:
            body: bytes = reply.read()
        self._started = True
        if body.startswith(b"#EXTM3U"):  # its links are relative to where any redirect led
            return _URI.sub(lambda link: urljoin(reply.url, link[0]), body.decode(errors="replace")).encode()
        return body


def _login_and_server(url: str) -> tuple[str, str]:
    """`urlsplit` refuses a password with brackets, and quotes it in doing so."""
    scheme, _, rest = url.partition("://")
    login, _, host = re.split(r"[/?#]", rest)[0].rpartition("@")
    return login, f"{scheme.lower()}://{host}"
