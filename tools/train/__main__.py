"""Run from the tools folder: `python -m train --help`."""

import os

os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # each process has one core

from contextlib import closing
from copy import deepcopy
from pathlib import Path

import click
import numpy as np
import torch
from tqdm import trange

from bench.sequences import FOLDS
from train.collecting import SAMPLE, Collector
from train.fitting import Learner, Memory, Workers
from train.unet import UNet

SAVED_EVERY = 50  # rounds


@click.command(context_settings={"show_default": True})
@click.argument("footage", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--seed", default=0)
@click.option("--rounds", default=1200)
@click.option("--steps", default=60, help="In a round.")
@click.option("--batch", default=16, help="Samples in a step.")
@click.option("--rate", default=2e-3, help="The highest learning rate.")
@click.option("--start", type=click.Path(exists=True, path_type=Path), help="A network to go on from.")
@click.option("--workers", default=1, help="Processes that collect samples.")
@click.option("--memory", default=12.0, help="Gigabytes of samples to learn from, on the device.")
@click.option("--device", default="cpu", help="PyTorch's name for it, such as cuda.")
@click.option("--folds", is_flag=True, help="Also make the two networks that held-out scores come from.")
def train(
    footage: Path,
    out: Path,
    seed: int,
    rounds: int,
    steps: int,
    batch: int,
    rate: float,
    start: Path | None,
    workers: int,
    memory: float,
    device: str,
    folds: bool,
) -> None:
    """Train the likelihood on the sequences in FOOTAGE, and write OUT/likelihood.onnx."""
    if start and folds:
        raise click.UsageError("--folds cannot go with --start, whose network may have seen both folds")
    out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    collecting = Workers(Collector(footage, seed), workers, seed)
    samples = Memory(int(memory * 1e9 / SAMPLE.itemsize), device)
    first = UNet.from_onnx(start.read_bytes()) if start else UNet()
    learners = [
        Learner(deepcopy(first).to(device), without, rate, seed) for without in (None, *range(FOLDS * folds))
    ]
    with closing(collecting.rounds(learners, samples)) as fresh, trange(rounds, unit="round") as bar:
        schedule = np.linspace(0, 1, rounds * steps).reshape(rounds, -1)
        for done, progress, _ in zip(bar, schedule, fresh, strict=False):
            bar.set_postfix(loss=np.mean([learner.learn(samples, progress, batch) for learner in learners]))
            if (rounds - 1 - done) % SAVED_EVERY == 0:
                for learner in learners:
                    learner.save(out)


if __name__ == "__main__":
    train()
