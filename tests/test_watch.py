import codecs
import json
import os
import resource
import shutil
import time
from pathlib import Path
from urllib.request import urlopen

import av
import cv2
import numpy as np
import psutil
import pytest
from helpers import decoded, ffmpeg, probe, records, until, variant
from receivers import BROKER_PASSWORD, Broker, Hook, listens

from bench.rtsp import PASSWORD, free_port
from kinefuse.options import Options
from kinefuse_app.jpeg import as_jpeg
from kinefuse_app.watch.retention import Retention
from kinefuse_app.watch.saving import save_zones
from kinefuse_app.watch.settings import read_settings
from kinefuse_stream.reading.frames import Frame, ReadOptions, StreamInfo
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.writing.clips import ClipRecorder
from kinefuse_stream.writing.tape import Tape, Taped

FRONT = '[cameras.front]\nsource = "rtsp://camera.local/a"\n'


def log(camera, kind=None):
    return [each for each in records(f"events/{camera}/events.jsonl") if kind in (None, each["type"])]


def status(port):
    return json.load(urlopen(f"http://127.0.0.1:{port}/status"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "cameras: there is none"),
        (f"keep_day = 3\n{FRONT}", "keep_day: no such key; did you mean keep_days?"),
        (f'keep_gb = "5"\n{FRONT}', "keep_gb: must be a number"),
        (f"{FRONT}keep_gb = 5", "cameras.front.keep_gb: it is for all cameras"),
        (f"{FRONT}sensitivity = 3", "cameras.front.sensitivity: sensitivity must be a number from 0 to 1"),
        (f'{FRONT}zones.drive = "0,0 1,1"', "cameras.front.zones.drive: zone '0,0 1,1' is not a polygon"),
        (f"{FRONT}ignore = 3", "cameras.front.ignore: must be corners"),
        ("[cameras.front]", "cameras.front.source: it is missing"),
        ('[cameras.a]\nsource = "rtsp://me:${UNSET}@b/c"', "cameras.a.source: UNSET is not set"),
        ('[cameras.a]\nsource = "me:hush@b/c"', "cameras.a.source: not a well-formed address"),
        (FRONT.replace("front", '"../up"'), "cameras.../up: the name becomes a folder's"),
        (f'mqtt = "mqtt://me:hush/@broker"\n{FRONT}', "mqtt: write the address like"),
        ("[cameras.a]\nsource = rtsp://me:hush@b", "is not TOML: Invalid value (at line 2"),
    ],
)
def test_a_mistake_is_named_with_its_key_before_anything_starts(cli, text, words):
    Path("c.toml").write_text(text)
    done = cli("watch", "c.toml")
    assert done.status == 2 and words in done.err and "hush" not in done.err
    assert not Path("events").exists()


