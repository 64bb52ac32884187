"""Values that flags and settings files write alike."""

import re

DEFAULT_ADDRESS = ("127.0.0.1", 8765)


def size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d*)[xX]([1-9]\d*)", text)):
        raise ValueError(f"{text!r} is not a size; give one like 1280x720")
    return int(found[1]), int(found[2])


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"{text!r} is not an address; give a port, or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)
