"""A scan from start to finish: probe the inputs, scan their chunks, cut clips and write the report."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from kinefuse.objects.events import Event
from kinefuse.options import Named, Options, Shape, is_picture, name_and_shape
from kinefuse.runner.records import event_record
from kinefuse.warmup import is_compiled, warm_up
from kinefuse_app.scan.checkpoint import Checkpoint, digest, fingerprint, settings_digest
from kinefuse_app.scan.chunk import WARM_UP, Chunk, scan_chunk
from kinefuse_app.scan.clips import Clip, cut, planned_clips
from kinefuse_app.scan.findings import Findings, joined
from kinefuse_app.scan.inputs import Input, cause_of, find_inputs
from kinefuse_app.scan.probe import Probe, probe
from kinefuse_app.scan.report import write_report
from kinefuse_app.scan.workers import WorkerError, Workers
from kinefuse_stream.address import public_name, scheme_of
from kinefuse_stream.errors import OutputError, UsageError
from kinefuse_stream.writing.records import JsonLines, open_events
from kinefuse_stream.writing.targets import check_targets, claimed, is_stored, read_by, writing_to

SHORTFALL = 1.0  # seconds; a skimmer leaves out the last few frames


@dataclass(frozen=True, kw_only=True)
class Request:
    """Named as the command's flags are."""

    paths: Sequence[str]
    options: Options = field(default_factory=Options)
    fps: float | None = None
    events: str | None = None
    clips: str | None = None
    overlay: bool = False
    report: str | None = None
    jobs: int = 1
    cluster: str | None = None
    overwrite: bool = False


@dataclass
class Progress:
    total: float = 0  # seconds of footage
    scanned: float = 0
    reused: float = 0  # of those scanned, by an earlier run
    events: int = 0


