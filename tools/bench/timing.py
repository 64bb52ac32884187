"""Clocks, and the scenes that are timed."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Picture
from kinefuse.render.overlay import colour_of
from kinefuse.synthetic import Mover, Scene

KINEFUSE = (sys.executable, "-m", "kinefuse_app")
WARM_UP = 10  # frames that are not timed


class Cost(NamedTuple):
    wall: float  # seconds
    processor: float
    memory: float = 0  # peak, in MB


def busy_scene(size: tuple[int, int], movers: int = 8, **changes: Any) -> Scene:
    """People-sized movers who walk to and fro; a crowd of more than 20 is further away."""
    random, scale = np.random.default_rng(movers), min(1, (20 / movers) ** 0.6)
    walkers = []
    for n in range(movers):
        start = random.uniform((0.1, 0.15), (size[0] / size[1] - 0.1, 0.85))
        way = scale * random.uniform(0.2, 0.35) * np.array([random.choice([-1, 1]), random.normal(0, 0.25)])
        blue, green, red = np.multiply(colour_of(n), random.uniform(0.3, 0.8))
        walkers.append(
            Mover([(0, *start), (2, *(start + way))], (0.07 * scale, 0.19 * scale), (blue, green, red))
        )
    return replace(Scene(walkers, size, seconds=2, fps=30, props=12), **changes)


def pictures_of(scene: Scene, size: tuple[int, int] | None = None) -> list[Picture]:
    return [cv2.resize(picture, size or scene.size) for picture, _ in scene]


def to_and_fro(pictures: Sequence[Picture], count: int) -> Iterator[Picture]:
    return itertools.islice(itertools.cycle([*pictures, *pictures[-2:0:-1]]), count)


def per_frame(
    start: Callable[[], Callable[[Picture], object]], pictures: Sequence[Picture], passes: int = 4
) -> Cost:
    """The best mean of a few passes, each with a fresh worker from `start`."""
    costs = []
    for _ in range(passes):
        work, timed = start(), pictures[WARM_UP:]
        for picture in pictures[:WARM_UP]:
            work(picture)
        wall, processor = time.perf_counter(), time.process_time()
        for picture in timed:
            work(picture)
        costs.append(
            Cost((time.perf_counter() - wall) / len(timed), (time.process_time() - processor) / len(timed))
        )
    return min(costs)


def best_of_two(command: Sequence[str | Path], **environment: str) -> Cost:
    return min(whole_process(command, **environment) for _ in range(2))


def whole_process(command: Sequence[str | Path], **environment: str) -> Cost:
    """Its output is read through a pipe, and thrown away."""
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | environment
    ) as process:
        assert process.stdout
        while os.read(process.stdout.fileno(), 1 << 20):
            pass
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
