import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import psutil
import pytest
from distributed import Client, LocalCluster
from helpers import about, decoded, ffmpeg, probe, program, records, save, spans, until

from bench.rtsp import free_port
from kinefuse.methods.auto import AutoMethod
from kinefuse.options import Options
from kinefuse.synthetic import Mover, Scene
from kinefuse_app.scan.checkpoint import digest, fingerprint
from kinefuse_app.scan.chunk import Chunk, scan_chunk
from kinefuse_app.scan.workers import WorkerError, Workers
from kinefuse_stream.reading.frames import ReadOptions
from kinefuse_stream.reading.splicing import Piece
from kinefuse_stream.writing.video import save_video

VISITS = [(10, 11), (33, 37), (50, 60)]  # brief; across the seam at 35 s; small and slow


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    movers = [
        Mover([(10, -0.06, 0.5), (10.5, 0.35, 0.5), (11, -0.06, 0.5)]),
        Mover([(33, -0.06, 0.4), (37, 1.4, 0.6)], colour=(180, 80, 40)),
        Mover([(50, -0.025, 0.7), (55, 0.2, 0.7), (60, -0.025, 0.7)], (0.045, 0.09), (30, 30, 30)),
    ]
    scene, path = (
        Scene(movers, (256, 192), seconds=70, fps=10, props=5),
        tmp_path_factory.mktemp("long") / "long.mp4",
    )
    save_video(path, (picture for picture, _ in scene), scene.fps, 20)
    return path


def stored_chunks():
    return [path for path in Path().glob(".kinefuse-scan-*/*.json") if path.name != "job.json"]


def test_scan_agrees_with_run(long, cli):
    cli("run", long, "--events", "run.jsonl")
    done = cli("scan", long, "--events", "scan.jsonl")
    assert (done.status, len(done.out.splitlines())) == (0, 4)
    assert "3 motion events in 1 file" in done.err
    assert spans(records("run.jsonl")) == about(VISITS, 1)
    assert spans(records("scan.jsonl")) == about(spans(records("run.jsonl")), 0.5)
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("clock", [False, True])
def test_quiet_footage_hardly_wakes_the_segmenter(monkeypatch, clock):
    scene, seen, advance = Scene(seconds=40, fps=5, noise=3), [], AutoMethod.step
    stamped = (
        cv2.putText(p, f"{n // 5 % 10}.{n % 5 * 2}" * clock, (9, 20), 0, 0.4, (255, 255, 255))
        for n, (p, _) in enumerate(scene)
    )
    save_video(Path("quiet.mp4"), stamped, scene.fps)
    monkeypatch.setattr(AutoMethod, "step", lambda *frame, **more: seen.append(1) or advance(*frame, **more))
    found = scan_chunk(Chunk((Piece("quiet.mp4", ReadOptions(skim=True)),), 0, Options()))
    assert (found.events, found.reached) == ([], 40)
    assert len(seen) <= 52 + 50 * clock  # of 200


@pytest.mark.parametrize(("line", "least", "most"), [((), 25, 50), (["0.5,1 0.5,0"], 75, 90)])
def test_a_plain_event_is_skimmed_unless_crossings_are_counted(monkeypatch, line, least, most):
    walker, seen, advance = Mover([(0, -0.06, 0.5), (6, 1.4, 0.5)]), [], AutoMethod.step
    save("busy.mp4", Scene([walker], (256, 192), seconds=6, fps=15))
    monkeypatch.setattr(AutoMethod, "step", lambda *frame, **more: seen.append(1) or advance(*frame, **more))
    found = scan_chunk(Chunk((Piece("busy.mp4", ReadOptions(skim=True)),), 0, Options(line=line)))
    assert spans(found.events) == about([(0, 6)], 0.5)
    assert least <= len(seen) <= most  # of 90


def test_input_that_cannot_seek_is_read_straight_through(long, cli):
    ffmpeg("-i", long, "-c", "copy", "bare.h264")
    ffmpeg("-i", long, "-c", "copy", "once.ts")
    Path("twice.ts").write_bytes(Path("once.ts").read_bytes() * 2)
    assert cli("scan", "bare.h264", "twice.ts", "--fps", 10, "--events", "e.jsonl").status == 0
    assert spans(records("e.jsonl")) == about(VISITS + VISITS + [(a + 70, b + 70) for a, b in VISITS], 1)


