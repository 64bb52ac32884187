"""`kinefuse run`, and the two small commands beside it."""

import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from kinefuse.options import LAYERS, VIEWS
from kinefuse_app.cli.flags import (
    events_flag,
    layers,
    overwrite_flag,
    quiet_flag,
    seconds,
    segmenter_flags,
    take_options,
)
from kinefuse_app.cli.terminal import PARTLY_READ, Stop, counted, progress_bar, say, say_crossings
from kinefuse_app.notify.addresses import mqtt_address, webhook_address
from kinefuse_app.values import address, size
from kinefuse_stream.address import public_name
lazy from kinefuse.runner.run import Run
lazy from kinefuse.segmenter import Segmenter
lazy from kinefuse.synthetic import demo_scene
lazy from kinefuse.warmup import warm_up
lazy from kinefuse_app.outputs import Outputs, prepare_run
lazy from kinefuse_stream.reading.cameras import list_cameras
lazy from kinefuse_stream.reading.frames import ReadOptions
lazy from kinefuse_stream.writing.video import save_video

view_flag = click.option(
    "--view", multiple=True, type=click.Choice(VIEWS), help="What -o shows: once, or once for each."
)


@click.command()
@click.argument("source", envvar="KINEFUSE_SOURCE")
@click.option(
    "-o",
    "--output",
    multiple=True,
    metavar="OUT",
    help="Video to a file, - (Y4M), rtsp://, rtmp://, udp:// or /dev/videoN.",
)
@view_flag
@click.option(
    "--draw",
    type=layers,
    multiple=True,
    metavar="WHAT",
    help=f"What the overlay has: any of {','.join(LAYERS)}.",
)
@click.option(
    "--format",
    multiple=True,
    metavar="NAME",
    help="Container, if not the extension's: once, or once for each -o.",
)
@click.option(
    "--codec", metavar="NAME", help="h264, hevc, vp9, av1, prores, ffv1 or an FFmpeg encoder's name."
)
@click.option(
    "--quality",
    type=click.IntRange(0, 51),
    metavar="CRF",
    help="Lower is better and larger; 18 is near lossless.",
)
@click.option("--masks", metavar="PATH", help="Exact labels: a folder of PNGs, or X.mkv.")
@click.option(
    "--objects", metavar="PATH", help="Objects as JSON Lines, CSV for .csv, or MOTChallenge for .txt."
)
@click.option(
    "--tracks", metavar="PATH", help="A line for each object when it ends: JSON Lines, or CSV for .csv."
)
@events_flag
@click.option("--clips", metavar="DIR", help="Record each event, from a few seconds before it.")
@click.option("--serve", type=address, metavar="[HOST:]PORT", help="Serve a live view to browsers.")
@click.option(
    "--token",
    envvar="KINEFUSE_TOKEN",
    show_envvar=True,
    help="What viewers must give. Off loopback, one is made up if need be.",
)
@click.option(
    "--webhook",
    type=webhook_address,
    envvar="KINEFUSE_WEBHOOK",
    show_envvar=True,
    metavar="URL",
    help="POST each event here.",
)
@click.option(
    "--mqtt",
    type=mqtt_address,
    envvar="KINEFUSE_MQTT",
    show_envvar=True,
    metavar="URL",
    help="Be a motion sensor on this broker, for Home Assistant.",
)
@click.option("--start", type=seconds, default="0", metavar="TIME", help="Seconds, or HH:MM:SS.mmm.")
@click.option("--end", type=seconds, metavar="TIME", help="The first moment left out.")
@click.option("--fps", type=float, help="Rate of a camera, or of frames without timestamps (25).")
@click.option("--size", type=size, metavar="WxH", help="Frame size to ask of a camera.")
@click.option("--live", is_flag=True, help="Treat a file or pipe as a camera.")
@segmenter_flags
@overwrite_flag
@quiet_flag
def run(source: str, quiet: bool, **flags: Any) -> int:
    """Segment a file, a camera or a stream.

    SOURCE is a video, a folder or glob of pictures, - for stdin, a camera's number, or a URL.
    To keep a password out of the process list, put it in KINEFUSE_SOURCE instead.

    With no output named, a file gives NAME.motion.mp4 and a live source is served to the browser.
    """
    options = take_options(flags)

    reading = ReadOptions(**{name: flags.pop(name) for name in ("start", "end", "fps", "size", "live")})
    flags["draw"] = [name for names in flags["draw"] for name in names] or None
    segmenter = Segmenter(**asdict(options))
    job = prepare_run(source, reading, segmenter, Outputs(**flags))
    info, began, status = job.stats.info, time.monotonic(), 0
    ends = [end for end in (reading.end, info.duration) if end]
    total = round((min(ends) - reading.start) * info.rate) if ends else None
    try:
        with progress_bar(total, " frames", hidden=quiet) as bar:
            job.process(lambda: bar.update(job.stats.frames - bar.n))
    except Stop as stop:
        status = 0 if info.live else stop.status  # a live run has no other way to end
    if not quiet:
        say(_summary(job, time.monotonic() - began, stopped=bool(status)))
        say_crossings(segmenter.zones.lines, segmenter.crossings)
    if unread := job.stats.unreadable:
        whole = job.stats.reached - min(reading.start, job.stats.first_time)
        say(
            f"kinefuse: {info.name} is damaged: {unread:.2f} s of {whole:.2f} s could not be read,"
            f" {1 - unread / whole:.0%} was covered"
        )
        return status or (0 if info.live and not reading.live else PARTLY_READ)
    return status


def _summary(job: Run, took: float, *, stopped: bool) -> str:
    stats = job.stats
    frames = "Stopped after " * stopped + counted(stats.frames, "frame")
    parts = [f"{frames} in {took:.1f} s ({stats.frames / took:.0f} fps)"]
    if stats.dropped():
        parts.append(f"{stats.dropped():,} dropped")
    parts.append(
        counted(stats.motion_events, "motion event") + " in what was read" * (stopped or stats.unreadable > 0)
    )
    targets = [sink.target for sink in job.sinks if sink.writes]
    written = ", ".join("stdout" if target == "-" else public_name(target) for target in targets)
    return ", ".join(parts) + f"; wrote {written}" * bool(written and stats.frames)


@click.command()
@click.option(
    "-o",
    "--output",
    default="kinefuse-demo.mp4",
    show_default=True,
    metavar="OUT",
    help="Where the video goes.",
)
@view_flag
@overwrite_flag
@click.pass_context
def demo(context: click.Context, /, output: str, **flags: Any) -> int:
    """Make a short scene with a panning camera, and segment it."""
    with tempfile.TemporaryDirectory() as folder:
        source, scene = Path(folder, "demo.mp4"), demo_scene()
        Outputs(output=[output], **flags).check(live=False)
        warm_up("auto")  # so that compiling does not count in the rate that is reported
        save_video(source, (picture for picture, _ in scene), scene.fps)
        return int(context.invoke(run, source=str(source), output=[output], **flags))


@click.command()
def devices() -> None:
    """List the cameras."""
    cameras = list_cameras()
    for source, description in cameras:
        click.echo(f"{source}\t{description}")
    if not cameras:
        say("No cameras found. Check that one is plugged in, and that this user may open it.")
