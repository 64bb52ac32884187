"""Simoncelli's Bayesian Lucas-Kanade flow, iterated in a pyramid."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Field, Picture
from kinefuse.pipeline.compiled import WORTH_SHARING, kernel, parallel_kernel, prange
from kinefuse.pipeline.filters import blurred, pixel_grid, quantile, sampled

WINDOW = 7  # pixels, as in the paper
COARSEST_SIDE = 12  # pixels; the pyramid grows with the frame, since motion does
COARSE_ITERATIONS, FINE_ITERATIONS = 3, 1  # the finest level starts close, and costs the most
GRADIENT_NOISE = 0.01  # s1, in square pixels: the error of a constraint that grows with contrast
SENSOR_NOISE = 4.0  # s2, in square grey levels
PRIOR_PRECISION = 0.5  # per square pixel; holds flat ground to what the coarser level found
CLEARLY_BETTER = 1.6  # any flow can seem 1.3 times better than none, as interpolation smooths the noise
_BATCHES = 4


def pyramid(grey: Picture) -> list[Field]:
    """Ever smaller float32 copies of a grey picture, the finest first."""
    levels: list[Field] = [grey.astype(np.float32)]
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
    u, v = (quantile(plane) for plane in sampled(flow, max(min(now.shape) // 40, 1), 0))
    x, y = pixel_grid(*now.shape) - flow
    shifted = cv2.warpAffine(
        before, np.array([[1, 0, u], [0, 1, v]]), now.shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )
    warped = cv2.remap(before, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    gain = cv2.scaleAdd(cv2.absdiff(now, warped), -CLEARLY_BETTER, cv2.absdiff(now, shifted))
    np.copyto(flow, np.array([[[u]], [[v]]], np.float32), where=blurred(gain, WINDOW) <= 0)
    return flow


def iterate(now: Field, before: Field, flow: Field) -> Field:
    """One Gauss-Newton step: the posterior mean of the flow in each window."""
    better = np.empty_like(flow)
    if now.size >= WORTH_SHARING:
        _iterate(now, before, flow, better)
    else:
        _iterate_rows(now, before, flow, 0, len(now), better)
    return better


@parallel_kernel
def _iterate(now: Field, before: Field, flow: Field, better: Field) -> None:
    height = now.shape[0]
    for batch in prange(_BATCHES):
        top, bottom = np.int64(batch) * height // _BATCHES, (np.int64(batch) + 1) * height // _BATCHES
        _iterate_rows(now, before, flow, top, bottom, better)


@kernel
def _iterate_rows(now: Field, before: Field, flow: Field, top: int, bottom: int, better: Field) -> None:
    """Keeps only the last WINDOW rows of constraints, so that they stay in the cache."""
    height, width = now.shape
    reach = WINDOW // 2
    terms, sums = np.zeros((5, width + 2 * reach), np.float32), np.empty((5, width), np.float32)
    recent, scratch = np.zeros((5, WINDOW, width), np.float32), np.empty((2, width), np.float32)
    for y in range(top - reach, bottom + reach):
        if 0 <= y < height:
            _constraints(now, before, flow, y, scratch, terms)
        else:
            terms[:] = 0
        for term in range(5):
            line, across = terms[term], recent[term, y % WINDOW]
            for x in range(width):
                total = np.float32(0)
                for offset in range(WINDOW):
                    total += line[x + offset]
                across[x] = total
        if y - reach >= top:
            for term in range(5):
                for x in range(width):
                    total = np.float32(0)
                    for offset in range(WINDOW):
                        total += recent[term, offset, x]
                    sums[term, x] = total
            _solve(sums, better[0, y - reach], better[1, y - reach])


@kernel
def _constraints(now: Field, before: Field, flow: Field, y: int, scratch: Field, terms: Field) -> None:
    """Each pixel's share of the normal equations, for the whole flow rather than a correction."""
    height, width = now.shape
    half, zero, prior = np.float32(0.5), np.float32(0), np.float32(PRIOR_PRECISION / WINDOW**2)
    row, above, below = now[y], now[max(y - 1, 0)], now[min(y + 1, height - 1)]
    u, v, slope, change = flow[0, y], flow[1, y], scratch[0], scratch[1]
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    for x in range(width):
        from_x, from_y = (
            min(max(np.float32(x) - u[x], zero), last_x),
            min(max(np.float32(y) - v[x], zero), last_y),
        )
        left, up = np.uint32(from_x), np.uint32(from_y)
        right, down = (
            np.uint32(min(from_x + np.float32(1), last_x)),
            np.uint32(min(from_y + np.float32(1), last_y)),
        )
        a, b = from_x - np.float32(left), from_y - np.float32(up)
        upper = before[up, left] + a * (before[up, right] - before[up, left])
        lower = before[down, left] + a * (before[down, right] - before[down, left])
        change[x] = row[x] - upper - b * (lower - upper)
    slope[0] = slope[width - 1] = 0
    for x in range(width - 2):
        slope[x + 1] = half * (row[x + 2] - row[x])
    reach = WINDOW // 2
    xx, xy, yy, xt, yt = (
        terms[0, reach:],
        terms[1, reach:],
        terms[2, reach:],
        terms[3, reach:],
        terms[4, reach:],
    )
    for x in range(width):
        gx, gy = slope[x], half * (below[x] - above[x])
        from_x, from_y = np.float32(x) - u[x], np.float32(y) - v[x]
        seen = (from_x >= 0) & (from_x <= last_x) & (from_y >= 0) & (from_y <= last_y)
        weight = np.float32(seen) / (
            np.float32(GRADIENT_NOISE) * (gx * gx + gy * gy) + np.float32(SENSOR_NOISE)
        )
        along = weight * (gx * u[x] + gy * v[x] - change[x])
        xx[x], xy[x], yy[x] = weight * gx * gx + prior, weight * gx * gy, weight * gy * gy + prior
        xt[x], yt[x] = gx * along + prior * u[x], gy * along + prior * v[x]


@kernel
def _solve(sums: Field, u: Field, v: Field) -> None:
    for x in range(len(u)):
        xx, xy, yy, xt, yt = sums[0, x], sums[1, x], sums[2, x], sums[3, x], sums[4, x]
        determinant = xx * yy - xy * xy
        u[x], v[x] = (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