def test_a_bad_file_is_named_and_the_rest_go_on(clip, cli):
    for folder in ("in/a", "in/b"):
        Path(folder).mkdir(parents=True)
        shutil.copy(clip, f"{folder}/same.mp4")
    Path("in/a/empty.mp4").touch()
    Path("in/notes.txt").write_text("not video")
    done = cli("scan", "in", "in/*/same.mp4", "--events", "e.jsonl", "--clips", "clips", "--overlay")
    assert done.status == 3
    assert "in/a/empty.mp4: the file is empty" in done.err
    found = [(record["source"], record["type"]) for record in records("e.jsonl")]
    assert found == [
        ("in/a/empty.mp4", "unreadable"),
        ("in/a/same.mp4", "motion"),
        ("in/b/same.mp4", "motion"),
    ]
    assert {path.name[:6]: len(decoded(path)) for path in Path("clips").iterdir()} == {
        "a-same": 50,
        "b-same": 50,
    }
    assert cli("scan", "in/a/empty.mp4").status == 1


def test_a_clip_is_a_copy_with_its_sound(long, cli):
    name = "<img src=x onerror=alert(1)> #1 é.mp4"
    ffmpeg("-i", long, "-f", "lavfi", "-i", "sine=d=70:r=8000", "-c:v", "copy", f"file:{name}")
    assert cli("scan", name, "--clips", "clips", "--report", "report.html").status == 0
    clips = sorted(Path("clips").iterdir())
    streams = probe(clips[1])
    assert 9.7 <= float(streams["video"]["duration"]) <= 12.5
    assert float(streams["audio"]["duration"]) == pytest.approx(float(streams["video"]["duration"]), abs=0.4)
    original = {picture.tobytes() for picture in decoded(long)[250:450]}
    assert all(picture.tobytes() in original for picture in decoded(clips[1]))


@pytest.mark.parametrize("change", [None, "file", "options"])
def test_a_killed_scan_carries_on_unless_something_changed(long, cli, spawn, change):
    names = [shutil.copy(long, name) for name in ("a.mp4", "b.mp4")]
    command = ["scan", *names, "--events", "e.jsonl", "--jobs", 1]
    process = spawn(*command)
    until(stored_chunks)
    workers = psutil.Process(process.pid).children()
    process.kill()
    until(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers))
    if change == "file":
        for name in names:
            os.utime(name)
    done = cli(*command, *["--sensitivity", 0.55, "-y"] * (change == "options"))
    assert done.status == 0
    assert ("by an earlier run" in done.err) == (change is None)
    assert spans(records("e.jsonl")) == about(VISITS * 2, 1)
    assert not list(Path().glob(".*"))


def test_a_scan_left_by_the_release_is_redone(long, cli):
    """The folder is as commit 10119b8 wrote it, with findings that would show if they were read."""
    events, settings = Path("e.jsonl").absolute(), "d3e105c23173fcf56e1ef921"
    folder = Path(f".kinefuse-scan-{digest([events])[:8]}")
    folder.mkdir()
    job = digest([str(long)], [events], settings, False)
    (folder / "job.json").write_text(json.dumps({"format": 1, "job": job}))
    stored = {
        "events": [{"type": "motion", "start": 1.0, "end": 2.0, "reason": None}],
        "reached": 35.0,
        "activity": [],
    }
    (folder / f"{digest(fingerprint(str(long)), 0.0, 35.0, settings)}.json").write_text(json.dumps(stored))
    events.touch()
    assert cli("scan", long, "--events", events).status == 0
    assert spans(records(events)) == about(VISITS, 1) and not folder.exists()


def test_a_unit_that_kills_its_worker_costs_no_other():
    workers = Workers(2, None)
    try:
        outcomes = dict(workers.each(eval, ["1", "__import__('os')._exit(1)", "2", "3"]))
    finally:
        workers.close()
    assert [outcomes.pop(unit) for unit in "123"] == [1, 2, 3]
    assert [type(outcome) for outcome in outcomes.values()] == [WorkerError]


