"""Stretches of several files, read as one."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from kinefuse_stream.address import public_name
from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import AudioPacket, Frame, Item, ReadOptions, SourceEvent
from kinefuse_stream.reading.recording import Recording
from kinefuse_stream.reading.sources import open_source

SHORTFALL = 1.0  # seconds; a skimmer leaves out the last few frames


@dataclass(frozen=True)
class Piece:
    address: str
    reading: ReadOptions
    offset: float = 0  # seconds that are added to the file's own times
    duration: float | None = None  # of the file
    measured: bool = False  # whether that is the video's; a header's may be the sound's


class Spliced:
    """Every second of every piece is either read or in an `unreadable` event."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces, self._indices, self._last_time = pieces, itertools.count(), -math.inf
        self.reached = 0.0
        self.error: str | None = None  # why a piece could not be opened, or broke off

    def __iter__(self) -> Iterator[Item]:
        for piece in self._pieces:
            self.reached, cause = piece.offset + piece.reading.start, None
            try:
                yield from self._read(piece)
            except SourceError as error:
                self.error = cause = str(error).removeprefix(f"{public_name(piece.address)}: ")
            end = max(piece.offset + (piece.reading.end or piece.duration or 0), self.reached)
            if cause or (piece.measured and self.reached < end - SHORTFALL):
                yield SourceEvent("unreadable", self.reached, end, cause or "the data is damaged")
                self.reached = end

    def _read(self, piece: Piece) -> Iterator[Item]:
        offset, is_empty = piece.offset, not piece.reading.start
        with closing(open_source(piece.address, piece.reading)) as source:
            for item in source:
                if isinstance(item, AudioPacket):
                    yield replace(item, time=item.time + offset)
                    continue
                is_empty = False
                if isinstance(item, SourceEvent):
                    self.reached = item.end + offset
                    yield replace(item, start=item.start + offset, end=self.reached)
                elif (time := round(item.time + offset, 6)) > self._last_time:  # a header can understate
                    self._last_time, self.reached = time, time + source.info.period
                    yield Frame(next(self._indices), time, item.stored, item.orientation)
            if isinstance(source, Recording) and source.passed_the_end:
                self.reached = offset + (piece.reading.end or 0)
            elif is_empty:
                raise SourceError("it has no frames")
