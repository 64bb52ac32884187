"""The paper's Eq. 3: each pixel takes the commonest label among like pixels around it.

Only a tile with two labels in reach can change, so sweeps visit those alone. A tile and its
margin are copied into flat buffers, where a window count is a few long, vectorised additions.
"""

from collections.abc import Callable

import numpy as np

from kinefuse.pipeline.arrays import Array, Labels, checked_labels
from kinefuse.pipeline.kernels.compiled import BATCHES, helper, inlined, kernel, parallel_kernel, prange
from kinefuse.pipeline.options import check_option

TILE = 32  # pixels; no smaller than the widest margin, so that a change reaches adjacent tiles only
_LANES = 64  # loops run to a multiple of this, which spares them a scalar tail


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
        stirred.fill(False)
        for near_row in range(max(row - 1, 0), min(row + 2, rows)):
            for column in range(columns):
                if changed[near_row, column]:
                    stirred[max(column - 1, 0)] = stirred[column] = stirred[min(column + 1, columns - 1)] = (
                        True
                    )
        lowest, highest = columns, -1
        for column in range(columns):
            if stirred[column]:
                lowest, highest = min(lowest, column), column
        begin, end = max(lowest * TILE - reach, 0), min((highest + 1) * TILE + reach, width)
        first = labels[top]
        varies.fill(0)
        for y in range(top + 1, bottom if highest >= 0 else 0):
            for x in range(np.uint64(begin), np.uint64(end)):
                varies[x] |= labels[y, x] ^ first[x]
        for column in range(lowest, highest + 1):
            left, mixed = max(column * TILE - reach, 0), np.uint8(0)
            for x in range(left, min((column + 1) * TILE + reach, width) if stirred[column] else 0):
                mixed = np.uint8(mixed | varies.flat[x] | (first.flat[x] ^ first.flat[left]))
            if mixed:
                tiles[count, 0], tiles[count, 1] = row, column
                count += 1
    return tiles[:count]


@parallel_kernel
def _sweep(
    regions: Labels, labels: Labels, tiles: Array, window: int, counter: Array, changed: Array
) -> None:
    voted = np.empty((len(tiles), TILE * (TILE + window - 1) + _LANES), np.uint8)
    for batch in prange(BATCHES):
        _vote(regions, labels, tiles, int(np.int64(batch)), window, counter, voted)
    _write_back(voted, tiles, TILE + window - 1, labels, changed)


@kernel
def _vote(
    regions: Labels, labels: Labels, tiles: Array, batch: int, window: int, counter: Array, voted: Array
) -> None:
    """Fill `voted` for this batch's tiles, in rows as long as a tile with its margins."""
    reach, side = window // 2, TILE + window - 1
    whole, centre = _rounded(side * side), _rounded(TILE * side)
    size, middle = whole + window + 2 * _LANES, reach * side + reach
    copies, counts = np.zeros((4, size), np.uint8), np.zeros((5, size), counter.dtype)
    near_regions, near_labels, inside, alike = copies[0], copies[1], copies[2], copies[3]
    members, across, votes, spare, most = counts[0], counts[1], counts[2], counts[3], counts[4]
    own_labels, own_alike = near_labels[middle:], alike[middle:]
    for tile in range(batch, len(tiles), BATCHES):
        _gather(regions, labels, tiles[tile, 0] * TILE - reach, tiles[tile, 1] * TILE - reach, side, copies)
        winners = voted[tile]
        for i in range(centre):
            winners[i], most[i] = own_labels[i], 0
        region = _next_value(near_regions, inside, whole, np.int64(-1))
        while region < 256:
            lowest, highest = _members_of(np.uint8(region), near_regions, near_labels, inside, whole, alike)
            label = lowest if lowest < highest else 256  # one label needs no vote
            while label < 256:  # they come in rising order, so the lowest keeps a tie
                candidate = np.uint8(label)
                for i in range(whole):
                    members[i] = np.uint8(near_labels[i] == candidate) & alike[i]
                _window_sums(members, across, spare, whole, np.int64(1), window)
                _window_sums(across, votes, spare, centre, side, window)
                for i in range(centre):
                    count, best, winner = votes[i], most[i], winners[i]
                    wins = (own_alike[i] != 0) & (
                        (count > best) | ((count == best) & (own_labels[i] == candidate))
                    )
                    most[i], winners[i] = count if wins else best, candidate if wins else winner
                label = _next_value(near_labels, alike, whole, label) if label < highest else 256
            region = _next_value(near_regions, inside, whole, region)


@helper
def _rounded(length: int) -> int:
    return (length + _LANES - 1) // _LANES * _LANES


@inlined
def _gather(regions: Labels, labels: Labels, top: int, left: int, side: int, copies: Array) -> None:
    """Copy a square of each field, and mark with 255 the part of it that lies in the frame."""
    height, width = labels.shape
    first, count = max(left, 0), min(left + side, width) - max(left, 0)
    whole = count == side and top >= 0 and top + side < height and width > _LANES
    for i in range(side * side):
        copies[2, i] = 255 if whole else 0
    for y in range(max(top, 0), min(top + side, height)):
        source, target = y * width + first, np.uint64((y - top) * side + first - left)
        # What runs over is covered by the next row.
        for x in range(np.uint64((side + 15) // 16 * 16 if whole else count)):
            copies[0, target + x], copies[1, target + x] = (
                regions.flat[source + np.int64(x)],
                labels.flat[source + np.int64(x)],
            )
        for x in range(np.uint64(0 if whole else count)):
            copies[2, target + x] = 255


@inlined
def _members_of(
    region: np.uint8, regions: Array, labels: Array, inside: Array, length: int, alike: Array
) -> tuple[int, int]:
    """Mark a region's pixels with 255, and give the lowest and highest of their labels."""
    lowest, highest = np.uint8(255), np.uint8(0)
    for i in range(length):
        mark = inside[i]
        alike[i] = mark = mark if regions[i] == region else np.uint8(0)
        lowest, highest = min(lowest, np.uint8(labels[i] | ~mark)), max(highest, np.uint8(labels[i] & mark))
    return np.int64(lowest), np.int64(highest)


@helper
def _next_value(values: Array, marked: Array, length: int, after: int) -> int:
    """The least marked value above `after`. If there is none, 255 or more, as lower values wrap round."""
    gap, start = np.uint8(255), np.uint8(after + 1)
    for i in range(length):
        gap = min(gap, np.uint8(np.uint8(values[i] - start) | ~marked[i]))
    return after + 1 + np.int64(gap)


@helper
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


@helper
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
