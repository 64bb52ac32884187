import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import decoded, records, until
from PIL import Image

from kinefuse.result import Result

ENDLESS = "lavfi:testsrc2=s=320x180:r=25,format=yuyv422,realtime"


def test_the_default_output_is_named_after_the_source(clip, cli):
    done = cli("run", clip)
    assert (done.status, done.out) == (0, "")
    assert "50 frames" in done.err and "1 motion event; wrote walkers.motion.mp4" in done.err
    assert len(decoded("walkers.motion.mp4")) == 50


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--window 4", 2, "odd number"),
        ("--classes 4", 2, "paper"),
        ("--sensitivity nan", 2, "sensitivity"),
        ("--zone 0,0", 2, "polygon"),
        ("--zone 0,0;1,1;1,0;0,1", 2, "crosses itself"),
        ("--start soon", 2, "not a time"),
        ("--start 2 --end 1", 2, "end after"),
        ("--start 0:10", 1, "no frames"),
        ("--wibble", 2, "--wibble"),
        ("-o out.xyz", 2, "unknown video format"),
        ("-o out.webm --codec h264", 2, "cannot write"),
        ("-o a.mp4 -o b.mp4 -o c.mp4 --view matte --view matte", 2, "once"),
        ("-o a.mp4 -o ./a.mp4", 2, "two outputs"),
        ("-o - --objects -", 2, "stdout"),
        ("--masks m.mp4", 2, "exact"),
        ("-o nowhere/out.mp4", 1, "does not exist"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(clip, cli, options, status, words):
    done = cli("run", clip, "--events", "events.jsonl", *options.split())
    assert (done.status, done.err.count("\n")) == (status, 1)
    assert words in done.err
    assert not list(Path().iterdir())


def test_an_existing_output_needs_y_and_an_input_is_never_replaced(clip, cli):
    Path("out.mp4").write_text("precious")
    assert cli("run", clip, "-o", "out.mp4").status == 1
    assert cli("run", "missing.mp4", "-o", "out.mp4", "-y").status == 1
    assert Path("out.mp4").read_text() == "precious"
    assert cli("run", clip, "--end", 0.2, "-o", "out.mp4", "-y").status == 0
    Path("link.mp4").symlink_to("out.mp4")
    assert cli("run", "out.mp4", "-o", "link.mp4", "-y").status == 2
    assert len(decoded("out.mp4")) == 5


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's always-full device")
@pytest.mark.parametrize("options", ["-o /dev/full --format mkv", "--objects /dev/full"])
def test_a_full_disk_is_a_clear_error(clip, cli, options):
    done = cli("run", clip, *options.split())
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "No space left" in done.err and "free some space" in done.err


def test_an_error_in_a_writer_reaches_the_caller(clip, cli, monkeypatch):
    monkeypatch.setattr(Result, "overlay_patches", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli("run", clip)


def test_a_closed_pipe_ends_the_run_quietly(spawn):
    process = spawn("run", ENDLESS, "-o", "-", "-q", stdout=subprocess.PIPE)
    assert process.stdout.read(9) == b"YUV4MPEG2"
    process.stdout.close()
    assert process.wait() == 0
    assert [line for line in process.stderr if b"compiling" not in line] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_outputs_are_readable_after_a_signal(spawn, number):
    process = spawn("run", ENDLESS, "-o", "a.mp4", "-o", "a.mkv", "--masks", "m/", "--objects", "o.jsonl")
    until(lambda: len(records("o.jsonl")) > 60)
    process.send_signal(number)
    assert process.wait() == (-number if number == signal.SIGKILL else 0)
    seen, allowance = len(records("o.jsonl")), 30 if number == signal.SIGKILL else 5
    assert min(len(decoded("a.mp4")), len(decoded("a.mkv"))) >= seen - allowance
    assert all(Image.open(path).load() for path in Path("m").glob("*.png"))


def test_ctrl_c_is_heard_while_both_pipes_are_stuck(clip, spawn):
    process = spawn(
        "run", "-", "-o", "-", "--objects", "o.jsonl", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    process.stdin.write(b"YUV4MPEG2 W320 H240 F25:1\n" + (b"FRAME\n" + bytes(115200)) * 13)
    process.stdin.flush()
    until(lambda: len(records("o.jsonl")) > 3)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130


def test_the_source_can_come_from_the_environment(clip, cli, monkeypatch):
    shutil.copy(clip, "hidden.mp4")
    monkeypatch.setenv("KINEFUSE_SOURCE", "hidden.mp4")
    assert '"source": "hidden.mp4"' in cli("run", "--events", "-").out


def test_demo_and_devices(cli):
    assert cli("demo").status == 0
    assert len(decoded("kinefuse-demo.mp4")) == 150
    assert cli("devices").status == 0


def test_help_imports_nothing_heavy():
    code = "import sys, kinefuse_app.cli; kinefuse_app.cli.execute(['run', '-h'])"
    code += "; assert not {'numpy', 'av', 'cv2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_mathematics_does_not_import_video():
    code = "import sys, kinefuse; kinefuse.Segmenter, kinefuse.refine; assert 'av' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["street.mp4"], "put run before it"),
        (["run", "a.mp4", "b.mp4"], "-o before an output"),
        (["run", "127.0.0.1:8554/cam"], "rtsp://"),
    ],
)
def test_a_newcomers_slip_gets_a_hint(cli, arguments, words):
    assert words in cli(*arguments).err


def test_video_is_not_sent_to_a_terminal(clip, spawn):
    terminal, output = os.openpty()
    assert spawn("run", clip, "-o", "-", stdout=output).wait() == 2
    os.close(terminal)
    os.close(output)
