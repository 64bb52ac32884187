"""What a scan was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kinefuse.options import Named, Options, Shape, is_picture, name_and_shape
from kinefuse_app.scan.clock import check_pattern
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.period import Moment, Period
from kinefuse_stream.address import public_name, scheme_of
from kinefuse_stream.errors import UsageError
from kinefuse_stream.writing.formats import choose_format
from kinefuse_stream.writing.video import check_writable


@dataclass(frozen=True, kw_only=True)
class Request:
    """Named as the command's flags are."""

    paths: Sequence[str]
    options: Options = field(default_factory=Options)
    fps: float | None = None
    since: Moment | None = None
    until: Moment | None = None
    clock: str | None = None
    events: str | None = None
    clips: str | None = None
    output: str | None = None
    overlay: bool = False
    report: str | None = None
    jobs: int = 1
    cluster: str | None = None
    overwrite: bool = False

    @property
    def period(self) -> Period:
        return Period.of(self.since, self.until)

    @property
    def files(self) -> list[str]:
        return list(filter(None, (self.events, self.report, self.output)))

    @property
    def folders(self) -> list[str]:
        return [self.clips] if self.clips else []

    def check(self, inputs: Sequence[Input]) -> None:
        if self.overlay and not (self.clips or self.output):
            raise UsageError("--overlay draws on clips; add --clips DIR or -o FILE")
        if (self.clips or self.output) and any(source.is_stream for source in inputs):
            raise UsageError(
                "clips cannot be cut from a pipe; save it to a file first, or use kinefuse run --clips"
            )
        if url := next(filter(scheme_of, self.files + self.folders), None):
            raise UsageError(f"{public_name(url)}: scan writes files; give a path")
        if "-" in (self.report, self.output):
            raise UsageError("only the events can go to stdout; give --report and -o a path")
        if self.period.is_empty:
            raise UsageError("--until must be later than --since")
        if self.clock:
            check_pattern(self.clock)
        if self.output:
            check_writable(self.output, choose_format(self.output))

    def options_for_workers(self) -> Options:
        """A cluster's have other working folders."""

        def absolute(place: Shape | Named) -> Shape | Named:
            name, shape = name_and_shape(place)
            if not is_picture(shape):
                return place
            path = str(Path(str(shape)).absolute())
            return Named(name, path) if name else path

        options = self.options
        return replace(
            options, zone=tuple(map(absolute, options.zone)), ignore=tuple(map(absolute, options.ignore))
        )
