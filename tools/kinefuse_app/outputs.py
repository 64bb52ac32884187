"""The outputs that a run was asked for: checked first, and opened only once there is a frame."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from kinefuse.options import Layer, View
from kinefuse.runner.run import Run
from kinefuse.runner.segmenting import open_when_ready
from kinefuse.runner.sinks import (
    ClipSink,
    EventSink,
    MaskSink,
    ObjectSink,
    Sink,
    TrackSink,
    VideoSink,
)
from kinefuse.runner.stats import RunStats
from kinefuse.segmenter import Segmenter
from kinefuse_app.notify.addresses import Address
from kinefuse_app.values import DEFAULT_ADDRESS
from kinefuse_stream.address import Kind, kind_of, normalised, portable, public_name, scheme_of, stem_of
from kinefuse_stream.errors import UsageError
from kinefuse_stream.reading.frames import ReadOptions, StreamInfo
from kinefuse_stream.reading.pacing import Paced
from kinefuse_stream.reading.pictures import picture_paths
from kinefuse_stream.writing.formats import FORMATS, LABELS, Format, choose_format, is_broadcast
from kinefuse_stream.writing.masks import is_mask
from kinefuse_stream.writing.records import is_event_log
from kinefuse_stream.writing.targets import (
    Identity,
    check_targets,
    claimed,
    claimed_folder,
    identity,
    read_by,
    writing_to,
)
from kinefuse_stream.writing.video import check_writable
lazy from kinefuse_app.notify.receivers import receivers
lazy from kinefuse_app.notify.sink import NotifyingSink
lazy from kinefuse_app.web.feed import Feed
lazy from kinefuse_app.web.history import Archive
lazy from kinefuse_app.web.server import Server


class Video(NamedTuple):
    target: str
    view: View
    format: Format


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Named as the command's flags are."""

    output: Sequence[str] = ()
    view: Sequence[View] = ()
    draw: Sequence[Layer] | None = None
    format: Sequence[str] = ()
    codec: str | None = None
    quality: int | None = None
    masks: str | None = None
    objects: str | None = None
    tracks: str | None = None
    events: str | None = None
    clips: str | None = None
    serve: tuple[str, int] | None = None
    token: str | None = None
    webhook: Address | None = None
    mqtt: Address | None = None
    overwrite: bool = False
    inputs: Set[Identity] = frozenset()  # which no output may be

    @property
    def targets(self) -> list[str]:
        return list(
            filter(None, (*self.output, self.masks, self.objects, self.tracks, self.events, self.clips))
        )

    @property
    def watched(self) -> bool:
        return bool(self.serve) or any(map(is_broadcast, self.output))

    def or_default(self, info: StreamInfo) -> Self:
        if self.targets or self.serve or self.webhook or self.mqtt:
            return self
        if info.live:
            return replace(self, serve=DEFAULT_ADDRESS)
        suffix = self.format[0] if self.format else "mp4"
        stem = portable(Path(info.name).stem) if scheme_of(info.name) else stem_of(info.name)
        return replace(self, output=[f"{stem}.motion.{suffix}"])

    def check_codecs(self) -> None:
        for video in self._videos():
            check_writable(video.target, video.format)

    def check(self, *, live: bool) -> None:
        """A live run adds to its event log and its clips."""
        records = filter(None, (self.masks, self.objects, self.tracks, self.events, self.clips))
        if url := next(filter(scheme_of, records), None):
            raise UsageError(
                f"{public_name(url)}: only video can be published; give the other outputs a path"
            )
        added_to = [target for target in (self.clips, self._event_log()) if target and live]
        may_exist = self.targets if self.overwrite else added_to
        check_targets(self._files(), self._folders(), self.inputs, may_exist=may_exist)

    def opened(self, segmenter: Segmenter, stats: RunStats, claims: ExitStack) -> Iterator[Sink]:
        """What may refuse to open comes first, so that a refusal leaves no file behind."""
        info = stats.info
        log = self._event_log() if info.live else None
        for target in self._files():
            claims.enter_context(
                claimed(target, overwrite=self.overwrite or target == log, shared=target == log)
            )
        if self.serve or self.webhook or self.mqtt:
            yield from self._listening(segmenter, stats, claims)
        if self.masks and not self._masks_as_video():
            claims.enter_context(claimed_folder(self.masks))
        for target, view, chosen in self._videos():
            yield VideoSink(target, chosen, view, info, watched=is_broadcast(target), draw=self.draw)

        def replaceable(clip: Path) -> bool:
            return self.overwrite and not info.live and identity(clip) not in self.inputs

        label_video = partial(VideoSink, chosen=LABELS, view=None, info=info)
        openers: list[tuple[str | None, Callable[[str], Sink]]] = [
            (self.masks, label_video if self._masks_as_video() else MaskSink),
            (self.objects, ObjectSink),
            (self.tracks, TrackSink),
            (self.events, partial(EventSink, append=bool(log))),
            (self.clips, partial(ClipSink, info=info, replaceable=replaceable, draw=self.draw)),
        ]
        for place, opener in openers:
            if place:
                with writing_to(place):
                    sink = opener(place)
                yield sink

    def _listening(self, segmenter: Segmenter, stats: RunStats, claims: ExitStack) -> Iterator[Sink]:
        name, camera = stats.info.name, stem_of(stats.info.name)
        told = receivers(self.webhook, self.mqtt, camera, lambda: segmenter.zones.names, claims)
        if self.serve:
            log = self._event_log() if stats.info.live else None
            archive = Archive(Path(log) if log else None, Path(self.clips) if self.clips else None, camera)
            feed = Feed(
                camera, name, segmenter, archive, troubles=lambda: (each.outbox.trouble for each in told)
            )
            feed.stats = stats
            claims.enter_context(closing(Server(*self.serve, self.token, [feed])))
            yield NotifyingSink(camera, [feed], watched=True)
        if told:
            yield NotifyingSink(camera, told)

    def _folders(self) -> list[str]:
        return list(filter(None, (self.clips, None if self._masks_as_video() else self.masks)))

    def _files(self) -> list[str]:
        masks = self.masks if self._masks_as_video() else None
        return list(filter(None, (*self.output, masks, self.objects, self.tracks, self.events)))

    def _event_log(self) -> str | None:
        with writing_to(self.events or ""):
            return self.events if self.events and is_event_log(self.events) else None

    def _videos(self) -> list[Video]:
        views = self._for_each_output("view", self.view)
        formats = self._for_each_output("format", self.format)
        videos = []
        for target, view, name in zip(self.output, views, formats, strict=True):
            chosen = choose_format(target, name, self.codec, self.quality, alpha=view == "cutout")
            videos.append(Video(target, view or "overlay", chosen))
        return videos

    def _for_each_output[T](self, flag: str, values: Sequence[T]) -> Sequence[T | None]:
        if len(values) <= 1:
            return [values[0] if values else None] * len(self.output)
        if len(values) != len(self.output):
            raise UsageError(
                f"give --{flag} once, or once for each -o; got {len(values)} for {len(self.output)}"
            )
        return values

    def _masks_as_video(self) -> bool:
        if not self.masks or self.masks.endswith(("/", "\\")):
            return False
        suffix = Path(self.masks).suffix[1:].lower()
        if suffix != "mkv" and suffix in (*FORMATS, "png"):
            raise UsageError(f"{self.masks}: masks must be exact; give a folder, or a name that ends in .mkv")
        return suffix == "mkv" or self.masks == "-"


