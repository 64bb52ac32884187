"""A clip for each motion event."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from kinefuse.objects.events import Event
from kinefuse.options import Options
from kinefuse.segmenter import Segmenter
from kinefuse_app.outputs import Outputs, prepare_run
from kinefuse_app.scan.findings import Findings
from kinefuse_app.scan.inputs import Input, Probe
from kinefuse_stream.address import stem_of
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.writing.clips import PADDING, clip_name, copy_clip
from kinefuse_stream.writing.targets import writing_to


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
    options: Options,
    fps: float | None,
    *,
    draw: bool,
) -> dict[tuple[Input, Event], Clip]:
    stems, clips = _distinct_stems(findings), {}
    for source, found in findings.items():
        suffix = None if draw else probes[source].copy_suffix
        for event in found.motion:
            path = folder.absolute() / (clip_name(stems[source], event.start) + (suffix or ".mp4"))
            reading = ReadOptions(max(event.start - PADDING, 0), event.end + PADDING, fps)
            clips[source, event] = Clip(source, reading, path, None if suffix else options)
    return clips


def _distinct_stems(inputs: Iterable[Input]) -> dict[Input, str]:
    """Cameras' folders often hold files of the same name, and some disks ignore case."""
    stems, used = {}, Counter[str]()
    for source in inputs:
        stem = wanted = stem_of(source.name).encode(errors="replace")[:200].decode(errors="ignore")
        while used[stem.casefold()]:
            used[wanted.casefold()] += 1
            stem = f"{wanted}-{used[wanted.casefold()]}"
        stems[source], used[stem.casefold()] = stem, 1
    return stems


def cut(clip: Clip) -> None:
    """The clip appears under its name only when it is whole."""
    partial = clip.path.with_name(f".{clip.path.name}")
    with writing_to(clip.path):
        if clip.overlay:
            outputs = Outputs(output=[str(partial)], overwrite=True)
            prepare_run(
                clip.source.address, clip.reading, Segmenter(**asdict(clip.overlay)), outputs
            ).process()
        else:
            copy_clip(clip.source.address, clip.reading.start, clip.reading.end or 0, partial)
        partial.replace(clip.path)
