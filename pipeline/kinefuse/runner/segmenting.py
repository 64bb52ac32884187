"""The consumer: a source's frames through the segmenter."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Literal, NamedTuple, Unpack

from kinefuse.objects.events import Event
from kinefuse.options import Keywords
from kinefuse.result import Result
from kinefuse.runner.images import FrameImage
from kinefuse.runner.reader import ReaderThread
from kinefuse.runner.records import objects_record
from kinefuse.runner.skimming import Skimmer
from kinefuse.segmenter import Segmenter
from kinefuse.warmup import warm_up
from kinefuse_stream.address import Kind, kind_of, normalised
from kinefuse_stream.reading.frames import AudioPacket, Frame, Item, ReadOptions, Source, SourceEvent
from kinefuse_stream.reading.sources import open_source

WARM_UP = {"auto": 4.0, "paper": 0.5}  # seconds before the start that a method is shown


class Segmented(NamedTuple):
    frame: Frame
    result: Result


def segmented(
    items: Iterable[Item], segmenter: Segmenter, *, start: float = 0, skimmer: Skimmer | None = None
) -> Iterator[Segmented | AudioPacket | Event]:
    """An Event on its own is one that no frame carries: news of the source, or motion cut off by it.

    What comes before `start` only warms the segmenter up. A frame that is skimmed gets the last one's labels.
    """
    glitches, last, warming = 0, None, bool(start)
    for item in items:
        if isinstance(item, Frame):
            if item.glitches > glitches:
                glitches = item.glitches
                segmenter.expect_glitch()
            if warming and not item.is_before(start):
                segmenter.end_warm_up(start)
                warming = False
            image = FrameImage(item)
            if skimmer and last and item.time - last.time < skimmer.step(segmenter):
                result = last.carried_to(image, item.time, item.index)
            else:
                result = last = segmenter.advance(image, item.time, item.index)
            if not warming:
                yield Segmented(item, result)
        elif isinstance(item, SourceEvent):
            if item.type == "signal-lost":
                yield from (event for event in segmenter.finish() if not warming)
            if not warming or item.end > start:
                yield Event(item.type, max(item.start, start), item.end, item.reason or None)
        elif not start or item.time >= start:
            yield item
    yield from segmenter.finish()


def load_kernels(method: Literal["auto", "paper"]) -> None:
    for window in (3, 17):  # wide windows count in another type, so have a kernel of their own
        result = warm_up(method, window)
    result.overlay()
    objects_record(result)


def open_when_ready(source: str, reading: ReadOptions, segmenter: Segmenter) -> Source:
    """It begins a warm-up early. A live source does not wait, so the kernels are loaded first."""
    reading.check()
    if reading.live or kind_of(source) in (Kind.CAMERA, Kind.URL):
        load_kernels(segmenter.options.method)
    opened = open_source(
        source, replace(reading, start=max(reading.start - WARM_UP[segmenter.options.method], 0))
    )
    opened.info = replace(opened.info, start=reading.start)
    return opened


def segment(
    source: str | int | os.PathLike[str],
    *,
    start: float = 0,
    end: float | None = None,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    live: bool = False,
    **options: Unpack[Keywords],
) -> Generator[Result]:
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


def _results(source: str, reading: ReadOptions, segmenter: Segmenter) -> Generator[Result]:
    with closing(ReaderThread(open_when_ready(source, reading, segmenter), converts=True)) as reader:
        steps = segmented(reader, segmenter, start=reading.start)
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
