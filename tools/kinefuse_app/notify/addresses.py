"""The addresses of receivers. Any part but the host may be a secret."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from kinefuse_stream.address import normalised
from kinefuse_stream.errors import UsageError

_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


class Address(NamedTuple):
    host: str
    port: int
    is_secure: bool
    path: str  # with its query
    user: str | None
    password: str | None

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"


def webhook_address(text: str) -> Address:
    return _parsed(text, "http")


def mqtt_address(text: str) -> Address:
    return _parsed(text, "mqtt")


def _parsed(text: str, scheme: str) -> Address:
    """`scheme` may have an s at its end. Messages do not quote the address."""
    problem = (
        f"write the address like {scheme}://user:password@host, with / ? # in a password percent-encoded"
    )
    try:
        parts = urlsplit(normalised(text))
        port, path = parts.port, (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
    except ValueError:
        raise UsageError(problem) from None
    cut_short = "@" in parts.fragment or ("@" in path and (scheme == "mqtt" or (port and not parts.username)))
    if parts.scheme not in (scheme, f"{scheme}s") or not parts.hostname or cut_short:
        raise UsageError(problem)
    user, password = (part and unquote(part) for part in (parts.username, parts.password))
    return Address(
        parts.hostname, port or _PORTS[parts.scheme], parts.scheme.endswith("s"), path, user, password
    )
