"""A camera's consecutive files as one recording, with one timeline."""

import bisect
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from kinefuse.objects.events import Event
from kinefuse_app.grouping import distinct
from kinefuse_app.scan.cameras import Names, shared_depth
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.period import LONGEST_FILE, Period, Span, merged
from kinefuse_app.scan.probe import Probe
from kinefuse_stream.address import stem_of
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.reading.splicing import Piece

# In seconds. Names are true to a second, and some recorders repeat the last few in the next file.
MOST_GAP, MOST_OVERLAP = 1.5, 5.0
# Each chunk pays for a warm-up, and a kill loses one for each worker.
LEAST_SPLIT, LONGEST_CHUNK = 60, 120
_SLACK = 1e-3


class File(NamedTuple):
    source: Input
    probe: Probe
    clock: float | None  # the POSIX time at which it begins
    offset: float = 0  # and where, in its recording
    sequel: str | None = None  # the file that holds its last frames, if it was cut between keyframes

    @property
    def end(self) -> float:
        return self.offset + (self.probe.duration or 0)

    @property
    def last_clock(self) -> float:
        return (self.clock or 0) + (self.probe.duration or 0)


@dataclass(eq=False)
class Recording:
    """Times are in seconds from its start. A file with no time of day is a camera of its own."""

    camera: str
    files: list[File]
    next_clock: float | None = None  # when the camera's next recording begins

    @property
    def duration(self) -> float:
        return self.files[-1].end

    def file_at(self, time: float) -> File:
        return self.files[self._place(time)]

    def _place(self, time: float) -> int:
        return max(bisect.bisect(self.files, time + _SLACK, key=lambda file: file.offset) - 1, 0)

    def clock_at(self, time: float) -> float | None:
        """By the file that it is in, so that errors do not add up over a week."""
        file = self.file_at(time)
        return None if file.clock is None else file.clock + time - file.offset

    def files_in(self, start: float, end: float) -> list[File]:
        first = self._place(start)
        return self.files[first : max(self._place(end - 2 * _SLACK), first) + 1]

    def pieces(self, start: float, end: float, reading: ReadOptions, *, shift: float = 0) -> list[Piece]:
        """What to read for that stretch. The times that come out are the recording's, plus `shift`."""
        pieces = []
        for source, probe, _, offset, sequel in self.files_in(start, end):
            first = max(round(start - offset, 6), 0)
            last = round(end - offset, 6) if end - offset < (probe.duration or math.inf) - _SLACK else None
            span = replace(reading, start=first, end=last, entry=probe.entry_before(first - 1), sequel=sequel)
            pieces.append(Piece(source.address, span, offset + shift, probe.duration, probe.measured))
        return pieces

    def chunks(self, period: Period) -> Iterator[Span]:
        """The same on any machine, and however the recording is cut into files. The last may have no end."""
        for start, end in self.asked_for(period):
            length = min(end, self.duration) - start
            count = 2 * math.ceil(length / (2 * LONGEST_CHUNK)) if length >= LEAST_SPLIT else 1
            # A long one may still be growing, and its seams must stay put for a scan to carry on.
            step = LONGEST_CHUNK if count > 8 else length / count
            seams = {
                self._seam_near(round(start + n * step, 3)) for n in range(1, count) if n * step < length - 1
            }
            yield from itertools.pairwise([start, *sorted(seam for seam in seams if seam > start), end])

    def _seam_near(self, time: float) -> float:
        file = self.file_at(time)
        return time if file.probe.divisible else file.offset

    def asked_for(self, period: Period) -> list[Span]:
        if not period or self.files[0].clock is None:
            return [(0, math.inf)]
        spans = (
            (round(offset + first - clock, 3), round(offset + last - clock, 3))
            for _, probe, clock, offset, _ in self.files
            if clock is not None
            for first, last in period.within(clock, clock + (probe.duration or LONGEST_FILE))
        )
        return [(start, end) for start, end in merged(spans, MOST_OVERLAP) if end - start > 4 * _SLACK]

    def gaps(self, period: Period) -> Iterator[Event]:
        """The time after it for which there is no file."""
        last = self.files[-1]
        if self.next_clock is not None and last.probe.duration:
            shift = self.duration - last.last_clock
            for start, end in period.within(last.last_clock, self.next_clock):
                if end - start > MOST_GAP:
                    yield Event("gap", start + shift, end + shift)

    def by_file(self, event: Event) -> list[Event]:
        """A part of it for each file that it touches."""
        joints = [file.offset for file in self.files_in(event.start, event.end)[1:]]
        return [
            replace(event, start=a, end=b) for a, b in itertools.pairwise([event.start, *joints, event.end])
        ]


