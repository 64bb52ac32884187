"""What reading and publishing share: verified TLS, the pace of retries, and failures in plain words."""

import contextlib
import itertools
import os
import socket
import ssl
from collections.abc import Iterator
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

import av

FIRST_RETRY, LONGEST_RETRY = 0.1, 1.0  # seconds; short, so that we are back soon after the server
MALFORMED = "not a well-formed address; write it like rtsp://user:password@host/path, or check the path"
REFUSED = "wrong user name or password"
_TLS_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_HANDSHAKE_TIMEOUT = 3.0  # seconds


def retry_delays() -> Iterator[float]:
    delay = FIRST_RETRY
    while True:
        yield delay
        delay = min(2 * delay, LONGEST_RETRY)


def delays_after_refusal() -> Iterator[float]:
    """Cameras lock out an address that keeps giving a wrong password."""
    return itertools.chain([1, 2, 4, 8, 16], itertools.repeat(30))


def tls_options() -> dict[str, str]:
    """FFmpeg 8 verifies nothing unless asked, and its wheel looks for certificates where Red Hat has them."""
    paths = ssl.get_default_verify_paths()
    candidates = paths.cafile, Path(paths.capath or "/etc/ssl/certs", "ca-certificates.crt")
    bundle = next((path for path in candidates if path and os.path.isfile(path)), None)
    return {"tls_verify": "1"} | ({"ca_file": str(bundle)} if bundle else {})


def network_cause(error: av.FFmpegError | OSError, url: str = "", *, timed_out: bool = False) -> str:
    """FFmpeg's own message quotes the URL, password and all. Given the `url`, its certificate is examined."""
    status = error.code if isinstance(error, HTTPError) else None
    if isinstance(error, URLError) and isinstance(error.reason, OSError):
        error = error.reason
    if isinstance(error, ConnectionRefusedError):
        return "connection refused; check the host and port, and that the server is running"
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError) or status in (401, 403):
        return REFUSED
    if isinstance(error, av.HTTPNotFoundError) or status == 404:
        return "no such path on the server; check it, and that something is being published there"
    if isinstance(error, av.ProtocolNotFoundError):
        return "unknown protocol; use rtsp, rtmp, http, https or udp"
    if timed_out or isinstance(error, TimeoutError | av.ExitError):
        return "timed out; check the address, and that the server is sending"
    refusal = error if isinstance(error, ssl.SSLError) else _handshake_error(url)
    if isinstance(refusal, ssl.SSLCertVerificationError):
        named = os.environ.get("SSL_CERT_FILE")
        remedy = (
            f"SSL_CERT_FILE names {named}, which is no file"
            if named and not os.path.isfile(named)
            else "to trust a camera's own, set SSL_CERT_FILE to a copy of it"
        )
        return f"its certificate is not trusted ({refusal.verify_message.rstrip('.')}); {remedy}"
    if refusal:
        return f"the TLS handshake failed ({refusal.reason}); check the scheme and the port"
    return f"connection failed ({error.strerror or status}); check the address"


def _handshake_error(url: str) -> ssl.SSLError | None:
    """FFmpeg reports every failure of TLS as an I/O error."""
    with contextlib.suppress(OSError, ValueError):
        parts = urlsplit(url)
        if parts.scheme in _TLS_PORTS:
            server = parts.hostname, parts.port or _TLS_PORTS[parts.scheme]
            with socket.create_connection(server, _HANDSHAKE_TIMEOUT) as plain:
                try:
                    ssl.create_default_context().wrap_socket(plain, server_hostname=parts.hostname).close()
                except ssl.SSLError as error:
                    return error
    return None
