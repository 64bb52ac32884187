"""What the commands share in dealing with a terminal: messages, progress, signals and exit statuses."""

import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterable
from typing import NoReturn

lazy from tqdm import tqdm

FAILED, WRONG_USAGE, PARTLY_READ = 1, 2, 3
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_RAISE_AGAIN_AFTER = 0.1  # seconds


class Stop(BaseException):
    """Ctrl-C or SIGTERM."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def stop_on_signals() -> None:
    """The first signal raises Stop, so that outputs are closed properly. A second kills at once."""

    def stop(number: int, _: object) -> NoReturn:
        for each in _STOP_SIGNALS:
            signal.signal(each, signal.SIG_DFL)
        raise Stop(number)

    def swallowed(unraisable: sys.UnraisableHookArgs) -> None:
        # Python discards what is raised in a finaliser or a C callback, and compiling runs many.
        if not isinstance(unraisable.exc_value, Stop):
            sys.__unraisablehook__(unraisable)
            return
        number = unraisable.exc_value.status - 128
        signal.signal(number, stop)
        threading.Timer(_RAISE_AGAIN_AFTER, signal.raise_signal, [number]).start()

    for each in _STOP_SIGNALS:
        signal.signal(each, stop)
    sys.unraisablehook = swallowed


def say(message: str, *, to_stdout: bool = False) -> None:
    """A line on stderr, above the progress bar. A file's name cannot send the terminal commands."""
    stream = sys.stdout if to_stdout else sys.stderr
    try:
        tqdm.write("".join(c if c.isprintable() else repr(c)[1:-1] for c in message), stream)
        stream.flush()
    except BrokenPipeError:  # its reader has had enough; Python would complain again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def progress_bar(
    total: float | None, unit: str, *, hidden: bool, layout: str | None = None
) -> tqdm[NoReturn]:
    """Shown only on a terminal, and cleared when it is closed."""

    return tqdm(
        total=total, unit=unit, bar_format=layout, disable=hidden or None, leave=False, dynamic_ncols=True
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say_crossings(lines: Iterable[str], counts: Counter[tuple[str, str]]) -> None:
    for line in lines:
        say(f"Line {line}: {counts[line, 'in']:,} in, {counts[line, 'out']:,} out")
