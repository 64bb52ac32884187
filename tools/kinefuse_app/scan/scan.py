"""A scan from start to finish: survey the inputs, scan their chunks, cut clips and write the report."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kinefuse.objects.events import Event
from kinefuse.runner.records import event_record
from kinefuse.warmup import is_compiled, warm_up
from kinefuse_app.scan.checkpoint import Checkpoint, digest, fingerprint, settings_digest
from kinefuse_app.scan.chunk import WARM_UP, Chunk, scan_chunk
from kinefuse_app.scan.clips import Clip, Cut, Cutter, cut
from kinefuse_app.scan.findings import Findings, joined
from kinefuse_app.scan.inputs import find_inputs
from kinefuse_app.scan.period import local
from kinefuse_app.scan.probe import probe
from kinefuse_app.scan.recordings import Recording
from kinefuse_app.scan.report import write_report
from kinefuse_app.scan.request import Request
from kinefuse_app.scan.survey import survey
from kinefuse_app.scan.workers import WorkerError, Workers
from kinefuse_stream.errors import KinefuseError, OutputError
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.reading.splicing import Piece
from kinefuse_stream.writing.records import Record, open_events
from kinefuse_stream.writing.targets import check_targets, claimed, identity, is_stored, read_by, writing_to


@dataclass
class Progress:
    total: float = 0  # seconds of footage
    scanned: float = 0
    reused: float = 0  # of those scanned, by an earlier run
    events: int = 0


class _Unit(NamedTuple):
    recording: Recording
    start: float
    end: float

    @property
    def length(self) -> float:
        return max(min(self.end, self.recording.duration) - self.start, 0)


class Scan:
    def __init__(self, request: Request) -> None:
        self._request, self._options = request, request.options_for_workers()
        output = request.output and identity(request.output)
        self._inputs = [  # an earlier video of events may be replaced
            source
            for source in find_inputs(request.paths)
            if not (source.found_in and identity(source.address) == output and probe(source, None).is_excerpt)
        ]
        request.check(self._inputs)
        self._settings = settings_digest(self._options, request.fps)
        self._prints = {source.address: fingerprint(source.address) for source in self._inputs}
        targets = request.files + request.folders
        stored = [Path(path).absolute() for path in targets if is_stored(path)]
        given = [os.path.abspath(path) for path in request.paths]  # noqa: PTH100
        self._has_outputs, home = bool(stored), stored[0].parent if stored else Path.cwd()
        times = filter(None, (request.period, request.clock))
        job = digest(given, stored, self._settings, request.overlay, *times)
        self._checkpoint = Checkpoint(home / f".kinefuse-scan-{digest(stored or given)[:8]}", job)
        self._overwrite = request.overwrite or self._checkpoint.resuming
        read = read_by([*self._prints, *self._options.zone_pictures()])
        check_targets(
            request.files, request.folders, read, may_exist=targets * self._overwrite, makes_folders=True
        )
        self.progress = Progress()
        self.findings: dict[Recording, Findings] = {}
        self.failed_cuts: list[str] = []  # why each clip or video is missing

    def run(self, on_progress: Callable[[], object] = lambda: None) -> None:
        """A closed pipe ends it with BrokenPipeError, but only if the events are all that is wanted."""
        request = self._request
        with closing(Workers(request.jobs, request.cluster)) as workers, ExitStack() as files:
            recordings = survey(self._inputs, request, workers)
            self._storing = self._begin_checkpoint()
            for target in request.files:
                with writing_to(target):
                    Path(target).parent.mkdir(parents=True, exist_ok=True)
                files.enter_context(claimed(target, overwrite=self._overwrite))
            self._write_events(self._in_order(recordings, workers, on_progress))
            cutter = Cutter(
                ReadOptions(fps=request.fps), self._options if request.overlay else None, bool(request.report)
            )
            cuts = self._cut_clips(workers, cutter, Path(request.clips)) if request.clips else {}
            if request.output:
                self._write_moments(cutter, request.output)
            if request.report:
                write_report(Path(request.report), self.findings, cuts, self.failed_cuts, request.period)
        if not self.failed_cuts:  # so that the same command tries those again
            self._checkpoint.remove()

    def _write_events(self, findings: Iterator[tuple[Recording, Findings]]) -> None:
        target, log = self._request.events, None
        for recording, found in findings:
            self.findings[recording] = found if self._request.report else found.without_pictures()
            if target:
                with writing_to(target), self._despite_a_closed_pipe():
                    log = log or open_events(target)
                    for event in found.events:
                        log.write(located(event, recording))
        if target and log:
            with writing_to(target), self._despite_a_closed_pipe():
                log.close()

    @contextmanager
    def _despite_a_closed_pipe(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            if len(self._request.files + self._request.folders) == 1:
                self._checkpoint.remove()
                raise

    def _begin_checkpoint(self) -> bool:
        try:
            self._checkpoint.begin()
        except OutputError:
            if self._has_outputs:
                raise
            return False  # a look at a read-only disk needs no place to write
        return True

    def _in_order(
        self, recordings: list[Recording], workers: Workers, on_progress: Callable[[], object]
    ) -> Iterator[tuple[Recording, Findings]]:
        """Each recording's findings, as soon as it and all before it are done."""
        period = self._request.period
        units = {each: [_Unit(each, *span) for span in each.chunks(period)] for each in recordings}
        everything = [unit for own in units.values() for unit in own]
        self.progress.total = sum(unit.length for unit in everything)
        local_default = self._options.method == "auto" and not self._request.cluster
        if local_default and self.progress.total and not is_compiled():
            warm_up("auto")  # or every worker would compile the same kernels
        left, done = Counter(unit.recording for unit in everything), {}
        finished = self._scanned(workers, everything)
        for recording in recordings:
            while left[recording]:
                unit, found = next(finished)
                done[unit] = found
                left[unit.recording] -= 1
                self.progress.scanned += unit.length
                self.progress.events += sum(event.start >= unit.start for event in done[unit].motion)
                on_progress()
            stretches = [done.pop(unit) for unit in units[recording]]
            found = joined(stretches)
            found.covered = sum(
                max(each.reached - unit.start, 0)
                for each, unit in zip(stretches, units[recording], strict=True)
            )
            parts = (
                recording.by_file(event) if event.type == "unreadable" else [event] for event in found.events
            )
            found.events = [
                *sorted((part for each in parts for part in each), key=lambda event: event.start),
                *recording.gaps(period),
            ]
            yield recording, found

    def _scanned(self, workers: Workers, units: list[_Unit]) -> Iterator[tuple[_Unit, Findings]]:
        to_do: dict[Chunk, _Unit] = {}
        reading = ReadOptions(fps=self._request.fps, skim=True)
        for number, unit in enumerate(units):
            pieces = unit.recording.pieces(max(unit.start - WARM_UP, 0), unit.end, reading)
            is_first = not number or units[number - 1].recording is not unit.recording
            chunk, file = Chunk(tuple(pieces), unit.start, self._options, is_first), unit.recording.files[0]
            if file.probe.error:
                yield unit, _failed(unit._replace(start=0), file.probe.error)
            elif file.source.is_stream:
                yield unit, scan_chunk(chunk)
            elif stored := self._checkpoint.load(self._key(chunk.pieces, unit.start)):
                self.progress.reused += unit.length
                yield unit, stored
            else:
                to_do[chunk] = unit
        for chunk, outcome in workers.each(scan_chunk, to_do):
            found = _failed(to_do[chunk], str(outcome)) if isinstance(outcome, WorkerError) else outcome
            if self._storing and not found.error:  # a failure may pass, so it is tried again
                self._checkpoint.save(self._key(chunk.pieces, chunk.start), found)
            yield to_do[chunk], found

    def _cut_clips(
        self, workers: Workers, cutter: Cutter, folder: Path
    ) -> dict[tuple[Recording, Event], Cut]:
        """One that fails costs no other, nor the report."""
        scanned = [file.source.address for recording in self.findings for file in recording.files]
        clips = cutter.planned_clips(self.findings, folder, read_by(scanned))
        try:
            with writing_to(folder):
                folder.mkdir(parents=True, exist_ok=True)
        except OutputError as error:
            self.failed_cuts.append(str(error))
            return {}
        done = {clip: earlier for clip in clips.values() if (earlier := self._earlier_cut(clip))}
        to_do = [clip for clip in clips.values() if clip not in done]
        for clip, outcome in workers.each(partial(cut, overwrite=self._overwrite), to_do):
            if isinstance(outcome, Cut):
                done[clip] = outcome
                with suppress(OutputError):
                    self._checkpoint.save(self._clip_key(clip), Findings(reached=outcome.begins))
            else:
                self.failed_cuts.append(f"no clip {clip.path.name}: {outcome}")
        return {key: done[clip] for key, clip in clips.items() if clip in done}

    def _write_moments(self, cutter: Cutter, target: str) -> None:
        """Where nothing moved there is no video. An earlier one stays if that may be for want of reading."""
        has_failed = any(found.error or found.unreadable for found in self.findings.values())
        try:
            if any(found.motion for found in self.findings.values()):
                cutter.write_moments(target, self.findings)
            elif is_stored(target) and not (has_failed and Path(target).stat().st_size):
                Path(target).unlink()
        except KinefuseError as error:
            self.failed_cuts.append(f"no video of the events: {error}")

    def _earlier_cut(self, clip: Clip) -> Cut | None:
        stored = os.path.exists(clip.path) and self._checkpoint.load(self._clip_key(clip))
        return Cut(clip.path, stored.reached) if stored else None

    def _clip_key(self, clip: Clip) -> str:
        return self._key(clip.pieces, clip.path, clip.copied, bool(clip.overlay))

    def _key(self, pieces: tuple[Piece, ...], *more: object) -> str:
        return digest([(self._prints[piece.address], piece) for piece in pieces], self._settings, *more)


def _failed(unit: _Unit, cause: str) -> Findings:
    end = unit.start + unit.length
    return Findings([Event("unreadable", unit.start, end, cause)], end, cause)


def located(event: Event, recording: Recording) -> Record:
    """In the file in which it begins."""
    file, clock = recording.file_at(event.start), recording.clock_at(event.start)
    own = replace(event, start=max(event.start - file.offset, 0), end=max(event.end - file.offset, 0))
    return event_record(own, file.source.name, None if clock is None else local(clock))
