"""The unit of work: one stretch of one recording."""

import math
from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from kinefuse.arrays import Array
from kinefuse.objects.events import Event
from kinefuse.options import Options
from kinefuse.result import Result
from kinefuse.runner.segmenting import Segmented, segmented
from kinefuse.runner.skimming import Skimmer
from kinefuse.segmenter import Segmenter
from kinefuse_app.moments import BestMoment, share_moving
from kinefuse_app.scan.findings import HEAT_SHAPE, Findings, Highlight
from kinefuse_app.scan.thumbnails import BACKDROP_SIDE, thumbnail
from kinefuse_stream.reading.frames import Frame
from kinefuse_stream.reading.splicing import Piece, Spliced

WARM_UP = 6.0  # seconds before its start that a chunk reads; an event is confirmed well within that


@dataclass(frozen=True)
class Chunk:
    pieces: tuple[Piece, ...]
    start: float  # what comes before is the warm-up
    options: Options
    is_first: bool = True


def scan_chunk(chunk: Chunk) -> Findings:
    options = chunk.options  # outlines don't matter here
    segmenter = Segmenter(**asdict(replace(options, window=1) if options.method == "auto" else options))
    watch, footage = _Watch(chunk), Spliced(chunk.pieces)
    for step in segmented(footage, segmenter, skimmer=Skimmer()):
        if isinstance(step, Segmented):
            watch.see(*step, busy=segmenter.busy)
        elif isinstance(step, Event):
            watch.keep(step)
    return replace(watch.found, heat=watch.heat(), reached=footage.reached, error=footage.error)


class _Watch:
    """Gathers what the segmenter says of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        self._start, self._wants_backdrop, self._last_time = chunk.start, chunk.is_first, -math.inf
        self._best = BestMoment()
        self._heat: dict[tuple[int, ...], Array] = {}  # by the frames' size
        self.found = Findings()

    def see(self, frame: Frame, result: Result, *, busy: bool) -> None:
        if self._wants_backdrop and not self.found.backdrop:
            self.found.backdrop = thumbnail(
                frame.thumbnail(max(max(frame.shape) // BACKDROP_SIDE, 1)), BACKDROP_SIDE
            )
        elapsed, self._last_time, labels = min(result.time - self._last_time, 1), result.time, result.rough
        for event in result.events:
            self.keep(event)
        if busy:
            self._best.offer(result)
        if busy and result.time >= self._start:
            if labels.shape not in self._heat:
                self._heat[labels.shape] = np.zeros(labels.shape, np.float32)
            cv2.accumulate(np.full(labels.shape, elapsed, np.float32), self._heat[labels.shape], labels)

    def keep(self, event: Event) -> None:
        """What ended in the warm-up belongs to the chunk before."""
        best = self._best.take() if event.type == "motion" else None
        if event.type == "motion-start" or event.end < self._start or event.start < event.end == self._start:
            return
        self.found.events.append(
            replace(event, start=max(event.start, self._start)) if event.type == "unreadable" else event
        )
        if best:
            time = min(max(best.time, event.start), event.end)
            self.found.highlights.append(Highlight(time, share_moving(best), thumbnail(best.overlay())))

    def heat(self) -> Array | None:
        heats = [
            cv2.resize(heat, HEAT_SHAPE[::-1], interpolation=cv2.INTER_AREA) for heat in self._heat.values()
        ]
        return np.sum(heats, axis=0) if heats else None
