"""`kinefuse scan`."""

import os
import time
from collections import Counter
from typing import Any

import click

from kinefuse_app.cli.flags import events_flag, overwrite_flag, quiet_flag, segmenter_flags, take_options
from kinefuse_app.cli.terminal import FAILED, PARTLY_READ, Stop, counted, progress_bar, say, say_crossings
from kinefuse_app.scan.period import local, moment
lazy from kinefuse.objects.zones import Zones
lazy from kinefuse_app.scan.findings import clock_time
lazy from kinefuse_app.scan.problems import problems_in
lazy from kinefuse_app.scan.request import Request
lazy from kinefuse_app.scan.scan import Scan

_CORES = os.process_cpu_count() or 1


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--since", type=moment, metavar="WHEN", help="'2026-03-14 19:47', a date, or a time on each day."
)
@click.option("--until", type=moment, metavar="WHEN", help="Written like --since.")
@click.option("--clock", metavar="PATTERN", help="How names give the time, for strptime: '%d-%m-%Y_%H%M%S'.")
@events_flag
@click.option("-o", "--output", metavar="FILE", help="One video of all the events, each with its time.")
@click.option("--clips", metavar="DIR", help="A clip of each event, copied with its audio.")
@click.option("--overlay", is_flag=True, help="Draw the overlay on the clips and the video.")
@click.option("--report", metavar="FILE.html", help="A page to find and play the events in.")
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
    targets = [flags[name] for name in ("events", "clips", "output", "report") if flags[name]]
    if not quiet or not targets:
        _print_table(job, to_stdout=flags["events"] not in ("-", "/dev/stdout"))
    if not quiet:
        _summarise(job, time.monotonic() - began, list(filter(os.path.exists, targets)))
        events = (event for found in job.findings.values() for event in found.events)
        say_crossings(
            Zones(options).lines, Counter((str(event.line), str(event.direction)) for event in events)
        )
    return _report_problems(job)


def _print_table(job: Scan, *, to_stdout: bool) -> None:
    has_clock = any(recording.clock_at(0) for recording in job.findings)
    lines = []
    for recording, found in job.findings.items():
        for event in (event for event in found.events if event.type in ("motion", "gap")):
            file, clock = recording.file_at(event.start), recording.clock_at(event.start)
            when = f"{local(clock):%Y-%m-%d %H:%M:%S}" if clock else ""
            start, end = (clock_time(each - file.offset) for each in (event.start, event.end))
            row = f"{start:>11} {end:>11} {event.end - event.start:>7.1f} s  {file.source.name}"
            if event.type == "gap":
                row = f"{'':>2}no footage for {clock_time(event.end - event.start)}, after {file.source.name}"
            lines.append(f"{when:<20}" * has_clock + row)
    heading = f"{'time':<20}" * has_clock + f"{'start':>11} {'end':>11} {'length':>9}  file"
    for line in [heading] * bool(lines) + lines:
        say(line, to_stdout=to_stdout)


def _summarise(job: Scan, took: float, written: list[str]) -> None:
    read = {recording: found.covered - found.unreadable for recording, found in job.findings.items()}
    earlier = f", {clock_time(job.progress.reused)} of it by an earlier run" * bool(job.progress.reused)
    files = counted(sum(len(recording.files) for recording, seconds in read.items() if seconds > 0), "file")
    events = counted(sum(len(found.motion) for found in job.findings.values()), "motion event")
    if any(read.values()):
        summary = f"{events} in {files}; read {clock_time(sum(read.values()))} in {took:.1f} s"
        say(summary + earlier + f"; wrote {', '.join(written)}" * bool(written))


def _report_problems(job: Scan) -> int:
    problems = problems_in(job.findings)
    for cause in (*(f"{name}: {trouble}" for name, trouble in problems), *job.failed_cuts):
        say(f"kinefuse: {cause}")
    if job.failed_cuts or (
        problems and all(found.unreadable >= found.covered for found in job.findings.values())
    ):
        return FAILED
    return PARTLY_READ if problems else 0
