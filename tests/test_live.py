import signal
import socket
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import pytest
from helpers import WALKERS, decoded, ffmpeg, program, records, save, serving, spans, until, variant

import kinefuse
from bench.rtsp import PASSWORD, free_port
from kinefuse.runner.bounded_queue import BoundedQueue
from kinefuse.synthetic import Mover, Scene
from kinefuse_stream.reading import opening
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.reading.sources import open_source

CAMERA = "lavfi:testsrc2=s=320x180:r=25,format=yuyv422,realtime"


def kinds(path):
    return [record["type"] for record in records(path)]


def first_shape(url):
    try:
        with closing(kinefuse.segment(url)) as results:
            return next(results).labels.shape
    except kinefuse.SourceError:
        return None


def test_a_lossy_queue_keeps_the_newest_frames_and_every_event():
    queue = BoundedQueue(2, lossy=True)
    for item in (1, "event", 2, 3, "another", 4):
        queue.put(item, "frame" if isinstance(item, int) else "event")
    queue.close()
    assert (list(queue), queue.dropped) == (["event", 3, "another", 4], 2)


def test_a_stuck_consumer_holds_a_bounded_amount_of_audio():
    queue = BoundedQueue(2, lossy=True)
    for number in range(5000):
        queue.put(number, "audio")
    queue.close()
    assert list(queue) == list(range(4800, 5000))


def test_a_live_loop_gets_the_closing_event(clip):
    events = [event.type for result in kinefuse.segment(clip, live=True) for event in result.events]
    assert events == ["motion-start", "motion"]


def test_a_live_loop_hears_at_once_that_the_signal_is_lost(server):
    server.play(save("still.mp4", Scene()), "cam")
    with closing(kinefuse.segment(server.url("cam"))) as results:
        next(results)
        server.kill()
        assert next(result for result in results if result.events).events[0].type == "signal-lost"


def test_a_slow_consumer_gets_fresh_frames_and_true_velocities(clip):
    results = []
    for result in kinefuse.segment(clip, live=True):
        results.append(result)
        time.sleep(0.12)
    assert len(results) < 25 and results[-1].index == 49
    assert max(found.velocity[0] for found in results[-1].objects) == pytest.approx(84, abs=20)


def test_a_stuck_output_does_not_hold_up_the_others(spawn):
    process = spawn("run", CAMERA, "--end", 2, "-o", "-", "--objects", "o.jsonl", stdout=subprocess.PIPE)
    assert process.wait() == 0
    assert records("o.jsonl")[-1]["time"] > 1.8
    assert b"dropped" in process.stderr.read()


def test_a_stream_is_followed_through_a_kill_a_freeze_and_a_new_size(server, spawn, monkeypatch):
    large, small = save("large.mp4", Scene(props=6)), save("small.mp4", Scene(size=(160, 120), seed=5))
    server.play(large, "cam")
    monkeypatch.setenv("KINEFUSE_SOURCE", server.url("cam") + "?token=hush")
    process = spawn("run", "--events", "e.jsonl", "--masks", "m/", "-o", "out.mkv")
    until(lambda: list(Path().glob("m/*.png")))
    server.kill()
    until(lambda: kinds("e.jsonl") == ["signal-lost"])
    server.start()
    server.play(small, "cam")
    until(lambda: len(kinds("e.jsonl")) == 2)
    server.process.send_signal(signal.SIGSTOP)
    until(lambda: len(kinds("e.jsonl")) == 3)
    server.process.send_signal(signal.SIGCONT)
    until(lambda: len(kinds("e.jsonl")) == 4)
    process.terminate()
    assert process.wait() == 0
    assert kinds("e.jsonl") == ["signal-lost", "signal-restored"] * 2
    assert all("clock" in record for record in records("e.jsonl"))
    assert cv2.imread(str(max(Path("m").iterdir()))).shape[:2] == (120, 160)
    assert {picture.shape for picture in decoded("out.mkv")} == {(240, 320, 3)}
    said = process.stderr.read() + Path("e.jsonl").read_bytes() + Path("out.mkv").read_bytes()
    assert b"signal lost" in said and b"signal restored" in said
    assert PASSWORD.encode() not in said and b"hush" not in said


def test_a_failed_first_connection_says_why(server, cli, clip, monkeypatch):
    monkeypatch.setattr(opening, "OPEN_TIMEOUT", 7.0)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        attempts = {
            "refused": [f"rtsp://me:{PASSWORD}@127.0.0.1:{free_port()}/a"],
            "timed out": [f"rtsp://me:{PASSWORD}@127.0.0.1:{mute.getsockname()[1]}/a"],
            "wrong user name or password": [server.url("a").replace(PASSWORD, PASSWORD + "x")],
            "no such path": [server.url("nothing")],
            "wrong user": [clip, "-o", server.url("a").replace(PASSWORD, PASSWORD + "x")],
            "extra argument": [clip, server.url("a")],
        }
        for words, arguments in attempts.items():
            done = cli("run", *arguments)
            assert done.status and words in done.err and PASSWORD not in done.err


