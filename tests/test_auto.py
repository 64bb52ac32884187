import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import WALKERS, overlap, watch

import kinefuse
from kinefuse.background.subtractor import BackgroundSubtractor
from kinefuse.flow.pair import PairMatcher
from kinefuse.methods.auto import AutoMethod
from kinefuse.options import Options
from kinefuse.spatial.images import ArrayImage
from kinefuse.spatial.working import Exposure
from kinefuse.synthetic import Mover, Scene

CAMERAS = {
    "fixed": {},
    "pan": {"pan": (0.15, 0.02)},
    "zoom": {"zoom": 0.08},
    "shake": {"shake": 0.004},
    "noise": {"noise": 8},
    "rain": {"rain": 40},
    "5 fps": {"fps": 5},
    "60 fps": {"fps": 60},
    "large": {"size": (960, 720), "fps": 12},
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_movers_are_found(camera):
    results, truths, _ = watch(replace(WALKERS, **CAMERAS[camera]))
    half = len(results) // 2
    assert overlap([result.labels for result in results[half:]], truths[half:]) > 0.7


@pytest.mark.parametrize("camera", CAMERAS)
def test_an_empty_scene_stays_empty(camera):
    results, _, events = watch(Scene(props=8, seed=3, **CAMERAS[camera]))
    assert np.mean([result.labels > 0 for result in results]) < 0.001
    assert not events


@pytest.mark.parametrize(
    "change", [lambda p: p // 4, lambda p: p // 3 + 130, lambda p: p[..., 2]], ids=["dark", "fog", "grey"]
)
def test_poor_pictures_work_too(change):
    results, truths, _ = watch(WALKERS, lambda picture, _: change(picture))
    assert overlap([result.labels for result in results[25:]], truths[25:]) > 0.7


def test_a_small_slow_mover_is_kept_beside_a_large_fast_one():
    large = Mover([(0, 0.2, 0.35), (2, 1.15, 0.35)], (0.35, 0.4))
    small = Mover([(0, 0.12, 0.9), (2, 0.28, 0.9)], (0.05, 0.08), (30, 30, 30))
    results, truths, _ = watch(Scene([large, small]))
    assert (results[-1].labels[truths[-1] == 2] > 0).mean() > 0.7


def test_a_pause_is_kept_and_a_parked_car_fades_without_a_ghost():
    car = Mover([(0, -0.2, 0.5), (2, 0.5, 0.5), (14, 0.5, 0.5), (16, 1.2, 0.5)], (0.3, 0.18))
    results, truths, _ = watch(Scene([car], seconds=16, fps=10))
    assert overlap(results[60].labels, truths[60]) > 0.8
    assert not results[138].labels.any()
    assert overlap(results[-1].labels, truths[-1]) > 0.8


def test_a_soft_shadow_is_not_a_mover():
    def shade(picture, time):
        shadow = cv2.circle(
            np.ones((240, 320), np.float32), (round(120 * time) - 60, 120), 40, 0.65, cv2.FILLED
        )
        return (picture * cv2.GaussianBlur(shadow, None, 10)[..., None]).astype(np.uint8)

    results, _, _ = watch(Scene(seconds=3), shade)
    assert np.mean([result.labels > 0 for result in results]) < 0.005


@pytest.mark.parametrize("hold", [1, 3])
def test_an_object_is_held_for_as_long_as_asked(hold):
    car = Mover([(0, -0.2, 0.5), (2, 0.5, 0.5)], (0.3, 0.18))
    results, _, _ = watch(Scene([car], seconds=7, fps=10), hold=hold)
    assert max(result.time for result in results if result.labels.any()) == pytest.approx(2.5 + hold, abs=0.6)


def test_an_object_is_held_while_any_part_of_it_moves():
    body = Mover([(0, -0.2, 0.5), (2, 0.5, 0.5)], (0.2, 0.5))
    waving = [(2 + n / 2, 0.62, 0.45 + 0.04 * (n % 2)) for n in range(12)]
    hand = Mover([(0, -0.08, 0.45), *waving], (0.1, 0.06))
    results, truths, _ = watch(Scene([body, hand], seconds=7, fps=10), hold=1)
    assert overlap(results[-1].labels, truths[-1]) > 0.8


def test_what_leaves_the_scene_leaves_no_ghost():
    car = Mover([(4, 0.3, 0.5), (5, 1.0, 0.5), (8, 1.2, 0.5)], (0.3, 0.18))
    results, truths, _ = watch(Scene([car], seconds=6, fps=10))
    assert overlap(results[54].labels, truths[54]) > 0.7  # a second after it has cleared its place
    assert not results[54].labels[truths[0] > 0].any()


def test_a_mover_of_10_by_20_pixels_is_seen_at_1080p():
    backdrop, segmenter = Scene(size=(1920, 1080), noise=0).frame(0)[0], kinefuse.Segmenter()
    for index in range(20):
        picture, left = backdrop.copy(), 900 + 3 * index
        picture[500:520, left : left + 10] = 40
        result = segmenter.update(picture, index / 15)
    assert len(result.objects) == 1 and result.labels[500:520, left : left + 10].mean() > 0.5
    assert result.objects[0].area < 4 * 10 * 20


def test_a_far_slow_mover_is_not_taken_for_a_ghost():
    far = Mover([(1, 0.6, 0.5), (6, 0.68, 0.5)], (0.016, 0.035), (30, 30, 30))
    scene = Scene([far], (1280, 720), seconds=5, fps=10)
    empty = replace(scene, movers=()).frame(0)[0]
    results, _, _ = watch(scene, lambda picture, time: picture if time >= 1 else empty)
    assert np.mean([bool(result.objects) for result in results[20:]]) > 0.9


@pytest.mark.parametrize(
    "scene", [Scene(contrast=0, noise=12), Scene(props=20, contrast=0, noise=0)], ids=["wall", "card"]
)
def test_a_noisy_wall_and_a_test_card_are_empty(scene):
    assert not any(result.objects for result in watch(scene)[0][3:])


def test_burnt_in_text_is_scene_under_a_moving_camera():
    def caption(picture, _):
        return cv2.putText(picture, "CAMERA 2", (10, 225), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 2)

    assert np.mean([result.labels > 0 for result in watch(Scene(props=8, pan=(0.2, 0)), caption)[0]]) < 0.001


def test_a_shadow_leaves_no_difference_of_colour():
    lawn = np.full((120, 160, 3), (40, 160, 90), np.uint8)
    lawn[:25], lawn[-25:] = 255, 0  # or it would be taken for fog, and stretched
    shaded, exposure = lawn.copy(), Exposure()
    shaded[40:70, 20:50], shaded[40:70, 100:130] = (20, 80, 45), (60, 60, 60)  # a shadow, and a coat as dark
    before, now = exposure.frame(lawn, 0), exposure.frame(shaded, 0.04)
    pair = PairMatcher(before).match(now, before, np.zeros_like(now.soft), 0.04)
    background = BackgroundSubtractor(before)
    background.register(now, pair)
    squares = background.compare(now, pair).chroma_square
    assert squares[27, 17] < 0.03 * squares[27, 57]


def test_a_zoom_that_begins_slowly_is_followed_in_every_frame():
    still = Scene(props=8, noise=0).frame(0)[0]

    def zoomed(picture, time):
        view = cv2.getRotationMatrix2D((160, 120), 0, np.exp(0.06 * time**2))
        return cv2.warpAffine(still, view, (320, 240))

    results, _, _ = watch(Scene(seconds=2), zoomed)
    growth = [np.log(result.camera[0, 0]) / (0.12 * result.time / 25) for result in results[30:]]
    assert growth == pytest.approx([1] * len(growth), abs=0.3)


def test_what_keeps_pace_with_a_shaking_scene_is_let_go():
    def obstinate(measurements):  # it takes one place for a mover, whatever it is shown
        odds = np.full((1, 4, *measurements.shape[2:]), -9, np.float32)
        odds[..., 30:40, 40:50] = 9
        return odds

    method = AutoMethod(Options(window=1), itertools.count(1), obstinate)
    still, random, labelled = Scene(contrast=12, noise=0).frame(0)[0], np.random.default_rng(0), []
    still[60:80, 80:100] = np.kron([[0, 255], [255, 0]], np.ones((10, 10)))[..., None]
    for _ in range(100):
        shaken = cv2.warpAffine(
            still, np.c_[np.eye(2), random.normal(0, 1, 2)], (320, 240), borderMode=cv2.BORDER_REFLECT
        )
        labelled.append(method.step(ArrayImage(shaken), 0.1).rough.any())
    assert any(labelled) and np.mean(labelled[25:]) < 0.5
