"""What a source or an output names, and how to mention it without giving away a secret."""

import glob
import os
import re
import sys
from enum import Enum, auto
from pathlib import Path
from urllib.parse import urlsplit
lazy from urllib.request import url2pathname

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_NETWORK_SCHEME = re.compile(r"\b(rts?ps?|rtmp[est]*|https?|udp|tcp|tls|srt|ftp)(?::[/\\]*|;?//)", re.I)
_SECRET_KEY = re.compile(r"(?:pas|pw|psw|token|key|auth|secret|sig|cred)[a-z_]*\d?(?:=|%3D)", re.I)
_HOST = r"(?:\[[\w:.%]+\]|[\w.-]*)(?::\d*)?"
_LOGIN_OR_QUERY = re.compile(r"(?![a-zA-Z]:[/\\]).*:.*@|.*\?.*=|.*[&/]passw(or)?d=", re.S | re.I)
# With a port, in numbers, or with a path.
_BARE_HOST = re.compile(r"\W*(.*@)?(([\w.-]+:\d+|\d+(\.\d+){3})(/|$)|(localhost|[\w.-]+\.[a-z]{2,})/)", re.S)
_OPAQUE_SEGMENT = re.compile(
    r"(?<=/)(?:(?=[^/]*\d)(?=[^/]*[a-zA-Z])[\w=+~%-]{16,}(?:\.[\w=-]{6,})*(?=[/.]|$)|[^/]*:[^/]*)"
)
_WRAPPING = " \t\r\n\"'`\u2018\u2019\u201c\u201d\ufeff"
_LONGEST_STEM = 180  # bytes, which leaves room for a time and a suffix


class Kind(Enum):
    FILE = auto()
    PICTURES = auto()
    STDIN = auto()
    CAMERA = auto()
    URL = auto()  # or a mistyped one


def normalised(address: str) -> str:
    """Without the quotes and spaces that an environment file leaves on, and a `file:` URL as its path."""
    if os.path.lexists(address):
        return address
    bare = address.strip(_WRAPPING)
    if bare.lower().startswith("file:"):
        literal = re.sub(r"^file:(//(localhost)?)?", "", bare, flags=re.I)
        return literal if os.path.lexists(literal) else url2pathname(urlsplit(bare).path)
    if scheme_of(bare):
        # A URL may end in a quote of its own.
        return bare if address.lstrip()[:1] in _WRAPPING else address.strip()
    return bare if os.path.lexists(bare) or kind_of(bare) is Kind.CAMERA else address


def kind_of(source: str) -> Kind:
    if source == "-":
        return Kind.STDIN
    if source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/", "lavfi:")):
        return Kind.CAMERA
    if sys.platform == "win32" and source.startswith("video="):
        return Kind.CAMERA
    if is_network_address(source):
        return Kind.URL
    if os.path.isdir(source) or (glob.has_magic(source) and not os.path.exists(source)):
        return Kind.PICTURES
    return Kind.FILE


def scheme_of(address: str) -> str | None:
    url = _URL.match(address)
    return url[1].lower() if url else None


def is_network_address(text: str, *, surely: bool = False) -> bool:
    """Whether it is a URL, or was meant for one. What begins with a folder that exists is not.

    An output need not exist, so `cam.front/clips` may be a path; it is not `surely` an address.
    """
    if scheme_of(text):
        return True
    if os.path.lexists(re.split(r"(?<=[^/\\])[/\\]", text)[0]) or (
        glob.has_magic(text) and any(glob.iglob(text))
    ):
        return False
    if _NETWORK_SCHEME.search(text) or _LOGIN_OR_QUERY.match(text):
        return True
    return not surely and bool(_BARE_HOST.match(text) or _SECRET_KEY.search(text))


def public_name(address: str) -> str:
    """The address with its credentials, query and anything shaped like a key taken out."""
    if not is_network_address(address):
        return address
    start = _URL.match(address) or _NETWORK_SCHEME.search(address.partition("@")[0])
    scheme, rest = (start[0], address[start.end() :]) if start else ("", address.lstrip(_WRAPPING))
    # People paste passwords unescaped, so the @ may end the credentials or lie in a later password.
    authority = re.split(r"[/?#]", rest)[0]
    host, path = authority.rpartition("@")[2].rstrip(_WRAPPING), rest[len(authority) :]
    in_doubt = "@" in path and not _SECRET_KEY.search(path.partition("@")[0])
    in_doubt |= "@" in path and "@" in authority
    if in_doubt or _SECRET_KEY.search(authority) or not re.fullmatch(_HOST, host):
        return f"{scheme}***"
    path = re.split(r"[?#\s]", path)[0].rstrip(_WRAPPING)
    if key := _SECRET_KEY.search(path):
        path = f"{path[: key.end()]}***"
    if not scheme or scheme.lower().startswith("rtmp"):  # what follows the application is the stream key
        path = re.sub(r"^(/[^/]+(?=/+[^/]))?/.+", r"\1/***", path)
    return scheme + host + _OPAQUE_SEGMENT.sub("***", path)


def stem_of(name: str) -> str:
    """What to name outputs after."""
    path = Path(name)
    match kind_of(name):
        case Kind.STDIN:
            return "stdin"
        case Kind.PICTURES:
            folder = next(place for place in (path, *path.parents) if os.path.isdir(place))
            return folder.resolve().name or "pictures"
        case Kind.FILE:
            return path.stem
        case _:
            return portable(name.partition("://")[2] or name)


def portable(text: str) -> str:
    """As part of a file's name that Windows and a memory card take too."""
    safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]+', "-", text)
    return safe.encode(errors="replace")[:_LONGEST_STEM].decode(errors="ignore").strip("-. ") or "video"


def local(path: str | Path) -> str:
    """A file's name as FFmpeg must be given it, which takes `12:30.mp4` for a protocol."""
    return f"file:{path}"
