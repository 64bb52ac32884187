"""What each kind of output takes from a run."""

import logging
from pathlib import Path

from kinefuse.pipeline.options import VIEWS
from kinefuse.pipeline.result import Result
from kinefuse.pipeline.runner.records import objects_record
from kinefuse.pipeline.runner.tally import Tally
from kinefuse.stream.address import scheme_of, stem_of
from kinefuse.stream.reading.frames import Facts, Frame, Sound
from kinefuse.stream.writing.clips import ClipRecorder, clip_name
from kinefuse.stream.writing.drawing import Drawing
from kinefuse.stream.writing.formats import Format
from kinefuse.stream.writing.masks import MaskFolder
from kinefuse.stream.writing.publisher import Publisher
from kinefuse.stream.writing.records import Record, open_events, open_objects
from kinefuse.stream.writing.video import VideoWriter


class Sink:
    """Every method but the constructor is called on the sink's own thread."""

    target: str
    takes_frames = True
    watched = False  # whether someone sees it as it is written, so that a late frame is worth less than none

    def frame(self, frame: Frame, result: Result) -> None:
        pass

    def sound(self, sound: Sound) -> None:
        pass

    def event(self, record: Record) -> None:
        pass

    def close(self) -> None:
        pass


class VideoSink(Sink):
    """`view` is one of VIEWS, or None for the labels themselves."""

    def __init__(
        self, target: str, chosen: Format, view: str | None, facts: Facts, *, watched: bool = False
    ) -> None:
        self.target, self.watched, self._view = target, watched, view
        self._writer = (Publisher if scheme_of(target) else VideoWriter)(target, chosen, facts)

    def frame(self, frame: Frame, result: Result) -> None:
        self._writer.write(_drawing(result, self._view), frame)

    def sound(self, sound: Sound) -> None:
        self._writer.write_sound(sound)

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


class EventSink(Sink):
    takes_frames = False

    def __init__(self, target: str) -> None:
        self.target, self._file = target, open_events(target)

    def event(self, record: Record) -> None:
        self._file.write(record)

    def close(self) -> None:
        self._file.close()


class ClipSink(Sink):
    def __init__(self, target: str, facts: Facts) -> None:
        self.target, self._recorder, self._stem = target, ClipRecorder(facts), stem_of(facts.name)
        Path(target).mkdir(parents=True, exist_ok=True)

    def frame(self, frame: Frame, result: Result) -> None:
        self._recorder.write(_drawing(result, "overlay"), frame)

    def event(self, record: Record) -> None:
        if record["type"] == "motion-start":
            local_time = record.get("clock", "")[:19].replace(":", "-")
            name = local_time or clip_name(self._stem, record["start"])
            self._recorder.begin(Path(self.target, f"{name}.mp4"), record["start"])
        elif record["type"] == "motion":
            self._recorder.end()

    def close(self) -> None:
        self._recorder.close()


class BrowserSink(Sink):
    watched = True

    def __init__(self, address: tuple[str, int], token: str | None, tally: Tally) -> None:
        from kinefuse.stream.writing.server import Server  # aiohttp takes a fifth of a second to import

        self._server = Server(*address, token, VIEWS, tally.status)
        self.target = self._server.url
        logging.getLogger("kinefuse").info("watch at %s", self._server.url)

    def frame(self, frame: Frame, result: Result) -> None:
        self._server.publish(result.view)

    def close(self) -> None:
        self._server.close()


def _drawing(result: Result, view: str | None) -> Drawing:
    if view == "overlay":
        return Drawing(result.labels.shape, result.overlay, result.overlay_patches)
    return Drawing.of(result.view(view) if view else result.labels)
