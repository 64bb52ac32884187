import functools
import json
import os
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import av
import numba
import numpy as np
import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

import kinefuse
from kinefuse.synthetic import Mover, Scene
from kinefuse_stream.reading.frames import Frame, ReadOptions
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.writing.video import save_video

WALKERS = Scene(
    [
        Mover([(0, 0.2, 0.3), (2, 0.9, 0.3)]),
        Mover([(0, 1.1, 0.72), (2, 0.5, 0.72)], colour=(180, 90, 40)),
    ],
    props=4,
)


def program(name):
    if found := shutil.which(name):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{name} must be installed in CI")
    return pytest.skip(f"{name} is not on PATH; .ci/run shows how to install it")


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def variant(source, name, options):
    ffmpeg("-i", source, *options.split(), f"file:{name}")
    return name


def read(source, **options):
    with closing(open_source(str(source), ReadOptions(**options))) as opened:
        return list(opened)


def frames(source, **options):
    return [item for item in read(source, **options) if isinstance(item, Frame)]


def zeroed(name, start, length):
    """Both are shares of the file."""
    data = bytearray(Path(name).read_bytes())
    first, count = int(start * len(data)), int(length * len(data))
    data[first : first + count] = bytes(count)
    Path(name).write_bytes(data)


@contextmanager
def serving(handler, tls=None):
    """An HTTP server on loopback; `tls` is its certificate and key."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *_: None  # readers hang up
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def probe(path):
    """What ffprobe says of each stream, by kind."""
    command = [
        program("ffprobe"),
        "-v",
        "error",
        "-count_frames",
        "-show_streams",
        "-of",
        "json",
        f"file:{path}",
    ]
    streams = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["streams"]
    return {stream["codec_type"]: stream for stream in streams}


def save(path, scene):
    save_video(Path(path), (picture for picture, _ in scene), scene.fps)
    return Path(path)


def decoded(path, pixels="bgr24"):
    with av.open(f"file:{path}") as container:
        return [frame.to_ndarray(format=pixels) for frame in container.decode(video=0)]


def frame_times(path):
    with av.open(f"file:{path}") as container:
        return [frame.time for frame in container.decode(video=0)]


def records(path):
    lines = Path(path).read_text().splitlines(keepends=True) if Path(path).exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def spans(events, kind="motion"):
    events = [event if isinstance(event, dict) else vars(event) for event in events]
    return [(event["start"], event["end"]) for event in events if event["type"] == kind]


def about(expected, within):
    return [pytest.approx(span, abs=within) for span in expected]


def overlap(labels, truth):
    found, true = np.asarray(labels) > 0, np.asarray(truth) > 0
    return (found & true).sum() / (found | true).sum()


def watch(scene, disturb=lambda picture, time: picture, **options):
    """The results for a scene, its truths, and all its events."""
    segmenter, results, truths = kinefuse.Segmenter(**options), [], []
    for index, (picture, truth) in enumerate(scene):
        results.append(segmenter.update(disturb(picture, index / scene.fps), index / scene.fps))
        truths.append(truth)
    return results, truths, [event for result in results for event in result.events] + segmenter.finish()


def until(condition, timeout=120):
    """The timeout only ends a hang; it is no test of speed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def tap(browser, id_, *places):
    """With a finger, at a place in an element, in 0-1 units. More places make it a drag."""
    target, actions = (
        browser.find_element("id", id_),
        ActionBuilder(browser, PointerInput("touch", "finger"), duration=0),
    )
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", target)
    for number, (x, y) in enumerate(places):
        actions.pointer_action.move_to(
            target, (x - 0.5) * target.size["width"], (y - 0.5) * target.size["height"]
        )
        if not number:
            actions.pointer_action.pointer_down()
    actions.pointer_action.pointer_up()
    actions.perform()


@functools.cache
def callable_from_python(function):
    """For helpers and formulas, which only kernels can call."""
    return numba.njit(lambda *arguments: function(*arguments))
