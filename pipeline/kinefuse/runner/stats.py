"""How a run is going, for the progress bar, the summary and the browser view."""

import logging
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime

from kinefuse.objects.events import Event
from kinefuse.runner.records import event_record
from kinefuse_stream.reading.frames import Frame, StreamInfo
from kinefuse_stream.writing.records import Record

RATE_FRAMES = 60  # that the rate is measured over
log = logging.getLogger("kinefuse")


class RunStats:
    """Written by the segmenter's thread; any other may read it."""

    def __init__(self, info: StreamInfo, dropped: Callable[[], int]) -> None:
        self.info, self.dropped = info, dropped
        self.frames = self.motion_events = 0
        self.first_time = self.reached = self.unreadable = 0.0  # seconds of the source
        self.delay, self._epoch = 0.0, time.time()
        self._arrivals: deque[float] = deque(maxlen=RATE_FRAMES)

    def count_frame(self, frame: Frame) -> None:
        now = time.monotonic()
        self.first_time = self.first_time if self.frames else frame.time
        self.frames, self.reached = self.frames + 1, frame.time + self.info.period
        self.delay = now - frame.arrived
        self._epoch = time.time() - self.delay - frame.time  # renewed, since cameras' clocks drift
        self._arrivals.append(now)

    def count_event(self, event: Event) -> Record:
        clock = self._clock(event.start) if self.info.live else None
        record = event_record(event, self.info.name, clock)
        self.motion_events += event.type == "motion"
        self.unreadable += (event.end - event.start) * (event.type == "unreadable")
        self.reached = max(self.reached, event.end)
        if event.type == "signal-lost":
            log.warning("%s: signal lost (%s); retrying", self.info.name, event.reason)
        elif event.type == "signal-restored":
            log.warning("%s: signal restored", self.info.name)
        return record

    def _clock(self, time: float) -> datetime:
        return datetime.fromtimestamp(self._epoch + time, UTC).astimezone()

    @property
    def fps(self) -> float:
        arrivals = self._arrivals.copy()
        return len(arrivals) / max(time.monotonic() - arrivals[0], 0.1) if arrivals else 0
