import os
import subprocess
import sys
from typing import NamedTuple

import pytest
from helpers import WALKERS, program, save, variant
from hypothesis import settings
from selenium import webdriver

from bench.rtsp import MediaServer
from kinefuse.synthetic import Mover, Scene
from kinefuse.warmup import warm_up
from kinefuse_app.cli import execute

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Compile once, or each of pytest's workers would."""
    if not hasattr(session.config, "workerinput"):
        warm_up("auto")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds of two walkers, 320x240 at 25 fps."""
    return save(tmp_path_factory.mktemp("clip") / "walkers.mp4", WALKERS)


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Ten seconds as cameras and phones save them, with B-frames and AAC. Someone crosses from 4 to 7 s."""
    folder = tmp_path_factory.mktemp("recorded")
    scene = Scene([Mover([(4, -0.06, 0.5), (7, 1.4, 0.5)])], (256, 192), seconds=10, props=5, noise=3)
    sound = "-f lavfi -i sine=d=10 -preset veryfast -crf 16 -g 25 -sc_threshold 0 -movflags +faststart"
    return variant(save(folder / "silent.mp4", scene), folder / "a.mp4", sound)


@pytest.fixture
def cli(capfd):
    """The command, in this process."""

    def call(*arguments):
        return Outcome(execute([str(argument) for argument in arguments]), *capfd.readouterr())

    return call


@pytest.fixture
def spawn():
    """The command, as a process that is killed when the test ends."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "kinefuse_app", *map(str, arguments)]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def server(tmp_path):
    with MediaServer(program("mediamtx"), tmp_path) as running:
        yield running


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("headless", "disable-gpu", "disable-background-networking", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--allow-file-access-from-files")  # so that a test can read a video's pixels
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver
