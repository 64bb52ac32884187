"""The consumer: a source's frames through the segmenter."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from kinefuse.pipeline.objects.events import Event
from kinefuse.pipeline.rehearsal import rehearse
from kinefuse.pipeline.result import Result
from kinefuse.pipeline.runner.feed import Feed
from kinefuse.pipeline.runner.records import objects_record
from kinefuse.pipeline.segmenter import Segmenter
from kinefuse.stream.address import Kind, kind_of
from kinefuse.stream.reading.frames import Frame, Item, Notice, Reading, Sound, Source
from kinefuse.stream.reading.sources import open_source


class Segmented(NamedTuple):
    frame: Frame
    result: Result


def segmented(items: Iterable[Item], segmenter: Segmenter) -> Iterator[Segmented | Sound | Event]:
    """An Event on its own is one that no frame carries: news of the source, or motion cut off by it."""
    for item in items:
        if isinstance(item, Frame):
            yield Segmented(item, segmenter.advance(item.picture, item.time, item.index))
        elif isinstance(item, Notice):
            if item.type == "signal-lost":
                yield from segmenter.finish()
            yield Event(item.type, item.start, item.end, item.reason or None)
        else:
            yield item
    yield from segmenter.finish()


def open_when_ready(source: str, reading: Reading, segmenter: Segmenter) -> Source:
    """A live source does not wait, so the kernels are loaded before it is opened."""
    if reading.live or kind_of(source) in (Kind.CAMERA, Kind.URL):
        for window in (3, 17):  # wide windows count in another type, so have a kernel of their own
            result = rehearse(segmenter.options.method, window)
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
    source = os.fspath(source) if isinstance(source, os.PathLike) else str(source)
    return _results(source, Reading(start, end, fps, size, live), segmenter)


def _results(source: str, reading: Reading, segmenter: Segmenter) -> Generator[Result, None, None]:
    with closing(Feed(open_when_ready(source, reading, segmenter))) as feed:
        # A recording's result waits for the next, so that the last can carry the events that end with it.
        held: Result | None = None
        news: list[Event] = []
        for step in segmented(feed, segmenter):
            if isinstance(step, Event):
                news.append(step)
            elif isinstance(step, Segmented):
                if held:
                    yield held
                held, news = replace(step.result, events=news + step.result.events), []
                if feed.facts.live:
                    yield held
                    held = None
        if held:
            yield replace(held, events=held.events + news)
