"""A clip for each motion event."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import asdict, dataclass
from pathlib import Path

from kinefuse.objects.events import Event
from kinefuse.options import Options
from kinefuse.segmenter import Segmenter
from kinefuse_app.outputs import Outputs, prepare_run
from kinefuse_app.scan.checkpoint import digest
from kinefuse_app.scan.findings import Findings
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.probe import Probe
from kinefuse_stream.address import portable, stem_of
from kinefuse_stream.errors import KinefuseError
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.writing.clips import PADDING, clip_name, copy_clip
from kinefuse_stream.writing.targets import Identity, create_new, identity, numbered, writing_to


@dataclass(frozen=True)
class Clip:
    source: Input
    reading: ReadOptions
    path: Path
    overlay: Options | None  # None for a copy of the stream


def planned_clips(
    findings: Mapping[Input, Findings],
    probes: Mapping[Input, Probe],
    folder: Path,
    inputs: Set[Identity],
    options: Options,
    fps: float | None,
    *,
    draw: bool,
) -> dict[tuple[Input, Event], Clip]:
    stems, clips = _distinct_stems(findings), {}
    for source, found in findings.items():
        suffix = None if draw else probes[source].copy_suffix
        for event in found.motion:
            names = numbered(folder.absolute() / (clip_name(stems[source], event.start) + (suffix or ".mp4")))
            path = next(name for name in names if identity(name) not in inputs)
            start = max(event.start - PADDING, 0)
            reading = ReadOptions(
                start, event.end + PADDING, fps, entry=probes[source].entry_before(start - 1)
            )
            clips[source, event] = Clip(source, reading, path, None if suffix else options)
    return clips


def _distinct_stems(inputs: Iterable[Input]) -> dict[Input, str]:
    """Cameras' folders often hold files of the same name, and some disks ignore case."""
    stems, used = {}, Counter[str]()
    for source in inputs:
        stem = wanted = portable(stem_of(source.name))
        while used[stem.casefold()]:
            used[wanted.casefold()] += 1
            stem = f"{wanted}-{used[wanted.casefold()]}"
        stems[source], used[stem.casefold()] = stem, 1
    return stems


def cut(clip: Clip, *, overwrite: bool) -> Path | KinefuseError:
    """Where the clip is, or why there is none. It appears under its name only when it is whole."""
    partial = clip.path.with_name(f".{digest(clip.source.address, clip.path)}{clip.path.suffix}")
    try:
        with writing_to(clip.path):
            if clip.overlay:
                outputs = Outputs(output=[str(partial)], overwrite=True)
                prepare_run(
                    clip.source.address, clip.reading, Segmenter(**asdict(clip.overlay)), outputs
                ).process()
            else:
                copy_clip(clip.source.address, clip.reading, partial)
            return partial.replace(clip.path if overwrite else create_new(clip.path))
    except KinefuseError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        return error