def recordings_of(probes: Mapping[Input, Probe], names: Names) -> list[Recording]:
    """Cameras are in the order of their first files, and each one's recordings in order of time."""
    files = {source: File(source, probe, _clock(source, probe, names)) for source, probe in probes.items()}
    spans = {
        source: (file.clock, file.last_clock) for source, file in files.items() if file.clock is not None
    }
    names.warn_of_doubt(spans)
    lone = [source for source in files if source not in spans]
    cameras = [
        *names.cameras(spans).items(),
        *zip(_lone_names(lone), ([source] for source in lone), strict=True),
    ]
    order = {source: number for number, source in enumerate(files)}
    cameras.sort(key=lambda camera: min(map(order.__getitem__, camera[1])))
    return [
        recording
        for name, (_, sources) in zip(distinct(name for name, _ in cameras), cameras, strict=True)
        for recording in _chained(
            name, sorted((files[source] for source in sources), key=lambda file: file.clock or 0)
        )
    ]


def _clock(source: Input, probe: Probe, names: Names) -> float | None:
    began = names.starts.get(source, probe.created) if source.is_file else None
    return None if began is None else began + probe.head


def _chained(camera: str, files: Sequence[File]) -> list[Recording]:
    recordings: list[Recording] = []
    furthest: Recording | None = None  # a stray copy of one file must not break the chain
    for file in files:
        if furthest and _finishes(file, last := furthest.files[-1]):
            longer = replace(last.probe, duration=(last.probe.duration or 0) + file.probe.head)
            furthest.files[-1] = last._replace(probe=longer, sequel=file.source.address)
        if furthest and _follows(file, furthest.files[-1]):
            repeated = furthest.files[-1].last_clock - (file.clock or 0)  # under a second may be rounding
            furthest.files.append(
                file._replace(offset=round(furthest.duration - repeated * (repeated >= 1), 6))
            )
            continue
        recordings.append(Recording(camera, [file]))
        if not file.probe.error and (not furthest or file.last_clock > furthest.files[-1].last_clock):
            if furthest:
                furthest.next_clock = file.clock
            furthest = recordings[-1]
    return recordings


def _finishes(file: File, last: File) -> bool:
    """Whether it begins with the rest of that one's last group of pictures."""
    is_alike = file.probe.coding is not None and file.probe.coding == last.probe.coding
    began = (file.clock or 0) - file.probe.head
    return bool(file.probe.head) and is_alike and abs(began - last.last_clock) < MOST_GAP


def _follows(file: File, last: File) -> bool:
    if file.clock is None or file.probe.error or not last.probe.duration:
        return False
    return -min(MOST_OVERLAP, max(last.probe.duration / 2, 1)) < file.clock - last.last_clock < MOST_GAP


def _lone_names(sources: Sequence[Input]) -> list[str]:
    """With the folders that tell them apart, since those are often cameras."""
    folders = [PurePath(source.address).parent.parts if source.is_file else () for source in sources]
    shared = shared_depth([parts for parts in folders if parts])
    return [
        "/".join((*parts[shared:], stem_of(source.name)))
        for source, parts in zip(sources, folders, strict=True)
    ]
