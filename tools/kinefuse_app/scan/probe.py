"""What opening an input tells, and the chunks that it is split into."""

import bisect
import itertools
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from kinefuse_app.scan.inputs import Input, cause_of
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import EntryPoint, ReadOptions
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.writing.clips import copy_suffix

# In seconds. Each chunk pays for a warm-up, and a kill loses one for each worker.
LEAST_SPLIT, LONGEST_CHUNK = 60, 120
LEAST_CHUNK_BYTES = 10_000  # so that a wrong duration cannot make millions of chunks


@dataclass(frozen=True)
class Probe:
    duration: float | None = None
    most_chunks: float = 1
    copy_suffix: str | None = None  # the container that clips can be copied into
    entries: Sequence[EntryPoint] = ()
    measured: bool = False  # whether the duration is that of the video's packets, not a header's
    error: str | None = None

    def spans(self) -> list[tuple[float, float | None]]:
        """The same on any machine, so that the events do not depend on the number of workers."""
        duration = self.duration or 0
        count = 2 * math.ceil(duration / (2 * LONGEST_CHUNK)) if duration >= LEAST_SPLIT else 1
        count = int(min(count, self.most_chunks))
        starts = [round(n * duration / count, 3) for n in range(count)]
        return list(itertools.zip_longest(starts, starts[1:]))

    def entry_before(self, time: float) -> EntryPoint | None:
        place = bisect.bisect(self.entries, time, key=lambda entry: entry.time)
        return self.entries[place - 1] if place else None


def probe(source: Input) -> Probe:
    if source.is_stream:
        return Probe()
    try:
        with closing(open_source(source.address, ReadOptions())) as opened:
            if opened.info.live:
                raise SourceError(f"{opened.info.name}: a live stream has no end; use kinefuse run")
            if not isinstance(opened, Recording):
                return Probe(opened.info.duration, math.inf)
            packets, size = opened.packets, opened.container.size
            if not packets.seekable:
                return Probe(opened.info.duration)
            is_playlist = opened.container.format.name == "hls"
            most = math.inf if is_playlist else max((size or 0) // LEAST_CHUNK_BYTES, 2)
            entries, duration = packets.index() if packets.needs_index else ([], opened.info.duration)
            return Probe(duration, most, copy_suffix(opened), entries, packets.needs_index)
    except SourceError as error:
        return Probe(error=cause_of(error, source))
