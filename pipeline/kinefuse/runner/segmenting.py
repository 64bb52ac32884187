"""The consumer: a source's frames through the segmenter."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from kinefuse.objects.events import Event
from kinefuse.result import Result
from kinefuse.runner.reader import ReaderThread
from kinefuse.runner.records import objects_record
from kinefuse.segmenter import Segmenter
from kinefuse.warmup import warm_up
from kinefuse_stream.address import Kind, kind_of, normalised
from kinefuse_stream.reading.frames import AudioPacket, Frame, Item, ReadOptions, Source, SourceEvent
from kinefuse_stream.reading.sources import open_source


class Segmented(NamedTuple):
    frame: Frame
    result: Result


def segmented(items: Iterable[Item], segmenter: Segmenter) -> Iterator[Segmented | AudioPacket | Event]:
    """An Event on its own is one that no frame carries: news of the source, or motion cut off by it."""
    glitches = 0
    for item in items:
        if isinstance(item, Frame):
            if item.glitches > glitches:
                glitches = item.glitches
                segmenter.expect_glitch()
            yield Segmented(item, segmenter.advance(item.picture, item.time, item.index))
        elif isinstance(item, SourceEvent):
            if item.type == "signal-lost":
                yield from segmenter.finish()
            yield Event(item.type, item.start, item.end, item.reason or None)
        else:
            yield item
    yield from segmenter.finish()


def open_when_ready(source: str, reading: ReadOptions, segmenter: Segmenter) -> Source:
    """A live source does not wait, so the kernels are loaded before it is opened."""
    if reading.live or kind_of(source) in (Kind.CAMERA, Kind.URL):
        for window in (3, 17):  # wide windows count in another type, so have a kernel of their own
            result = warm_up(segmenter.options.method, window)
        result.overlay()
        objects_record(result)
    return open_source(source, reading)


def segment(
    source: str | int | os.PathLike[str],
    *,
    start: float = 0,
    end: float | None = None,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    live: bool = False,
    **options: Any,
) -> Generator[Result, None, None]:
    """Segment a video, reading ahead on another thread. Leaving the loop closes the source.

    Args:
        source: A file, a folder or glob of pictures, `-`, a camera's number or device, or a URL.
        start, end: The part to read, in seconds.
        fps: The rate of pictures and of frames without timestamps, or the one to ask of a camera.
        size: The (width, height) to ask of a camera.
        live: Treat a file or pipe as a camera: keep its pace, and drop frames rather than fall behind.
        options: Those of `Segmenter`.
    """
    segmenter = Segmenter(**options)
    source = normalised(os.fspath(source) if isinstance(source, os.PathLike) else str(source))
    return _results(source, ReadOptions(start, end, fps, size, live), segmenter)


def _results(source: str, reading: ReadOptions, segmenter: Segmenter) -> Generator[Result, None, None]:
    with closing(ReaderThread(open_when_ready(source, reading, segmenter))) as reader:
        steps = segmented(reader, segmenter)
        yield from _as_they_happen(steps) if reader.info.live else _one_frame_late(steps)


def _as_they_happen(steps: Iterable[Segmented | AudioPacket | Event]) -> Iterator[Result]:
    """News that no frame may follow comes at once, on a repeat of the last result."""
    last: Result | None = None
    news: list[Event] = []
    for step in steps:
        if isinstance(step, Segmented):
            last, news = replace(step.result, events=news + step.result.events), []
            yield last
        elif isinstance(step, Event) and last and step.type in ("motion", "signal-lost"):
            yield replace(last, events=[step])
        elif isinstance(step, Event):
            news.append(step)
    if last and news:
        yield replace(last, events=news)


def _one_frame_late(steps: Iterable[Segmented | AudioPacket | Event]) -> Iterator[Result]:
    """So that the last result can carry the events that end with the recording."""
    held: Result | None = None
    news: list[Event] = []
    for step in steps:
        if isinstance(step, Event):
            news.append(step)
        elif isinstance(step, Segmented):
            if held:
                yield held
            held, news = replace(step.result, events=news + step.result.events), []
    if held:
        yield replace(held, events=held.events + news)
