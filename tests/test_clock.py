import time
from datetime import datetime

import pytest

from kinefuse_app.scan.cameras import Names
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.period import Period, moment

EVENING = datetime(2026, 3, 14, 19, 47, 5)


@pytest.fixture(autouse=True)
def _in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def read(paths, pattern=None):
    """Each camera's times, for files that last a minute."""
    names = Names([Input(path, f"/disk/{path}") for path in paths], pattern)
    cameras = names.cameras({source: (start, start + 60) for source, start in names.starts.items()})
    return {
        name: [datetime.fromtimestamp(names.starts[each]) for each in own] for name, own in cameras.items()
    }


@pytest.mark.parametrize(
    "path",
    [
        "2026-03-14_19-47-05.mp4",
        "2026-03-14 19.47.05.mkv",
        "ch01_20260314194705.mp4",
        "2026_0314_194705_001F.MP4",
        "NVR_ch1_main_20260314194705_20260314194805.dav",
        "2026-03-14/001/dav/19/19.47.05-19.48.05.dav",
        "2026-03-14/18/front/47.05.mp4",
        "2026/03/14/19/47/05.mp4",
        "2026/03/14/cam1_194705.mp4",
        "2026031419/47M05S_1773514025.mp4",
        "2026Y03M14D19H/47M05S60.mp4",
        "Front - 3-14-2026, 7.47.05pm.mp4",
        "14.03.2026/19-47-05.mp4",
        "cam.20260314_184705Z.mp4",
        "2026-03-14T20:47:05+02:00.mp4",
        "2026-03-14_19-57-10/2026-03-14_19-47-05-front.mp4",
        "1773514025.mp4",
        "2026-03-14_07-47-05_PM.mp4",
        "2026-03-14T13:47:05-05:00.mp4",
    ],
)
def test_recorders_names_are_read(path):
    assert list(read([path]).values()) == [[EVENING]]


@pytest.mark.parametrize(
    "path",
    [
        "03-04-2026_19-47-05.mp4",
        "03042026_194705.mp4",
        "FILE260314-194705.MP4",
        "20260314_0001.mp4",
        "194705.mp4",
        "2026-03-14/GH010123.MP4",
        "2026-03-14/seg_000012.ts",
    ],
)
def test_an_ambiguous_name_is_not_guessed(path):
    assert read([path]) == {}


def test_a_pattern_or_a_neighbour_settles_the_order_of_a_date():
    april = EVENING.replace(month=4, day=3)
    for pattern in ("%d-%m-%Y_%H-%M-%S", "%d-%m-%Y"):
        assert read(["a/03-04-2026_19-47-05.mp4"], pattern) == {"a": [april]}
    assert read(["a/03-04-2026_19-47-05.mp4", "a/13-04-2026_19-47-05.mp4"]) == {
        "a": [april, april.replace(day=13)]
    }


@pytest.mark.parametrize(
    ("paths", "counts"),
    [
        ("ch01_20260314194705 ch02_20260314194805 ch01_20260314194805", {"ch01": 2, "ch02": 1}),
        ("20260314194700_100001 20260314194701_100002", {"100001": 1, "100002": 1}),
        ("Room_2012/20260314194700 Room_2014/20260314194800", {"Room_2012": 1, "Room_2014": 1}),
        ("1_20260314194705 2_20260314194705 3_20260314194705", {"1": 1, "2": 1, "3": 1}),
        ("m/01-20260314194705 m/02-20260314194805 m/03-20260314194905", {"m": 3}),
        ("20260314_194705_001F 20260314_194805_003F 20260314_194705_002R", {"F": 2, "R": 1}),
        (
            "r/Rec_20260314_194705_194805_673_1A468F9 r/Rec_20260314_194805_194905_673_2B468F1",
            {"r/Rec-673": 2},
        ),
        ("c/2026/03/31/23/x_20260331235905 c/2026/04/01/00/x_20260401000005", {"c/x": 2}),
        (
            "2026-03-14/01/015905 2026-03-14/01/020005 2026-03-14/02/015905 2026-03-14/02/020005",
            {"01": 2, "02": 2},
        ),
    ],
)
def test_cameras_are_told_apart_by_what_is_not_a_time_or_a_count(paths, counts):
    found = read([f"{path}.mp4" for path in paths.split()])
    assert {name: len(times) for name, times in found.items()} == counts


def test_a_time_alone_means_each_night_across_a_change_of_the_clocks():
    start = datetime(2026, 3, 28).timestamp()
    nights = Period(moment("22:00"), moment("6:00")).within(start, start + 2 * 86400)
    assert [(end - start) / 3600 for start, end in nights] == [6, 7, 3]
    assert Period.of(moment("2026-03-28 22:00"), moment("6:00")).within(0, 2 * start) == nights[1:2]
    day = Period(moment("2026-03-28"), moment("2026-03-28")).within(0, 2 * start)
    assert day == [(start, start + 86400)]
