"""No input, and no file of another's, is replaced or lost."""

import csv
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from helpers import decoded, ffmpeg, records, spans, variant
from PIL import Image

from kinefuse import OutputError
from kinefuse_stream.address import portable
from kinefuse_stream.writing.masks import DAVIS_PALETTE
from kinefuse_stream.writing.targets import claimed, create_new


@pytest.mark.parametrize(
    "source",
    [
        "file://{}/a b.mp4",
        "file://localhost{}/a%20b.mp4",
        "file:a b.mp4",
        "'a b.mp4'",
        "hard.mp4",
        "list.ffconcat",
        "lavfi:movie=a b.mp4",
    ],
)
def test_an_input_is_known_however_it_is_spelt(clip, cli, source):
    os.link(shutil.copy(clip, "a b.mp4"), "hard.mp4")
    Path("list.ffconcat").write_text("ffconcat version 1.0\nfile 'a b.mp4'\n")
    done = cli("run", source.format(Path.cwd()), "-o", "a b.mp4", "-y")
    assert done.status == 2 and "also an input" in done.err
    assert Path("a b.mp4").read_bytes() == clip.read_bytes()


def test_stdin_and_stdout_are_files_too(clip, spawn):
    before = Path(variant(clip, "a.mkv", "-c copy")).read_bytes()
    with Path("a.mkv").open("rb") as reading, Path("a.mkv").open("ab") as adding:
        runs = [
            spawn("run", "-", "-o", "a.mkv", "-y", stdin=reading),
            spawn("scan", "-", "--events", "a.mkv", "-y", stdin=reading),
            spawn("run", "a.mkv", "-o", "-", stdout=adding),
        ]
        assert [process.wait() for process in runs] == [2, 2, 2]
    assert Path("a.mkv").read_bytes() == before


def test_a_clip_never_takes_an_inputs_place(clip, cli):
    Path("d").mkdir()
    inputs = [variant(clip, f"d/{name}.mp4", "-c copy -map_metadata -1") for name in ("a", "a-00h00m00s")]
    before = Path(inputs[1]).read_bytes()
    for given in (inputs, ["d"], ["d/*.mp4"]):
        assert "2 motion events in 2 files" in cli("scan", *given, "--clips", "d", "-y").err
    assert Path(inputs[1]).read_bytes() == before
    assert len(list(Path("d").iterdir())) == 4


def test_only_our_own_masks_are_deleted(clip, cli):
    cli("run", clip, "--masks", "m/")
    Image.new("RGB", (8, 8), "red").save("m/20240615.png")
    truth = Image.fromarray(np.eye(8, dtype=np.uint8))
    truth.putpalette(DAVIS_PALETTE)
    truth.save("m/00060.png")
    assert cli("run", clip, "--end", 0.08, "--masks", "m/", "-y").status == 0
    assert sorted(path.stem for path in Path("m").iterdir()) == ["00000", "00001", "00060", "20240615"]
    photo = Path("m/20240615.png").replace("m/00001.png").read_bytes()
    assert "in the way" in cli("run", clip, "--masks", "m/", "-y").err
    assert Path("m/00001.png").read_bytes() == photo


@pytest.mark.parametrize(("overwrite", "words"), [(False, "already exists"), (True, "another run")])
def test_a_file_has_one_writer(overwrite, words):
    with claimed("a.mp4", overwrite=False), pytest.raises(OutputError, match=words), ExitStack() as second:
        second.enter_context(claimed("a.mp4", overwrite=overwrite))
    assert [create_new(Path("a.mp4")).name for _ in range(2)] == ["a-2.mp4", "a-3.mp4"]


def test_two_runs_at_once_leave_whole_files(clip, spawn):
    defaults = [spawn("run", clip) for _ in range(2)]
    assert sorted(process.wait() for process in defaults) == [0, 1]
    assert len(decoded("walkers.motion.mp4")) == 50
    live = [spawn("run", clip, "--live", "--clips", "clips", "--events", "e.jsonl") for _ in range(2)]
    assert [process.wait() for process in live] == [0, 0]
    assert [len(decoded(path)) > 10 for path in Path("clips").glob("walkers-20*.mp4")] == [True, True]
    assert len(spans(records("e.jsonl"))) == 2


@pytest.mark.parametrize(("name", "torn"), [("e.jsonl", '{"type": "mo'), ("e.csv", 'motion,"a, b')])
def test_a_live_run_adds_to_its_log_and_its_clips(clip, cli, name, torn):
    command = ["run", clip, "--live", "--end", 1.2, "--clips", "clips", "--events", name]
    assert cli(*command).status == 0
    before = Path(name).read_bytes() + torn.encode()
    Path(name).write_bytes(before)
    assert cli(*command, *["-y"] * (name == "e.csv")).status == 0
    assert Path(name).read_bytes().startswith(before) and len(list(Path("clips").iterdir())) == 2
    lines = Path(name).read_text("utf-8-sig").splitlines()
    added = (
        [row[0] for row in csv.reader(lines)][4:]
        if name == "e.csv"
        else [line.split('"')[3] for line in lines[3:]]
    )
    assert added == ["motion-start", "motion"]


def test_a_live_run_adds_to_nothing_but_a_log(clip, cli):
    Path("notes.txt").write_text("precious")
    assert "already exists" in cli("run", clip, "--live", "--events", "notes.txt").err


def test_a_closed_pipe_costs_no_other_output(clip, spawn):
    run = spawn("run", clip, "-o", "-", "--objects", "o.jsonl", stdout=subprocess.PIPE)
    scan = spawn("scan", clip, "--events", "-", "--report", "r.html", "--clips", "c", stdout=subprocess.PIPE)
    scan.stdout.close()
    run.stdout.read(100)
    run.stdout.close()
    assert (run.wait(), len(records("o.jsonl"))) == (0, 50)
    assert (scan.wait(), "1 motion event" in Path("r.html").read_text()) == (0, True)


def test_a_failed_clip_does_not_cost_the_report(clip, cli):
    Path("clips/walkers-00h00m00s.mp4").mkdir(parents=True)
    done = cli("scan", clip, "--clips", "clips", "--report", "r.html", "-y")
    assert done.status == 1 and "no clip walkers-00h00m00s.mp4" in done.err and "space" not in done.err
    assert "1 motion event" in Path("r.html").read_text()


@pytest.mark.parametrize("folder", ["street.masks/", "cam.front/m", "192.168.1.21", "runs/sigma=2/m"])
def test_a_path_that_looks_like_a_host_is_a_path(clip, cli, folder):
    assert cli("run", clip, "--end", 0.2, "--masks", folder).status == 0
    assert cli("scan", f"{folder}/*.png").status == 0


def test_all_that_a_playlist_leads_to_is_an_input(clip, cli):
    ffmpeg("-i", clip, "-c", "copy", "-hls_segment_type", "fmp4", "-master_pl_name", "all.m3u8", "v.m3u8")
    for name in ("init.mp4", "v0.m4s"):
        assert "also an input" in cli("run", "all.m3u8", "-o", name, "--format", "mp4", "-y").err


def test_a_name_suits_windows():
    assert portable('cam:554/a?b*<c>|"d". ') == "cam-554-a-b-c-d"
