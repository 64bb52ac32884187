"""Training in rounds. Other processes collect new samples while this one learns from the last."""

import itertools
import multiprocessing
import tempfile
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kinefuse.arrays import Array
from kinefuse.motion.measurements import ACROSS, FINE_PLANES
from train.clips import Dice
from train.collecting import SAMPLE, SHIPPED_ONLY, STEP, Collector
from train.unet import UNet, loss_of

WEIGHT_DECAY = 0.05
WARMING, DECAYING = 0.01, 0.7  # the first part of training, over which the rate rises, and the last
SHARE = 200  # samples that each process collects in a round
AHEAD = 2  # rounds

_collector: Collector  # forked workers inherit it, with its footage and the compiled kernels


class Memory:
    """The latest samples, on the device that learns from them."""

    def __init__(self, size: int, device: str) -> None:
        self.measurements = torch.empty(
            (size, *SAMPLE["measurements"].shape), dtype=torch.int8, device=device
        )
        self.truths = torch.empty((size, *SAMPLE["truth"].shape), dtype=torch.uint8, device=device)
        self._folds, self.count = np.zeros(size, np.int8), 0

    def add(self, samples: Array) -> None:
        places = (self.count + np.arange(len(samples))) % len(self._folds)
        for store, field in ((self.measurements, "measurements"), (self.truths, "truth")):
            store[places] = torch.from_numpy(samples[field]).to(store.device)
        self._folds[places], self.count = samples["fold"], self.count + len(samples)

    def places(self, without: int | None) -> Array:
        """Of those that a network may learn from, if it is to be scored on that fold."""
        folds = self._folds[: self.count]
        return (
            np.arange(len(folds))
            if without is None
            else np.flatnonzero(~np.isin(folds, (without, SHIPPED_ONLY)))
        )


class Learner:
    def __init__(self, network: UNet, without: int | None, rate: float, seed: int) -> None:
        self.network, self.without, self._rate, self._dice = network, without, rate, Dice(seed)
        matrices = [each for each in network.parameters() if each.ndim == 2 and min(each.shape) >= 16]
        others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
        self._optimisers = (
            torch.optim.Muon(matrices, rate, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, rate, weight_decay=0),
        )

    def learn(self, memory: Memory, progress: Array, batch: int) -> float:
        """Take a step at each `progress`, from 0 to 1 over the whole of training. Returns the mean loss."""
        chosen = self._dice.generator.choice(memory.places(self.without), (len(progress), batch))
        losses = []
        for done, places in zip(
            progress.tolist(), torch.from_numpy(chosen).to(memory.truths.device), strict=True
        ):
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = self._rate * min(done / WARMING, 1, (1 - done) / DECAYING)
            losses.append(self._step(memory.measurements[places], memory.truths[places]))
        return float(torch.stack(losses).mean())

    def save(self, folder: Path) -> None:
        name = "likelihood" if self.without is None else f"without-{self.without}"
        (folder / f"{name}.onnx").write_bytes(self.network.to_onnx())

    def _step(self, measurements: Tensor, truths: Tensor) -> Tensor:
        mirror(measurements[::2], truths[::2])
        halved = measurements.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16", False)
        with torch.autocast(measurements.device.type, torch.bfloat16, enabled=halved):
            planes = measurements.permute(0, 3, 1, 2).to(torch.bfloat16 if halved else torch.float32)
            odds = self.network(planes.mul_(STEP))
        loss = loss_of(odds, truths)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        for optimiser in self._optimisers:
            optimiser.step()
        return loss.detach()


def mirror(measurements: Tensor, truths: Tensor) -> None:
    """Turn samples from left to right, in place. It makes new ones at no cost to the collectors."""
    measurements[:], truths[:] = measurements.flip(2), truths.flip(2)
    fine = measurements[..., : 4 * FINE_PLANES].unflatten(3, (-1, 2))  # a left pixel and a right one
    fine[:] = fine.flip(4)
    for channel in ACROSS:
        measurements[..., channel].neg_()


class Workers:
    """The collecting processes. They are forked, so they must be made before a GPU is used."""

    def __init__(self, collector: Collector, count: int, seed: int) -> None:
        global _collector
        _collector, self._count, self._seed = collector, count, seed
        collector.samples({None: UNet().to_onnx()}, SHARE, Dice(seed))  # compiles, once for all of them
        self._pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"))
        self._pool.submit(int).result()

    def rounds(self, learners: Sequence[Learner], memory: Memory) -> Generator[None]:
        """Adds a round's samples to the memory, and asks for more with the networks as they now are."""
        asked, numbers = deque[Future[Path]](), itertools.count(1)
        with tempfile.TemporaryDirectory() as folder, self._pool:
            while True:
                onnx = {learner.without: learner.network.to_onnx() for learner in learners}
                for number in itertools.islice(numbers, AHEAD * self._count - len(asked)):
                    file = Path(folder, f"{number}.npy")
                    asked.append(self._pool.submit(_collect, onnx, Dice(self._seed, number), file))
                for _ in range(self._count):
                    memory.add(np.load(file := asked.popleft().result(), mmap_mode="c"))
                    file.unlink()
                yield


def _collect(onnx: dict[int | None, bytes], dice: Dice, file: Path) -> Path:
    """Through a file, since unpickling so much would hold up the learning."""
    np.save(file, _collector.samples(onnx, SHARE, dice))
    return file
