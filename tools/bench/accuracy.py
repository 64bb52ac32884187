"""Masks at full size against ground truth, for kinefuse and for OpenCV's subtractors."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from unittest import mock

import cv2
import numpy as np

import kinefuse
from bench.sequences import MANIFEST, MOVING, NOT_JUDGED, Sequence, frames_of
from kinefuse.arrays import Array

TOLERANCE = 0.02  # by which a sequence may fall below its expected score; processors round differently
EDGE_REACH = 0.003  # of the diagonal

type Method = Callable[[Sequence], Iterable[Array]]


class Scores(NamedTuple):
    jaccard: float  # J: the mean over frames of intersection over union
    f_measure: float  # F: of all judged pixels
    edge: float  # the mean over frames of the boundary F-measure (Perazzi et al., 2016)

    def headline(self, group: str) -> float:
        return self.jaccard if group == "moving" else self.f_measure


def ours(sequence: Sequence, window: int | Literal["auto"] = "auto") -> Iterator[Array]:
    return (result.labels > 0 for result in kinefuse.segment(sequence.source, window=window))


def held_out(networks: Path, sequence: Sequence, window: int | Literal["auto"] = "auto") -> Iterator[Array]:
    """With the network that `python -m train --folds` made without this sequence."""
    with mock.patch(
        "kinefuse.motion.network.shipped", (networks / f"without-{sequence.fold}.onnx").read_bytes
    ):
        yield from ours(sequence, window)


def subtracted(create: Callable[..., cv2.BackgroundSubtractor], sequence: Sequence) -> Iterator[Array]:
    """At the peers' best: opened and closed, and with shadows dropped only where that helps them."""
    subtractor = create(detectShadows=sequence.group == "fixed")
    for frame in frames_of(sequence.source):
        mask: Array = (subtractor.apply(frame.picture) == 255).astype(np.uint8)
        for operation, side in ((cv2.MORPH_OPEN, 3), (cv2.MORPH_CLOSE, 9)):
            mask = cv2.morphologyEx(
                mask, operation, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
            )
        yield mask > 0


PEERS: dict[str, Method] = {
    "MOG2": partial(subtracted, cv2.createBackgroundSubtractorMOG2),
    "KNN": partial(subtracted, cv2.createBackgroundSubtractorKNN),
}


def scored(sequence: Sequence, masks: Iterable[Array]) -> Scores:
    rows = []
    for index, mask in enumerate(masks):
        if (truth := sequence.truth(index)) is not None:
            found, true = mask & (truth != NOT_JUDGED), truth == MOVING
            rows.append((np.count_nonzero(found & true), np.count_nonzero(found | true), _edge(found, true)))
    if len(rows) != len(sequence.judged):
        raise ValueError(
            f"{sequence.name}: only {len(rows)} of {len(sequence.judged)} judged frames have a mask"
        )
    shared, union, edge = np.array(rows, float).T
    overlaps = np.where(union > 0, shared / np.maximum(union, 1), 1)
    return Scores(overlaps.mean(), 2 * shared.sum() / max(shared.sum() + union.sum(), 1), edge.mean())


def _edge(found: Array, true: Array) -> float:
    reach = int(np.ceil(EDGE_REACH * np.hypot(*true.shape)))
    disc = (np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach).astype(np.uint8)
    square = np.ones((3, 3), np.uint8)
    one, other = (mask.view(np.uint8) - cv2.erode(mask.view(np.uint8), square) for mask in (found, true))
    if not one.any() or not other.any():
        return float(one.any() == other.any())
    precision, recall = (cv2.dilate(b, disc)[a > 0].mean() for a, b in ((one, other), (other, one)))
    return float(2 * precision * recall / (precision + recall)) if precision else 0.0


def report(sequences: list[Sequence], methods: dict[str, Method]) -> None:
    """Print a Markdown table, with the mean of each group."""
    print("| J, F, edge |", " | ".join(methods), "|\n|---|" + "---|" * len(methods))
    groups: dict[str, list[list[Scores]]] = {}
    for sequence in sequences:
        row = [scored(sequence, method(sequence)) for method in methods.values()]
        groups.setdefault(sequence.group, []).append(row)
        _print_row(sequence.name, row)
    for group, rows in groups.items():
        _print_row(f"**{group}**", np.mean(rows, axis=0))


def _print_row(name: str, cells: Iterable[Iterable[float]]) -> None:
    print(f"| {name} |", " | ".join(", ".join(f"{x:.3f}" for x in cell) for cell in cells), "|", flush=True)


def has_dropped(sequence: Sequence) -> bool:
    score = scored(sequence, ours(sequence)).headline(sequence.group)
    expected = MANIFEST["expected"][sequence.name]
    print(f"{sequence.name}: {score:.3f}, expected {expected:.3f}")
    return bool(score < expected - TOLERANCE)
