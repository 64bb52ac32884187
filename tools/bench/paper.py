"""The paper's Fig. 4 on sequences of our own, and what a warm start saves."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

import kinefuse
from bench.baselines import affine_map, region_vote
from kinefuse.arrays import Labels
from kinefuse.methods.paper import PaperMethod
from kinefuse.options import Options
from kinefuse.spatial.images import ArrayImage
from kinefuse.synthetic import Mover, Scene, demo_scene

WINDOWS = (3, 7, 11, 21, 31)
JUDGED_FRAMES = (2, 4, 6)
# As in the paper, texture decides how well brightness outlines the objects: (contrast, gap in grey).
PARTITIONS = {"precise": (5, 50), "mediocre": (13, 45), "imprecise": (24, 25)}
# For each mover: where it starts, how far it goes in a second, its size and its roundness.
SEQUENCES: dict[str, list[Any]] = {
    "A": [
        ((0.25, 0.27), (0.35, 0), (0.3, 0.3), 2),
        ((0.75, 0.35), (0, 0.35), (0.26, 0.4), 10),
        ((0.42, 0.76), (-0.3, -0.15), (0.42, 0.24), 4),
    ],
    "B": [((0.3, 0.4), (0.2, 0.3), (0.3, 0.46), 1.2), ((0.74, 0.62), (-0.35, 0), (0.3, 0.3), 3)],
}


def scenes() -> Iterator[tuple[str, str, Scene]]:
    for seed, (name, shapes) in enumerate(SEQUENCES.items()):
        for partition, (contrast, gap) in PARTITIONS.items():
            movers = [
                Mover([(0, *start), (1, *np.add(start, way))], size, (grey, grey, grey), contrast, roundness)
                for (start, way, size, roundness), grey in zip(
                    shapes, 105 + gap * np.array([1, -1, 2]), strict=False
                )
            ]
            yield (
                name,
                partition,
                Scene(movers, (192, 192), 0.28, ground=(105, 105, 105), contrast=contrast, seed=seed),
            )


def bad_pixels(labels: Labels, truth: Labels, count: int) -> float:
    """The paper's Eq. 4 in percent, under the best one-to-one match of labels."""
    table = np.bincount(count * labels.ravel() + truth.ravel(), minlength=count**2).reshape(count, count)
    return float(
        100 * (1 - max(table[order, range(count)].sum() for order in permutations(range(count))) / truth.size)
    )


def _row(scene: Scene) -> list[float]:
    count = len(scene.movers) + 1
    method, rows = PaperMethod(Options(method="paper", classes=count), iter(range(1, 1000))), []
    for index, (picture, truth) in enumerate(scene):
        regions, planes, rough = method.step(ArrayImage(picture), 1 / scene.fps).fields.stages()
        flow = np.asarray(planes)
        if index in JUDGED_FRAMES:
            fields = [affine_map(flow, rough, count), region_vote(flow, regions, rough, count), rough]
            fields += [kinefuse.fuse(regions, rough, window) for window in WINDOWS]
            rows.append([bad_pixels(field, truth, count) for field in fields])
    return [float(mean) for mean in np.mean(rows, axis=0)]


def _warm_and_cold() -> None:
    frames = list(replace(demo_scene(), seconds=1))
    warm, costs = kinefuse.Segmenter(method="paper", classes=4), list[tuple[float, ...]]()
    warm.update(frames[0][0])
    for picture, truth in frames[1:]:
        method = PaperMethod(warm.options, iter(range(1, 1000)))
        method.step(ArrayImage(frames[len(costs)][0]), 0.04)
        method.start_cold()
        began = time.perf_counter()
        cold_labels = method.step(ArrayImage(picture), 0.04).rough
        middle = time.perf_counter()
        warm_labels = warm.update(picture).labels
        costs.append(
            (
                middle - began,
                time.perf_counter() - middle,
                *(bad_pixels(x, truth, 4) for x in (cold_labels, warm_labels)),
            )
        )
    cold_time, warm_time, cold_bad, warm_bad = np.mean(costs[2:], axis=0)
    print(
        f"\nA warm frame costs {warm_time / cold_time:.2f} of a cold one;"
        f" bad pixels {warm_bad:.2f}% warm, {cold_bad:.2f}% cold."
    )


def main() -> None:
    print("| Sequence | r | MAP | Region vote | x0 |", " | ".join(f"L={window}" for window in WINDOWS), "|")
    print("|---" * (5 + len(WINDOWS)) + "|")
    rows = {f"{name} | {partition}": _row(scene) for name, partition, scene in scenes()}
    rows["Mean | "] = list(np.mean(list(rows.values()), axis=0))
    for title, row in rows.items():
        print(f"| {title} |", " | ".join(f"{value:.1f}" for value in row), "|")
    _warm_and_cold()
