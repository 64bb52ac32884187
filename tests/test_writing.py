import csv
import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import supervision
from helpers import WALKERS, decoded, ffmpeg, frame_times, probe, program, records, save, until
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco

import kinefuse
from kinefuse.runner.records import run_lengths


@pytest.fixture(scope="module")
def results(clip):
    return list(kinefuse.segment(clip))


def test_one_pass_writes_every_kind_of_output(clip, cli, results):
    videos = [
        "-o",
        "a.mp4",
        "--view",
        "overlay",
        "-o",
        "b.mkv",
        "--view",
        "matte",
        "-o",
        "c.mp4",
        "--view",
        "stages",
    ]
    assert (
        cli("run", clip, *videos, "--masks", "m/", "--objects", "o.jsonl", "--events", "e.jsonl").status == 0
    )
    assert [len(decoded(name)) for name in ("a.mp4", "b.mkv", "c.mp4")] == [50] * 3
    assert abs(decoded("a.mp4")[30].astype(int) - results[30].overlay()).mean() < 4
    assert cv2.absdiff(decoded("b.mkv", "gray")[30], results[30].view("matte")).mean() < 1
    assert decoded("c.mp4")[0].shape == (240, 5 * 320, 3)
    assert [record["type"] for record in records("e.jsonl")] == ["motion-start", "motion"]
    for result, path, record in zip(results, sorted(Path("m").iterdir()), records("o.jsonl"), strict=True):
        with Image.open(path) as mask:
            assert (path.name, mask.mode, mask.getpalette()[3:9]) == (
                f"{result.index:05d}.png",
                "P",
                [128, 0, 0, 0, 128, 0],
            )
            np.testing.assert_array_equal(mask, result.labels)
        assert [found["id"] for found in record["objects"]] == [found.id for found in result.objects]
        for found in record["objects"]:
            assert (coco.toBbox(found["mask"]).tolist(), coco.area(found["mask"])) == (
                found["box"],
                found["area"],
            )


@given(
    seed=st.integers(0, 2**32), shape=st.tuples(st.integers(1, 9), st.integers(1, 9)), fill=st.floats(0.1, 1)
)
def test_run_lengths_equal_those_of_pycocotools(seed, shape, fill):
    random = np.random.default_rng(seed)
    labels = (random.random(shape) < fill).astype(np.uint8)
    labels.flat[random.integers(labels.size)] = 1
    expected = coco.encode(np.asfortranarray(labels))
    found = kinefuse.Object(1, 1, tuple(map(int, coco.toBbox(expected))), 0, (0, 0), 1, labels, labels)
    assert run_lengths(labels, found)["counts"] == expected["counts"].decode()


def test_label_video_is_exact_and_boxes_count_from_one(clip, cli, results):
    assert cli("run", clip, "--masks", "m.mkv", "--objects", "o.txt").status == 0
    assert probe("m.mkv")["video"]["codec_name"] == "ffv1"
    np.testing.assert_array_equal(decoded("m.mkv", "gray"), [result.labels for result in results])
    found = results[-1].objects[-1]
    assert np.loadtxt("o.txt", delimiter=",")[-1].tolist() == [
        50,
        found.id,
        *np.add(found.box, [1, 1, 0, 0]),
        round(found.confidence, 2),
        -1,
        -1,
        -1,
    ]


def test_objects_as_a_table(clip, cli, results):
    assert cli("run", clip, "--objects", "o.csv").status == 0
    rows = list(csv.DictReader(Path("o.csv").read_text("utf-8-sig").splitlines()))
    found = [(result.index, each.id, *each.box) for result in results for each in result.objects]
    assert [
        tuple(int(row[key]) for key in ("frame", "id", "x", "y", "width", "height")) for row in rows
    ] == found


def test_a_name_stays_text_in_a_spreadsheet(clip, cli):
    shutil.copy(clip, '=1+1,"é".mp4')
    cli("run", '=1+1,"é".mp4', "--events", "e.csv")
    with Path("e.csv").open(encoding="utf-8-sig", newline="") as table:
        assert {row["source"] for row in csv.DictReader(table)} == {'\'=1+1,"é".mp4'}


