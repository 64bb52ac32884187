"""From inputs to the recordings that are to be scanned."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial

from kinefuse_app.grouping import grouped, some_of
from kinefuse_app.scan.cameras import Names
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.period import LONGEST_FILE, Period, local
from kinefuse_app.scan.probe import Probe, probe
from kinefuse_app.scan.recordings import Recording, recordings_of
from kinefuse_app.scan.request import Request
from kinefuse_app.scan.workers import WorkerError, Workers
from kinefuse_stream.errors import SourceError, UsageError

log = logging.getLogger("kinefuse")


def survey(inputs: Sequence[Input], request: Request, workers: Workers) -> list[Recording]:
    """A file whose name puts it outside the period is not even opened."""
    names, period = Names(inputs, request.clock), request.period

    def may_matter(source: Input) -> bool:
        start = names.starts.get(source)
        return (
            start is None
            or not period
            or bool(period.within(start, names.latest_end(source) or start + LONGEST_FILE))
        )

    wanted = list(filter(may_matter, inputs))
    outcomes = dict(workers.each(partial(probe, fps=request.fps), wanted))
    probes = {
        source: Probe(error=str(outcome)) if isinstance(outcome := outcomes[source], WorkerError) else outcome
        for source in wanted
    }
    recordings = recordings_of(_without_excerpts(probes), names)
    if period:
        recordings = _without_stray_failures(recordings, period)
        _check_period(recordings, request, [*names.starts.values()])
    return recordings


def _without_excerpts(probes: Mapping[Input, Probe]) -> dict[Input, Probe]:
    """What an earlier scan cut is left out, unless it was named, or is all that a folder holds."""
    left_out = {
        source
        for together in grouped(probes, lambda source: source.found_in)
        if together[0].found_in and not all(probes[source].is_excerpt for source in together)
        for source in together
        if probes[source].is_excerpt
    }
    if left_out:
        log.info("left out what an earlier scan cut: %d of the files", len(left_out))
    return {source: found for source, found in probes.items() if source not in left_out}


def _without_stray_failures(recordings: list[Recording], period: Period) -> list[Recording]:
    """A file that cannot be opened is taken to be no longer than its camera's longest."""
    longest = {
        own[0].camera: max(file.probe.duration or 0 for each in own for file in each.files) or LONGEST_FILE
        for own in grouped(recordings, lambda recording: recording.camera)
    }

    def matters(recording: Recording) -> bool:
        _, found, clock, *_ = recording.files[0]
        return (
            not found.error or clock is None or bool(period.within(clock, clock + longest[recording.camera]))
        )

    return list(filter(matters, recordings))


def _check_period(recordings: Sequence[Recording], request: Request, clocks: list[float]) -> None:
    files = [file for recording in recordings for file in recording.files]
    clocks += [file.clock for file in files if file.clock is not None]
    if not clocks:
        raise UsageError("no file has a time of day in its name or metadata; describe the names with --clock")
    if untimed := [file.source.name for file in files if file.clock is None]:
        log.warning("scanning all of %s, for want of a time of day", some_of(untimed))
    if not any(any(recording.chunks(request.period)) for recording in recordings):
        first, last = (f"{local(clock):%Y-%m-%d %H:%M:%S}" for clock in (min(clocks), max(clocks)))
        raise SourceError(
            f"there is no footage in that time; the first file begins at {first}, and the last at {last}"
        )
