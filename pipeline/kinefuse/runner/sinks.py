"""What each kind of output takes from a run."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

from kinefuse.options import View
from kinefuse.render.overlay import Layers
from kinefuse.result import Result
from kinefuse.runner.bounded_queue import Kind
from kinefuse.runner.paths import Paths
from kinefuse.runner.records import objects_record
from kinefuse_stream.address import scheme_of, stem_of
from kinefuse_stream.reading.frames import AudioPacket, Frame, StreamInfo
from kinefuse_stream.writing.clips import ClipRecorder, clip_name
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.formats import Format
from kinefuse_stream.writing.masks import MaskFolder
from kinefuse_stream.writing.publisher import Publisher
from kinefuse_stream.writing.records import Record, open_events, open_objects, open_tracks
from kinefuse_stream.writing.tape import Tape
from kinefuse_stream.writing.targets import create_new
from kinefuse_stream.writing.video import VideoWriter


class Sink:
    """Every method but the constructor is called on the sink's own thread."""

    target: str
    takes: tuple[Kind, ...] = ("frame",)
    needs_labels = True
    writes = True  # as against serving
    watched = False  # whether someone sees it as it is written, so that a late frame is worth less than none

    def frame(self, frame: Frame, result: Result) -> None:
        pass

    def sound(self, sound: AudioPacket) -> None:
        pass

    def event(self, record: Record) -> None:
        pass

    def close(self) -> None:
        pass


class VideoSink(Sink):
    """`view` is one of VIEWS, or None for the labels themselves."""

    takes = ("frame", "audio")

    def __init__(
        self,
        target: str,
        chosen: Format,
        view: View | None,
        info: StreamInfo,
        *,
        watched: bool = False,
        draw: Layers = None,
    ) -> None:
        self.target, self.watched, self._view, self._draw = target, watched, view, draw
        self._writer = (Publisher if scheme_of(target) else VideoWriter)(target, chosen, info)

    def frame(self, frame: Frame, result: Result) -> None:
        self._writer.write(drawing_of(result, self._view, self._draw), frame)

    def sound(self, sound: AudioPacket) -> None:
        self._writer.write_audio(sound)

    def close(self) -> None:
        self._writer.close()


class MaskSink(Sink):
    def __init__(self, target: str) -> None:
        self.target, self._folder = target, MaskFolder(Path(target))

    def frame(self, frame: Frame, result: Result) -> None:
        self._folder.write(result.labels, result.index)


class ObjectSink(Sink):
    def __init__(self, target: str) -> None:
        self.target, self._file = target, open_objects(target)

    def frame(self, frame: Frame, result: Result) -> None:
        self._file.write(objects_record(result))

    def close(self) -> None:
        self._file.close()


class TrackSink(Sink):
    def __init__(self, target: str) -> None:
        self.target, self._file, self._paths = target, open_tracks(target), Paths()

    def frame(self, frame: Frame, result: Result) -> None:
        for record in self._paths.extended(result):
            self._file.write(record)

    def close(self) -> None:
        with closing(self._file):
            for record in self._paths.finish():
                self._file.write(record)


class EventSink(Sink):
    takes, needs_labels = ("event",), False

    def __init__(self, target: str, *, append: bool) -> None:
        self.target, self._file = target, open_events(target, append=append)

    def event(self, record: Record) -> None:
        self._file.write(record)

    def close(self) -> None:
        self._file.close()


class ClipSink(Sink):
    """A clip takes the place of a file of its name only if that is `replaceable`."""

    takes = ("frame", "event")

    def __init__(
        self, target: str, info: StreamInfo, replaceable: Callable[[Path], bool], draw: Layers
    ) -> None:
        self.target, self._tape, self._replaceable = target, Tape(info), replaceable
        self._recorder = ClipRecorder(self._tape)
        self._stem, self._draw = stem_of(info.name), draw
        Path(target).mkdir(parents=True, exist_ok=True)

    def frame(self, frame: Frame, result: Result) -> None:
        self._tape.encode(drawing_of(result, "overlay", self._draw), frame)
        self._recorder.catch_up()

    def event(self, record: Record) -> None:
        if record["type"] == "motion-start":
            path = Path(self.target, f"{name_of_clip(self._stem, record)}.mp4")
            if self._replaceable(path):
                path.unlink(missing_ok=True)
            self._recorder.begin(record["start"], lambda _: create_new(path))
        elif record["type"] == "motion":
            self._recorder.end()

    def close(self) -> None:
        self._recorder.end()


def name_of_clip(stem: str, start: Record) -> str:
    """For a `motion-start`."""
    clock = start.get("clock")
    return clip_name(stem, datetime.fromisoformat(clock) if clock else start["start"])


def drawing_of(result: Result, view: View | None, draw: Layers = None) -> Drawing:
    if view == "overlay":
        return Drawing(
            result.labels.shape, partial(result.overlay, draw), partial(result.overlay_patches, draw)
        )
    return Drawing.of(result.view(view) if view else result.labels)
