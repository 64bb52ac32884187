"""`kinefuse watch`."""

import contextlib
import os
from pathlib import Path

import click

from kinefuse_app.cli.terminal import Stop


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
    os.environ.setdefault(
        "NUMBA_NUM_THREADS", "1"
    )  # each camera has a thread, and would start a team of its own

    from kinefuse_app.watch.settings import read_settings

    settings = read_settings(file)

    from kinefuse_app.watch import service

    with contextlib.suppress(Stop):
        service.watch(settings, token)
