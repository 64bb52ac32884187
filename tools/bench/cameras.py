"""`kinefuse watch` over RTSP: its cost beside Motion's, how many cameras it holds, and a soak."""

import contextlib
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import psutil

from bench.rtsp import MediaServer, free_port
from bench.timing import KINEFUSE, whole_process

SETTLING, SECONDS = 15, 40


def _camera_clip(source: Path, clip: Path, size: str, fps: int, busy: float) -> Path:
    """So many seconds of the source, and then its last frame until there are 40, with a sensor's noise."""
    filters = (
        f"trim=0:{busy},fps={fps},scale={size},tpad=stop_mode=clone:stop_duration=40,noise=alls=4:allf=t"
    )
    coding = ["-preset", "veryfast", "-bf", "0", "-g", str(2 * fps), "-crf", "24", "-an", "-t", "40"]
    whole_process(["ffmpeg", "-y", "-stream_loop", "-1", "-i", source, "-vf", filters, *coding, clip])
    return clip


@contextlib.contextmanager
def _running(command: Sequence[str | Path]) -> Iterator[psutil.Process]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(SETTLING)
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def _watching(
    folder: Path, url: str, count: int, port: int
) -> contextlib.AbstractContextManager[psutil.Process]:
    cameras = "".join(f'[cameras.c{n}]\nsource = "{url}"\n' for n in range(count))
    (folder / "cameras.toml").write_text(f"serve = {port}\nkeep_gb = 0.2\n{cameras}")
    return _running([*KINEFUSE, "watch", folder / "cameras.toml"])


def _load(process: psutil.Process) -> float:
    """Per cent of a core."""
    return float(process.cpu_percent(SECONDS))


def _megabytes(process: psutil.Process) -> float:
    return float(process.memory_info().rss / 1e6)


def _totals(port: int) -> dict[str, Any]:
    with urlopen(f"http://127.0.0.1:{port}/status") as response:
        cameras = json.load(response)["cameras"]
    return {key: sum(camera[key] for camera in cameras) for key in ("frames", "dropped")}


def cost(server: MediaServer, folder: Path, source: Path) -> None:
    server.play(_camera_clip(source, folder / "large.mp4", "1920:1080", 15, 4), "large")
    url, memory = server.url("large"), {}
    for count in (1, 4):
        with _watching(folder, url, count, free_port()) as process:
            load, memory[count] = _load(process) / count, _megabytes(process)
        print(f"watch, {count} cameras: {load:.1f}% of a core each, {memory[count]:.0f} MB", flush=True)
    print(f"Each further camera: {(memory[4] - memory[1]) / 3:.0f} MB")
    settings = (
        f"netcam_url {url}\nwidth 1920\nheight 1080\nframerate 15\nmovie_output off\npicture_output off\n"
    )
    (folder / "motion.conf").write_text(f"{settings}target_dir {folder}\n")
    peers: dict[str, list[str | Path]] = {
        "Motion, detecting only": ["motion", "-n", "-c", folder / "motion.conf"],
        "decoding alone": [
            "ffmpeg",
            "-nostdin",
            "-threads",
            "1",
            "-rtsp_transport",
            "tcp",
            "-i",
            url,
            "-f",
            "null",
            "-",
        ],
    }
    for name, command in peers.items():
        with _running(command) as process:
            print(f"{name}: {_load(process):.1f}%", flush=True)


def capacity(server: MediaServer, folder: Path, source: Path, counts: Sequence[int]) -> None:
    server.play(_camera_clip(source, folder / "small.mp4", "640:360", 10, 40), "small")
    for count in counts:
        with _watching(folder, server.url("small"), count, port := free_port()) as process:
            before, load, after = _totals(port), _load(process), _totals(port)
        frames, dropped = (after[key] - before[key] for key in after)
        print(
            f"{count} busy cameras: {frames:,} frames, {dropped} dropped, {load:.0f}% of a core", flush=True
        )


def soak(server: MediaServer, folder: Path, source: Path, minutes: int) -> None:
    """Eight cameras, whose server restarts every minute."""
    clip = _camera_clip(source, folder / "small.mp4", "640:360", 10, 10)
    server.play(clip, "small")
    with _watching(folder, server.url("small"), 8, free_port()) as process:
        print("| Minute | Memory | Threads | Descriptors |\n|---|---|---|---|")
        for minute in range(1, minutes + 1):
            server.kill()
            server.start()
            server.play(clip, "small")
            time.sleep(60)
            counts = f"{process.num_threads()} | {process.num_fds()}"
            print(f"| {minute} | {_megabytes(process):.0f} MB | {counts} |", flush=True)
