"""Flags that several commands take, and the values that need parsing."""

import re
from collections.abc import Callable
from typing import Any

import click

from kinefuse.options import FIELDS, LAYERS, METHODS, Options
from kinefuse_stream.errors import UsageError
lazy from kinefuse.objects.zones import Zones

overwrite_flag = click.option("-y", "--overwrite", is_flag=True, help="Replace outputs that exist.")
events_flag = click.option("--events", metavar="PATH", help="Events as JSON Lines, or CSV for .csv.")
quiet_flag = click.option("-q", "--quiet", is_flag=True, help="No progress bar and no summary.")


def seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise ValueError(f"{text!r} is not a time; give seconds, or HH:MM:SS.mmm")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))


def layers(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    if not names or set(names) - set(LAYERS):
        raise ValueError(f"{text!r} is not among {', '.join(LAYERS)}; give any of those, with commas between")
    return names


def _window(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise ValueError(f"{text!r} is not a window; give an odd number, or auto")
    return text if text == "auto" else int(text)


_PARSING: dict[str, dict[str, Any]] = {
    "method": {"type": click.Choice(METHODS)},
    "window": {"type": _window, "metavar": "L"},
    "zone": {"multiple": True, "metavar": "AREA"},
    "ignore": {"multiple": True, "metavar": "AREA"},
    "line": {"multiple": True, "metavar": "LINE"},
}


def segmenter_flags[Command: Callable[..., Any]](command: Command) -> Command:
    """A flag for each field of Options."""
    for name, option in reversed(FIELDS.items()):
        settings = {"default": option.default, "show_default": True, "help": option.metadata["help"]}
        command = click.option(f"--{name}", **settings, **_PARSING.get(name, {}))(command)
    return command


def take_options(flags: dict[str, Any]) -> Options:
    """Remove the segmenter's flags from `flags`, and check them."""
    try:
        options = Options(**{name: flags.pop(name) for name in FIELDS})
        Zones(options)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return options
