"""How a run is going, for the progress bar, the summary and the browser view."""

import logging
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from kinefuse.objects.events import Event
from kinefuse.runner.records import event_record
from kinefuse_stream.reading.frames import Frame, StreamInfo
from kinefuse_stream.writing.records import Record

RECENT_EVENTS = 20
RATE_FRAMES = 60  # that the rate is measured over
log = logging.getLogger("kinefuse")


class RunStats:
    """Written by the segmenter's thread; any other may read it."""

    def __init__(self, info: StreamInfo, dropped: Callable[[], int]) -> None:
        self.info, self.dropped = info, dropped
        self.frames = self.motion_events = 0
        self.first_time = self.reached = self.unreadable = 0.0  # seconds of the source
        self._signal, self._delay, self._epoch = "ok", 0.0, time.time()
        self._arrivals: deque[float] = deque(maxlen=RATE_FRAMES)
        self._recent: tuple[Record, ...] = ()

    def count_frame(self, frame: Frame) -> None:
        now = time.monotonic()
        self.first_time = self.first_time if self.frames else frame.time
        self.frames, self.reached = self.frames + 1, frame.time + float(1 / self.info.rate)
        self._delay = now - frame.arrived
        self._epoch = time.time() - self._delay - frame.time  # renewed, since cameras' clocks drift
        self._arrivals.append(now)

    def count_event(self, event: Event) -> Record:
        clock = self._clock(event.start) if self.info.live else None
        record = event_record(event, self.info.name, clock)
        self.motion_events += event.type == "motion"
        self.unreadable += (event.end - event.start) * (event.type == "unreadable")
        self.reached = max(self.reached, event.end)
        if event.type == "signal-lost":
            self._signal = "lost"
            log.warning("%s: signal lost (%s); retrying", self.info.name, event.reason)
        elif event.type == "signal-restored":
            self._signal = "ok"
            log.warning("%s: signal restored", self.info.name)
        self._recent = (*self._recent[1 - RECENT_EVENTS :], record)
        return record

    def _clock(self, time: float) -> datetime:
        return datetime.fromtimestamp(self._epoch + time, UTC).astimezone()

    def status(self) -> dict[str, Any]:
        count, oldest = len(self._arrivals), self._arrivals[0] if self._arrivals else 0
        return {
            "source": self.info.name,
            "signal": self._signal,
            "fps": round((self._signal == "ok") * count / max(time.monotonic() - oldest, 0.1), 1),
            "delay_ms": round(1000 * self._delay, 1),
            "frames": self.frames,
            "dropped": self.dropped(),
            "events": self._recent,
        }
