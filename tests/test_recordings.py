"""A recorder's files as one timeline, and the videos that are cut from it."""

import itertools
import random
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import about, decoded, ffmpeg, probe, records, spans, variant

from kinefuse.synthetic import Mover, Scene
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.probe import probe as probe_input
from kinefuse_stream.writing.video import save_video

BEGINS, SECONDS = datetime(2026, 3, 14, 23, 59, 40), 40
VISITS = [(8, 12), (16, 19), (30, 34)]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Every fifth frame is a keyframe. A tone sounds during the last visit."""
    folder = tmp_path_factory.mktemp("whole")
    movers = [Mover([(start, -0.06, 0.5), (end, 1.4, 0.5)]) for start, end in VISITS]
    scene = Scene(movers, (256, 192), seconds=SECONDS, fps=10, props=5)
    save_video(folder / "silent.mp4", (picture for picture, _ in scene), scene.fps)
    sound = f"-f lavfi -i aevalsrc=sin(3000*t)*between(t\\,30\\,34):d={SECONDS}:s=16000"
    return variant(
        folder / "silent.mp4", folder / "whole.mp4", f"{sound} -preset veryfast -crf 18 -g 5 -sc_threshold 0"
    )


def name_at(seconds, camera="front", suffix="mp4"):
    return f"in/{camera}_{BEGINS + timedelta(seconds=seconds):%Y%m%d_%H%M%S}.{suffix}"


def cut_up(whole, joints, suffix="mp4", camera="front", flags=""):
    Path("in").mkdir(exist_ok=True)
    times = ",".join(str(joint - 0.05) for joint in joints)
    ffmpeg(
        "-i",
        whole,
        *f"-c copy -f segment -segment_times {times} -reset_timestamps 1 {flags} %d.{suffix}".split(),
    )
    return [
        Path(f"{number}.{suffix}").rename(name_at(start, camera, suffix))
        for number, start in enumerate([0, *joints])
    ]


def by_clock(events, kind="motion"):
    chosen = [event for event in events if event["type"] == kind]
    starts = [datetime.fromisoformat(event["clock"]).timestamp() - BEGINS.timestamp() for event in chosen]
    return [(start, start + end - own) for start, (own, end) in zip(starts, spans(chosen, kind), strict=True)]


@pytest.mark.parametrize(("seed", "suffix"), [(0, "mp4"), (1, "mkv"), (2, "ts")])
def test_events_are_the_same_whole_and_cut_at_awkward_places(whole, cli, seed, suffix):
    dice = random.Random(seed)
    joints = sorted({dice.randint(start - 1, end + 1) for start, end in VISITS * 3})
    cut_up(whole, joints, suffix)
    assert cli("scan", whole, "--events", "whole.jsonl", "--jobs", 1).status == 0
    assert cli("scan", "in", "--events", "cut.jsonl", "--jobs", 1).status == 0
    assert spans(records("whole.jsonl")) == about(VISITS, 0.6)
    assert by_clock(records("cut.jsonl")) == about(spans(records("whole.jsonl")), 0.11)
    assert {event["type"] for event in records("cut.jsonl")} == {"motion"}


@pytest.mark.parametrize(
    ("suffix", "coding"),
    [
        ("mkv", "-bf 0"),
        ("ts", "-bf 2"),
        ("mp4", "-bf 2"),
        ("ts", "-c:v libx265 -x265-params open-gop=0"),
    ],
)
def test_files_cut_between_keyframes_lose_nothing(whole, cli, suffix, coding):
    sparse = variant(
        whole, "sparse.mp4", f"{coding} -preset veryfast -crf 18 -g 50 -keyint_min 50 -sc_threshold 0"
    )
    cut_up(sparse, [7, 16, 32], suffix, flags="-break_non_keyframes 1")
    assert cli("scan", "in", "--events", "cut.jsonl", "--clips", "clips", "--jobs", 1).status == 0
    assert by_clock(records("cut.jsonl")) == about(VISITS, 0.6)
    assert {event["type"] for event in records("cut.jsonl")} == {"motion"}
    original = [picture.tobytes() for picture in decoded(sparse)]
    copied = [picture.tobytes() for picture in decoded(min(Path("clips").iterdir()))]
    first = original.index(copied[0])
    assert copied[:90] == original[first : first + 90]


def test_cameras_in_one_folder_a_gap_and_clips_across_files(whole, cli):
    cut_up(whole, [10, 22, 26])[2].unlink()
    shutil.copy(whole, name_at(1, "back"))
    done = cli("scan", "in", "--events", "new/e.jsonl", "--clips", "in/clips")
    events = records("new/e.jsonl")
    back, front = events[:3], events[3:]
    assert by_clock(back) == about([(start + 1, end + 1) for start, end in VISITS], 0.6)
    assert by_clock(front) == about(VISITS, 0.6) and by_clock(front, "gap") == about([(22, 26)], 0.1)
    assert (front[0]["source"], front[0]["end"]) == (name_at(0), pytest.approx(12, abs=0.6))
    assert "2026-03-15 00:00:02" in done.out and "no footage" in done.out
    across = min(Path("in/clips").glob("front-2026-03-14T23-59-4*.mp4"))
    original, copied = [picture.tobytes() for picture in decoded(whole)], decoded(across)
    first = original.index(copied[40].tobytes()) - 40
    assert [picture.tobytes() for picture in copied[:95]] == original[first : first + 95]
    assert float(probe(across)["audio"]["duration"]) == pytest.approx(len(copied) / 10, abs=0.4)
    assert "6 motion events in 4 files" in cli("scan", "in").err


def test_files_outside_the_period_are_not_opened(whole, cli):
    files = cut_up(whole, [5, 14, 28])
    for path in (files[0], files[3]):
        path.write_bytes(b"not video")
    for period in (["2026-03-14 23:59:54", "2026-03-15 00:00:05"], ["23:59:54", "0:00:05"]):
        assert (
            cli("scan", "in", "--since", period[0], "--until", period[1], "--events", "e.jsonl", "-y").status
            == 0
        )
        assert by_clock(records("e.jsonl")) == about(VISITS[1:2], 0.6)
    assert "no footage in that time" in cli("scan", "in", "--until", "2025-01-01").err
    assert cli("scan", whole, "--since", "19:00").status == 2


def test_metadata_gives_the_time_where_the_name_does_not(clip, cli):
    variant(clip, "03-04-2026_10-00-00.mp4", "-c copy -metadata creation_time=2026-04-03T08:00:00Z")
    cli("scan", "03-04-2026_10-00-00.mp4", "--events", "e.jsonl")
    since = datetime.fromisoformat(records("e.jsonl")[0]["clock"]) - datetime.fromisoformat(
        "2026-04-03T08:00Z"
    )
    assert 0 <= since.total_seconds() < 0.5


def test_one_video_has_each_event_once_in_order_with_its_sound(whole, clip, cli):
    cut_up(whole, [10, 17, 32])
    variant(clip, name_at(24, "silent"), "-vf transpose=1")
    for again in ([], ["-y"]):
        assert "4 motion events in 5 files" in cli("scan", "in", "-o", "in/moments.mp4", *again).err
    with av.open("in/moments.mp4") as video:
        chapters = [
            (each["metadata"]["title"], float(each["start"] * each["time_base"])) for each in video.chapters()
        ]
        sound = [(frame.time, np.abs(frame.to_ndarray()).max()) for frame in video.decode(audio=0)]
    assert [title.split()[-1] for title, _ in chapters] == ["front", "silent", "front"]
    assert [start for _, start in chapters] == pytest.approx([0, 17, 19], abs=0.7)
    loud = [time for time, level in sound if level > 0.3]
    assert (loud[0] - chapters[2][1], loud[-1] - loud[0]) == pytest.approx((3, 4), abs=0.4)
    assert max(later - earlier for (earlier, _), (later, _) in itertools.pairwise(sound)) < 0.03
    assert len(decoded("in/moments.mp4")) == pytest.approx(170 + 50 + 100, abs=12)


def test_with_sparse_keyframes_a_clip_opens_on_its_own_event(whole, cli):
    variant(whole, "sparse.mp4", "-g 1000 -sc_threshold 0 -preset veryfast")
    assert cli("scan", "sparse.mp4", "--clips", "clips").status == 0
    assert [len(decoded(path)) / 10 for path in sorted(Path("clips").iterdir())] == pytest.approx(
        [10, 9, 10], abs=0.8
    )


def test_footage_that_two_files_share_counts_once(whole, cli):
    Path("in").mkdir()
    for start, end in ((12, 18), (16, 24)):
        ffmpeg("-ss", start, "-to", end, "-i", whole, "-preset", "veryfast", "-crf", 18, name_at(start))
    assert cli("scan", "in", "--events", "e.jsonl", "-o", "m.mp4", "--clips", "clips").status == 0
    assert by_clock(records("e.jsonl")) == about(VISITS[1:2], 0.6)
    assert [len(decoded(path)) for path in ("m.mp4", *Path("clips").iterdir())] == pytest.approx(
        [88, 88], abs=6
    )
    Path("bad.mp4").touch()
    assert cli("scan", "bad.mp4", "-o", "m.mp4", "-y").status == 1 and decoded("m.mp4")


def test_a_bare_bitstream_lasts_as_long_as_all_its_frames(whole):
    ffmpeg("-i", whole, "-an", "-c", "copy", "bare.h264")
    assert probe_input(Input("bare.h264", "bare.h264"), 10).duration == pytest.approx(SECONDS)
