"""Simoncelli's Bayesian Lucas-Kanade flow, iterated in a pyramid."""

import cv2
import numpy as np

from kinefuse.arrays import Field, Labels, Picture
from kinefuse.kernels.compiled import (
    BATCHES,
    WORTH_SHARING,
    f32,
    inlined,
    kernel,
    parallel_kernel,
    prange,
    share_of,
)
from kinefuse.kernels.filters import BOX_7, blurred
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.sampling import in_view, origins_of, quantile, remap

WINDOW = BOX_7  # as in the paper
COARSEST_SIDE = 12  # pixels; the pyramid grows with the frame, since motion does
COARSE_ITERATIONS, FINE_ITERATIONS = 3, 1  # the finest level starts close, and costs the most
GRADIENT_NOISE = 0.01  # s1, in square pixels: the error of a constraint that grows with contrast
SENSOR_NOISE = 4.0  # s2, in square grey levels
PRIOR_PRECISION = 0.5  # per square pixel; holds flat ground to what the coarser level found
CLEARLY_BETTER = 1.6  # any flow can seem 1.3 times better than none, as interpolation smooths the noise
_BRIDGE = np.ones((2 * len(WINDOW) + 1,) * 2, np.uint8)


def pyramid(grey: Picture) -> list[Field]:
    """Ever smaller float32 copies of a grey picture, the finest first. A tiny picture is padded."""
    below, beside = (max(len(WINDOW) - side, 0) for side in grey.shape)
    levels: list[Field] = [
        cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE).astype(np.float32)
    ]
    while min(levels[-1].shape) >= 2 * COARSEST_SIDE:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def simoncelli_flow(current: list[Field], previous: list[Field]) -> Field:
    """The motion since the previous frame, (2, H, W) in pixels, on the current frame's grid."""
    flow = np.zeros((2, *current[-1].shape), np.float32)
    for now, before in zip(current[::-1], previous[::-1], strict=True):
        if flow.shape[1:] != now.shape:
            coarse, flow = 2 * flow, np.empty((2, *now.shape), np.float32)
            for axis in range(2):
                cv2.resize(coarse[axis], now.shape[::-1], flow[axis])
        for _ in range(FINE_ITERATIONS if now is current[0] else COARSE_ITERATIONS):
            flow = iterate(now, before, flow)
        flow = _without_halos(now, before, flow)
    return flow


def _without_halos(now: Field, before: Field, flow: Field) -> Field:
    """Windows spread a mover's flow over flat ground. Put the commonest flow back where it fits as well."""
    step = max(min(now.shape) // 40, 1)
    u, v = (quantile(plane[::step, ::step].copy(), 0.5) for plane in flow)
    shift = np.array([[1, 0, u], [0, 1, v]])
    shifted = cv2.warpAffine(before, shift, now.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    moves = _clearly_moves(now, shifted, remap(before, *origins_of(flow[0], flow[1])))
    # A plain body shows its motion only at its ends, so what lies between those keeps its flow.
    _reset(flow, cv2.morphologyEx(moves, cv2.MORPH_CLOSE, _BRIDGE, borderType=cv2.BORDER_REPLICATE), u, v)
    return flow


@kernel
def _clearly_moves(now: Field, shifted: Field, warped: Field) -> Labels:
    advantage, moves = blurred(_advantage(now, shifted, warped), WINDOW), np.empty(now.shape, np.uint8)
    for i in range(moves.size):
        moves.flat[i] = advantage.flat[i] > 0
    return moves


@kernel
def _reset(flow: Field, kept: Labels, u: float, v: float) -> None:
    for plane, common in ((flow[0], f32(u)), (flow[1], f32(v))):
        for i in range(plane.size):
            own = plane.flat[i]
            plane.flat[i] = own if kept.flat[i] else common


@formula
def _advantage(now: float, shifted: float, warped: float) -> float:
    return abs(now - shifted) - CLEARLY_BETTER * abs(now - warped)


def iterate(now: Field, before: Field, flow: Field) -> Field:
    """One Gauss-Newton step: the posterior mean of the flow in each window."""
    better = np.empty_like(flow)
    if now.size >= WORTH_SHARING:
        _iterate(now, before, flow, better)
    else:
        _iterate_rows(now, before, flow, (0, len(now)), better)
    return better


@parallel_kernel
def _iterate(now: Field, before: Field, flow: Field, better: Field) -> None:
    for batch in prange(BATCHES):
        _iterate_rows(now, before, flow, share_of(batch, len(now)), better)


@kernel
def _iterate_rows(now: Field, before: Field, flow: Field, span: tuple[int, int], better: Field) -> None:
    """Keeps only the last few rows of constraints, so that they stay in the cache."""
    (height, width), (top, bottom), side = now.shape, span, len(WINDOW)
    reach = side // 2
    first, last = max(top - reach, 0), min(bottom + reach, height)
    xs, ys = origins_of(flow[0, first:last], flow[1, first:last])
    for i in range(ys.size):
        ys.flat[i] += f32(first)
    warped = remap(before, xs, ys)
    terms, slopes = np.zeros((5, width + 2 * reach), np.float32), np.zeros(width, np.float32)
    recent = np.zeros((5, side, width), np.float32)
    for y in range(top - reach, bottom + reach):
        if first <= y < last:
            above, below, row = max(y - 1, 0), min(y + 1, height - 1), y - first
            for x in range(width - 2):
                slopes[x + 1] = f32(0.5) * (now[y, x + 2] - now[y, x])
            for x in range(width):
                seen = in_view(xs[row, x], ys[row, x], f32(height), f32(width), 0.0)
                down, change = f32(0.5) * (now[below, x] - now[above, x]), now[y, x] - warped[row, x]
                constraint = _constraint(slopes[x], down, change, flow[0, y, x], flow[1, y, x], seen)
                for term in range(5):
                    terms[term, x + reach] = constraint[term]
        else:
            terms.fill(0)
        for term in range(5):
            for x in range(width):
                total = f32(0)
                for offset in range(side):
                    total += terms[term, x + offset]
                recent[term, y % side, x] = total
        if y - reach >= top:
            _solve(recent, better[0, y - reach], better[1, y - reach])


@formula
def _constraint(
    across: float, down: float, change: float, u: float, v: float, seen: float
) -> tuple[float, float, float, float, float]:
    """A pixel's share of the normal equations, for the whole flow rather than a correction."""
    weight = seen / (GRADIENT_NOISE * (across * across + down * down) + SENSOR_NOISE)
    along, prior = weight * (across * u + down * v - change), PRIOR_PRECISION / f32(len(WINDOW)) ** 2
    xx, xy, yy = weight * across * across, weight * across * down, weight * down * down
    return xx + prior, xy, yy + prior, across * along + prior * u, down * along + prior * v


@inlined
def _solve(rows: Field, u: Field, v: Field) -> None:
    sums = np.empty((5, len(u)), np.float32)
    for term in range(5):
        for x in range(len(u)):
            total = f32(0)
            for row in range(len(WINDOW)):
                total += rows[term, row, x]
            sums[term, x] = total
    for x in range(len(u)):
        xx, xy, yy, xt, yt = sums[0, x], sums[1, x], sums[2, x], sums[3, x], sums[4, x]
        determinant = xx * yy - xy * xy
        u[x], v[x] = (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