def test_a_cluster_loses_nothing_to_a_killed_worker(long, spawn, cli):
    names = [shutil.copy(long, f"{n}.mp4") for n in range(3)]
    cli("scan", *names, "--events", "local.jsonl")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        pids = client.run(os.getpid)
        process = spawn("scan", *names, "--events", "cluster.jsonl", "--cluster", cluster.scheduler_address)
        busy = until(
            lambda: [worker for worker, tasks in client.processing().items() if "scan_chunk" in str(tasks)]
        )
        os.kill(pids[busy[0]], signal.SIGKILL)
        assert process.wait() == 0
    assert records("cluster.jsonl") == records("local.jsonl")
    assert len(records("local.jsonl")) == 9


def test_a_folder_is_searched_whole_and_says_what_it_left(clip, cli, caplog):
    for folder in ("in/stills", "elsewhere"):
        Path(folder).mkdir(parents=True)
    for name in ("in/a.3g2", "in/b.MOD", "in/c.unheard-of", "elsewhere/d.mp4"):
        shutil.copy(clip, name)
    ffmpeg("-i", clip, "in/stills/%d.jpg")
    Path("in/notes.txt").write_text("not video")
    for name, target in (("linked", "../elsewhere"), ("again", "."), ("loop.mp4", "loop.mp4"), ("gone", "x")):
        Path("in", name).symlink_to(target)
    with caplog.at_level("INFO", "kinefuse"):
        assert cli("scan", "in", "--events", "e.jsonl").status == 3
    assert "in/notes.txt" in caplog.text
    assert {record["source"]: record["type"] for record in records("e.jsonl")} == {
        **{f"in/{name}": "motion" for name in ("a.3g2", "b.MOD", "c.unheard-of", "linked/d.mp4", "stills")},
        **{f"in/{name}": "unreadable" for name in ("gone", "loop.mp4")},
    }


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("scan in", 3), ("scan in/shut/a.mp4", 1), ("run in/shut", 1), ("run in/a.mp4 -o in/shut/a/b.mp4", 1)],
)
def test_a_folder_that_may_not_be_entered_is_named(clip, arguments, status):
    Path("in/shut").mkdir(parents=True)
    shutil.copy(clip, "in/a.mp4")
    Path("in/shut").chmod(0)
    as_a_user = (
        [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    )
    command = [*as_a_user, sys.executable, "-m", "kinefuse_app", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    Path("in/shut").chmod(0o700)
    assert done.returncode == status and "Traceback" not in done.stderr
    assert "in/shut" in done.stderr and "Permission denied" in done.stderr


def dask(role, *arguments, kinefuse=True):
    hidden = "" if kinefuse else "sys.modules['kinefuse_app'] = None;"
    code = f"import sys; {hidden} from distributed.cli.dask_{role} import main; main()"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(
        [sys.executable, "-c", code, "--host", "127.0.0.1", "--no-dashboard", *arguments], **quiet
    )


def test_a_clusters_troubles_get_one_line(clip, spawn):
    port = free_port()
    address, processes = f"tcp://127.0.0.1:{port}", []
    processes.append(
        dask("scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0", kinefuse=False)
    )
    try:
        scan = spawn("scan", clip, "--cluster", address)
        assert b"has no workers" in scan.stderr.readline()
        processes.append(dask("worker", address, "--no-nanny", kinefuse=False))
        assert scan.wait() == 1 and b"a worker lacks this kinefuse" in scan.stderr.readline()
        processes[-1].kill()
        scan = spawn("scan", clip, "--cluster", address)
        assert b"has no workers" in scan.stderr.readline()
        processes.append(dask("worker", address, "--no-nanny"))
        assert scan.wait() == 0 and b"1 motion event" in scan.stderr.read()
        processes[-1].kill()
        scan = spawn("scan", clip, "--cluster", address)
        assert b"has no workers" in scan.stderr.readline()
        processes[0].kill()
        assert scan.wait() == 1
        assert [b"scheduler has gone" in line for line in scan.stderr] == [True]
    finally:
        for process in processes:
            with process:
                process.kill()
