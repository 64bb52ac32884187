"""The unit of work: one stretch of one file."""

import math
from collections import deque
from contextlib import closing
from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from kinefuse.arrays import Picture
from kinefuse.objects.events import Event
from kinefuse.objects.zones import Zones
from kinefuse.options import Options
from kinefuse.result import Result
from kinefuse.segmenter import Segmenter
from kinefuse.spatial.working import downscale_factor
from kinefuse_app.scan.findings import HEAT_SHAPE, Findings, Highlight, as_thumbnail
from kinefuse_app.scan.gate import LOOK_BACK, Gate
from kinefuse_app.scan.inputs import Input, cause_of
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import EntryPoint, Frame, ReadOptions, SourceEvent
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.sources import open_source

WARM_UP = 6.0  # seconds before its start that a chunk reads; an event is confirmed well within that
LEAST_STEP = 0.06  # seconds between segmented frames; events need no more than 15 a second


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
    watch.sleep()
    return found


class _Watch:
    """Runs the segmenter from a little before the gate opens until it has nothing more to say."""

    def __init__(self, chunk: Chunk) -> None:
        options, self._start = chunk.options, chunk.start
        # The default method works on a small copy anyway, and outlines don't matter here.
        self._shrinks = options.method == "auto"
        self._segmenter = Segmenter(**asdict(replace(options, window=1) if self._shrinks else options))
        self._gate = Gate(Zones(options.zone, options.ignore))
        self._unseen: deque[tuple[Picture, float, int]] = deque()
        self._awake = self._stirring = False
        self._last_time = -math.inf
        self._peak: tuple[float, Result] | None = None
        self.found = Findings()

    def see(self, frame: Frame) -> None:
        due = self._gate.is_due(frame.time)
        if frame.time - self._last_time < LEAST_STEP or not (due or self._awake):
            return
        small = frame.thumbnail(downscale_factor((frame.stored.height, frame.stored.width)))
        self._unseen.append((small if self._shrinks else frame.picture, frame.time, frame.index))
        if due:
            self._stirring = self._gate.check(small, frame.time, explained=self._segmenter.busy)
        if self._stirring or self._segmenter.busy:
            self._awake = True
            while self._unseen:
                self._segment(*self._unseen.popleft())
        elif self._awake:
            self.sleep()
        while len(self._unseen) > 2 and frame.time - self._unseen[1][1] > LOOK_BACK:
            self._unseen.popleft()

    def sleep(self) -> None:
        self._awake = False
        self._keep(self._segmenter.finish())

    def _segment(self, picture: Picture, time: float, index: int) -> None:
        result = self._segmenter.advance(picture, time, index)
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
