"""The cameras file, read and checked. Each mistake is named with its key."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kinefuse.objects.zones import Zones
from kinefuse.options import FIELDS, PLACES, Named, Options, Shape, is_picture, name_and_shape
from kinefuse_app import values
from kinefuse_app.notify.addresses import Address, mqtt_address, webhook_address
from kinefuse_stream.address import Kind, kind_of, normalised, portable, public_name, scheme_of
from kinefuse_stream.errors import UsageError
from kinefuse_stream.network import MALFORMED
from kinefuse_stream.reading.frames import ReadOptions

_KEYS = ("folder", "serve", "token", "keep_days", "keep_gb", "webhook", "mqtt", "cameras")
_CAMERA_KEYS = ("source", "fps", "size", "zones", "lines", *FIELDS)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"PASS|PWD|SECRET|KEY|TOKEN", re.IGNORECASE)


@dataclass(frozen=True)
class CameraSettings:
    name: str
    source: str = field(repr=False)
    shown: str  # the source, without its secrets
    reading: ReadOptions
    options: Options


@dataclass(frozen=True)
class Settings:
    path: Path
    folder: Path
    serve: tuple[str, int] | None
    token: str | None = field(repr=False)
    keep_days: float | None
    keep_gb: float | None
    webhook: Address | None
    mqtt: Address | None
    cameras: list[CameraSettings]


def read_settings(path: Path) -> Settings:
    try:
        top = _Table(tomllib.loads(path.read_text("utf-8-sig")), path, "", _KEYS)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not TOML: {error}") from None
    with top.at("cameras"):
        cameras = top.values.get("cameras")
        if not cameras or not isinstance(cameras, dict):
            raise ValueError("there is none; add [cameras.NAME], and its source below that")
        if len({name.casefold() for name in cameras}) < len(cameras):
            raise ValueError("two names differ only in case, and some disks would give them one folder")
    return Settings(
        path=path,
        folder=path.parent / Path(top.get("folder", _text) or "events").expanduser(),
        serve=None
        if top.values.get("serve") is False
        else top.get("serve", _serve) or values.DEFAULT_ADDRESS,
        token=top.get("token", _text),
        keep_days=top.get("keep_days", _positive),
        keep_gb=top.get("keep_gb", _positive),
        webhook=top.get("webhook", lambda value: webhook_address(_url(value))),
        mqtt=top.get("mqtt", lambda value: mqtt_address(_url(value))),
        cameras=[
            _camera(name, _Table(own, path, f"cameras.{name}.", _CAMERA_KEYS))
            for name, own in cameras.items()
        ],
    )


class _Table:
    def __init__(self, given: object, path: Path, prefix: str, keys: Collection[str]) -> None:
        self.path, self._prefix = path, prefix
        with self.at(""):
            if not isinstance(given, dict):
                raise ValueError(f"must be a table; write [{prefix[:-1]}], and its source below that")
        self.values: dict[str, Any] = given
        for key in given.keys() - keys:
            with self.at(key):
                if prefix and key in _KEYS:
                    raise ValueError("it is for all cameras; move it above the first [cameras.NAME]")
                likely = difflib.get_close_matches(key, keys, 1)
                hint = f"did you mean {likely[0]}?" if likely else f"the keys are {', '.join(keys)}"
                raise ValueError(f"no such key; {hint}")

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise UsageError(f"{self.path}: {(self._prefix + key).rstrip('.')}: {error}") from None

    def get[T](self, key: str, convert: Callable[[Any], T]) -> T | None:
        with self.at(key):
            return convert(self.values[key]) if key in self.values else None


def _camera(name: str, table: _Table) -> CameraSettings:
    with table.at(""):
        if portable(name) != name:
            raise ValueError("the name becomes a folder's; use letters, digits, spaces, - and _")
    with table.at("source"):
        if "source" not in table.values:
            raise ValueError("it is missing; give the camera's address")
        written = table.values["source"]
        source = _source(str(written) if type(written) is int else written, table.path.parent)
    reading = ReadOptions(
        fps=table.get("fps", _positive),
        size=table.get("size", lambda value: values.size(_text(value))),
        live=True,
        tapped=True,
    )
    with table.at("fps"):
        reading.check()
    with table.at("size"):
        if reading.size and kind_of(source) is not Kind.CAMERA:
            raise ValueError("it chooses the mode of a camera that is plugged in; leave it out for others")
    shown = public_name(source)
    for variable in filter(_SECRET_NAME.search, _VARIABLE.findall(str(written))):
        shown = shown.replace(os.environ[variable] or "\0", "***")
    return CameraSettings(name, source, shown, reading, _options(table))


def _options(table: _Table) -> Options:
    """Added a key at a time, so that the one at fault is known."""
    chosen: dict[str, Any] = {}
    for key in sorted(
        table.values.keys() - {"source", "fps", "size"}, key=lambda key: (key != "method", key)
    ):
        option, value = key.removesuffix("s") if key in ("zones", "lines") else key, table.values[key]
        for name, own in value.items() if option in PLACES and isinstance(value, dict) else [("", value)]:
            with table.at(f"{key}.{name}"):
                if isinstance(own, bool):
                    raise TypeError("cannot be true or false")
                if option in PLACES:
                    chosen[option] = [*chosen.get(option, []), *_places(name, own, table.path.parent)]
                else:
                    chosen[option] = _text(own) if isinstance(own, str) else own
                Zones(Options.of(chosen))
    return Options.of(chosen)


def _places(name: str, value: object, folder: Path) -> Iterator[Shape | Named]:
    if not isinstance(value, str | list):
        raise TypeError('must be corners, as in "0,0.5 1,0.5 1,1", or a list of such')
    for place in Options.of({"zone": value}).zone:
        own_name, shape = name_and_shape(_text(place) if isinstance(place, str) else place)
        shape = str(folder / str(shape)) if is_picture(shape) else shape
        yield Named(name or own_name or "", shape) if name or own_name else shape


def _source(value: object, folder: Path) -> str:
    source = normalised(_url(value))
    match kind_of(source):
        case Kind.STDIN:
            raise ValueError("cannot be standard input")
        case Kind.URL if not scheme_of(source):
            raise ValueError(MALFORMED)
        case Kind.FILE | Kind.PICTURES if not os.path.exists(source := str(folder / source)):
            raise ValueError("it is neither an address, such as rtsp://host/path, nor a file that exists")
    return source


def _text(value: object, encoded: Collection[int] = ()) -> str:
    def expanded(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise ValueError(f"{variable[1]} is not set in the environment")
        return (
            quote(os.environ[variable[1]], safe="")
            if variable.start() in encoded
            else os.environ[variable[1]]
        )

    if not isinstance(value, str):
        raise TypeError("must be text, in quotes")
    if not (text := _VARIABLE.sub(expanded, value)):
        raise ValueError("it is empty")
    return text


def _url(value: object) -> str:
    """A variable that is a user's name, a password or a value in the query may hold any character."""
    parts = re.match(r"\s*\w+://(?:([^/:]*:[^/]*)@)?[^?]*(?:\?[^=]*(=.*))?", str(value))
    return _text(value, {place for part in (1, 2) for place in range(*parts.span(part))} if parts else ())


def _serve(value: object) -> tuple[str, int]:
    return values.address(str(value) if type(value) is int else _text(value))


def _positive(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ValueError("must be a number above 0, without quotes")
    return value
