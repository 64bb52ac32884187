import itertools
from dataclasses import replace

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


@pytest.mark.parametrize(("movers", "seed"), [(2, 0), (2, 1), (3, 2), (3, 3)])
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
    still, bins = np.zeros((100, 150), np.float32), np.zeros(movers.shape, np.uint16)
    labels = Tracker(itertools.count(1), 8).update(
        movers, Features((still, still), 1.0, bins), np.zeros((2, 6)), 0.04
    )
    assert np.bincount(labels.ravel())[1:].tolist() == [16] * 254
