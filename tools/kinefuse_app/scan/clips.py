"""A clip for each motion event, and one video of them all."""

import contextlib
import itertools
import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kinefuse.objects.events import Event
from kinefuse.options import Options
from kinefuse_app.excerpts import Stretch, encode
from kinefuse_app.grouping import distinct
from kinefuse_app.scan.checkpoint import digest
from kinefuse_app.scan.findings import Findings, clock_time
from kinefuse_app.scan.period import Span, local, merged
from kinefuse_app.scan.recordings import File, Recording
from kinefuse_stream.errors import KinefuseError
from kinefuse_stream.reading.frames import ReadOptions, StreamInfo
from kinefuse_stream.reading.splicing import Piece
from kinefuse_stream.writing.clips import PADDING, clip_name
from kinefuse_stream.writing.copying import copy_clip
from kinefuse_stream.writing.targets import Identity, create_new, identity, numbered, writing_to
from kinefuse_stream.writing.video import Chapter

MOST_LEAD = 3.0  # seconds; a copy from an earlier keyframe than that could open on another event


@dataclass(frozen=True)
class Clip:
    pieces: tuple[Piece, ...]
    path: Path
    info: StreamInfo
    copied: bool  # if its keyframe is near enough
    overlay: Options | None


class Cut(NamedTuple):
    path: Path
    begins: float  # in its recording


@dataclass(frozen=True)
class Cutter:
    reading: ReadOptions
    overlay: Options | None
    for_browsers: bool

    def planned_clips(
        self, findings: Mapping[Recording, Findings], folder: Path, inputs: Set[Identity]
    ) -> dict[tuple[Recording, Event], Clip]:
        events = [(recording, event) for recording, found in findings.items() for event in found.motion]
        clips = {}
        for (recording, event), name in zip(events, distinct(_name(*each) for each in events), strict=True):
            span = _padded(recording, event)
            files = recording.files_in(*span)
            coding, *others = {file.probe.coding for file in files}
            overlap = any(later.offset < file.end - 0.5 for file, later in itertools.pairwise(files))
            is_playable = coding and (coding.plays_in_browsers or not self.for_browsers)
            if self.overlay or others or overlap or not is_playable:
                coding = None
            names = numbered(folder.absolute() / (name + (coding.suffix if coding else ".mp4")))
            path = next(name for name in names if identity(name) not in inputs)
            pieces = tuple(recording.pieces(*span, self.reading))
            clips[recording, event] = Clip(pieces, path, _info(files), bool(coding), self.overlay)
        return clips

    def write_moments(self, target: str, findings: Mapping[Recording, Findings]) -> None:
        """In order of the time of day, and where that is not known, after those in the order given."""
        spans = [
            (recording, *span)
            for recording, found in findings.items()
            for span in merged(_padded(recording, event) for event in found.motion)
        ]
        spans.sort(key=lambda span: span[0].clock_at(span[1]) or float("inf"))
        stretches, chapters, files, at = [], [], [], 0.0
        for recording, start, end in spans:
            caption = partial(_caption, recording, start - at)
            stretches.append(
                Stretch(tuple(recording.pieces(start, end, self.reading, shift=at - start)), caption)
            )
            chapters.append(Chapter(caption(at), at, at + end - start))
            files += recording.files_in(start, end)
            at += end - start
        with writing_to(target):
            encode(target, stretches, _info(files), self.overlay, chapters)


def _name(recording: Recording, event: Event) -> str:
    clock = recording.clock_at(event.start)
    return clip_name(recording.camera, event.start if clock is None else local(clock))


def _caption(recording: Recording, shift: float, time: float) -> str:
    clock = recording.clock_at(time + shift)
    when = clock_time(time + shift)[:-2] if clock is None else f"{local(clock):%Y-%m-%d %H:%M:%S}"
    return f"{when}  {recording.camera}".encode(errors="replace").decode()


def _padded(recording: Recording, event: Event) -> Span:
    last = recording.duration if recording.duration > event.end else math.inf  # a header can understate
    return max(event.start - PADDING, 0), min(event.end + PADDING, last)


def _info(files: Sequence[File]) -> StreamInfo:
    infos = [file.probe.info for file in files if file.probe.info]
    rate, has_sound = max(info.rate for info in infos), any(file.probe.has_sound for file in files)
    return replace(infos[0], rate=rate, spliced_audio=has_sound)


def cut(clip: Clip, *, overwrite: bool) -> Cut | KinefuseError:
    """The clip, or why there is none. It appears under its name only when it is whole."""
    unfinished = clip.path.with_name(f".{digest(clip.pieces[0].address, clip.path)}{clip.path.suffix}")
    try:
        with writing_to(clip.path):
            begins = copy_clip(clip.pieces, unfinished, MOST_LEAD) if clip.copied else None
            if begins is None:
                begins = encode(str(unfinished), [Stretch(clip.pieces)], clip.info, clip.overlay)
            return Cut(unfinished.replace(clip.path if overwrite else create_new(clip.path)), begins)
    except KinefuseError as error:
        with contextlib.suppress(OSError):
            unfinished.unlink()
        return error
