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

from kinefuse.options import Options, is_picture, name_and_shape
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
        except (TOMLKitError, UnicodeDecodeError, TypeError):
            raise OutputError(
                f"{path} has been changed, and no longer has this camera in good TOML"
            ) from None
        text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in stored else "\n")
        _replace(path, codecs.BOM_UTF8 * stored.startswith(codecs.BOM_UTF8) + text.encode())


def _replace_zones(table: Any, options: Options) -> None:
    zones, ignored = (
        [name_and_shape(place) for place in places if not _is_from_a_picture(place)]
        for places in (options.zone, options.ignore)
    )
    for key in ("zone", "zones"):
        if key in table and not (key == "zones" and isinstance(table[key], dict)):
            _set_list(table, key, [])
    if "zones" in table and not isinstance(table["zones"], dict):  # only pictures are left in it
        table["zone"] = [*table.get("zone", []), *table.pop("zones")]
    if zones and "zones" not in table:
        table["zones"] = tomlkit.inline_table()
    named, wanted = table.get("zones", {}), dict(zones)
    for name in [name for name in named if name not in wanted and not _is_from_a_picture(named[name])]:
        del named[name]
    for name, corners in wanted.items():
        if name not in named or _numbers(named[name]) != _numbers(corners):
            named[name] = corners
    _set_list(table, "ignore", [str(corners) for _, corners in ignored])


def _set_list(table: Any, key: str, wanted: list[str]) -> None:
    """An item that stays keeps its comment."""
    if not isinstance(table.get(key), list):
        old = table.get(key, {})
        items = [*filter(_is_from_a_picture, old.values() if isinstance(old, dict) else [old]), *wanted]
        if items or key in table:
            table[key] = items
        return
    items, missing = table[key], {_numbers(corners): corners for corners in wanted}
    for place in reversed(range(len(items))):
        if not (_is_from_a_picture(items[place]) or missing.pop(_numbers(items[place]), "") != ""):
            del items[place]
    for corners in missing.values():
        items.append(corners)


def _is_from_a_picture(place: Any) -> bool:
    return is_picture(name_and_shape(place)[1])


def _numbers(corners: object) -> tuple[float, ...]:
    return tuple(round(float(number), 4) for number in re.findall(r"\d*\.?\d+", str(corners)))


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
