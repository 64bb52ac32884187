"""Loads or compiles a method's kernels before they are needed."""

import itertools
from dataclasses import replace

import numpy as np

from kinefuse.flow.camera import TERMS
from kinefuse.kernels.compiled import is_cached
from kinefuse.objects.blobs import Features
from kinefuse.objects.sharing import divide, parting
from kinefuse.objects.tracker import Tracker
from kinefuse.result import Result
from kinefuse.segmenter import Segmenter
from kinefuse.synthetic import demo_scene


def warm_up(method: str, window: int | str = "auto") -> Result:
    scene = replace(demo_scene((640, 360)), fps=10, props=0)
    segmenter = Segmenter(method=method, window=window)
    results = [segmenter.update(scene.frame(index)[0]) for index in range(4)]
    if method == "auto":
        _divide_a_blob()
    return results[-1]


def is_compiled() -> bool:
    """Whether the default method's kernels are on disk, by the last that `warm_up` needs."""
    return is_cached(parting)


def _divide_a_blob() -> None:
    """Objects do not meet in so short a scene."""
    movers, still = np.tri(64, dtype=np.uint8), np.zeros((32, 32), np.float32)
    features = Features((still, still), 1.0, movers.astype(np.uint16))
    tracker = Tracker(itertools.count(1), least_area=1)
    tracker.update(movers, features, np.zeros((2, TERMS)), 0.04)
    divide(movers > 0, 0, 0, tracker.tracks, features)
    parting(movers > 0, 0, 0, features)
