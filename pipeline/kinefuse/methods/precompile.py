"""On a first run, a second process compiles the default method's later stages while this one does the rest.

numba compiles on one thread, but processes share its cache. If the other process fails, this one
merely finds the cache empty.
"""

import atexit
import contextlib
import functools
import itertools
import os
import subprocess
import sys

import numba
import numpy as np

from kinefuse.background import subtractor
from kinefuse.background.comparison import BackgroundCues
from kinefuse.flow.camera import TERMS
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import is_cached
from kinefuse.motion.context import context_of
from kinefuse.motion.field import CUE_NAMES, decided, weighed
from kinefuse.motion.likeness import no_counts
from kinefuse.motion.movement import Movement
from kinefuse.objects.blobs import Features
from kinefuse.objects.sharing import divide, parting
from kinefuse.objects.tracker import Tracker
from kinefuse.refinement import refine
from kinefuse.running import Clock
from kinefuse.spatial.edges import Edges
from kinefuse.spatial.working import WorkingFrame


def is_compiled() -> bool:
    return subtractor.is_compiled() and is_cached(parting)


@functools.cache
def begin_precompiling() -> None:
    if numba.config.NUMBA_NUM_THREADS == 1 or subtractor.is_compiled() or getattr(sys, "frozen", False):
        return
    with contextlib.suppress(OSError):  # an embedded Python has no program to start
        other = subprocess.Popen(
            [sys.executable or "", "-P", "-m", __name__],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"NUMBA_NUM_THREADS": "1"},
        )
        atexit.register(other.wait)
        atexit.register(other.kill)


def run_later_stages() -> None:
    """On blanks of the types that they get in earnest, in the order in which they will be needed."""
    plane, fine = np.ones((32, 32), np.float32), np.ones((64, 64), np.float32)
    two, indices, camera = (plane, plane), np.zeros(1, np.uint32), np.zeros((2, TERMS))
    frame = WorkingFrame(fine, fine.astype(np.uint16), (plane, plane, plane), plane, plane.astype(np.uint8))
    pair = FramePair(Clock(0.04, 1), two, camera, plane[None], two, plane, indices, plane, plane, plane, 1.0)
    edges = Edges(two, two)

    Movement(plane.shape).cues(pair, edges, indices, plane)
    for names in CUE_NAMES:
        weighed((plane,) * len(names), np.zeros(1 + len(names)), plane.shape)
    background = BackgroundCues(*[plane] * len(BackgroundCues._fields))
    context_of(fine, background, plane, plane, frame.bins, edges, pair.clock, no_counts(fine.shape))
    decided(fine)
    subtractor.compile_learning(frame, pair)
    movers, features = np.tri(64, dtype=np.uint8), Features(two, 1.0, frame.bins)
    tracker = Tracker(itertools.count(1))
    for _ in range(2):
        tracker.update(movers, features, camera, 0.04)
    refine(movers, movers)
    parting(movers > 0, 0, 0, features)
    divide(movers > 0, 0, 0, tracker.tracks, features)


if __name__ == "__main__":
    run_later_stages()
