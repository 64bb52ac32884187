import csv
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import WALKERS, about, records, spans, watch
from PIL import Image

import kinefuse
from kinefuse.synthetic import Mover, Scene
from kinefuse_stream.writing.records import is_event_log, open_events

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
    assert spans(watch(replace(EMPTY, movers=[walker], seconds=8))[2]) == about(expected, 0.8)


@pytest.mark.parametrize("size", [(320, 240), (960, 720)])
def test_sensitivity_orders_events_by_their_confidence_at_any_size(size):
    step = Mover([(0, -0.05, 0.5), (0.5, -0.05, 0.5), (1.5, 0.12, 0.5)], (0.1, 0.2))
    scene = Scene([step], size, seconds=2, fps=10)
    found = [
        [event for event in watch(scene, sensitivity=value)[2] if event.type == "motion"]
        for value in (0, 0.5, 1)
    ]
    assert list(map(len, found)) == [0, 1, 1]
    assert 0.5 < found[1][0].confidence < 8 / 9


ODD_MOVERS = {
    "1 fps": (Mover([(2.5, -0.2, 0.5), (6.5, 1.5, 0.5)], (0.15, 0.35)), 1, (3, 6)),
    "darting": (Mover([(3, -0.1, 0.6), (3.45, 1.45, 0.6)], (0.18, 0.35)), 20, (3, 3.4)),
    "creeping": (Mover([(2, 0.5, 0.5), (8, 0.53, 0.5)], (0.08, 0.2)), 10, (2.5, 7)),
    "on the spot": (
        Mover([(3 + n / 4, 0.5 + 0.02 * (n % 2), 0.5) for n in range(9)], (0.15, 0.35)),
        10,
        (3, 5),
    ),
}


@pytest.mark.parametrize("name", ODD_MOVERS)
def test_a_mover_need_not_stroll_across(name):
    mover, fps, span = ODD_MOVERS[name]
    assert spans(watch(replace(EMPTY, movers=[mover], fps=fps))[2]) == about([span], 1)


def test_what_has_always_swayed_makes_no_event():
    flag = Mover([(n / 10, 0.9 + 0.02 * np.sin(0.6 * n), 0.25) for n in range(70)], (0.3, 0.2))
    assert spans(watch(replace(EMPTY, movers=[flag]))[2]) == []


def test_an_event_says_where_it_was():
    zones = {"left": "0,0 0.5,0 0.5,1 0,1", "right": [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]}
    visit = Mover([(1, -0.06, 0.5), (2, 0.4, 0.5), (3, -0.06, 0.5)])
    (event,) = (
        e for e in watch(replace(EMPTY, movers=[visit], seconds=4), zone=zones)[2] if e.type == "motion"
    )
    assert event.zones == ("left",)
    assert event.box == pytest.approx((0, 0.37, 0.345, 0.26), abs=0.03)


def test_a_line_counts_each_way_and_a_dither_once():
    dither = [(2 + n / 3, 0.667 + 0.02 * (-1) ** n, 0.3) for n in range(6)]
    there_and_back = Mover([(0, 0.1, 0.3), *dither, (5, 1.1, 0.3), (7, 0.2, 0.3)])
    past_the_end = Mover([(0, 0.1, 0.8), (4, 1.2, 0.8)], colour=(180, 90, 40))
    _, _, events = watch(replace(EMPTY, movers=[there_and_back, past_the_end]), line="gate=0.5,0.6 0.5,0")
    crossings = [event for event in events if event.type == "crossing"]
    assert [(event.line, event.direction) for event in crossings] == [("gate", "in"), ("gate", "out")]
    assert crossings[0].id == crossings[1].id and crossings[1].start == pytest.approx(6, abs=0.2)


@pytest.mark.parametrize(
    "line", ["", "0,0", "a=0,0 0,0", "0,0 1,1 1,0", "0,0 2,2", ["a=0,0 1,1", "a=1,0 0,1"]]
)
def test_a_bad_line_is_refused(line):
    with pytest.raises(ValueError, match="line"):
        kinefuse.Segmenter(line=line)


@pytest.mark.parametrize("verb", ["run", "scan"])
def test_the_command_names_zones_and_counts_crossings(recorded, cli, verb):
    places = ["--zone", "+SUM(1)=0,0 1,0 1,1 0,1", "--line", "gate=0.5,1 0.5,0"]
    done = cli(verb, recorded, "--events", "e.csv", *places)
    assert "Line gate: 1 in, 0 out" in done.err
    rows = {row["type"]: row for row in csv.DictReader(Path("e.csv").read_text("utf-8-sig").splitlines())}
    assert (rows["motion"]["zones"], rows["crossing"]["direction"]) == ("'+SUM(1)", "in")


def test_the_table_of_tracks(recorded, cli):
    for name in ("t.jsonl", "t.csv"):
        cli("run", recorded, "--tracks", name, "--zone", "yard=0,0 1,0 1,1 0,1")
    (track,), (row,) = records("t.jsonl"), csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines())
    assert [track["start"], track["end"]] == pytest.approx([4, 7], abs=0.4)
    assert [track["speed"], track["length"], track["area"]] == pytest.approx([93, 260, 1000], rel=0.15)
    assert [track["first"], track["last"]] == [track["path"][0][1:], track["path"][-1][1:]]
    assert (row["zones"], float(row["last_x"])) == ("yard", track["last"][0])


def test_a_log_of_format_1_is_added_to_in_its_own_columns():
    Path("e.csv").write_text("type,source,start,end,clock,reason\r\nmotion,a,1,2,,\r\n", "utf-8-sig")
    with closing(open_events("e.csv", append=is_event_log("e.csv"))) as log:
        log.write({"type": "motion", "source": "b", "start": 3, "end": 4, "confidence": 0.9})
    assert Path("e.csv").read_text("utf-8-sig").splitlines()[1:] == ["motion,a,1,2,,", "motion,b,3,4,,"]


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
