"""Each interface beside its peer, in one run."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np

import kinefuse
from bench.baselines import box_filter_sweep
from bench.sequences import frames_of
from bench.timing import (
    KINEFUSE,
    Cost,
    best_of_two,
    busy_scene,
    per_frame,
    pictures_of,
    to_and_fro,
    whole_process,
)
from kinefuse.arrays import Picture
from kinefuse.options import Keywords
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.reading.sources import open_source

FULL_HD = (1920, 1080)
SIZES = (FULL_HD, (1280, 720), (640, 360))
_HEADER = "| Work | Ours | Peer | Theirs | Rate |\n|---|---|---|---|---|"


def _row(work: str, ours: float, peer_name: str, peer: float) -> None:
    times = [f"{time:.1f} s" if ours > 1 else f"{1000 * time:.1f} ms" for time in (ours, peer)]
    print(f"| {work} | {times[0]} | {peer_name} | {times[1]} | {peer / ours:.2f}x |", flush=True)


def _updating(**options: Unpack[Keywords]) -> Callable[[Picture], kinefuse.Result]:
    return kinefuse.Segmenter(**options).update


def _filmed(source: Path, size: tuple[int, int]) -> list[Picture]:
    return [cv2.resize(frame.picture, size) for frame in itertools.islice(frames_of(source), 70)]


def _quiet(picture: Picture) -> list[Picture]:
    """With a sensor's noise."""
    random = np.random.default_rng(0)
    grains = (cv2.merge([random.normal(0, 2, picture.shape[:2]).astype(np.int16)] * 3) for _ in range(12))
    return list(to_and_fro([cv2.add(picture, grain, dtype=cv2.CV_8U) for grain in grains], 120))


def updates(sources: Sequence[Path]) -> None:
    print(_HEADER)
    for source, size in itertools.product(sources, SIZES):
        cases = {source.stem: _filmed(source, size)}
        if source == sources[0]:
            cases["quiet"] = _quiet(cases[source.stem][0])
        for name, pictures in cases.items():
            peer = per_frame(lambda: cv2.createBackgroundSubtractorMOG2().apply, pictures)
            _row(
                f"`update`, {name}, {size[0]}x{size[1]}",
                per_frame(_updating, pictures).wall,
                "MOG2",
                peer.wall,
            )


def parts() -> None:
    print(_HEADER)
    pictures = pictures_of(busy_scene((854, 480), seconds=1))
    first, second = (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in pictures[:2])
    flow = np.empty((480, 854, 2), np.float32)
    peer = per_frame(
        lambda: lambda _: cv2.calcOpticalFlowFarneback(first, second, flow, 0.5, 3, 15, 3, 5, 1.2, 0),
        pictures,
        1,
    )
    _row(
        "`update`, paper, 854x480",
        per_frame(partial(_updating, method="paper"), pictures).wall,
        "Farneback flow",
        peer.wall,
    )

    picture, truth = busy_scene(FULL_HD).frame(0)
    people = np.where(truth, truth % 3 + 1, 0).astype(np.uint8)
    fields = {
        "eight people": [np.digitize(picture[..., 1], [100, 120, 140, 160]).astype(np.uint8), people],
        "random labels": [
            np.random.default_rng(n).integers(n, size=truth.shape, dtype=np.uint8) for n in (5, 4)
        ],
    }
    for name, (regions, labels) in fields.items():
        sweeps = [
            partial(kinefuse.fuse, regions, window=11, sweeps=1),
            partial(box_filter_sweep, regions, window=11),
        ]
        assert np.array_equal(sweeps[0](labels), sweeps[1](labels))
        ours, peer = (per_frame(partial(partial, sweep), [labels] * 15) for sweep in sweeps)
        _row(f"`fuse`, 1080p, {name}", ours.wall, "box filters", peer.wall)


