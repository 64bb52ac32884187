"""The unit of work: one stretch of one recording."""

import math
from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from kinefuse.arrays import Array
from kinefuse.objects.events import Event
from kinefuse.options import Options
from kinefuse.result import Result
from kinefuse.runner.gate import GatedSegmenter
from kinefuse.segmenter import Segmenter
from kinefuse_app.scan.findings import HEAT_SHAPE, Findings, Highlight
from kinefuse_app.scan.thumbnails import BACKDROP_SIDE, as_jpeg
from kinefuse_stream.reading.frames import Frame, SourceEvent
from kinefuse_stream.reading.splicing import Piece, Spliced

WARM_UP = 6.0  # seconds before its start that a chunk reads; an event is confirmed well within that


@dataclass(frozen=True)
class Chunk:
    pieces: tuple[Piece, ...]
    start: float  # what comes before is the warm-up
    options: Options
    is_first: bool = True


def scan_chunk(chunk: Chunk) -> Findings:
    watch, footage = _Watch(chunk), Spliced(chunk.pieces)
    for item in footage:
        if isinstance(item, Frame):
            watch.see(item)
        elif isinstance(item, SourceEvent) and (item.end > chunk.start or item.start >= chunk.start):
            watch.found.events.append(Event(item.type, max(item.start, chunk.start), item.end, item.reason))
    return replace(watch.finish(), reached=footage.reached, error=footage.error)


class _Watch:
    """Gathers what the segmenter says of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        options, self._start, self._wants_backdrop = chunk.options, chunk.start, chunk.is_first
        # Outlines don't matter here.
        self._segmenter = Segmenter(
            **asdict(replace(options, window=1) if options.method == "auto" else options)
        )
        self._gated = GatedSegmenter(self._segmenter)
        self._last_time = -math.inf
        self._peak: tuple[float, Result] | None = None
        self._heat: dict[tuple[int, ...], Array] = {}  # by the frames' size
        self.found = Findings()

    def see(self, frame: Frame) -> None:
        if self._wants_backdrop and not self.found.backdrop:
            factor = max(max(frame.stored.width, frame.stored.height) // BACKDROP_SIDE, 1)
            self.found.backdrop = as_jpeg(frame.thumbnail(factor), BACKDROP_SIDE)
        for result in self._gated.see(frame):
            self._note(result)

    def finish(self) -> Findings:
        self._keep(self._segmenter.finish())
        heats = [
            cv2.resize(heat, HEAT_SHAPE[::-1], interpolation=cv2.INTER_AREA) for heat in self._heat.values()
        ]
        return replace(self.found, heat=np.sum(heats, axis=0) if heats else None)

    def _note(self, result: Result) -> None:
        elapsed, self._last_time, labels = min(result.time - self._last_time, 1), result.time, result.labels
        self._keep(result.events)
        if not self._segmenter.busy:
            return
        share = cv2.countNonZero(labels) / labels.size
        if not self._peak or share > self._peak[0]:
            self._peak = share, result
        if result.time >= self._start:
            heat = self._heat.setdefault(labels.shape, np.zeros(labels.shape, np.float32))
            np.add(heat, elapsed, out=heat, where=labels > 0)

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
                    self.found.highlights.append(Highlight(time, share, as_jpeg(result.overlay())))
