"""`kinefuse scan`."""

import os
import time
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from kinefuse_app.cli.flags import events_flag, overwrite_flag, quiet_flag, segmenter_flags, take_options
from kinefuse_app.cli.terminal import FAILED, PARTLY_READ, Stop, counted, progress_bar, say, say_crossings

if TYPE_CHECKING:
    from kinefuse_app.scan.scan import Scan

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@events_flag
@click.option("--clips", metavar="DIR", help="A clip of each event, copied with its audio.")
@click.option("--overlay", is_flag=True, help="Draw the overlay on the clips, in place of copying them.")
@click.option("--report", metavar="FILE.html", help="A page with timelines, heat maps and thumbnails.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    default=_CORES,
    metavar="N",
    help="Worker processes; by default one a core.",
)
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths.")
@click.option("--fps", type=click.FloatRange(0.001, 1000), help="Rate of frames without timestamps (25).")
@segmenter_flags
@overwrite_flag
@quiet_flag
def scan(quiet: bool, **flags: Any) -> int:
    """Find what moved, and when, in files, folders and globs.

    If it is interrupted, the same command carries on where it stopped.
    """
    options = take_options(flags)

    from kinefuse.objects.zones import Zones
    from kinefuse_app.scan.scan import Request, Scan

    job, began = Scan(Request(options=options, **flags)), time.monotonic()
    layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
    try:
        with progress_bar(None, "s", hidden=quiet, layout=layout) as bar:

            def show() -> None:
                progress = job.progress
                bar.total = max(progress.total, progress.scanned)
                bar.initial, bar.n = progress.reused, progress.scanned
                bar.set_postfix_str(counted(progress.events, "event"))

            job.run(show)
    except BrokenPipeError:
        return 0
    except Stop:
        say("Stopped. The same command carries on from here.")
        raise
    if not quiet:
        written = [flags[name] for name in ("events", "clips", "report") if flags[name] not in (None, "-")]
        _print_table(job, time.monotonic() - began, written)
        events = (event for found in job.findings.values() for event in found.events)
        say_crossings(
            Zones(options).lines, Counter((str(event.line), str(event.direction)) for event in events)
        )
    return _report_problems(job)


def _print_table(job: "Scan", took: float, written: list[str]) -> None:
    from kinefuse_app.scan.findings import clock_time

    rows = [(event, source.name) for source, found in job.findings.items() for event in found.motion]
    if rows:
        say(f"{'start':>11} {'end':>11} {'length':>9}  file")
    for event, name in rows:
        start, end = clock_time(event.start), clock_time(event.end)
        say(f"{start:>11} {end:>11} {event.end - event.start:>7.1f} s  {name}")
    read = [found.reached - found.unreadable for found in job.findings.values()]
    earlier = f", {clock_time(job.progress.reused)} of it by an earlier run" * bool(job.progress.reused)
    files = counted(sum(seconds > 0 for seconds in read), "file")
    if any(read):
        summary = (
            f"{counted(len(rows), 'motion event')} in {files}; read {clock_time(sum(read))} in {took:.1f} s"
        )
        say(summary + earlier + f"; wrote {', '.join(written)}" * bool(written))


def _report_problems(job: "Scan") -> int:
    problems = {
        source.name: found for source, found in job.findings.items() if found.error or found.unreadable
    }
    for name, found in problems.items():
        damage = f"{found.unreadable:.2f} s of {found.reached:.2f} s could not be read"
        say(f"kinefuse: {name}: {'; '.join(filter(None, [damage * bool(found.unreadable), found.error]))}")
    for cause in job.failed_clips:
        say(f"kinefuse: {cause}")
    if job.failed_clips:
        return FAILED
    if problems and all(found.unreadable >= found.reached for found in job.findings.values()):
        return FAILED
    return PARTLY_READ if problems else 0
