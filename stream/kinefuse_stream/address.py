"""What a source or an output names, and how to mention it without giving away a secret."""

import glob
import re
import sys
from enum import Enum, auto
from pathlib import Path

_URL = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]+)://(?P<rest>.*)", re.DOTALL)
_SECRET_IN_PATH = re.compile(r"((?:pass(?:word|wd)?|pwd|token|key|auth|secret)=)[^/&;]*", re.IGNORECASE)
_OPAQUE_SEGMENT = re.compile(r"(?<=/)(?=[^/]*\d)(?=[^/]*[a-zA-Z])[\w=+~-]{16,}(?=[/.]|$)")


class Kind(Enum):
    FILE = auto()
    PICTURES = auto()
    STDIN = auto()
    CAMERA = auto()
    URL = auto()


def kind_of(source: str) -> Kind:
    if source == "-":
        return Kind.STDIN
    if scheme_of(source):
        return Kind.URL
    if source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/", "lavfi:")):
        return Kind.CAMERA
    if sys.platform == "win32" and source.startswith("video="):
        return Kind.CAMERA
    path = Path(source)
    if path.is_dir() or (glob.has_magic(source) and not path.exists()):
        return Kind.PICTURES
    return Kind.FILE


def scheme_of(address: str) -> str | None:
    url = _URL.fullmatch(address)
    return url["scheme"].lower() if url else None


def public_name(address: str) -> str:
    """The address with its credentials, query and anything shaped like a key taken out."""
    url = _URL.fullmatch(address)
    if not url:
        return address
    # People paste passwords unescaped, so everything up to the last @ may be one.
    before, _, rest = url["rest"].rpartition("@")
    if "?" in before and "/" in before.partition("?")[0]:  # or the @ may lie in a query
        return f"{url['scheme']}://***"
    host, slash, path = re.split(r"[?#\s]", rest)[0].partition("/")
    path = _OPAQUE_SEGMENT.sub("***", _SECRET_IN_PATH.sub(r"\1***", slash + path))
    if url["scheme"].lower().startswith("rtmp"):  # its last part is the stream key
        path = re.sub(r"(?<=.)/[^/]+$", "/***", path)
    return f"{url['scheme']}://{host}{path}"


def without_secrets(text: str) -> str:
    """For messages that others wrote, which may quote a URL."""
    return re.sub(r"[a-zA-Z][a-zA-Z0-9+.-]+://.*", lambda url: public_name(url[0]), text)


def stem_of(name: str) -> str:
    """What to name outputs after."""
    if name == "-":
        return "stdin"
    path = Path(name)
    if kind_of(name) is not Kind.PICTURES:
        return path.stem
    folder = path if path.is_dir() else next(parent for parent in path.parents if parent.is_dir())
    return folder.resolve().name or "pictures"


def local(path: str | Path) -> str:
    """A file's name as FFmpeg must be given it, which takes `12:30.mp4` for a protocol."""
    return f"file:{path}"
