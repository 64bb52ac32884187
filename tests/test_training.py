"""The scene generator, and the loop that collects from the product. Learning itself needs PyTorch."""

import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import WALKERS, save

import kinefuse
from kinefuse.motion.measurements import CHANNELS
from kinefuse.motion.network import Network, shipped
from train import collecting, scenes
from train.clips import HEIGHT, WIDTH, Dice
from train.collecting import EVERY, STEP, Collector, samples_of
from train.footage import Footage, real_clip
from train.textures import Library


@pytest.fixture(scope="module")
def footage():
    pictures, truths = zip(*WALKERS, strict=True)
    masks = {n: np.dstack([truth == 1, truth == 2]) * np.uint8(255) for n, truth in enumerate(truths)}
    return Footage(list(pictures), masks, is_fixed=False, has_exact_masks=True)


@pytest.fixture(scope="module")
def library(footage):
    return Library([footage], Dice(0))


@pytest.mark.parametrize("seed", range(6))
def test_a_seed_gives_one_clip(footage, library, seed):
    for make, material in ((scenes.synthetic_clip, library), (real_clip, footage)):
        first, second = (list(itertools.islice(make(Dice(seed), material), 4)) for _ in range(2))
        np.testing.assert_equal(first, second)
        assert first[0].picture.shape == (HEIGHT, WIDTH, 3) and first[0].time < first[1].time


def test_what_is_collected_is_what_the_network_was_shown(footage, monkeypatch):
    monkeypatch.setattr(collecting, "MISLED", 0)
    network, answers = Network(), []

    def likelihood(measurements):
        answers.append(network(measurements))
        return answers[-1]

    stored, truth = next(
        itertools.islice(samples_of(real_clip(Dice(3), footage), likelihood, Dice(0)), 4, None)
    )
    again = network(np.ascontiguousarray(np.moveaxis(stored, -1, 0)[None] * STEP, np.float32))
    assert (stored.shape, truth.shape) == ((HEIGHT // 2, WIDTH // 2, CHANNELS), (HEIGHT, WIDTH, 2))
    assert ((again > 0) != (answers[-1] > 0)).mean() < 0.002 < (again > 0).mean()


def test_a_held_out_sequence_lends_no_picture_to_other_clips():
    for name, ground in (
        ("training/a", (120, 120, 120)),
        ("moving/b", (0, 0, 255)),
        ("moving/c", (0, 0, 255)),
    ):
        Path(name, "truth").mkdir(parents=True)
        save(f"{name}/video.mp4", scene := replace(WALKERS, ground=ground, seconds=0.6, props=0))
        for index, (_, truth) in enumerate(scene):
            cv2.imwrite(f"{name}/truth/{index:05}.png", (truth > 0) * np.uint8(255))
    collector = Collector(Path(), 0)
    assert {collector.clip(Dice(seed))[1] for seed in range(30)} == {EVERY, 0, 1}
    assert max(photograph.texels[:, 2].mean() for photograph in collector.library.photographs) < 150


@pytest.mark.parametrize("camera", ["walk", "drive", "fly"])
def test_parallax_is_scene(library, monkeypatch, camera):
    monkeypatch.setattr(scenes, "CAMERAS", {camera: 1})
    monkeypatch.setattr(scenes.Cast, "add", lambda *_: None)
    shares = []
    for seed in range(3):
        segmenter = kinefuse.Segmenter()
        shots = scenes.Scene(Dice(99, seed), library)
        shares += [(segmenter.update(shot.picture, shot.time).labels > 0).mean() for shot in shots]
    assert np.mean(shares) < 0.03


def test_the_network_is_small():
    assert len(shipped()) < 1_000_000
