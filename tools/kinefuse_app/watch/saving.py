"""Writes a camera's zones back to the cameras file, and leaves the rest of it as the owner wrote it."""

import codecs
import os
import re
import shutil
import threading
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from kinefuse.options import Options, Shape, is_picture, name_and_shape
from kinefuse_stream.errors import OutputError
from kinefuse_stream.writing.targets import writing_to

_one_writer = threading.Lock()


def save_zones(path: Path, camera: str, options: Options) -> None:
    """The file is read afresh, since the owner may have changed it. Zones from pictures stay as they are."""
    path = path.resolve()
    with _one_writer, writing_to(path):
        stored = path.read_bytes()
        try:
            document: Any = tomlkit.parse(stored.decode("utf-8-sig").replace("\r\n", "\n"))
            _replace_zones(document["cameras"][camera], options)
        except TOMLKitError, UnicodeDecodeError, TypeError:
            raise OutputError(
                f"{path} has been changed, and no longer has this camera in good TOML"
            ) from None
        text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in stored else "\n")
        _replace(path, codecs.BOM_UTF8 * stored.startswith(codecs.BOM_UTF8) + text.encode())


def _replace_zones(table: Any, options: Options) -> None:
    """In the form that the owner chose: a table by name, or a list."""
    zones = [name_and_shape(place) for place in options.zone if not _is_from_a_picture(place)]
    keys = [key for key in ("zones", "zone") if key in table] or ["zones"]
    for key in keys:
        _set(table, key, zones if key == keys[0] else [], by_name=True)
    _set(
        table, "ignore", [name_and_shape(place) for place in options.ignore if not _is_from_a_picture(place)]
    )


def _set(table: Any, key: str, places: list[tuple[str | None, Shape]], *, by_name: bool = False) -> None:
    if key not in table and not places:
        return
    if key not in table:
        _add(table, key, tomlkit.inline_table() if by_name else tomlkit.array())
    if not isinstance(named := table[key], dict):
        _set_list(table, key, [f"{name}={shape}" if name else str(shape) for name, shape in places])
        return
    places = [(name or f"area {number}", shape) for number, (name, shape) in enumerate(places, 1)]
    for name in dict.fromkeys([*named, *(name for name, _ in places)]):
        _set_list(named, name, [str(shape) for own, shape in places if own == name])
        if not named[name]:
            del named[name]


def _set_list(table: Any, key: str | None, wanted: list[str]) -> None:
    """Items are changed in place, and so keep their comments. One alone need not be in a list."""
    old = table.get(key, [])
    is_list = key in table and isinstance(old, list) and all(isinstance(item, str) for item in old)
    items = old if is_list else [old] * (key in table)
    missing = {_meaning(each): each for each in wanted}
    stale = [
        n
        for n, item in enumerate(items)
        if not (_is_from_a_picture(item) or missing.pop(_meaning(item), "") != "")
    ]
    if key in table and not (stale or missing):
        return
    for place, corners in zip(stale, missing.values(), strict=False):
        items[place] = corners
    for place in reversed(stale[len(missing) :]):
        del items[place]
    for corners in list(missing.values())[len(stale) :]:
        items.append(corners)
    if not is_list:
        table[key] = items[0] if len(items) == 1 else items


def _add(table: Any, key: str, value: object) -> None:
    """Above the comments at the table's end, which head the next camera."""
    body, trailing = table.value.body if isinstance(table, Table) else [], list[Any]()
    while body and body[-1][0] is None:
        trailing.insert(0, body.pop())
    table[key] = value
    body += trailing


def _is_from_a_picture(place: Any) -> bool:
    return is_picture(name_and_shape(os.path.expandvars(place) if isinstance(place, str) else place)[1])


def _meaning(place: object) -> tuple[object, ...]:
    name, corners = name_and_shape(os.path.expandvars(str(place)))
    return name, *(round(float(number), 4) for number in re.findall(r"\d*\.?\d+", str(corners)))


def _replace(path: Path, content: bytes) -> None:
    """In one step, and never readable by more people than the file was: it may hold passwords."""
    fresh = path.with_name(f".{path.name}.new")
    try:
        fresh.touch(0o600)
        fresh.write_bytes(content)
        shutil.copymode(path, fresh)
        if hasattr(os, "chown") and not os.geteuid():
            os.chown(fresh, path.stat().st_uid, path.stat().st_gid)
        fresh.replace(path)
    finally:
        fresh.unlink(missing_ok=True)
