"""What the page can be shown of one camera."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from kinefuse.objects.zones import Zones
from kinefuse.options import Named, Options, Shape, View, is_picture, name_and_shape
from kinefuse.result import Result
from kinefuse.runner.stats import RunStats
from kinefuse.segmenter import Segmenter
from kinefuse_app.jpeg import as_jpeg, shrunk
from kinefuse_app.notify.sink import Listener
from kinefuse_app.web.history import Archive, History
from kinefuse_stream.reading.frames import Frame
from kinefuse_stream.writing.records import Record

RECENT_EVENTS = 20
STALE_AFTER = 2.0  # seconds without a frame, or three frames' time if that is longer
SMALL_SIDE = 480  # pixels


class Feed(Listener):
    """Nothing is drawn until someone asks, and then once for all who do."""

    def __init__(
        self,
        camera: str,
        source: str,
        segmenter: Segmenter,
        archive: Archive,
        *,
        troubles: Callable[[], Iterable[str | None]] = tuple,
        save: Callable[[Options], None] | None = None,
    ) -> None:
        self.camera = camera
        self._source = source
        self.segmenter = segmenter
        self._troubles = troubles
        self._save = save
        self.history, self.options = History(archive), segmenter.options
        self.stats: RunStats | None = None
        self.on_frame: Callable[[], object] = lambda: None
        self._latest: tuple[Frame, Result] | None = None
        self._jpegs: dict[tuple[str | None, bool], tuple[Frame, bytes]] = {}
        self._viewed_at = -math.inf
        self._recent: deque[Record] = deque(maxlen=RECENT_EVENTS)
        self._drawing, self._rezoning = threading.Lock(), threading.Lock()
        self.why_lost: str | None = "connecting"

    def frame(self, frame: Frame, result: Result) -> None:
        self._latest, self.why_lost = (frame, result), None
        self.on_frame()

    def event(self, record: Record, snapshot: bytes | None) -> None:
        self._recent.append(record)
        self.history.add(record, snapshot and shrunk(snapshot, SMALL_SIDE))
        if record["type"] == "signal-lost":
            self.why_lost = record.get("reason") or "the stream ended"

    @property
    def arrived(self) -> float | None:
        """When the latest frame did, by the monotonic clock. It serves as that frame's name too."""
        return self._latest[0].arrived if self._latest else None

    def is_viewed(self) -> bool:
        """Whether its labels have lately been drawn."""
        return time.monotonic() - self._viewed_at < STALE_AFTER

    def jpeg(self, view: View | None, *, small: bool = False) -> bytes:
        """Of the latest frame; with no `view`, as it came."""
        if view:
            self._viewed_at = time.monotonic()
        with self._drawing:
            assert self._latest
            (frame, result), (drawn, jpeg) = self._latest, self._jpegs.get((view, small), (None, b""))
            if drawn is not frame:
                factor = max(max(frame.shape) // SMALL_SIDE, 1) if small else 1
                jpeg = as_jpeg(
                    result.view(view) if view else frame.thumbnail(factor), SMALL_SIDE if small else None
                )
                self._jpegs = {key: each for key, each in self._jpegs.items() if each[0] is frame}
                self._jpegs[view, small] = frame, jpeg
            return jpeg

    def status(self) -> dict[str, Any]:
        stats, arrived = self.stats, self.arrived
        age = None if arrived is None else time.monotonic() - arrived
        patience = max(STALE_AFTER, 3 * stats.info.period if stats else 0)
        reason = self.why_lost or ("no frames are coming" if age is None or age > patience else None)
        return {
            "camera": self.camera,
            "source": self._source,
            "signal": "lost" if reason else "ok",
            "reason": reason,
            "age": age and round(age, 2),
            "patience": round(patience, 1),
            "fps": round(stats.fps, 1) if stats and not reason else 0,
            "delay_ms": round(1000 * stats.delay, 1) if stats else 0,
            "frames": stats.frames if stats else 0,
            "dropped": stats.dropped() if stats else 0,
            "motion": self.segmenter.busy,
            "troubles": list(filter(None, self._troubles())),
        }

    def details(self) -> dict[str, Any]:
        shapes = [
            {"kind": kind, "name": name or "", "corners": corners.astype(float).round(4).tolist()}
            | ({"fixed": True} if is_traced else {})
            for kind, name, corners, is_traced in self.segmenter.zones.outlines()
        ]
        return self.status() | {
            "events": list(self._recent.copy()),
            "revision": self.history.revision,
            "zones": shapes,
            "saves": bool(self._save),
        }

    def renew_segmenter(self) -> None:
        """For a source whose times start again."""
        with self._rezoning:
            self.segmenter = Segmenter(**asdict(self.options))

    def rezone(self, shapes: Sequence[dict[str, Any]]) -> None:
        """Replace every zone that is not from a picture. A mistake raises ValueError, and changes nothing."""
        drawn = {
            kind: [each for each in shapes if each["kind"] == kind and not each.get("fixed")]
            for kind in ("zone", "ignore")
        }
        with self._rezoning:
            zones, ignored = (_from_pictures(places) for places in (self.options.zone, self.options.ignore))
            names = [str(each.get("name") or "").strip()[:80] for each in drawn["zone"]]
            if self._save:  # its file has them by name
                taken = {*names, *(name_and_shape(place)[0] for place in zones)}
                spare = (name for number in itertools.count(1) if (name := f"zone {number}") not in taken)
                names = [name or next(spare) for name in names]
            zones += [
                Named(name, _as_text(each)) if name else _as_text(each)
                for name, each in zip(names, drawn["zone"], strict=True)
            ]
            options = replace(self.options, zone=zones, ignore=[*ignored, *map(_as_text, drawn["ignore"])])
            self.segmenter.zones, self.options = Zones(options), options
            if self._save:
                self._save(options)


def _from_pictures(places: Sequence[Shape | Named]) -> list[Shape | Named]:
    return [place for place in places if is_picture(name_and_shape(place)[1])]


def _as_text(shape: dict[str, Any]) -> str:
    corners = [(float(x), float(y)) for x, y in shape["corners"]]
    if not all(0 <= part <= 1 for corner in corners for part in corner):
        raise ValueError("a corner lies outside the picture")
    return " ".join(f"{round(x, 4):g},{round(y, 4):g}" for x, y in corners)