def prepare_run(source: str, reading: ReadOptions, segmenter: Segmenter, asked: Outputs) -> Run:
    """Check the outputs, and open the source."""
    source, pictures = normalised(source), segmenter.options.zone_pictures()
    inputs = read_by([source, *pictures])
    if asked.masks and kind_of(source) is Kind.PICTURES:  # they may be earlier masks, which would be deleted
        inputs |= {identity(folder) for folder in {path.parent for path in picture_paths(source)}}
    inputs |= {identity(path.parent) for path in map(Path, (source, *pictures)) if is_mask(path)}
    asked = replace(asked, output=[normalised(target) for target in asked.output], inputs=inputs)
    asked.check_codecs()
    asked.check(live=reading.live or kind_of(source) in (Kind.CAMERA, Kind.URL))
    writes_video = bool(asked.output) or not asked.targets
    opened = open_when_ready(source, replace(reading, sound=writes_video), segmenter)
    outputs = asked.or_default(opened.info)
    try:
        if outputs is not asked:
            outputs.check_codecs()
        outputs.check(live=opened.info.live)  # a URL may have proved to be a file
    except BaseException:
        opened.close()
        raise
    needs_pacing = outputs.watched and not opened.info.live
    return Run(
        Paced(opened, live=False) if needs_pacing else opened, segmenter, partial(outputs.opened, segmenter)
    )
