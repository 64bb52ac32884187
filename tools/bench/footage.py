"""Sequences with truth, shrunk to the working size and held in memory, for fitting and ablation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from kinefuse.arrays import Array, Picture
from kinefuse.spatial.working import working_picture
from kinefuse.synthetic import Mover, Scene
from kinefuse_stream.reading.frames import Frame, ReadOptions
from kinefuse_stream.reading.sources import open_source

LONGEST = 620  # frames of a sequence that are used
LEAD = 100  # frames before the first judged one


@dataclass(frozen=True)
class Sequence:
    group: str
    name: str  # shared by a sequence and its altered copies, which are held out together
    period: float
    pictures: list[Picture]
    truths: dict[int, Array]  # uint8 (h, w, 2): how much of each pixel moves, and is judged, in 255ths
    altered: str = ""


def load(folder: Path) -> Iterator[Sequence]:
    """GROUP/NAME has `frames/` or `video.mp4`, and `truth/NNNNN.png`: 0 still, 255 moving, 128 unjudged."""
    for place in sorted(truth.parent for truth in folder.glob("*/*/truth")):
        paths = {int(path.stem): path for path in (place / "truth").glob("*.png")}
        first = max(min(paths) - LEAD, 0)
        video = place / "video.mp4"
        source = open_source(str(video if video.exists() else place / "frames"), ReadOptions())
        frames = (item for item in source if isinstance(item, Frame))
        pictures = [working_picture(frame.picture) for frame in islice(frames, first, first + LONGEST)]
        source.close()
        truths = {
            index - first: _shrunk_truth(np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)))
            for index, path in paths.items()
            if index < first + LONGEST
        }
        yield Sequence(place.parent.name, place.name, float(1 / source.info.rate), pictures, truths)


def _shrunk_truth(truth: Array) -> Array:
    planes = np.dstack([truth == 255, truth != 128, truth != 128]) * np.uint8(255)
    return working_picture(planes)[..., :2].copy()


def altered_copies(sequence: Sequence, seed: int) -> Iterator[Sequence]:
    """Short sequences are also played backwards; long ones are filmed again: panning, at night, from afar."""
    count = len(sequence.pictures)
    if count < 120:
        truths = {count - 1 - index: truth for index, truth in sequence.truths.items() if index < count - 4}
        yield replace(sequence, altered="backwards", pictures=sequence.pictures[::-1], truths=truths)
    elif sequence.group == "fixed":
        random, skipped = np.random.default_rng(seed), max(min(sequence.truths) - 30, 0)
        for kind in ("panned", "dark", "distant"):
            copy = replace(sequence, group=kind, altered=kind, pictures=[], truths={})
            for index, picture in enumerate(sequence.pictures[skipped : skipped + 170]):
                truth = sequence.truths.get(skipped + index)
                if kind == "panned":
                    picture, truth = _refilmed(picture, truth, index * sequence.period, seed)
                elif kind == "distant":
                    picture, truth = _from_afar(picture), None if truth is None else _from_afar(truth)
                else:
                    grain = random.normal(0, 2, picture.shape[:2])[..., None]
                    picture = (0.3 * picture + grain).clip(0, 255).astype(np.uint8)
                copy.pictures.append(picture)
                if truth is not None and index >= 20:
                    copy.truths[index] = truth
            if copy.truths:
                yield copy


def _from_afar(picture: Picture) -> Picture:
    return cv2.resize(picture, [side // 6 * 2 for side in picture.shape[1::-1]], interpolation=cv2.INTER_AREA)


def _refilmed(picture: Picture, truth: Array | None, time: float, seed: int) -> tuple[Picture, Array | None]:
    height, width = picture.shape[:2]
    phase = time * (0.5 + 0.3 * (seed % 4)) + seed
    camera = cv2.getRotationMatrix2D(
        (width / 2, height / 2), 2 * np.sin(phase / 2), 1.3 + 0.05 * np.cos(phase)
    )
    camera[:, 2] += 0.1 * width * np.sin(phase), 0.04 * height * np.cos(0.7 * phase)
    moved = cv2.warpAffine(
        picture, camera, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return moved, None if truth is None else cv2.warpAffine(truth, camera, (width, height))


def _shaded(picture: Picture, time: float) -> Picture:
    """Under the shadow of a passing cloud."""
    light = cv2.ellipse(
        np.ones(picture.shape[:2], np.float32), ((170 * time - 60, 190), (190, 120), 30), (0.6,), cv2.FILLED
    )
    shaded: Picture = (picture * cv2.GaussianBlur(light, (0, 0), 12)[..., None]).astype(np.uint8)
    return shaded


def deserted() -> Iterator[Sequence]:
    """Scenes in which nothing at all should be labelled, from their first frame on."""
    for seed, (noise, rain, pan) in enumerate([(7, 0, 0), (2, 50, 0), (2, 0, 0), (5, 30, 0.1)], 20):
        scene = Scene((), (352, 240), 1.8, props=8, pan=(pan, 0), noise=noise, rain=rain, seed=seed)
        yield _filmed("deserted", f"scene-{seed}", scene, first_judged=2, cloud=not rain and noise <= 2)


def made_up(count: int = 12) -> Iterator[Sequence]:
    """What public sets lack: many movers or none, slow ones, pauses, rain, soft shadows, other rates."""
    for seed in range(count):
        random, fps = np.random.default_rng(100 + seed), (25, 10, 25, 50)[seed % 4]
        faint = seed >= 8  # movers that only their motion gives away, beside one that is plain to see
        seconds, movers = (45 if faint else 80) / fps, list[Mover]()
        for _ in range(4 if faint else (5, 2, 0, 8, 3, 1)[seed % 6]):
            start, size = random.uniform((0.1, 0.1), (1.7, 0.9)), np.exp(random.uniform(-2.9, -1.2))
            end = start + seconds * random.uniform(0.04, 0.3) * np.array(
                [random.choice([-1, 1]), random.normal(0, 0.3)]
            )
            path = [(0, *start), (seconds * random.choice([0.7, 1, 1]), *end)]
            shape = (size * random.uniform(0.5, 1.4), size * random.uniform(0.8, 1.6))
            colour, contrast = tuple(random.uniform(30, 220, 3)), random.uniform(8, 28)
            if faint and movers:
                shape, contrast = (random.uniform(0.2, 0.4), random.uniform(0.12, 0.25)), random.uniform(5, 9)
                colour = tuple(np.add(Scene.ground, random.choice([-1, 1]) * random.uniform(12, 28)))
            movers.append(Mover(path, shape, colour, contrast))
        scene = Scene(
            movers,
            (640, 360),
            seconds,
            fps,
            contrast=7 if faint else 22,
            props=14,
            pan=(random.uniform(-0.15, 0.15), 0) if seed % 3 and not faint else (0, 0),
            zoom=0.05 * (seed % 5 == 2),
            shake=0.003 * (seed % 4 == 3),
            noise=random.choice([1.5, 3, 8]),
            rain=60 * (seed % 5 == 3),
            seed=seed,
        )
        yield _filmed(
            "faint" if faint else "made-up", f"scene-{seed}", scene, first_judged=5, cloud=seed in (0, 6)
        )


def walkers(count: int = 4) -> Iterator[Sequence]:
    """Small people with thin legs, some in pairs. Public sets leave the rims and gaps of such unjudged."""
    for seed in range(count):
        random, fps, parts = np.random.default_rng(200 + seed), (10, 25)[seed % 2], list[Mover]()
        for group in range(5):
            start, tall = random.uniform((0.2, 0.1), (1.5, 0.9)), random.uniform(0.08, 0.17)
            pace = tall * random.uniform(0.3, 0.9)
            velocity = pace * np.array([-np.sign(start[0] - 0.85), random.normal(0, 0.2)])
            for companion in range(1 + group % 2):
                colour = random.uniform(10, 80, 3) if random.random() < 0.7 else random.uniform(30, 240, 3)
                parts += _person(
                    np.add(start, (0.55 * tall * companion, 0)), velocity, tall, colour, companion
                )
        contrast = random.uniform(6, 18)
        scene = Scene(parts, (640, 360), 90 / fps, fps, contrast=contrast, props=14, noise=2, seed=seed)
        yield _filmed("walkers", f"walkers-{seed}", scene, first_judged=20)


def _person(start: Array, velocity: Array, tall: float, colour: Array, phase: float) -> Iterator[Mover]:
    """A body and two swinging legs."""
    times = np.arange(0, 10, 0.1)
    for down, swing, width in ((-0.22, 0, 0.27), (0.22, 0.13, 0.11), (0.22, -0.13, 0.11)):
        path = [
            (t, *(start + t * velocity + tall * np.array([swing * np.sin(6 * t + phase), down])))
            for t in times
        ]
        yield Mover(path, (tall * width, tall * 0.55), tuple(colour), 10)


def _filmed(group: str, name: str, scene: Scene, first_judged: int, *, cloud: bool = False) -> Sequence:
    pictures, truths = [], {}
    for index, (picture, labels) in enumerate(scene):
        pictures.append(working_picture(_shaded(picture, index / scene.fps) if cloud else picture))
        if index >= first_judged:
            truths[index] = _shrunk_truth((labels > 0) * np.uint8(255))
    return Sequence(group, name, 1 / scene.fps, pictures, truths)