@pytest.mark.parametrize(("mark", "ending"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
def test_saving_zones_keeps_the_file_as_its_owner_wrote_it(monkeypatch, mark, ending):
    monkeypatch.setenv("FRONT_PASSWORD", "a@b/c")
    text = """# My cameras
[cameras.front]  # by the door
source = "rtsp://me:${FRONT_PASSWORD}@camera.local/a"
zones = { drive = "0,0.50 1,0.5 1,1", path = "0,0 1,0 1,1" }  # both
ignore = [
    "0,0 0.3,0 0.3,0.2",  # the clock
]

# The other one
[cameras.back]
source = "rtsp://camera.local/b"
"""
    path = Path("c.toml")
    path.write_bytes(mark + text.replace("\n", ending).encode())
    path.chmod(0o600)
    assert read_settings(path).cameras[0].source == "rtsp://me:a%40b%2Fc@camera.local/a"
    zones = {"drive": "0,0.5 1,0.5 1,1", "the gate": "0,0 0.5,0 0.5,0.5"}
    for camera in ("front", "back"):
        save_zones(path, camera, Options(zone=zones, ignore="0,0 0.3,0 0.3,0.1"))
    text = text.replace('path = "0,0 1,0 1,1"', '"the gate" = "0,0 0.5,0 0.5,0.5"').replace(".2", ".1")
    assert (
        path.read_bytes()
        .replace(b" ", b"")
        .startswith(mark + text.replace("\n", ending).replace(" ", "").encode())
    )
    assert [[name for name, _ in each.options.zone] for each in read_settings(path).cameras] == [
        list(zones)
    ] * 2
    assert path.stat().st_mode & 0o777 == 0o600


def test_zones_are_saved_in_their_own_form_above_the_next_cameras_heading(monkeypatch):
    monkeypatch.setenv("TREE", "0,0 1,0 1,0.1")
    path, halves = Path("c.toml"), ["0,0 1,0 1,1", "0,0 0,1 1,1"]
    listed = f'{FRONT.replace("front", "back")}zones = [\n"a={halves[0]}", # old\n]'
    path.write_text(f'{FRONT}ignore = ["${{TREE}}"]\n\n# the back\n{listed}')
    for camera in ("front", "back"):
        save_zones(path, camera, Options(zone=[f"a={half}" for half in halves], ignore="0,0 1,0 1,0.1"))
    front, back = path.read_text().split("# the back")
    assert (
        f'a = ["{halves[0]}", "{halves[1]}"]' in front and 'ignore = ["${TREE}"]' in front and "# old" in back
    )
    assert [each.options.zone for each in read_settings(path).cameras] == [
        tuple(("a", half) for half in halves)
    ] * 2


def test_a_clip_does_not_begin_before_an_outage(clip):
    with av.open(clip) as video:
        tape, packets = Tape(StreamInfo("a", 25)), list(video.demux(video=0))[:50]
        for began in (0, 20):
            tape.connect(video.streams.video[0])
            for number, packet in enumerate(packets):
                tape.video(packet, began + number / 25)
    assert tape.since(tape.keyframe_before(18))[1][0].time == 20


def test_limits_delete_our_oldest_clips_and_nothing_else(clip):
    day, foreign = Path("front/2026-03-14"), Path(variant(clip, "foreign.mp4", "-c copy -map_metadata -1"))
    day.mkdir(parents=True)
    ours = [day / f"front-2026-03-14T10-00-0{n}.mp4" for n in range(4)]
    for age, path in enumerate(reversed(ours)):
        shutil.copy(clip, path)
        path.with_suffix(".jpg").write_bytes(as_jpeg(np.zeros((9, 9), np.uint8)))
        for each in (path, path.with_suffix(".jpg")):
            os.utime(each, (time.time() - 86400 * age,) * 2)
    others = [
        shutil.copy(foreign, day / "front-2026-03-14T09-00-00.mp4"),
        shutil.copy(clip, day / "keep.mp4"),
    ]
    others.append(shutil.copy(clip, day / "front-2026-03-14T09-00-00.jpg"))
    for path in others:
        os.utime(path, (0, 0))
    for days, gigabytes, left in ((2.5, None, 3), (None, 2.5e-9 * clip.stat().st_size, 2)):
        Retention(Path(), ["front"], days, gigabytes).sweep()
        assert sorted(day.glob("*T10*.mp4")) == ours[-left:]
    assert all(map(os.path.exists, others)) and not ours[0].with_suffix(".jpg").exists()


@pytest.mark.parametrize(
    "coding",
    [
        "-c:a pcm_mulaw -ar 8000 -bf 0",
        "-bf 3 -c:a aac",
        "-c:v libx265 -x265-params log-level=none:keyint=25:open-gop=0",
    ],
)
def test_a_long_event_is_cut_into_clips_of_the_cameras_own_packets(server, recorded, coding):
    variant(recorded, "camera.mov", f"-ss 3 -preset veryfast -g 25 -sc_threshold 0 {coding}")
    server.play(Path("camera.mov"), "cam")
    source, paths = Taped(open_source(server.url("cam"), ReadOptions(end=3.5, tapped=True))), []
    recorder = ClipRecorder(source.tape, longest=1.5)
    for frame in source:
        if isinstance(frame, Frame) and frame.index == 25:
            recorder.begin(1, lambda _: paths.append(Path(f"{len(paths)}.mp4")) or paths[-1])
        recorder.catch_up()
    source.close()
    recorder.end()
    original, copied = (
        [each.tobytes() for each in decoded("camera.mov")],
        [each.tobytes() for path in paths for each in decoded(path)],
    )
    first = original.index(copied[0])
    assert len(paths) == 2 and copied[:80] == original[first : first + 80]
    with av.open(paths[0]) as clip:
        assert np.diff([frame.time for frame in clip.decode(video=0)][1:]) == pytest.approx(0.04, abs=0.002)
    assert float(probe(paths[0])["audio"]["duration"]) == pytest.approx(2, abs=0.4)


def test_the_owner_is_told_although_camera_broker_hook_and_service_each_go_away(
    server, recorded, spawn, monkeypatch
):
    monkeypatch.setenv("MQTT_PASSWORD", BROKER_PASSWORD)
    hook, port = Hook(), free_port()
    with Broker() as broker:
        Path("c.toml").write_text(f"""
            serve = {port}
            webhook = "{hook.url}"
            mqtt = "mqtt://owner:${{MQTT_PASSWORD}}@127.0.0.1:{broker.port}"
            [cameras.front]
            source = "{server.url("front")}"
            zones = {{ drive = "0,0.3 1,0.3 1,1 0,1", sky = "0,0 1,0 1,0.1 0,0.1" }}
            [cameras.never]
            source = "rtsp://me:{PASSWORD}@127.0.0.1:{free_port()}/a"
        """)
        service = spawn("watch", "c.toml")
        until(lambda: log("front", "signal-lost") and log("never", "signal-lost"))
        server.play(recorded, "front")
        until(lambda: b"ON" in broker.on("kinefuse/front/zones/drive"))
        config = json.loads(broker.on("homeassistant/binary_sensor/kinefuse_front/zone_drive/config")[-1])
        assert broker.on(config["availability_topic"])[-1] == b"online" and config["state_topic"].endswith(
            "/drive"
        )
        assert b"ON" not in broker.on("kinefuse/front/zones/sky") and b"online" not in broker.on(
            "kinefuse/never/availability"
        )
        broker.kill()
        (event,) = until(lambda: log("front", "motion"))
        assert 7 < len(decoded(f"events/{event['clip']}")) / 25 < 10 and "audio" in probe(
            f"events/{event['clip']}"
        )
        assert cv2.imread(f"events/{event['snapshot']}").shape == (192, 256, 3) and event["zones"] == [
            "drive"
        ]
        assert len(status(port)["troubles"]) == 2
        broker.heard.clear()
        broker.start()
        with hook:
            until(lambda: event in hook.heard and broker.on("kinefuse/front/motion")[-1:] == [b"OFF"])
        assert [each for each in hook.heard if each["camera"] == "front"][:4] == log("front")[:4]
        until(lambda: broker.on("kinefuse/front/snapshot") and broker.on(config["availability_topic"]))

        start = until(lambda: log("front", "motion-start")[1:])[0]
        service.kill()
        until(lambda: broker.on("kinefuse/front/availability")[-1] == b"offline")
        assert len(decoded(f"events/{start['clip']}")) > 50
        before, again = log("front"), spawn("watch", "c.toml")
        until(lambda: listens(port) and status(port)["signal"] == "ok")
        past = urlopen(f"http://127.0.0.1:{port}/events").read()
        assert [each["clips"] for each in json.loads(past)[-2:]] == [[start["clip"]], [event["clip"]]]
        server.kill()
        until(lambda: log("front")[-1]["type"] == "signal-lost")
        server.start()
        server.play(recorded, "front")
        until(lambda: log("front")[-1]["type"] == "signal-restored")
        said = json.dumps([status(port), hook.heard, log("front"), log("never")]) + str([past, broker.heard])
        again.terminate()
        assert again.wait() == 0 and log("front")[: len(before)] == before
    said += str(service.stderr.read() + again.stderr.read())
    assert not any(secret in said for secret in (PASSWORD, BROKER_PASSWORD, "hush-hush"))


def test_on_a_full_disk_watching_and_telling_go_on(recorded, spawn):
    """A limit on the size of files stands in for it."""
    ffmpeg("-ss", 3, "-i", recorded, "-t", 6.5, "visit.mp4")
    with Hook() as hook:
        Path("c.toml").write_text(
            f'serve = {(port := free_port())}\nwebhook = "{hook.url}"\n[cameras.a]\nsource = "visit.mp4"'
        )
        process = psutil.Process(spawn("watch", "c.toml").pid)
        until(lambda: listens(port) and status(port)["signal"] == "ok")
        process.rlimit(resource.RLIMIT_FSIZE, (20, resource.RLIM_INFINITY))
        event = until(lambda: [each for each in hook.heard if each["type"] == "motion"])[0]
        assert (event["clip"], event["snapshot"], log("a")) == (None, None, [])
        assert "Clips are being lost" in status(port)["troubles"][0] and not list(
            Path("events/a").glob("*/*")
        )
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        until(lambda: event in log("a"))


def test_run_tells_a_webhook_and_a_broker(recorded, cli):
    with Broker() as broker, Hook() as hook:
        mqtt = f"mqtt://owner:p%40ss%2Fw%23rd@127.0.0.1:{broker.port}"
        assert cli("run", recorded, "--webhook", hook.url, "--mqtt", mqtt).status == 0
        until(lambda: broker.on("kinefuse/a/motion") == [b"OFF", b"ON", b"OFF"])
    assert [(each["type"], each["camera"]) for each in hook.heard] == [("motion-start", "a"), ("motion", "a")]
    assert broker.on("kinefuse/a/snapshot")[0].startswith(b"\xff\xd8")
