"""FFmpeg's error log, which is the only place where some demuxers say that they skipped data."""

import contextlib
import logging
from collections.abc import Iterator

import av.logging


@contextlib.contextmanager
def complaints() -> Iterator[list[tuple[int, str, str]]]:
    """Collects what this thread logs, as (level, name of the logging part, message)."""
    if av.logging.get_level() is None:  # a program that has set up the log keeps its own settings
        unheard = logging.getLogger("libav")  # FFmpeg's messages can quote a password
        unheard.handlers, unheard.propagate = [logging.NullHandler()], False
        av.logging.set_skip_repeated(False)
        av.logging.set_level(av.logging.ERROR)
    with av.logging.Capture() as log:
        yield log


def complained(log: list[tuple[int, str, str]], name: str) -> bool:
    return any(level <= av.logging.ERROR and speaker == name for level, speaker, _ in log)
