"""Loads or compiles a method's kernels before they are needed."""

from dataclasses import replace
from typing import Literal

import numpy as np

from kinefuse.kernels.compiled import is_cached
from kinefuse.objects.appearance import align, blank_template
from kinefuse.objects.blobs import Features
from kinefuse.objects.matching import neighbours
from kinefuse.objects.parting import going_apart
from kinefuse.result import Result
from kinefuse.segmenter import Segmenter
from kinefuse.synthetic import demo_scene


def warm_up(method: Literal["auto", "paper"], window: int | Literal["auto"] = "auto") -> Result:
    scene = replace(demo_scene((640, 360)), fps=10, props=0)
    segmenter = Segmenter(method=method, window=window)
    results = [segmenter.update(scene.frame(index)[0]) for index in range(4)]
    if method == "auto":
        _divide_a_blob()
    return results[-1]


def is_compiled() -> bool:
    """Whether the default method's kernels are on disk, by the last that `warm_up` needs."""
    return is_cached(going_apart)


def _divide_a_blob() -> None:
    """Objects do not meet in so short a scene."""
    movers = np.tri(64, dtype=np.uint8)
    fine = np.zeros((64, 64), np.float32)
    coarse = np.zeros((32, 32), np.float32)
    features = Features(
        fine, movers.astype(np.uint16), fine, (coarse, coarse), (coarse, coarse), 1.0, coarse, coarse
    )
    align(blank_template()[None], np.array([[0.0, 0, 9, 9]]), np.ones(1), movers > 0, 0, 0, features)
    neighbours(np.zeros((1, 4)), np.ones(1), 0)
    going_apart(movers > 0, 0, 0, features)
