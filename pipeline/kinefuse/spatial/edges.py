"""Quantities that spread through a picture, but not across its edges."""

from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Field
from kinefuse.kernels.compiled import helper, inlined, kernel
from kinefuse.kernels.filters import transposed
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import clipped, exp
from kinefuse.kernels.sampling import mean

REACH = 7  # pixels that smoothing spreads over flat ground
FIRMNESS = 0.28  # how much of it an edge of mean strength stops, as a logarithm
FAR = 30.0  # edges of mean strength; distances go no higher


class Edges(NamedTuple):
    """For the step to each pixel: how much of a smoothed value gets across it, and how far it is."""

    down: tuple[Field, Field]
    across: tuple[Field, Field]  # transposed


@kernel
def edges_of(luma: Field, red: Field, blue: Field) -> Edges:
    height, width = luma.shape
    down, across = np.zeros(luma.shape, np.float32), np.zeros(luma.shape, np.float32)
    for steps, back in ((down, width), (across, 1)):
        for i in range(back, height * width):
            steps.flat[i] = colour_distance(
                luma.flat[i] - luma.flat[i - back],
                red.flat[i] - red.flat[i - back],
                blue.flat[i] - blue.flat[i - back],
            )
    for y in range(height):
        across[y, 0] = 0
    unit = 4.0 + mean(across)
    return Edges(_crossing(down, unit), _crossing(transposed(across), unit))


@formula
def colour_distance(luma: float, red: float, blue: float) -> float:
    return abs(luma) + 2 * (abs(red) + abs(blue))  # chroma varies over half the range that luma does


@formula
def _crossing(step: float, unit: float) -> tuple[float, float]:
    return exp(-1 / REACH - FIRMNESS * step / unit), clipped(step / unit - 0.5, 0, FAR)


@inlined
def smoothed(plane: Field, edges: Edges) -> Field:
    """Blur, but not across edges (Gastal and Oliveira's recursive filter)."""
    return _smooth_rows(transposed(_smooth_rows(transposed(plane), edges.across[0])), edges.down[0])


@inlined
def distance(starts: Field, edges: Edges) -> Field:
    """The least sum of strong edges crossed on a path from a seed. `starts` is 0 at those, else FAR."""
    return _relax_rows(transposed(_relax_rows(transposed(starts), edges.across[1])), edges.down[1])


@helper
def down_and_up(step: int, height: int) -> tuple[int, int]:
    """The row that a step, from 1 to 2 * height - 2, updates, and the row that it comes from."""
    return (step, step - 1) if step < height else (2 * height - 2 - step, 2 * height - 1 - step)


@helper
def _smooth_rows(plane: Field, link: Field) -> Field:
    for step in range(1, 2 * len(plane) - 1):
        y, source = down_and_up(step, len(plane))
        for x in range(plane.shape[1]):
            plane[y, x] += link[max(y, source), x] * (plane[source, x] - plane[y, x])
    return plane


@helper
def _relax_rows(plane: Field, cost: Field) -> Field:
    for step in range(1, 2 * len(plane) - 1):
        y, source = down_and_up(step, len(plane))
        for x in range(plane.shape[1]):
            # A plain min would become a masked store, which is slow on AMD's processors.
            plane[y, x] += min(plane[source, x] + cost[max(y, source), x] - plane[y, x], 0.0)
    return plane
