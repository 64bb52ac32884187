"""Fits the weights of the default method's cues, and scores them on sequences left out of the fit.

Cues depend on earlier frames' labels, so fitting goes in rounds: run, then fit on all runs so far.
"""

from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bench.footage import Sequence
from kinefuse.arrays import Array
from kinefuse.flow.pair import PairMatcher
from kinefuse.motion.field import CUE_NAMES, MotionField
from kinefuse.motion.weights import Weights
from kinefuse.spatial.working import Exposure

Tables = tuple[Weights, Weights]

SAMPLED_FRAMES, SAMPLED_PIXELS = 30, 300
SHRINKAGE, TIE = 3e-4, 2.5e-4  # penalties on a weight's size, and on its difference between regimes
LENIENCE = 0.2  # the loss is -log(overlap + this), so that the fit gives up on no sequence
GROUP_WEIGHTS = {
    "moving": 2.5,
    "fixed": 1.8,
    "restless": 2,
    "empty": 0.25,
    "made-up": 0.4,
    "faint": 0.7,
    "deserted": 0.5,
    "distant": 0.6,
    "walkers": 0.6,
}
OTHER_GROUPS = 0.2
# Each cue may only count the way that it was meant to, which keeps the fit from exploiting one data set.
AGAINST = {"anchored", "looming", "best", "shade", "shade_nearby", "rival", "unrest", "difference_nearby"}
EITHER_WAY = {"prior", "texture"}


@dataclass(frozen=True)
class Run:
    """One sequence's score, and a sample of its pixels."""

    group: str
    name: str
    altered: str
    score: float
    cues: list[Array]  # for each table, (pixels, cues)
    shares: Array  # (pixels, regimes)
    truth: Array
    importance: Array  # the part of the sequence that each sample stands for


def run(sequence: Sequence, tables: Tables) -> Run:
    cv2.setNumThreads(1)
    random = np.random.default_rng(0)
    judged = sorted(index for index in sequence.truths if index)
    chosen = set(random.choice(judged, SAMPLED_FRAMES))
    exposure = Exposure()
    frames = (exposure.frame(picture, sequence.period) for picture in sequence.pictures)
    first = next(frames)
    matcher, field = PairMatcher(first), MotionField(first, tables)
    overlaps, samples = [(0, 1)] * (0 in sequence.truths), []
    for index, (before, now) in enumerate(pairwise(chain([first], frames)), 1):
        movers = field.update(now, matcher.match(now, before, field.belief, sequence.period)) > 0
        if index not in sequence.truths:
            continue
        truth, counts = sequence.truths[index][..., 0] > 127, sequence.truths[index][..., 1] > 127
        overlaps.append(((movers & truth).sum(), ((movers | truth) & counts).sum()))
        if index in chosen:
            samples.append(_sample(field, tables, movers | truth, sequence.truths[index], random))
    *cues, shares, truth, importance = (np.concatenate(part) for part in zip(*samples, strict=True))
    both, either = np.array(overlaps).T
    slack = (
        0.005 * movers.size * len(both) * (not truth.any())
    )  # so that a sequence without movers has a score
    by_pixel = (2 * both.sum() + slack) / (both.sum() + either.sum() + slack)
    score = (both / np.maximum(either, 1)).mean() if sequence.group == "moving" else by_pixel
    return Run(
        sequence.group, sequence.name, sequence.altered, score, cues, shares, truth, importance / len(samples)
    )


def _sample(
    field: MotionField, tables: Tables, disputed: Array, truth: Array, random: np.random.Generator
) -> list[Array]:
    """Half the pixels come from around movers, true or found, where the weights matter most."""
    near = cv2.dilate(disputed.view(np.uint8), np.ones((9, 9), np.uint8))
    chances = ((near / (near.sum() + 1) + 1 / near.size) * (truth[..., 1] > 127)).ravel()
    chances /= chances.sum()
    picks = random.choice(near.size, SAMPLED_PIXELS, p=chances)
    cues = []
    for names, values, table, side in zip(CUE_NAMES, field.cues, tables, (1, 3), strict=True):
        planes = dict(zip(names, values, strict=True), prior=np.ones(near.shape, np.float32))
        fine = (cv2.resize(planes[name], near.shape[::-1]) for name in table)
        cues.append(np.column_stack([cv2.blur(plane, (side, side)).take(picks) for plane in fine]))
    importance = 1 / (chances[picks] * near.size * SAMPLED_PIXELS)
    return [*cues, np.tile(field.shares, (SAMPLED_PIXELS, 1)), truth[..., 0].take(picks) / 255, importance]


