"""Identity switches among movers whose paths cross."""

from collections import Counter

import numpy as np

import kinefuse
from kinefuse.render.overlay import colour_of
from kinefuse.synthetic import Mover, Scene

SECONDS, SCENES = 5, 10
SETTLING = 0.6  # seconds in view before a mover's id is taken as its own
JUDGED_FROM = 0.9  # of a mover that must be visible


def crossing_scene(count: int, seed: int) -> Scene:
    """Movers come in from all round and pass near the middle. The camera pans in every other scene."""
    random, movers = np.random.default_rng([count, seed]), []
    turn = random.random()
    for n in range(count):
        angle = 2 * np.pi * (turn + (n + random.uniform(-0.2, 0.2)) / count)
        way = np.array([0.6 * np.cos(angle), 0.38 * np.sin(angle)])
        middle = np.array([0.85, 0.5]) + random.normal(0, 0.01 * count, 2)
        path = [(0, *(middle + way)), (SECONDS, *(middle - way * random.uniform(0.8, 1.1)))]
        blue, green, red = np.multiply(colour_of(n + seed), random.uniform(0.4, 0.85))
        movers.append(
            Mover(path, (random.uniform(0.07, 0.11), random.uniform(0.12, 0.18)), (blue, green, red))
        )
    return Scene(movers, (480, 270), SECONDS, props=6, pan=(0.03 * (seed % 2), 0), seed=seed)


def switches(scene: Scene) -> int:
    """How often the id that covers most of a mover changes."""
    segmenter, largest = kinefuse.Segmenter(), Counter[int]()
    held: dict[int, int] = {}
    count = 0
    for picture, truth in scene:
        result = segmenter.update(picture)
        ids = {found.label: found.id for found in result.objects}
        for mover in range(1, len(scene.movers) + 1):
            votes = np.bincount(result.labels[truth == mover], minlength=1)
            largest[mover] = max(largest[mover], int(votes.sum()))
            if (
                result.time >= SETTLING
                and votes.sum() > JUDGED_FROM * largest[mover]
                and (label := int(votes.argmax()))
            ):
                count += held.get(mover, ids[label]) != ids[label]
                held[mover] = ids[label]
    return count


def main() -> None:
    print("| Movers | Switches a mover | Scenes without one |\n|---|---|---|")
    for count in (2, 3, 4, 6, 8, 10):
        found = [switches(crossing_scene(count, seed)) for seed in range(SCENES)]
        print(f"| {count} | {sum(found) / count / SCENES:.2f} | {found.count(0)} of {SCENES} |", flush=True)
