from dataclasses import replace

import numpy as np
from helpers import WALKERS, overlap, watch

import kinefuse
from kinefuse.synthetic import Scene


def test_each_mover_keeps_a_class_of_its_own():
    results, truths, _ = watch(replace(WALKERS, seconds=1), method="paper")
    names = [
        [np.bincount(r.labels[truth == n]).argmax() for n in (1, 2)]
        for r, truth in zip(results, truths, strict=True)
    ]
    assert sorted(names[2]) == [1, 2]
    assert all(pair == names[2] for pair in names[2:])
    assert overlap([result.labels for result in results[1:]], truths[1:]) > 0.7


def test_fusion_improves_on_the_motion_field():
    scene = replace(WALKERS, seconds=0.4)
    scores = [
        overlap([r.labels for r in results[1:]], truths[1:])
        for results, truths, _ in (watch(scene, method="paper", window=w) for w in (1, 11))
    ]
    assert scores[1] > scores[0] + 0.015


def test_a_still_scene_is_all_zero():
    results, _, _ = watch(Scene(seconds=0.4, noise=4), method="paper")
    assert not any(result.labels.any() for result in results)


def test_a_cut_starts_cold():
    segmenter = kinefuse.Segmenter(method="paper")
    results = [segmenter.update(Scene(seed=index // 5 * 7, props=9).frame(index)[0]) for index in range(8)]
    assert [(event.type, result.index) for result in results for event in result.events] == [
        ("scene-change", 5)
    ]
    assert not any(result.labels.any() for result in results)
