"""The unit of work: one stretch of one file."""

import math
from contextlib import closing
from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from kinefuse.objects.events import Event
from kinefuse.options import Options
from kinefuse.result import Result
from kinefuse.runner.gate import GatedSegmenter
from kinefuse.segmenter import Segmenter
from kinefuse_app.scan.findings import HEAT_SHAPE, Findings, Highlight, as_thumbnail
from kinefuse_app.scan.inputs import Input, cause_of
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import EntryPoint, Frame, ReadOptions, SourceEvent
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.sources import open_source

WARM_UP = 6.0  # seconds before its start that a chunk reads; an event is confirmed well within that


@dataclass(frozen=True)
class Chunk:
    source: Input
    start: float
    end: float | None
    options: Options
    fps: float | None
    entry: EntryPoint | None = None


def scan_chunk(chunk: Chunk) -> Findings:
    watch = _Watch(chunk)
    found, frames = watch.found, 0
    reading = ReadOptions(max(chunk.start - WARM_UP, 0), chunk.end, chunk.fps, skim=True, entry=chunk.entry)
    try:
        with closing(open_source(chunk.source.address, reading)) as source:
            for item in source:
                if isinstance(item, Frame):
                    watch.see(item)
                    found.reached, frames = item.time + float(1 / source.info.rate), frames + 1
                elif isinstance(item, SourceEvent) and item.end > chunk.start:
                    found.events.append(Event(item.type, max(item.start, chunk.start), item.end, item.reason))
                    found.reached = item.end
            if isinstance(source, Recording) and source.passed_the_end:
                found.reached = chunk.end or 0
    except SourceError as error:
        found.error = cause_of(error, chunk.source)
    if not (frames or found.error or found.events or chunk.start):
        found.error = "it has no frames"
    watch.finish()
    return found


class _Watch:
    """Gathers what the segmenter says of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        options, self._start = chunk.options, chunk.start
        # Outlines don't matter here.
        self._segmenter = Segmenter(
            **asdict(replace(options, window=1) if options.method == "auto" else options)
        )
        self._gated = GatedSegmenter(self._segmenter)
        self._last_time = -math.inf
        self._peak: tuple[float, Result] | None = None
        self.found = Findings()

    def see(self, frame: Frame) -> None:
        for result in self._gated.see(frame):
            self._note(result)

    def finish(self) -> None:
        self._keep(self._segmenter.finish())

    def _note(self, result: Result) -> None:
        time, picture = result.time, result.frame
        elapsed, self._last_time = min(time - self._last_time, 1), time
        self._keep(result.events)
        if not self._segmenter.busy:
            return
        moving = (result.labels > 0).astype(np.float32)
        share, found = float(moving.mean()), self.found
        if not self._peak or share > self._peak[0]:
            self._peak = share, result
        if time >= self._start:
            heat = elapsed * cv2.resize(moving, HEAT_SHAPE[::-1], interpolation=cv2.INTER_AREA)
            found.heat = heat if found.heat is None else found.heat + heat
            found.backdrop = found.backdrop or as_thumbnail(picture)
            so_far = found.activity.pop()[1] if found.activity and found.activity[-1][0] == int(time) else 0
            found.activity.append((int(time), round(max(share, so_far), 5)))

    def _keep(self, events: list[Event]) -> None:
        """What ended in the warm-up belongs to the chunk before."""
        for event in events:
            ours = event.end >= self._start and event.type != "motion-start"
            if ours:
                self.found.events.append(event)
            if event.type == "motion" and self._peak:
                (share, result), self._peak = self._peak, None
                if ours:
                    time = min(max(result.time, event.start), event.end)
                    self.found.highlights.append(Highlight(time, share, as_thumbnail(result.overlay())))