def test_supervision_draws_the_detections(results):
    detections = results[30].to_supervision()
    np.testing.assert_array_equal(
        supervision.mask_to_xyxy(detections.mask) + np.array([0, 0, 1, 1]), detections.xyxy
    )
    drawn = supervision.MaskAnnotator().annotate(results[30].frame.copy(), detections)
    np.testing.assert_array_equal((drawn != results[30].frame).any(axis=2), results[30].labels > 0)
    assert len(results[0].to_supervision()) == 0


@pytest.mark.parametrize(
    ("name", "options", "codec"),
    [
        ("a.mov", [], "h264"),
        ("a.webm", [], "vp9"),
        ("a.ts", [], "h264"),
        ("a.avi", [], "h264"),
        ("a.gif", [], "gif"),
        ("a.y4m", [], "rawvideo"),
        ("a.mp4", ["--codec", "hevc", "--quality", 30], "hevc"),
        ("12:30.bin", ["--format", "mkv", "--codec", "ffv1"], "ffv1"),
    ],
)
def test_containers_and_codecs(clip, cli, name, options, codec):
    assert cli("run", clip, "--end", 0.4, "-o", name, *options).status == 0
    video = probe(name)["video"]
    assert (video["codec_name"], video["nb_read_frames"]) == (codec, "10")


@pytest.mark.parametrize("name", ["cut.mov", "cut.mkv", "cut.mp4"])
def test_a_cutout_is_transparent_where_it_can_be_and_black_elsewhere(clip, cli, results, name):
    cli("run", clip, "--end", 1, "-o", name, "--view", "cutout")
    picture, moving = decoded(name, "bgra")[20], results[20].view("matte") > 0
    assert picture[..., :3][~moving].mean() < 2
    np.testing.assert_allclose(
        picture[..., 3], 255 if name == "cut.mp4" else results[20].view("matte"), atol=1
    )


@pytest.mark.parametrize(
    "options",
    [
        "-vf scale=out_color_matrix=bt709,setsar=4/3 -colorspace bt709 -color_primaries bt709",
        "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
        "-vf select=lt(n\\,25)+not(mod(n\\,3)) -fps_mode vfr",
    ],
)
def test_an_overlay_keeps_colours_aspect_and_times(clip, cli, options):
    ffmpeg("-i", clip, *options.split(), "in.mkv")
    cli("run", "in.mkv", "-o", "out.mp4")
    before, after = probe("in.mkv")["video"], probe("out.mp4")["video"]
    assert after["sample_aspect_ratio"] == before["sample_aspect_ratio"]
    assert (after.get("color_space") == "bt709") == (before.get("color_space") == "bt709")
    assert abs((decoded("out.mp4")[0].astype(int) - decoded("in.mkv")[0]).mean(axis=(0, 1))).max() < 2
    assert frame_times("out.mp4") == pytest.approx(frame_times("in.mkv"), abs=0.001)


@pytest.mark.parametrize(
    ("size", "audio", "name", "start", "codec"),
    [
        ("1920x1080", "aac", "a.mp4", 0, "aac"),
        ("320x240", "aac", "a.webm", 0.4, "opus"),
        ("320x240", "pcm_mulaw", "a.mp4", 0.4, "aac"),
    ],
)
def test_audio_is_kept_in_sync(cli, size, audio, name, start, codec):
    flash, beep = (
        f"color=black:{size}:25:d=1.4,drawbox=c=white:t=fill:enable=gte(t\\,1)",
        "aevalsrc=gte(t\\,1)*sin(3000*t):d=1.4",
    )
    ffmpeg(
        "-f", "lavfi", "-i", flash, "-f", "lavfi", "-i", beep, "-c:a", audio, "-preset", "ultrafast", "in.mov"
    )
    assert cli("run", "in.mov", "--start", start, "-o", name).status == 0
    assert probe(name)["audio"]["codec_name"] == codec
    flashed = next(
        time
        for time, picture in zip(frame_times(name), decoded(name, "gray"), strict=True)
        if picture.mean() > 128
    )
    with av.open(name) as container:
        loud = (
            (frame, np.flatnonzero(abs(frame.to_ndarray()[0]) > 0.3)) for frame in container.decode(audio=0)
        )
        beeped = next(frame.time + at[0] / frame.sample_rate for frame, at in loud if len(at))
    assert flashed == pytest.approx(1 - start, abs=0.03)
    assert beeped == pytest.approx(flashed, abs=0.025)


