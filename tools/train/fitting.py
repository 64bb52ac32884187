"""One stage of training. A second process collects new samples while this one learns from the last."""

import multiprocessing
import os
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import torch

from bench import sequences
from train.clips import Dice
from train.collecting import STEP, Collector, Samples
from train.unet import UNet, loss_of

FRESH, STEPS, BATCH = 800, 240, 16  # in a round: samples collected; steps taken, and the samples in each
REMEMBERED = 40  # rounds, of 300 MB each
WEIGHT_DECAY = 0.03
DECAYING = 0.8  # the last part of a stage, over which the learning rate falls to nothing


def fit(network: UNet, real: Sequence[sequences.Sequence], rounds: int, rate: float, seed: int) -> None:
    torch.set_num_threads(1)
    matrices = [each for each in network.parameters() if each.ndim == 2 and each is not network.head.weight]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    optimisers = (
        torch.optim.Muon(matrices, rate, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    )
    memory, dice, began = deque[Samples](maxlen=REMEMBERED), Dice(seed), time.monotonic()
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as collector:
        memory.extend(
            collector.submit(_collect, tuple(real), network.to_onnx(), seed, -n).result() for n in (1, 2)
        )
        for done in range(rounds):
            fresh = collector.submit(_collect, tuple(real), network.to_onnx(), seed, done)
            losses, steps = [], min(STEPS, 40 * len(memory))
            for step in range(steps):
                progress = done + (step + 1) / steps
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = rate * min(
                        progress, 1, (1 - progress / rounds) / DECAYING
                    )
                losses.append(_learn(network, optimisers, memory, dice))
            memory.append(fresh.result())
            minutes = (time.monotonic() - began) / 60
            print(f"round {done + 1} of {rounds}: loss {np.mean(losses):.3f}, {minutes:.1f} min", flush=True)


def _learn(
    network: UNet, optimisers: Sequence[torch.optim.Optimizer], memory: Sequence[Samples], dice: Dice
) -> float:
    chosen = [(memory[dice.below(len(memory))], dice.below(FRESH)) for _ in range(BATCH)]
    measurements = torch.from_numpy(np.array([samples.measurements[n] for samples, n in chosen]))
    truths = torch.from_numpy(np.array([samples.truths[n] for samples, n in chosen]))
    halved = torch.cpu.get_capabilities().get("avx512_bf16", False)  # where it is native, it halves the time
    with torch.autocast("cpu", enabled=halved):
        planes = measurements.permute(0, 3, 1, 2).to(torch.bfloat16 if halved else torch.float32)
        odds = network(planes.mul_(STEP))
    loss = loss_of(odds, truths)
    network.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
    for optimiser in optimisers:
        optimiser.step()
    return float(loss.detach())


@cache
def _collector(real: tuple[sequences.Sequence, ...], seed: int) -> Collector:
    return Collector(real, seed)


def _collect(real: tuple[sequences.Sequence, ...], onnx: bytes, seed: int, number: int) -> Samples:
    return _collector(real, seed).samples(onnx, FRESH, Dice(seed, number + 2))
