"""Run from the tools folder: `python -m train --help`."""

from collections.abc import Sequence
from pathlib import Path

import click
import torch

from bench import sequences
from train.fitting import fit
from train.unet import UNet

TRAINING = "training"  # the group that the first stage uses; the other groups are held out of it
FIRST_RATE, LATER_RATE = 2e-3, 7e-4


@click.command()
@click.argument("footage", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--rounds", default=170, show_default=True, help="Of the first stage; the others take a twentieth."
)
@click.option("--folds", is_flag=True, help="Also make the two networks that held-out scores come from.")
def train(footage: Path, out: Path, seed: int, rounds: int, folds: bool) -> None:
    """Train the likelihood on the sequences in FOOTAGE, and write OUT/likelihood.onnx.

    A stage that is already in OUT is not done again.
    """
    out.mkdir(parents=True, exist_ok=True)
    everything = sequences.find_sequences(footage)
    first = [each for each in everything if each.group == TRAINING]

    def stage(name: str, real: Sequence[sequences.Sequence], *, from_scratch: bool = False) -> None:
        if (out / f"{name}.pt").exists():
            return
        torch.manual_seed(seed)
        network = UNet()
        if from_scratch:
            fit(network, real, rounds, FIRST_RATE, seed)
        else:
            network.load_state_dict(start := torch.load(out / "first.pt"))
            fit(network, real, max(rounds // 20, 2), LATER_RATE, seed + 1)
            # So short a stage overfits; half way back is better (Wortsman et al., "WiSE-FT", 2022).
            network.load_state_dict(
                {key: (start[key] + own) / 2 for key, own in network.state_dict().items()}
            )
        (out / f"{name}.onnx").write_bytes(network.to_onnx())
        torch.save(network.state_dict(), out / f"{name}.pt")

    stage("first", first, from_scratch=True)
    for fold in range(sequences.FOLDS * folds):
        stage(f"without-{fold}", [each for each in everything if each in first or each.fold != fold])
    stage("likelihood", everything)


if __name__ == "__main__":
    train()
