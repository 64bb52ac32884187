"""One self-contained page about a scan."""

import base64
import bisect
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import cv2
import jinja2
import numpy as np

from kinefuse.objects.events import Event
from kinefuse_app.scan.findings import Findings, as_thumbnail, clock_time
from kinefuse_app.scan.inputs import Input
from kinefuse_stream.writing.targets import writing_to

TIMELINE_BARS = 300


def write_report(
    path: Path, findings: Mapping[Input, Findings], clips: Mapping[tuple[Input, Event], Path]
) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(clock=clock_time, bars=_bars, heat_map=_heat_map, thumbnails=_thumbnails)
    links = {key: link_to(clip, path.absolute().parent) for key, clip in clips.items()}
    page = templates.get_template("report.html").stream(findings=findings, links=links)
    with writing_to(path):
        page.dump(str(path), "utf-8", errors="backslashreplace")


def link_to(clip: Path, folder: Path) -> str:
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(clip, folder)).as_posix()))
    except ValueError:  # on Windows, from another drive
        return clip.as_uri()


def _bars(found: Findings) -> list[tuple[float, float, float]]:
    """Left, width and height of each bar of the timeline, from 0 to 1."""
    step = max(found.reached / TIMELINE_BARS, 1)
    peaks: dict[int, float] = {}
    for second, share in found.activity:
        peaks[int(second / step)] = max(peaks.get(int(second / step), 0), share)
    highest = max(peaks.values(), default=0) or 1
    return [
        (n * step / found.reached, step / found.reached, (peak / highest) ** 0.5) for n, peak in peaks.items()
    ]


def _heat_map(found: Findings) -> str:
    assert found.backdrop and found.heat is not None
    grey = np.asarray(
        cv2.imdecode(np.frombuffer(base64.b64decode(found.backdrop), np.uint8), cv2.IMREAD_GRAYSCALE)
    )
    heat = np.sqrt(cv2.resize(found.heat, grey.shape[::-1]) / (found.heat.max() or 1))
    colours = cv2.applyColorMap((60 + 195 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = np.minimum(3 * heat, 0.85)[..., None]
    return as_thumbnail((opacity * colours + (1 - opacity) * 0.7 * grey[..., None]).astype(np.uint8))


def _thumbnails(found: Findings) -> list[tuple[Event, str | None]]:
    """Each motion event, with the best of the highlights that its chunks offered."""
    events = found.motion
    starts = [event.start for event in events]
    best = {
        bisect.bisect(starts, h.time) - 1: h.picture for h in sorted(found.highlights, key=lambda h: h.share)
    }
    return [(event, best.get(number)) for number, event in enumerate(events)]
