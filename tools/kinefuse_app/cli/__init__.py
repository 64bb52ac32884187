"""The `kinefuse` command. The subcommands import the heavy libraries lazily."""

import gc
import logging
import os
import re
import sys
import threading
from collections.abc import Sequence

import click

from kinefuse_app.cli.run import demo, devices, run
from kinefuse_app.cli.scan import scan
from kinefuse_app.cli.terminal import FAILED, WRONG_USAGE, Stop, say, stop_on_signals
from kinefuse_app.cli.watch import watch
from kinefuse_stream.address import public_name
from kinefuse_stream.errors import KinefuseError, UsageError


@click.group(
    commands=[run, scan, watch, demo, devices], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="kinefuse")
def command() -> None:
    """Label every pixel that moves on its own, whether or not the camera moves.

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but part of the input could not be read.
    """


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"kinefuse: {record.getMessage()}")


def execute(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status. Each failure is one line on stderr."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return command(arguments, prog_name="kinefuse", standalone_mode=False, windows_expand_args=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.UsageError as error:
        say(f"kinefuse: {_without_secrets(_usage_message(error), arguments)}")
        return WRONG_USAGE
    except KinefuseError as error:
        say(f"kinefuse: {_without_secrets(str(error), arguments)}")
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except Stop as stop:
        return stop.status


def _without_secrets(message: str, arguments: Sequence[str]) -> str:
    """A message can quote any argument, and a URL can be given in the wrong place."""
    for argument in sorted(arguments, key=len, reverse=True):
        value = re.sub(r"^--[\w-]+=|^-[a-z]", "", argument)
        if (name := public_name(value)) != value:
            message = message.replace(repr(value)[1:-1], name).replace(value, name)
    return message


def _usage_message(error: click.UsageError) -> str:
    path = error.ctx.command_path if error.ctx else "kinefuse"
    message = error.format_message().rstrip(".")
    if message.startswith("No such command") and re.search(r"'.*[./].*'", message):
        return f"{message}; to segment a video, put run before it"
    if message.startswith("Got unexpected extra argument") and path.endswith("run"):
        return f"{message}; run takes one source, and -o before an output"
    return f"{message} See {path} --help" if message.endswith("?") else f"{message}; see {path} --help"


def main() -> None:
    # Their jobs here are too small to share, and the reader and the writers need the cores.
    for pool in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    log = logging.getLogger("kinefuse")
    log.addHandler(_ToTerminal())
    log.setLevel(logging.INFO)
    stop_on_signals()
    status = execute()
    if any(thread.name in ("reader", "writer", "camera") for thread in threading.enumerate()):
        os._exit(status)  # it is stuck inside FFmpeg, and could crash the interpreter's shutdown
    gc.freeze()  # collecting numba's objects on the way out would take a fifth of a second
    sys.exit(status)