def cliffs() -> None:
    """Processor time, against the plain 1080p `update`."""
    plain = pictures_of(busy_scene(FULL_HD))
    base = per_frame(_updating, plain).processor

    def then(more: Callable[[kinefuse.Result], object]) -> Callable[[Picture], object]:
        update = _updating()
        return lambda picture: more(update(picture))

    mask = cv2.resize(busy_scene(FULL_HD).frame(0)[1], (240, 135), interpolation=cv2.INTER_NEAREST)
    cases: dict[str, Callable[[], Cost]] = {
        "portrait": lambda: per_frame(_updating, [cv2.transpose(picture) for picture in plain]),
        "grey": lambda: per_frame(
            _updating, [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in plain]
        ),
        "100 objects": lambda: per_frame(_updating, pictures_of(busy_scene(FULL_HD, 100, seconds=1))),
        "heavy noise": lambda: per_frame(_updating, pictures_of(busy_scene(FULL_HD, noise=20))),
        "`refine`": lambda: per_frame(lambda: partial(kinefuse.refine, labels=mask), plain),
    }
    for view in ("overlay", "matte", "cutout", "stages"):
        cases[f"with `{view}`"] = partial(
            per_frame, partial(then, partial(kinefuse.Result.view, name=view)), plain
        )
    print("\n| Case | Processor time |\n|---|---|")
    for name, measure in cases.items():
        print(f"| {name} | {measure().processor / base:.2f}x |", flush=True)


def _looped(source: Path, folder: Path) -> Path:
    """20 s of it at 1080p30."""
    clip = folder / "busy.mp4"
    whole_process(
        [
            "ffmpeg",
            "-stream_loop",
            "-1",
            "-i",
            source,
            "-an",
            "-t",
            "20",
            "-r",
            "30",
            "-s",
            "1920x1080",
            "-preset",
            "veryfast",
            clip,
        ]
    )
    return clip


def command(source: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = _looped(source, folder)
        run: list[str | Path] = [*KINEFUSE, "run", source, "-y"]
        first = whole_process([*run, "--end", "0.2", "--objects", "-"], NUMBA_CACHE_DIR=name)
        cached = best_of_two([*run, "--end", "0.05", "--objects", "-"])
        helped = best_of_two([*KINEFUSE, "--help"])
        print(f"--help {helped.wall:.2f} s; first results {cached.wall:.1f} s; first run {first.wall:.0f} s.")

        print(f"\n{_HEADER}")
        overlay = best_of_two([*run, "-o", folder / "out.mp4"])
        if dvr_scan := shutil.which("dvr-scan"):
            peer = best_of_two([dvr_scan, "-i", source, "-bb", "-o", folder / "theirs.avi"])
            _row("`run -o X.mp4`", overlay.wall, "`dvr-scan -bb -o`", peer.wall)
        decode = best_of_two(["ffmpeg", "-i", source, "-f", "null", "-"])
        for output in (
            "-o -",
            "--masks DIR/",
            "--masks X.mkv",
            "--objects X.jsonl",
            "--tracks X.csv",
            "--events X.jsonl",
        ):
            flag, target = output.split()
            cost = best_of_two([*run, flag, target if target == "-" else f"{folder}/{target}"])
            _row(f"`run {output}`", cost.wall, "ffmpeg decoding", decode.wall)

        alone = whole_process([*run, "-o", folder / "out.mp4"], NUMBA_NUM_THREADS="1")
        ten_bits = folder / "deep.mp4"
        whole_process(["ffmpeg", "-i", source, "-preset", "veryfast", "-pix_fmt", "yuv420p10le", ten_bits])
        deep = whole_process([*KINEFUSE, "run", ten_bits, "-y", "-o", folder / "out.mp4"])
        usual = overlay.processor
        print(
            f"\nOverlay: peak memory {overlay.memory:.0f} MB. Processor time at 10 bits"
            f" {deep.processor / usual:.2f}x, on one thread {alone.processor / usual:.2f}x."
        )


def scan(source: Path) -> None:
    """The peer at full size takes minutes, so its time is that of the first 30 s, scaled."""
    with closing(open_source(str(source), ReadOptions())) as opened:
        share = min(30 / (opened.info.duration or 30), 1)
    print(_HEADER)
    ours, peer = best_of_two([*KINEFUSE, "scan", source]), ["dvr-scan", "-i", str(source), "-so"]
    _row("`scan`", ours.wall, "`dvr-scan -so`", whole_process([*peer, "-et", "30s"]).wall / share)
    _row("`scan`", ours.wall, "`dvr-scan -so -df 4`", whole_process([*peer, "-df", "4"]).wall)
    with tempfile.TemporaryDirectory() as folder:
        whole = whole_process([*KINEFUSE, "scan", source, "-o", f"{folder}/moments.mp4"])
    _row(
        "`scan -o`",
        whole.wall,
        "ffmpeg decoding",
        whole_process(["ffmpeg", "-i", source, "-f", "null", "-"]).wall,
    )
