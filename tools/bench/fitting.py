"""Fitting and ablation of the default method's motion field, before fusion."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from pprint import pformat

from bench import footage
from bench.fit import Run, fitted, group_scores, improved, run_all
from kinefuse.motion.weights import CONTEXT, EVIDENCE

ROUNDS = 4
SHIPPED = (EVIDENCE, CONTEXT)


def _sequences(folders: Sequence[Path]) -> list[footage.Sequence]:
    real = [sequence for folder in folders for sequence in footage.load(folder)]
    copies = [copy for seed, sequence in enumerate(real) for copy in footage.altered_copies(sequence, seed)]
    return [*real, *copies, *footage.made_up(), *footage.deserted(), *footage.walkers()]


def _pool() -> ProcessPoolExecutor:
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))


def _row(title: str, runs: list[Run]) -> None:
    print(
        f"| {title} |",
        " | ".join(f"{group} {score:.3f}" for group, score in group_scores(runs).items()),
        "|",
        flush=True,
    )


def refit(folders: Sequence[Path]) -> None:
    """Fit the cues' weights, and print the tables for weights.py."""
    sequences, tables, seen = _sequences(folders), SHIPPED, list[Run]()
    with _pool() as pool:
        for done in range(ROUNDS):
            runs = run_all(pool, sequences, tables)
            _row(f"round {done}", runs)
            seen += runs
            tables = improved(seen, tables)
    for name, table in zip(("EVIDENCE", "CONTEXT"), tables, strict=True):
        print(
            f"{name}: Weights = {pformat({cue: tuple(row) for cue, row in table.items()}, sort_dicts=False)}"
        )


def ablation(folders: Sequence[Path]) -> None:
    """Refit each stage without each of its cues, and print how much its loss rises."""
    with _pool() as pool:
        runs = run_all(pool, _sequences(folders), SHIPPED)
    for stage, table in enumerate(SHIPPED):
        whole = fitted(runs, stage, table)[1]
        for cue in (cue for cue in table if cue != "prior"):
            print(f"| {cue} | {1000 * (fitted(runs, stage, table, [cue])[1] - whole):.1f} |", flush=True)