class Scan:
    def __init__(self, request: Request) -> None:
        self._request, self._options = request, _with_absolute_paths(request.options)
        self.inputs = find_inputs(request.paths, clips=request.clips)
        _check(request, self.inputs)
        pictures = self._options.zone_pictures()
        self._settings = settings_digest(self._options, request.fps)
        self._prints = {source: fingerprint(source.address) for source in self.inputs}
        files = [path for path in (request.events, request.report) if path]
        folders = [request.clips] if request.clips else []
        stored = [Path(path).absolute() for path in (*files, *folders) if is_stored(path)]
        given = [os.path.abspath(path) for path in request.paths]  # noqa: PTH100
        self._has_outputs, home = bool(stored), stored[0].parent if stored else Path.cwd()
        job = digest(given, stored, self._settings, request.overlay)
        self._checkpoint = Checkpoint(home / f".kinefuse-scan-{digest(stored or given)[:8]}", job)
        self._read = read_by([*(source.address for source in self.inputs), *pictures])
        self._overwrite = request.overwrite or self._checkpoint.resuming
        check_targets(files, folders, self._read, may_exist=[*files, *folders] * self._overwrite)
        self.progress = Progress()
        self.findings: dict[Input, Findings] = {}
        self.failed_clips: list[str] = []  # why each is missing
        self._probes: dict[Input, Probe] = {}

    def run(self, on_progress: Callable[[], object] = lambda: None) -> None:
        """A closed pipe ends it with BrokenPipeError, but only if the events are all that is wanted."""
        request = self._request
        with closing(Workers(request.jobs, request.cluster)) as workers, ExitStack() as files:
            self._storing = self._begin_checkpoint()
            for target in filter(None, (request.events, request.report)):
                files.enter_context(claimed(target, overwrite=self._overwrite))
            self._probe(workers)
            log: JsonLines | None = None
            for source, findings in self._in_order(workers, on_progress):
                self.findings[source] = findings if request.report else findings.without_pictures()
                if request.events:
                    with writing_to(request.events), self._despite_a_closed_pipe():
                        log = log or open_events(request.events)
                        for event in findings.events:
                            log.write(event_record(event, source.name))
            if log:
                with writing_to(str(request.events)), self._despite_a_closed_pipe():
                    log.close()
            clips = self._cut_clips(workers, Path(request.clips)) if request.clips else {}
            if request.report:
                write_report(Path(request.report), self.findings, clips)
        if not self.failed_clips:  # so that the same command tries those again
            self._checkpoint.remove()

    @contextmanager
    def _despite_a_closed_pipe(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            if not (self._request.report or self._request.clips):
                self._checkpoint.remove()
                raise

    def _probe(self, workers: Workers) -> None:
        for source, outcome in workers.each(probe, self.inputs):
            found = Probe(error=str(outcome)) if isinstance(outcome, WorkerError) else outcome
            self._probes[source] = found
            self.progress.total += found.duration or 0
        local_default = self._options.method == "auto" and not self._request.cluster
        if local_default and self.progress.total and not is_compiled():
            warm_up("auto")  # or every worker would compile the same kernels

    def _in_order(
        self, workers: Workers, on_progress: Callable[[], object]
    ) -> Iterator[tuple[Input, Findings]]:
        """Each input's findings, as soon as it and all before it are done."""
        chunks = {source: self._chunks(source) for source in self.inputs}
        left, done = Counter({source: len(chunks[source]) for source in self.inputs}), {}
        finished = self._scanned(workers, [chunk for source in self.inputs for chunk in chunks[source]])
        for source in self.inputs:
            while left[source]:
                chunk, found = next(finished)
                done[chunk] = found
                left[chunk.source] -= 1
                self.progress.scanned += self._length(chunk)
                self.progress.events += sum(event.start >= chunk.start for event in done[chunk].motion)
                on_progress()
            yield source, joined([done.pop(chunk) for chunk in chunks[source]])

    def _scanned(self, workers: Workers, chunks: list[Chunk]) -> Iterator[tuple[Chunk, Findings]]:
        keys = {c: digest(self._prints[c.source], c.start, c.end, self._settings) for c in chunks}
        to_do = []
        for chunk in chunks:
            if error := self._probes[chunk.source].error:
                yield chunk, self._with_gap_marked(chunk, Findings(error=error))
            elif chunk.source.is_stream:
                yield chunk, self._with_gap_marked(chunk, scan_chunk(chunk))
            elif (stored := self._checkpoint.load(keys[chunk])) and not self._falls_short(chunk, stored):
                self.progress.reused += self._length(chunk)
                yield chunk, stored
            else:
                to_do.append(chunk)
        for chunk, outcome in workers.each(scan_chunk, to_do):
            found = Findings(error=str(outcome)) if isinstance(outcome, WorkerError) else outcome
            if self._storing and not found.error:  # a failure may pass, so it is tried again
                self._checkpoint.save(keys[chunk], found)
            yield chunk, self._with_gap_marked(chunk, found)

    def _begin_checkpoint(self) -> bool:
        try:
            self._checkpoint.begin()
        except OutputError:
            if self._has_outputs:
                raise
            return False  # a look at a read-only disk needs no place to write
        return True

    def _chunks(self, source: Input) -> list[Chunk]:
        found, fps = self._probes[source], self._request.fps
        return [
            Chunk(source, start, end, self._options, fps, found.entry_before(start - WARM_UP - 1))
            for start, end in found.spans()
        ]

    def _length(self, chunk: Chunk) -> float:
        return (chunk.end or self._probes[chunk.source].duration or 0) - chunk.start

    def _falls_short(self, chunk: Chunk, found: Findings) -> bool:
        """A header's duration may be the sound's, so only a measured one counts."""
        return (
            self._probes[chunk.source].measured
            and found.reached < chunk.start + self._length(chunk) - SHORTFALL
        )

    def _with_gap_marked(self, chunk: Chunk, found: Findings) -> Findings:
        """Every second is either read or in an `unreadable` event, so that none can be taken for quiet."""
        if found.error or self._falls_short(chunk, found):
            start = max(found.reached, chunk.start)
            found.reached = max(chunk.start + self._length(chunk), start)
            found.events.append(
                Event("unreadable", start, found.reached, found.error or "the data is damaged")
            )
        return found

    def _cut_clips(self, workers: Workers, folder: Path) -> dict[tuple[Input, Event], Path]:
        """One that fails costs no other, nor the report."""
        request = self._request
        clips = planned_clips(
            self.findings, self._probes, folder, self._read, self._options, request.fps, draw=request.overlay
        )
        try:
            with writing_to(folder):
                folder.mkdir(parents=True, exist_ok=True)
        except OutputError as error:
            self.failed_clips.append(str(error))
            return {}
        done = {clip: clip.path for clip in clips.values() if self._is_cut(clip)}
        to_do = [clip for clip in clips.values() if clip not in done]
        for clip, outcome in workers.each(partial(cut, overwrite=self._overwrite), to_do):
            if isinstance(outcome, Path):
                done[clip] = outcome
                with suppress(OutputError):
                    self._checkpoint.save(self._key(clip), Findings())
            else:
                self.failed_clips.append(f"no clip {clip.path.name}: {cause_of(outcome, clip.source)}")
        return {key: done[clip] for key, clip in clips.items() if clip in done}

    def _is_cut(self, clip: Clip) -> bool:
        return os.path.exists(clip.path) and bool(self._checkpoint.load(self._key(clip)))

    def _key(self, clip: Clip) -> str:
        return digest(
            self._prints[clip.source], clip.path, asdict(clip.reading), self._settings, bool(clip.overlay)
        )


def _check(request: Request, inputs: Sequence[Input]) -> None:
    if request.overlay and not request.clips:
        raise UsageError("--overlay draws on clips; add --clips DIR")
    if request.clips and any(source.is_stream for source in inputs):
        raise UsageError(
            "clips cannot be cut from a pipe; save it to a file first, or use kinefuse run --clips"
        )
    if url := next(filter(scheme_of, filter(None, (request.events, request.report, request.clips))), None):
        raise UsageError(f"{public_name(url)}: scan writes files; give a path")
    if request.report == "-":
        raise UsageError("the report links to its clips, so it needs a path; give one like report.html")


def _with_absolute_paths(options: Options) -> Options:
    """A cluster's workers have other working folders."""

    def absolute(place: Shape | Named) -> Shape | Named:
        name, shape = name_and_shape(place)
        if not is_picture(shape):
            return place
        path = str(Path(str(shape)).absolute())
        return Named(name, path) if name else path

    return replace(
        options, zone=tuple(map(absolute, options.zone)), ignore=tuple(map(absolute, options.ignore))
    )
