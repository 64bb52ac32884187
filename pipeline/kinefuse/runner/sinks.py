"""What each kind of output takes from a run."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from kinefuse.result import Result
from kinefuse.runner.bounded_queue import Kind
from kinefuse.runner.paths import Paths
from kinefuse.runner.records import objects_record
from kinefuse_stream.address import portable, scheme_of, stem_of
from kinefuse_stream.reading.frames import AudioPacket, Frame, StreamInfo
from kinefuse_stream.writing.clips import ClipRecorder, clip_name
from kinefuse_stream.writing.drawing import Drawing
from kinefuse_stream.writing.formats import Format
from kinefuse_stream.writing.masks import MaskFolder
from kinefuse_stream.writing.publisher import Publisher
from kinefuse_stream.writing.records import Record, open_events, open_objects, open_tracks
from kinefuse_stream.writing.targets import create_new
from kinefuse_stream.writing.video import VideoWriter


class Sink:
    """Every method but the constructor is called on the sink's own thread."""

    target: str
    takes: tuple[Kind, ...] = ("frame",)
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
        self, target: str, chosen: Format, view: str | None, info: StreamInfo, *, watched: bool = False
    ) -> None:
        self.target, self.watched, self._view = target, watched, view
        self._writer = (Publisher if scheme_of(target) else VideoWriter)(target, chosen, info)

    def frame(self, frame: Frame, result: Result) -> None:
        self._writer.write(drawing_of(result, self._view), frame)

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
    takes = ("event",)

    def __init__(self, target: str, *, append: bool) -> None:
        self.target, self._file = target, open_events(target, append=append)

    def event(self, record: Record) -> None:
        self._file.write(record)

    def close(self) -> None:
        self._file.close()


class ClipSink(Sink):
    """A clip takes the place of a file of its name only if that is `replaceable`."""

    takes = ("frame", "event")

    def __init__(self, target: str, info: StreamInfo, replaceable: Callable[[Path], bool]) -> None:
        self.target, self._recorder, self._replaceable = target, ClipRecorder(info), replaceable
        self._stem = stem_of(info.name)
        Path(target).mkdir(parents=True, exist_ok=True)

    def frame(self, frame: Frame, result: Result) -> None:
        self._recorder.write(drawing_of(result, "overlay"), frame)

    def event(self, record: Record) -> None:
        if record["type"] == "motion-start":
            local_time = record.get("clock", "")[:19].replace(":", "-")
            stem = portable(self._stem)
            name = f"{stem}-{local_time}" if local_time else clip_name(stem, record["start"])
            path = Path(self.target, f"{name}.mp4")
            if self._replaceable(path):
                path.unlink(missing_ok=True)
            self._recorder.begin(create_new(path), record["start"])
        elif record["type"] == "motion":
            self._recorder.end()

    def close(self) -> None:
        self._recorder.close()


def drawing_of(result: Result, view: str | None) -> Drawing:
    if view == "overlay":
        return Drawing(result.labels.shape, result.overlay, result.overlay_patches)
    return Drawing.of(result.view(view) if view else result.labels)