@pytest.mark.parametrize("scheme", ["rtsp", "rtmp"])
def test_publishing_survives_a_restart_of_the_server(server, spawn, scheme):
    process = spawn("run", CAMERA, "-o", server.url("out", scheme))
    assert until(lambda: first_shape(server.url("out", scheme))) == (180, 320)
    server.kill()
    server.start()
    assert until(lambda: first_shape(server.url("out"))) == (180, 320)
    process.terminate()
    assert process.wait() == 0


def test_udp_out_and_in(spawn):
    url = f"udp://127.0.0.1:{free_port()}"
    spawn("run", CAMERA, "-o", url)
    assert until(lambda: first_shape(url)) == (180, 320)


@pytest.fixture
def http():
    """Serves the folder, and a camera at 10 fps on /mjpeg."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if self.path != "/mjpeg":
                self.end_headers()
                self.wfile.write(Path(self.path[1:]).read_bytes())
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=x")
            self.end_headers()
            for picture, _ in WALKERS:
                jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
                self.wfile.write(
                    b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.1)

    with serving(Handler) as url:
        yield url


def test_mjpeg_is_timed_by_its_arrival(http):
    times = [result.time for result in islice(kinefuse.segment(f"{http}/mjpeg"), 20)]
    assert times[-1] - times[-6] > 0.3  # FFmpeg's invented stamps would give 0.2


def test_mjpeg_has_the_rate_of_its_arrival(http):
    with closing(open_source(f"{http}/mjpeg", ReadOptions())) as source:
        assert 7 <= source.info.rate <= 11


def lossy_camera(name, lost):
    """Sends MPEG-TS at its own pace, without a piece of each frame whose number is `lost`."""
    data = Path(name).read_bytes()
    with av.open(name) as container:
        places = [0, *[packet.pos for packet in container.demux(video=0) if packet.size][1:], len(data)]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for number, (start, end) in enumerate(pairwise(places)):
                piece = data[start:end]
                self.wfile.write(
                    piece[:188] + piece[188 * (len(piece) // 376) :] if number in lost else piece
                )
                time.sleep(0.04)

    return serving(Handler)


@pytest.mark.parametrize("refresh", ["keyint=750", "intra-refresh=1:keyint=25"])
def test_a_lost_packet_does_not_blind_a_live_run(recorded, cli, refresh):
    variant(recorded, "a.ts", f"-ss 2 -an -preset veryfast -bf 0 -crf 14 -x264-params scenecut=0:{refresh}")
    with lossy_camera("a.ts", [35, 36, 37, 80]) as url:
        assert cli("run", url, "--end", 5.5, "--events", "e.jsonl").status == 0
    assert spans(records("e.jsonl")) == [pytest.approx((2, 5), abs=0.5)]
    assert 0 < sum(end - start for start, end in spans(records("e.jsonl"), "unreadable")) < 0.3


def test_blindness_is_reported(recorded, cli):
    variant(recorded, "a.ts", "-an -c:v mpeg2video -q:v 1 -g 10")
    with lossy_camera("a.ts", range(40, 110)) as url:
        cli("run", url, "--end", 4.8, "--events", "e.jsonl")
    lost, restored = (record for record in records("e.jsonl") if "signal" in record["type"])
    assert (lost["reason"], lost["start"]) == ("the picture is damaged", pytest.approx(1.6, abs=0.1))
    assert restored["start"] == pytest.approx(4.4, abs=0.1)


def test_live_hls(http, clip):
    program("ffmpeg")
    ffmpeg(
        "-i",
        clip,
        *["-g", "10", "-hls_time", "0.4", "-hls_list_size", "0", "-hls_flags", "omit_endlist", "live.m3u8"],
    )
    assert first_shape(f"{http}/live.m3u8") == (240, 320)


def test_a_clip_begins_before_its_event(cli):
    visitor = Mover([(5, -0.06, 0.5), (7, 1.4, 0.5)])
    save("door.mp4", replace(WALKERS, movers=[visitor], seconds=12, fps=10))
    assert cli("run", "door.mp4", "--clips", "clips", "--events", "e.jsonl").status == 0
    assert spans(records("e.jsonl")) == [pytest.approx((5, 7), abs=0.5)]
    (path,) = Path("clips").iterdir()
    assert path.name == "door-00h00m05s.mp4"
    assert 65 <= len(decoded(path)) <= 85


@pytest.mark.parametrize(
    "codec",
    ["libx264 -g 5 -bf 0", "libx265 -x265-params keyint=5:bframes=0:vui-timing-info=0:log-level=none"],
)
def test_a_streams_rate_is_found_whether_or_not_it_is_stated(server, cli, codec):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=r=10:d=2", "-c:v", *codec.split(), "slow.mp4")
    server.play(Path("slow.mp4"), "in")
    assert cli("run", server.url("in"), "--end", 0.5, "-o", "out.y4m").status == 0
    assert b" F10:1 " in Path("out.y4m").read_bytes()[:80]
