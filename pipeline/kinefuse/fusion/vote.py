"""The paper's Eq. 3: each pixel takes the commonest label among like pixels around it.

A tile and its margin are copied into flat buffers, where a window count is a few long, vectorised additions.
"""

from collections.abc import Callable

import numpy as np

from kinefuse.arrays import TILE, Array, Labels, checked_labels
from kinefuse.fusion.tiles import contested_tiles, gather, write_back
from kinefuse.kernels.compiled import BATCHES, helper, i32, inlined, kernel, parallel_kernel, prange
from kinefuse.options import checked_option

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
    window, sweeps = checked_option("window", window), checked_option("sweeps", sweeps)
    fuse_in_place(lambda _: regions, fused, window, sweeps)
    return fused


def fuse_in_place(
    regions_around: Callable[[Array], Labels], labels: Labels, window: int, sweeps: int
) -> None:
    """Sweep `labels`. `regions_around(tiles)` need be right only within half a window of `tiles`."""
    if window == 1:
        return
    counter = np.empty(0, np.uint8 if window * window < 256 else np.uint16)
    changed = np.ones((-(-labels.shape[0] // TILE), -(-labels.shape[1] // TILE)), np.uint8)
    for _ in range(sweeps):
        tiles = contested_tiles(labels, changed, window // 2)
        if not len(tiles):
            break
        changed = np.zeros_like(changed)
        _sweep(regions_around(tiles), labels, tiles, window, counter, changed)


@parallel_kernel
def _sweep(
    regions: Labels, labels: Labels, tiles: Array, window: int, counter: Array, changed: Array
) -> None:
    voted = np.empty((len(tiles), TILE * (TILE + window - 1) + _LANES), np.uint8)
    for batch in prange(BATCHES):
        _vote(regions, labels, tiles, i32(batch), window, counter, voted)
    write_back(voted, tiles, TILE + window - 1, labels, changed)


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
        gather(regions, labels, tiles[tile, 0] * TILE - reach, tiles[tile, 1] * TILE - reach, side, copies)
        winners = voted[tile]
        for i in range(centre):
            winners[i], most[i] = own_labels[i], 0
        region = _next_value(near_regions, inside, whole, -1)
        while region < 256:
            lowest, highest = _members_of(np.uint8(region), near_regions, near_labels, inside, whole, alike)
            label = lowest if lowest < highest else 256  # one label needs no vote
            while label < 256:  # they come in rising order, so the lowest keeps a tie
                candidate = np.uint8(label)
                for i in range(whole):
                    members[i] = np.uint8(near_labels[i] == candidate) & alike[i]
                _window_sums(members, across, spare, whole, 1, window)
                _window_sums(across, votes, spare, centre, side, window)
                for i in range(centre):
                    count, best, winner = votes[i], most[i], winners[i]
                    ties = (count == best) & (own_labels[i] == candidate)
                    wins = (own_alike[i] != 0) & ((count > best) | ties)
                    most[i], winners[i] = count if wins else best, candidate if wins else winner
                label = _next_value(near_labels, alike, whole, label) if label < highest else 256
            region = _next_value(near_regions, inside, whole, region)


@helper
def _rounded(length: int) -> int:
    return (length + _LANES - 1) // _LANES * _LANES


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
    return i32(lowest), i32(highest)


@helper
def _next_value(values: Array, marked: Array, length: int, after: int) -> int:
    """The least marked value above `after`. If there is none, 256 or more, as lower values wrap round."""
    gap, start = np.uint8(255), np.uint8(after + 1)
    for i in range(length):
        gap = min(gap, np.uint8(np.uint8(values[i] - start) | ~marked[i]))
    return after + 1 + i32(gap)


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
