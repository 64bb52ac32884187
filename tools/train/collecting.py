"""Runs clips through the product's default method, and keeps what its network was shown.

The network of the moment drives the background model and its own past, so it learns to recover from its
own mistakes (Ross et al., "DAgger", 2011). It makes few on what it is trained on, so in some clips worse ones
are made for it. Otherwise it would learn to trust its past, and never let go of a rock.
"""

import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from bench import sequences
from kinefuse.arrays import Array
from kinefuse.kernels.signals import signals_deferred
from kinefuse.methods.auto import AutoMethod
from kinefuse.motion.measurements import BRIEF_SPEED, CHANNELS
from kinefuse.motion.network import Likelihood, Network
from kinefuse.options import Options
from kinefuse.spatial.images import ArrayImage
from train.clips import HEIGHT, WIDTH, Clip, Dice
from train.footage import load, load_still
from train.scenes import restaged_clip, synthetic_clip
from train.textures import Library

STEP = 1 / 32  # of the stored measurements
KEPT = 0.7  # of the frames, by chance: those that it gets most wrong are mostly beyond any network
REAL = 0.4  # of the clips
MISLED = 0.35  # of the clips
STEADY_WEIGHT = 2.0  # of a sequence that is not DAVIS's, of which there are few

# Besides the folds, which networks may learn from a clip.
EVERY, SHIPPED_ONLY = -1, -2
TRAINING = "training"  # the group that is in no fold

SAMPLE = np.dtype(
    [
        ("measurements", np.int8, (HEIGHT // 2, WIDTH // 2, CHANNELS)),
        ("truth", np.uint8, (HEIGHT, WIDTH, 2)),  # as in Shot
        ("fold", np.int8),
    ]
)


class Collector:
    def __init__(self, folder: Path, seed: int) -> None:
        cv2.setNumThreads(1)
        found = sequences.find_sequences(folder)
        still = [path for name in sequences.MANIFEST["still"]["clips"] if (path := folder / name).exists()]
        with ThreadPoolExecutor() as pool:
            self._footage = [*pool.map(load, found), *pool.map(load_still, still)]
        self._folds = [EVERY if each.group == TRAINING else each.fold for each in found]
        self._folds += [SHIPPED_ONLY] * len(still)
        common = [each for each, fold in zip(self._footage, self._folds, strict=True) if fold == EVERY]
        self.library = Library(common, Dice(seed))
        weights = np.array([1 if each.has_exact_masks else STEADY_WEIGHT for each in self._footage])
        self._chances = weights / weights.sum()

    def clip(self, dice: Dice) -> tuple[Clip, int]:
        """With its fold."""
        if not dice.chance(REAL):
            return synthetic_clip(dice, self.library), EVERY
        chosen = dice.generator.choice(len(self._footage), p=self._chances)
        return restaged_clip(dice, self.library, self._footage[chosen]), self._folds[chosen]

    @signals_deferred()
    def samples(self, onnx: Mapping[int | None, bytes], count: int, dice: Dice) -> Array:
        """`onnx` has the networks, by the fold that each is trained without."""
        networks = {fold: Network(each) for fold, each in onnx.items()}
        return np.fromiter(self._endless(networks, dice), SAMPLE, count)

    def _endless(
        self, networks: Mapping[int | None, Network], dice: Dice
    ) -> Iterator[tuple[Array, Array, int]]:
        while True:
            clip, fold = self.clip(dice)
            # One that has not seen the clip makes the mistakes that users will meet.
            network = networks.get(fold) or list(networks.values())[dice.below(len(networks))]
            yield from ((*sample, fold) for sample in samples_of(clip, network, dice))


def samples_of(clip: Clip, network: Likelihood, dice: Dice) -> Iterator[tuple[Array, Array]]:
    shown: list[Array] = []
    # Above this speed everything is taken for a mover, and below it nothing; the highest are never reached.
    spell = [dice.scale(0.7, 5)] * (2 + dice.below(10)) * dice.chance(MISLED)
    mistakes = iter([0.0] * dice.below(20) * dice.chance(0.5) + spell)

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
