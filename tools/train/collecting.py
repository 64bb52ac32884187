"""Runs clips through the product's default method, and keeps what its network was shown.

The network of the moment drives the background model and its own past, so it learns to recover from its
own mistakes (Ross et al., "DAgger", 2011). It makes few on what it is trained on, so some clips begin with
worse ones made for it. Otherwise it would learn to trust its past, and never let go of a rock.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bench import sequences
from kinefuse.arrays import Array
from kinefuse.methods.auto import AutoMethod
from kinefuse.motion.measurements import BRIEF_SPEED
from kinefuse.motion.network import Likelihood, Network
from kinefuse.options import Options
from kinefuse.spatial.images import ArrayImage
from train.clips import Clip, Dice
from train.footage import load, real_clip
from train.scenes import synthetic_clip
from train.textures import Library

STEP = 1 / 32  # of the stored measurements
KEPT = 0.5  # of the frames; neighbours teach little that is new
REAL = 0.36  # of the clips
MISLED = 0.3  # of the clips
STEADY_WEIGHT = 2.0  # of a sequence that is not DAVIS's, of which there are few


class Samples(NamedTuple):
    measurements: Array  # int8 (N, h, w, CHANNELS)
    truths: Array  # uint8 (N, 2h, 2w, 2), as in Shot


class Collector:
    def __init__(self, real: Sequence[sequences.Sequence], seed: int) -> None:
        cv2.setNumThreads(1)
        self._footage = [load(sequence) for sequence in real]
        self._library = Library(self._footage, Dice(seed))
        weights = np.array([1 if each.has_exact_masks else STEADY_WEIGHT for each in self._footage])
        self._chances = weights / weights.sum()

    def clip(self, dice: Dice) -> Clip:
        if dice.chance(REAL):
            return real_clip(dice, self._footage[dice.generator.choice(len(self._footage), p=self._chances)])
        return synthetic_clip(dice, self._library)

    def samples(self, onnx: bytes, count: int, dice: Dice) -> Samples:
        network = Network(onnx)
        runs = (samples_of(self.clip(dice), network, dice) for _ in itertools.count())
        found = itertools.islice(itertools.chain.from_iterable(runs), count)
        return Samples(*map(np.array, zip(*found, strict=True)))


def samples_of(clip: Clip, network: Likelihood, dice: Dice) -> Iterator[tuple[Array, Array]]:
    shown: list[Array] = []
    # Above this speed everything is taken for a mover, and below it nothing; the highest are never reached.
    mistakes = iter([dice.scale(0.7, 5)] * (3 + dice.below(12)) * dice.chance(MISLED))

    def likelihood(measurements: Array) -> Array:
        shown.append(measurements)
        if speed := next(mistakes, None):
            return np.repeat(8 * (measurements[:, BRIEF_SPEED, None] - speed), 4, axis=1)
        return network(measurements)

    method = AutoMethod(Options(window=1), itertools.count(1), likelihood)
    last = -1.0
    for time, picture, truth in clip:
        shown.clear()
        method.step(ArrayImage(picture), time - last)
        last = time
        if shown and truth is not None and dice.chance(KEPT):
            _, channels, *grid = shown[0].shape
            stored = np.rint(shown[0].reshape(channels, -1) / STEP).astype(np.int8)
            yield (
                cv2.transpose(stored).reshape(*grid, channels),
                cv2.convertScaleAbs(np.ascontiguousarray(truth), alpha=255),
            )