def test_an_odd_sized_overlay_plays_in_a_browser(cli, browser):
    save("odd.mkv", replace(WALKERS, seconds=0.5))
    ffmpeg("-i", "odd.mkv", "-vf", "format=yuv444p,crop=319:239", "in.mkv")
    cli("run", "in.mkv")
    Path("page.html").write_text('<video src="in.motion.mp4" muted autoplay></video>')
    browser.get(Path("page.html").absolute().as_uri())
    until(
        lambda: browser.execute_script("const v = document.querySelector('video'); return v.ended || v.error")
    )
    assert browser.execute_script("return document.querySelector('video').videoWidth") == 320


@pytest.mark.parametrize("options", [[], ["--format", "mp4"]])
def test_a_pipe_into_ffprobe(clip, spawn, options):
    process = spawn("run", clip, "-o", "-", *options, stdout=subprocess.PIPE)
    command = [program("ffprobe"), "-v", "error", "-count_frames", "-show_streams", "-of", "json", "-"]
    report = json.loads(subprocess.run(command, stdin=process.stdout, capture_output=True, check=True).stdout)
    assert (report["streams"][0]["nb_read_frames"], process.wait()) == ("50", 0)


@pytest.mark.parametrize("name", ["a.mp4", "a.webm", "a.avi"])
def test_sound_that_changes_its_channels_is_kept(clip, cli, name):
    for channels in (6, 2):
        ffmpeg(
            "-i",
            clip,
            "-f",
            "lavfi",
            "-i",
            "sine=d=2",
            "-c:v",
            "copy",
            "-c:a",
            "ac3",
            "-ac",
            channels,
            f"{channels}.ts",
        )
    Path("in.ts").write_bytes(Path("6.ts").read_bytes() + Path("2.ts").read_bytes())
    assert cli("run", "in.ts", "-o", name).status == 0
    assert seconds_of_sound(name) == pytest.approx(4, abs=0.2)


def seconds_of_sound(name):
    with av.open(name) as container:
        return sum(frame.samples / frame.sample_rate for frame in container.decode(audio=0))


@pytest.mark.parametrize(("source", "sound"), [("in.mkv", "mp3 -ar 8000"), ("in.ts", "aac")])
@pytest.mark.parametrize("container", ["mp4", "mov", "mkv", "ts", "flv", "nut"])
@pytest.mark.parametrize("piped", [False, True])
def test_any_sound_goes_into_any_container(clip, cli, source, sound, container, piped):
    ffmpeg("-i", clip, "-f", "lavfi", "-i", "sine", "-t", 0.8, "-c:v", "copy", "-c:a", *sound.split(), source)
    if piped:
        os.mkfifo("pipe")
        reader = subprocess.Popen("cat pipe > out", shell=True)
    assert cli("run", source, "-o", "pipe" if piped else "out", "--format", container).status == 0
    assert not piped or reader.wait() == 0
    assert seconds_of_sound("out") == pytest.approx(0.8, abs=0.2)


def test_hevc_in_mp4_has_the_tag_that_apple_needs(clip, cli):
    cli("run", clip, "-o", "a.mp4", "--codec", "hevc")
    ffmpeg("-i", "a.mp4", "-c", "copy", "a.ts")
    cli("scan", "a.ts", "--clips", "clips")
    for path in ("a.mp4", "clips/a-00h00m00s.mp4"):
        assert (probe(path)["video"]["codec_tag_string"], len(decoded(path))) == ("hvc1", 50)
