"""`kinefuse watch`."""

import contextlib
import os
from pathlib import Path

import click

from kinefuse_app.cli.terminal import Stop
lazy from kinefuse_app.watch import service
lazy from kinefuse_app.watch.settings import read_settings


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--token",
    envvar="KINEFUSE_TOKEN",
    show_envvar=True,
    help="What viewers must give, unless the file has one.",
)
def watch(file: Path, token: str | None) -> None:
    """Watch the cameras in a TOML file, keep their events, and tell the owner.

    \b
    The least that FILE can hold:
        [cameras.front]
        source = "rtsp://viewer:${PASSWORD}@camera.local/stream"
    """
    # Each camera has a thread, and would start a team of its own. numba reads this as it is imported.
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")

    settings = read_settings(file)

    with contextlib.suppress(Stop):
        service.watch(settings, token)
