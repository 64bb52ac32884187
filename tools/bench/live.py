"""RTSP in and out: drops, delay, recovery, and a soak."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

import kinefuse
from bench.rtsp import MediaServer
from bench.timing import busy_scene, pictures_of, to_and_fro, whole_process
from kinefuse.runner.sinks import Sink, VideoSink
from kinefuse.runner.stats import RunStats
from kinefuse_app.outputs import Outputs, prepare_run
from kinefuse_stream.reading.frames import Frame, ReadOptions
from kinefuse_stream.writing.formats import choose_format
from kinefuse_stream.writing.video import save_video

SECONDS = 20


@dataclass(frozen=True, kw_only=True)
class _TimedOutputs(Outputs):
    """Notes how long after its decoding each frame has been sent."""

    delays: list[float] = field(default_factory=list)

    def opened(self, segmenter: kinefuse.Segmenter, stats: RunStats, claims: ExitStack) -> Iterator[Sink]:
        delays, (url,) = self.delays, self.output

        class Timed(VideoSink):
            def frame(self, frame: Frame, result: kinefuse.Result) -> None:
                super().frame(frame, result)
                delays.append(time.monotonic() - frame.arrived)

        yield Timed(url, choose_format(url), "overlay", stats.info, watched=True)


def _camera_clip(folder: Path, size: tuple[int, int], fps: int) -> Path:
    """As cameras encode: a keyframe every 30 frames, and no B-frames."""
    raw, clip = folder / "raw.mp4", folder / f"{size[1]}.mp4"
    save_video(raw, to_and_fro(pictures_of(busy_scene(size)), 118), fps)
    whole_process(["ffmpeg", "-y", "-i", raw, "-preset", "veryfast", "-bf", "0", "-g", "30", clip])
    return clip


def relay(server: MediaServer, folder: Path) -> None:
    for size in ((1920, 1080), (1280, 720)):
        server.play(_camera_clip(folder, size, 30), "in")
        outputs = _TimedOutputs(output=[server.url("out")])
        run = prepare_run(server.url("in"), ReadOptions(end=SECONDS), kinefuse.Segmenter(), outputs)
        run.process()
        dropped, (median, worst) = run.stats.dropped(), 1000 * np.percentile(outputs.delays, [50, 99])
        print(
            f"{size[1]}p30: {dropped / (dropped + len(outputs.delays)):.1%} dropped;"
            f" delay {median:.0f} ms, 99th percentile {worst:.0f} ms"
        )
        server.kill()
        server.start()
    waits = _recoveries(server, folder / "720.mp4", 5, 30, lambda _: None)
    print(f"Back {max(waits):.1f} s after the server, at worst of 5.")


def soak(server: MediaServer, folder: Path, frames: int, reconnections: int) -> None:
    me = psutil.Process()

    def report(seen: int) -> None:
        if seen % (frames // 10) == 0:
            print(
                f"| {seen:,} | {me.memory_info().rss / 2**20:.0f} MB | {me.num_threads()} | {me.num_fds()} |",
                flush=True,
            )

    print("| Frames | Memory | Threads | Descriptors |\n|---|---|---|---|")
    _recoveries(server, _camera_clip(folder, (128, 96), 400), reconnections, frames // reconnections, report)


def _recoveries(
    server: MediaServer, clip: Path, count: int, frames: int, on_frame: Callable[[int], None]
) -> list[float]:
    """Restart the server after every so many frames. Returns how long each return took."""
    returns, waits = list[float](), []

    def restart() -> None:
        server.kill()
        time.sleep(2 * (len(returns) % 2))  # long enough, every other time, for the retries to slow down
        server.start()
        server.play(clip, "in")
        returns.append(time.monotonic())

    server.play(clip, "in")
    with closing(kinefuse.segment(server.url("in"))) as results:
        for seen, result in enumerate(results, 1):
            if any(event.type == "signal-restored" for event in result.events):
                waits.append(time.monotonic() - returns[-1])
            on_frame(seen)
            if len(waits) == count:
                break
            if seen % frames == 0:
                threading.Thread(target=restart).start()
    return waits
