"""The paper's Eq. 3: each pixel takes the commonest label among like pixels around it.

Only a tile with two labels in reach can change, so sweeps visit those alone. A tile and its
margin are copied into flat buffers, where a window count is a few long, vectorised additions.
"""

from collections.abc import Callable

import numpy as np

from kinefuse.pipeline.arrays import Array, Labels, checked_labels
from kinefuse.pipeline.compiled import kernel, parallel_kernel, prange
from kinefuse.pipeline.options import check_option

TILE = 32  # pixels; no smaller than the widest margin, so that a change reaches adjacent tiles only
_LANES = 64  # loops run to a multiple of this, which spares them a scalar tail
_BATCHES = 8  # each has its own buffers; enough to keep the threads evenly loaded


def fuse(regions: Labels, labels: Labels, window: int = 11, sweeps: int = 5) -> Labels:
    """Fuse a rough label field with a spatial partition of the same frame.

    In one sweep every pixel takes the commonest label among the pixels of its window that
    share its class in `regions`. A tie keeps the current label if that is among the best, and
    otherwise goes to the lowest. The window is clipped at the border.

    Args:
        regions: uint8 (H, W), the spatial classes r.
        labels: uint8 (H, W), the field x0 to refine. It is left as it was.
        window: The side L of the window, odd, in pixels.
        sweeps: The most sweeps to make. Many sweeps eat small objects where `regions` is flat.

    Returns:
        uint8 (H, W), the fused labels.
    """
    regions, fused = checked_labels("regions", regions), checked_labels("labels", labels).copy()
    if regions.shape != fused.shape:
        raise ValueError(f"regions and labels must have one shape; got {regions.shape} and {fused.shape}")
    check_option("window", window)
    check_option("sweeps", sweeps)
    fuse_in_place(lambda _: regions, fused, window, sweeps)
    return fused


