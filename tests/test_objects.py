import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import WALKERS, watch

from bench.identities import crossing_scene, switches
from kinefuse.objects.blobs import Features
from kinefuse.objects.tracker import Tracker
from kinefuse.synthetic import Mover, Scene


@pytest.mark.parametrize("pan", [0, 0.1])
def test_an_object_has_its_box_area_and_velocity_against_the_scene(pan):
    results, truths, _ = watch(replace(WALKERS, pan=(pan, 0)))
    last = results[-1]
    upper, lower = sorted(
        sorted(last.objects, key=lambda found: found.area)[-2:], key=lambda found: found.box[1]
    )
    assert upper.velocity == pytest.approx((84, 0), abs=12)
    assert lower.velocity == pytest.approx((-72, 0), abs=12)
    ys, xs = np.nonzero(truths[-1] == 1)
    assert upper.box == pytest.approx((xs.min(), ys.min(), np.ptp(xs), np.ptp(ys)), abs=5)
    assert upper.area == (last.labels == upper.label).sum()


@pytest.mark.parametrize(("movers", "seed"), [(2, 1), (3, 2), (8, 1), (8, 12)])
def test_ids_survive_crossings(movers, seed):
    assert switches(crossing_scene(movers, seed)) == 0


@pytest.mark.parametrize("pan", [0, 0.05])
def test_an_id_survives_a_second_behind_something(pan):
    walker = Mover([(0, 0.1, 0.5), (4, 1.3, 0.5)], (0.1, 0.25))
    pillar = Mover([(0, 0.7, 0.5)], (0.4, 0.9), (90, 90, 90), roundness=10)
    results, truths, _ = watch(Scene([walker, pillar], seconds=4, pan=(pan, 0)))
    assert sum(not (truth == 1).any() for truth in truths) >= 24
    assert [found.id for found in results[20].objects] == [found.id for found in results[-1].objects] != []


def test_neighbours_that_move_differently_get_different_labels():
    up, down = (
        Mover([(0, 0.6, 0.65), (2, 0.6, 0.35)], (0.16, 0.5)),
        Mover([(0, 0.75, 0.35), (2, 0.75, 0.65)], (0.16, 0.5), (170, 80, 40)),
    )
    results, truths, _ = watch(Scene([up, down]))
    labels = {np.bincount(results[35].labels[truths[35] == n]).argmax() for n in (1, 2)}
    assert len(labels - {0}) == 2


def test_past_254_movers_the_smallest_go_unlabelled():
    movers = np.zeros((200, 300), np.uint8)
    for number in range(300):
        y, x = 13 * (number // 20), 14 * (number % 20)
        movers[y : y + 3 + (number >= 46), x : x + 4] = 1
    fine, coarse = np.full(movers.shape, 9, np.float32), np.zeros((100, 150), np.float32)
    features = Features(
        fine, movers.astype(np.uint16), fine, (coarse, coarse), (coarse, coarse), 1.0, coarse, coarse
    )
    tracker = Tracker(itertools.count(1), 8)
    labels, _ = [tracker.update(movers, features, np.zeros((2, 6)), 1.0) for _ in range(3)][-1]
    assert np.bincount(labels.ravel())[1:].tolist() == [16] * 254


@pytest.mark.parametrize("contrast", [22, 0], ids=["ground", "plain wall"])
def test_velocity_does_not_lag_a_mover_that_slows(contrast):
    def place(time):
        return 1.25 - 1.1 * math.exp(-0.7 * time)

    car = Mover([(n / 25, place(n / 25), 0.5) for n in range(60)], (0.22, 0.15))
    results, _, _ = watch(Scene([car], contrast=contrast, noise=contrast / 15))
    ratios = [
        result.objects[0].velocity[0] / (240 * 0.7 * (1.25 - place(result.time))) for result in results[25:]
    ]
    assert ratios == pytest.approx([1] * 25, abs=0.1)


def test_two_who_walk_abreast_are_two():
    def walker(x):
        parts = ((0.5, (0.09, 0.3)), (0.32, (0.045, 0.09)))
        return [Mover([(0, x, y), (2, x + 0.6, y)], size, (40, 40, 50)) for y, size in parts]

    results, _, _ = watch(Scene(walker(0.2) + walker(0.285)))
    assert [len(result.objects) for result in results[25:]] == [2] * 25
    assert len({found.id for result in results[25:] for found in result.objects}) == 2


def test_a_flicker_gets_no_id():
    def glint(picture, time):
        return (
            cv2.circle(picture, (100 + round(40 * time), 90), 3, (0, 0, 0), cv2.FILLED)
            if 1 < time < 1.2
            else picture
        )

    assert not any(result.objects for result in watch(Scene(), glint)[0])
