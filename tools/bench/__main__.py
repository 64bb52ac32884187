"""Run from the tools folder: `python -m bench --help`."""

import tempfile
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from bench import accuracy, cameras, identities, live, paper, refinement, speed
from bench.rtsp import MediaServer
from bench.sequences import MANIFEST, find_sequences
from kinefuse.flow.simoncelli import pyramid, simoncelli_flow
from kinefuse.methods.paper import brightness

existing = click.Path(exists=True, path_type=Path)


@click.group()
def bench() -> None:
    """kinefuse's benchmarks. Some need ffmpeg, mediamtx, motion or dvr-scan on PATH."""


@bench.command("accuracy")
@click.argument("folder", type=existing)
@click.argument("names", nargs=-1)
@click.option("--alone", is_flag=True, help="Leave out the peers, and the run without fusion.")
@click.option("--check", is_flag=True, help="Fail if a sequence falls below the score in sequences.toml.")
@click.option("--held-out", type=existing, help="Score with the networks that train --folds left there.")
def score(folder: Path, names: tuple[str, ...], alone: bool, check: bool, held_out: Path | None) -> None:
    """The installed kinefuse beside MOG2 and KNN, on a FOLDER of sequences, or on those groups or NAMES."""
    if check:
        dropped = [
            each.name
            for each in find_sequences(folder, [*MANIFEST["expected"]])
            if accuracy.has_dropped(each)
        ]
        if dropped:
            raise click.ClickException(f"accuracy has dropped on {', '.join(dropped)}")
    else:
        ours = partial(accuracy.held_out, held_out) if held_out else accuracy.ours
        others: dict[str, accuracy.Method] = (
            {} if alone else {"no fusion": partial(ours, window=1), **accuracy.PEERS}
        )
        accuracy.report(find_sequences(folder, names), {"kinefuse": ours, **others})


@bench.command("speed")
@click.argument("sources", type=existing, nargs=-1, required=True)
def time_everything(sources: tuple[Path, ...]) -> None:
    """Every interface beside its peer, on busy clips. The first is from a fixed camera."""
    speed.command(sources[0])
    speed.updates(sources)
    speed.parts()
    speed.cliffs()


@bench.command()
@click.argument("source", type=existing)
def scan(source: Path) -> None:
    """A scan of a long clip, beside DVR-Scan."""
    speed.scan(source)


@bench.command("live")
@click.option("--soak", is_flag=True, help="100,000 small frames and 50 reconnections.")
def time_live(soak: bool) -> None:
    """RTSP to RTSP."""
    with tempfile.TemporaryDirectory() as folder, MediaServer("mediamtx", Path(folder)) as server:
        if soak:
            live.soak(server, Path(folder), 100_000, 50)
        else:
            live.relay(server, Path(folder))


@bench.command("watch")
@click.argument("source", type=existing)
@click.option("--cameras", "counts", type=int, multiple=True, help="Try so many busy 640x360 cameras.")
@click.option("--soak", type=int, metavar="MINUTES", help="Eight cameras, whose server keeps restarting.")
def time_watch(source: Path, counts: tuple[int, ...], soak: int | None) -> None:
    """Cameras made from a busy clip, beside the Motion daemon."""
    with tempfile.TemporaryDirectory() as folder, MediaServer("mediamtx", Path(folder)) as server:
        if soak:
            cameras.soak(server, Path(folder), source, soak)
        elif counts:
            cameras.capacity(server, Path(folder), source, counts)
        else:
            cameras.cost(server, Path(folder), source)


@bench.command()
@click.argument("first", type=existing)
@click.argument("second", type=existing)
@click.argument("truth", type=existing)
def flow(first: Path, second: Path, truth: Path) -> None:
    """The paper's flow against a Middlebury .flo file."""
    before, after = (pyramid(brightness(np.asarray(cv2.imread(str(path))))) for path in (first, second))
    found = -np.moveaxis(simoncelli_flow(before, after), 0, -1)
    true = np.asarray(cv2.readOpticalFlow(str(truth)))
    known = (abs(true) < 1e9).all(axis=2)
    print(f"Mean end-point error {np.linalg.norm((found - true)[known], axis=1).mean():.3f} px")


for name, module in (("paper", paper), ("identities", identities), ("refine", refinement)):
    bench.command(name, help=module.__doc__)(module.main)

if __name__ == "__main__":
    bench()