def fuse_in_place(
    regions_around: Callable[[Array], Labels], labels: Labels, window: int, sweeps: int
) -> None:
    """Sweep `labels`. `regions_around(tiles)` need be right only within half a window of `tiles`."""
    if window == 1:
        return
    counter = np.empty(0, np.uint8 if window * window < 256 else np.uint16)
    changed = np.ones((-(-labels.shape[0] // TILE), -(-labels.shape[1] // TILE)), np.bool_)
    for _ in range(sweeps):
        tiles = _contested_tiles(labels, changed, window // 2)
        if not len(tiles):
            break
        changed = np.zeros_like(changed)
        _sweep(regions_around(tiles), labels, tiles, int(window), counter, changed)


@kernel
def _contested_tiles(labels: Labels, changed: Array, reach: int) -> Array:
    """The (row, column) of each tile that is beside a change and has two labels in reach."""
    rows, columns = changed.shape
    height, width = labels.shape
    tiles, count = np.empty((rows * columns, 2), np.int64), 0
    varies, stirred = np.empty(width, np.uint8), np.empty(columns, np.bool_)
    for row in range(rows):
        top, bottom = max(row * TILE - reach, 0), min((row + 1) * TILE + reach, height)
        stirred[:] = False
        for near_row in range(max(row - 1, 0), min(row + 2, rows)):
            for column in range(columns):
                if changed[near_row, column]:
                    stirred[max(column - 1, 0) : column + 2] = True
        lowest, highest = columns, -1
        for column in range(columns):
            if stirred[column]:
                lowest, highest = min(lowest, column), column
        begin, end = max(lowest * TILE - reach, 0), min((highest + 1) * TILE + reach, width)
        first = labels[top]
        varies[:] = 0
        for y in range(top + 1, bottom if highest >= 0 else 0):
            for x in range(np.uint64(begin), np.uint64(end)):
                varies[x] |= labels[y, x] ^ first[x]
        for column in range(lowest, highest + 1):
            left, mixed = max(column * TILE - reach, 0), 0
            for x in range(np.uint64(left), np.uint64(min((column + 1) * TILE + reach, width))):
                mixed |= varies[x] | (first[x] ^ first[left])
            if stirred[column] and mixed:
                tiles[count, 0], tiles[count, 1] = row, column
                count += 1
    return tiles[:count]


@parallel_kernel
def _sweep(
    regions: Labels, labels: Labels, tiles: Array, window: int, counter: Array, changed: Array
) -> None:
    voted = np.empty((len(tiles), TILE * (TILE + window - 1) + _LANES), np.uint8)
    for batch in prange(_BATCHES):
        _vote(regions, labels, tiles, int(np.int64(batch)), window, counter, voted)
    _write_back(voted, tiles, TILE + window - 1, labels, changed)


@kernel
def _vote(
    regions: Labels, labels: Labels, tiles: Array, batch: int, window: int, counter: Array, voted: Array
) -> None:
    """Fill `voted` for this batch's tiles, in rows as long as a tile with its margins."""
    reach, side = window // 2, TILE + window - 1
    whole, centre = _rounded(side * side), _rounded(TILE * side)
    size = whole + window + 2 * _LANES
    pairs, inside = np.zeros(size, np.uint16), np.zeros(size, np.uint8)
    work = np.zeros((5, size), counter.dtype)
    members, across, votes, spare, most = work[0], work[1], work[2], work[3], work[4]
    own_pairs = pairs[reach * side + reach :]
    for tile in range(batch, len(tiles), _BATCHES):
        _gather(
            regions, labels, tiles[tile, 0] * TILE - reach, tiles[tile, 1] * TILE - reach, side, pairs, inside
        )
        winners = voted[tile]
        most[:] = 0
        pair = _next_pair(pairs, whole, -1)
        while pair <= 0xFFFF:  # labels come in rising order, so the lowest keeps a tie
            code, label, region = np.uint16(pair), np.uint8(pair >> 8), np.uint8(pair & 0xFF)
            for i in range(whole):
                members[i] = (pairs[i] == code) & (inside[i] != 0)
            _window_sums(members, across, spare, whole, 1, window)
            _window_sums(across, votes, spare, centre, side, window)
            for i in range(centre):
                own, count, best, winner = own_pairs[i], votes[i], most[i], winners[i]
                wins = (np.uint8(own) == region) & ((count > best) | ((count == best) & (own == code)))
                most[i] = count if wins else best
                winners[i] = label if wins else winner
            pair = _next_pair(pairs, whole, pair)


@kernel
def _rounded(length: int) -> int:
    return (length + _LANES - 1) // _LANES * _LANES


@kernel
def _gather(
    regions: Labels, labels: Labels, top: int, left: int, side: int, pairs: Array, inside: Array
) -> None:
    """Copy a square as `label << 8 | region`, and mark the part of it that lies in the frame."""
    height, width = labels.shape
    first_y, first_x = max(top, 0), max(left, 0)
    pairs[:] = labels[first_y, first_x] << 8 | regions[first_y, first_x]
    inside[:] = 0
    source, count = np.uint64(first_x), np.uint64(min(left + side, width) - first_x)
    for y in range(first_y, min(top + side, height)):
        to = np.uint64((y - top) * side + first_x - left)
        for x in range(count):
            pairs[to + x] = labels[y, source + x] << 8 | regions[y, source + x]
            inside[to + x] = 1


@kernel
def _next_pair(pairs: Array, length: int, after: int) -> int:
    """The least value above `after`; past 0xFFFF if there is none, as lower values wrap round."""
    gap = np.uint16(0xFFFF)
    for i in range(length):
        gap = min(gap, np.uint16(pairs[i] - after - 1))
    return after + 1 + int(gap)


@kernel
def _window_sums(values: Array, sums: Array, spare: Array, length: int, step: int, window: int) -> None:
    """sums[i] = values[i] + values[i + step] + ..., `window` terms, doubling the span at each pass."""
    passes = 0
    while window >> (passes + 1):
        passes += 1
    partial, span = values, 1
    for bit in range(passes - 1, -1, -1):
        longer = spare if bit % 2 else sums
        half, end = np.uint64(span * step), np.uint64(2 * span * step)
        span = window >> bit
        count = np.uint64(_rounded(length + (window - span) * step))
        if span % 2:
            for i in range(count):
                longer[i] = partial[i] + partial[i + half] + values[i + end]
        else:
            for i in range(count):
                longer[i] = partial[i] + partial[i + half]
        partial = longer


@kernel
def _write_back(voted: Array, tiles: Array, side: int, labels: Labels, changed: Array) -> None:
    height, width = labels.shape
    for tile in range(len(tiles)):
        row, column = tiles[tile, 0], tiles[tile, 1]
        left, count = np.uint64(column * TILE), np.uint64(min(TILE, width - column * TILE))
        difference = np.uint8(0)
        for y in range(row * TILE, min((row + 1) * TILE, height)):
            source = np.uint64((y - row * TILE) * side)
            for x in range(count):
                difference = np.uint8(difference | (labels[y, left + x] ^ voted[tile, source + x]))
                labels[y, left + x] = voted[tile, source + x]
        changed[row, column] = difference != 0
