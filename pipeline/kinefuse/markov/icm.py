"""The paper's Eq. 1, minimised by iterated conditional modes."""

import numpy as np

from kinefuse.arrays import Field, Labels
from kinefuse.kernels.compiled import (
    BATCHES,
    WORTH_SHARING,
    f32,
    i32,
    kernel,
    parallel_kernel,
    prange,
    share_of,
)


def icm(costs: Field, beta: float, sweeps: int) -> Labels:
    """Label each pixel under a Potts prior on its eight neighbours, from the likeliest labels on.

    A sweep updates even rows and then odd ones, and in a row even columns and then odd ones.
    No two pixels updated together are neighbours, so the energy never rises and the result
    does not depend on the thread count.

    Args:
        costs: float32 (classes, H, W), the negative log-likelihood of each class.
        beta: The cost of each neighbour with another label.
        sweeps: How many sweeps to make.
    """
    _, height, width = costs.shape
    bordered = np.full((height + 2, width + 2), 255, np.uint8)  # the border belongs to no class
    if height * width >= WORTH_SHARING:
        _icm(costs, f32(beta), sweeps, bordered)
    else:
        for step in range(1 + 2 * sweeps):
            _update_rows(costs, f32(beta), step, 0, height, bordered)
    return bordered[1:-1, 1:-1].copy()


@parallel_kernel
def _icm(costs: Field, beta: float, sweeps: int, bordered: Labels) -> None:
    height = costs.shape[1]
    for step in range(1 + 2 * sweeps):
        for batch in prange(BATCHES):
            top, bottom = share_of(batch, height)
            _update_rows(costs, beta, step, top, bottom, bordered)


@kernel
def _update_rows(costs: Field, beta: float, step: int, top: int, bottom: int, bordered: Labels) -> None:
    """Step 0 ignores the prior and labels every row; later steps take even and odd rows in turn."""
    classes, _, width = costs.shape
    least, best = np.empty(width, np.float32), np.empty(width, np.float32)
    columns, alike = np.empty(width + 2, np.uint8), np.empty(width, np.uint8)
    weight = beta if step else f32(0)
    for y in range(top, bottom):
        if step and y % 2 == step % 2:
            continue
        # Step 0 reads no other row, since another thread may be writing it.
        above, row, below = bordered[y + (step == 0)], bordered[y + 1], bordered[y + 2 - (step == 0)]
        for parity in range(2 if step else 1):
            least[:] = 1e30
            for k in range(classes):
                label, cost = np.uint8(k), costs[k, y]
                # One loop for each element size: mixed, they would not vectorise.
                for x in range(width + 2):
                    columns[x] = np.uint8(np.uint8(above[x] == label) + np.uint8(below[x] == label))
                for x in range(width):
                    beside = np.uint8(np.uint8(row[x] == label) + np.uint8(row[x + 2] == label))
                    alike[x] = np.uint8(columns[x] + columns[x + 1] + columns[x + 2] + beside)
                for x in range(width):
                    energy, so_far, chosen = cost[x] - weight * f32(alike[x]), least[x], best[x]
                    least[x], best[x] = min(energy, so_far), f32(k) if energy < so_far else chosen
            for x in range(width):
                new, old = np.uint8(i32(best[x])), row[x + 1]
                row[x + 1] = new if (step == 0) | (x & 1 == parity) else old
