from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import WALKERS, about, spans, watch
from PIL import Image

import kinefuse
from kinefuse.synthetic import Mover, Scene

EMPTY = Scene(seconds=7, fps=10, props=8)
VISIT = replace(EMPTY, movers=[Mover([(2, -0.06, 0.5), (5, 1.4, 0.5)])])


def clock(picture, time):
    return cv2.putText(
        picture, f"12:00:{time:06.3f}", (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 2
    )


def insect(picture, time):
    return cv2.circle(picture, (round(900 * (time - 0.9)), 60), 9, (20, 20, 20), cv2.FILLED)


DISTURBANCES = {
    "none": (lambda picture, _: picture, 0),
    "clock": (clock, 0),
    "insect": (insect, 0),
    "dusk": (lambda picture, time: cv2.convertScaleAbs(picture, alpha=1 - time / 12), 0),
    "light switch": (lambda picture, time: picture // 2 if time >= 3.5 else picture, 1),
    "infrared": (
        lambda picture, time: np.dstack([picture[..., 2] // 3 * 2] * 3) if time >= 3.5 else picture,
        1,
    ),
}


@pytest.mark.parametrize("name", DISTURBANCES)
@pytest.mark.parametrize(("scene", "expected"), [(EMPTY, []), (VISIT, [(2, 5)])], ids=["empty", "visit"])
def test_only_movers_make_motion_events(name, scene, expected):
    disturb, changes = DISTURBANCES[name]
    _, _, events = watch(scene, disturb)
    assert spans(events) == about(expected, 0.5)
    assert len(spans(events, "motion-start")) == len(expected)
    assert spans(events, "scene-change") == [(3.5, 3.5)] * changes


def test_a_cut_is_a_scene_change():
    other = replace(EMPTY, seed=9, ground=(90, 120, 150))
    _, _, events = watch(
        EMPTY, lambda picture, time: picture if time < 3 else other.frame(round(10 * time))[0]
    )
    assert [(event.type, event.start) for event in events] == [("scene-change", 3)]


@pytest.mark.parametrize(("pause", "expected"), [(1.2, [(0, 5.2)]), (3.5, [(0, 2), (5.5, 7.5)])])
def test_only_a_long_pause_splits_an_event(pause, expected):
    walker = Mover([(0, -0.05, 0.5), (2, 0.6, 0.5), (2 + pause, 0.6, 0.5), (4 + pause, 1.4, 0.5)])
    assert spans(watch(replace(EMPTY, movers=[walker], seconds=8))[2]) == about(expected, 0.5)


@pytest.mark.parametrize("size", [(320, 240), (960, 720)])
def test_sensitivity_means_the_same_at_any_size(size):
    step = Mover([(0, -0.05, 0.5), (0.5, -0.05, 0.5), (1.5, 0.12, 0.5)], (0.1, 0.2))
    scene = Scene([step], size, seconds=2, fps=10)
    assert [len(spans(watch(scene, sensitivity=value)[2])) for value in (0, 0.5)] == [0, 1]


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize(
    "options",
    [
        {"zone": ["0,0 1,0 1,0.5 0,0.5"]},
        {"ignore": [[(0, 0.5), (1, 0.5), (1, 1), (0, 1)]]},
        {"zone": Path("top.png")},
    ],
)
def test_labels_outside_the_zones_are_zero(method, options):
    Image.fromarray(np.repeat([[255] * 9, [0] * 9], 5, axis=0).astype(np.uint8)).save("top.png")
    last = watch(replace(WALKERS, seconds=1), method=method, **options)[0][-1]
    assert last.labels[:120].any()
    assert not last.labels[121:].any()


@pytest.mark.parametrize(
    "zone", ["", "0,0 1,1", "0,0 1,0 1", "0,0 640,0 640,480", "0,0 0.5,0.5 1,1", "missing.png"]
)
def test_a_bad_zone_is_refused(zone):
    with pytest.raises(ValueError, match="zone"):
        kinefuse.Segmenter(zone=[zone])