def fitted(
    runs: list[Run], stage: int, start: Weights, without: Collection[str] = ()
) -> tuple[Weights, float]:
    """The table that maximises a soft overlap with the truth, and its loss."""
    cues = np.concatenate([run.cues[stage] for run in runs])
    shares, truth, importance = (
        np.concatenate([getattr(run, name) for run in runs]).astype(np.float32)
        for name in ("shares", "truth", "importance")
    )
    sizes = [len(run.truth) for run in runs]
    starts, groups = np.cumsum([0, *sizes[:-1]]), [run.group for run in runs]
    worth = np.array([GROUP_WEIGHTS.get(group, OTHER_GROUPS) / groups.count(group) for group in groups])
    worth /= worth.sum()
    area = np.add.reduceat(importance * truth, starts)
    slack = 0.01 * (area == 0)
    pull = importance * np.repeat(0.1 * worth / (area + 0.01), sizes).astype(np.float32)
    # Centred and scaled cues converge in a fraction of the steps; the constant cue takes up the means.
    constant = np.array([name == "prior" for name in start])
    means, scales = cues.mean(axis=0) * ~constant, np.where(constant, 1, cues.std(axis=0))[:, None]
    cues = (cues - means) / scales.T

    def loss(flat: Array) -> tuple[float, Array]:
        scaled = flat.reshape(len(start), -1)
        odds = np.einsum("nr,nr->n", cues @ scaled.astype(np.float32), shares)
        chance = expit(odds)
        both = np.add.reduceat(importance * chance * truth, starts) + slack
        either = np.add.reduceat(importance * chance * (1 - truth), starts) + area + slack
        keenness = worth * (1 + LENIENCE) / (both / either + LENIENCE) / either
        gain, cost = (
            np.repeat(part.astype(np.float32), sizes) for part in (keenness, keenness * both / either)
        )
        slope = importance * chance * (1 - chance) * (cost * (1 - truth) - gain * truth) + pull * (
            chance - truth
        )
        surprise = np.maximum(odds, 0) - np.log(np.maximum(chance, 1 - chance)) - truth * odds
        size = scaled / scales * ~constant[:, None]
        spread = size - size.mean(axis=1, keepdims=True)
        total = (
            -(1 + LENIENCE) * worth @ np.log(both / either + LENIENCE)
            + pull @ surprise
            + SHRINKAGE * (size**2).sum()
            + TIE * (spread**2).sum()
        )
        return total, (
            cues.T @ (slope[:, None] * shares) + 2 * (SHRINKAGE * size + TIE * spread) / scales
        ).ravel()

    limits = [
        (0, 0)
        if name in without
        else (None, None)
        if name in EITHER_WAY
        else (None, 0)
        if name in AGAINST
        else (0, None)
        for name in start
        for _ in start[name]
    ]
    weights = np.array(list(start.values()))
    guess = weights * scales + constant[:, None] * (means @ weights)
    best = minimize(loss, guess.ravel(), jac=True, bounds=limits, options={"maxiter": 250})
    weights = best.x.reshape(len(start), -1) / scales
    weights -= constant[:, None] * (means @ weights)
    return dict(zip(start, weights.round(2).tolist(), strict=True)), best.fun


def improved(runs: list[Run], tables: Tables) -> Tables:
    evidence, context = (fitted(runs, stage, table)[0] for stage, table in enumerate(tables))
    return evidence, context


def run_all(pool: Executor, sequences: list[Sequence], tables: Tables) -> list[Run]:
    return list(pool.map(run, sequences, repeat(tables)))


def group_scores(runs: list[Run]) -> dict[str, float]:
    real = [run for run in runs if run.altered != "backwards"]
    groups = dict.fromkeys(run.group for run in real)
    return {group: float(np.mean([run.score for run in real if run.group == group])) for group in groups}
