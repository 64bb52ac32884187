"""What opening an input tells."""

import bisect
import contextlib
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from kinefuse_app.scan.inputs import Input, cause_of
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import EntryPoint, ReadOptions, StreamInfo
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.writing.clips import is_excerpt
from kinefuse_stream.writing.copying import Coding, coding_of

LEAST_BYTE_RATE = 80  # a second; below it the duration is wrong, and would make millions of chunks
UNSET_CLOCK = 2001  # a camera that was never set counts from 1904, 1970 or 2000


@dataclass(frozen=True)
class Probe:
    info: StreamInfo | None = None
    duration: float | None = None
    measured: bool = False  # whether the duration is that of the video's packets, not a header's
    head: float = 0  # seconds before its first keyframe, and so before its time 0
    divisible: bool = False  # whether reading can begin anywhere
    entries: Sequence[EntryPoint] = ()
    coding: Coding | None = None
    has_sound: bool = False
    created: float | None = None  # a POSIX time, from its metadata
    is_excerpt: bool = False
    error: str | None = None

    def entry_before(self, time: float) -> EntryPoint | None:
        place = bisect.bisect(self.entries, time, key=lambda entry: entry.time)
        return self.entries[place - 1] if place else None


def probe(source: Input, fps: float | None) -> Probe:
    if source.is_stream:
        return Probe()
    try:
        with closing(open_source(source.address, ReadOptions(fps=fps, sound=True))) as opened:
            if opened.info.live:
                raise SourceError(f"{opened.info.name}: a live stream has no end; use kinefuse run")
            if isinstance(opened, Recording):
                return _of_a_file(opened, Path(source.address))
            return Probe(opened.info, opened.info.duration, divisible=True)
    except SourceError as error:
        return Probe(error=cause_of(error, source))


def _of_a_file(opened: Recording, path: Path) -> Probe:
    packets = opened.packets
    container = opened.container
    duration = opened.info.duration
    entries = list[EntryPoint]()
    coding, measured = coding_of(opened), packets.seekable and packets.needs_index
    head = -min(map(opened.timeline.time_of, packets.head()), default=0)
    if not opened.timeline.timed and path.is_file():
        duration = packets.count() * opened.timeline.period
    elif measured:
        entries, duration = packets.index()
    elif duration:
        duration -= head
    size = math.inf if container.format.name == "hls" else container.size or 0
    return Probe(
        replace(opened.info, audio=None),
        duration,
        measured=measured,
        head=head,
        divisible=packets.seekable and size >= LEAST_BYTE_RATE * (duration or 0),
        entries=entries,
        coding=coding,
        has_sound=opened.info.audio is not None,
        created=_created(container.metadata | opened.stream.metadata),
        is_excerpt=is_excerpt(container, path),
    )


def _created(tags: dict[str, str]) -> float | None:
    """Apple's tag is when filming began, where the usual one is when the file was last written."""
    for name in ("com.apple.quicktime.creationdate", "creation_time", "DATE", "date"):
        with contextlib.suppress(KeyError, ValueError):
            text = tags[name]
            if ":" in text and (clock := datetime.fromisoformat(text)).astimezone(UTC).year >= UNSET_CLOCK:
                return clock.timestamp()
    return None
