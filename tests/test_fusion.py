from concurrent.futures import ThreadPoolExecutor

import cv2
import numba
import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st

import kinefuse
from bench.refinement import disparity_errors, subtractor_errors
from kinefuse.fusion.upsample import upsample

seeds = st.integers(0, 2**32)


def patchwork(random, shape, values, patch):
    cells = random.choice(values, [side // patch + 1 for side in shape]).astype(np.uint8)
    return cells.repeat(patch, 0).repeat(patch, 1)[: shape[0], : shape[1]]


@pytest.mark.parametrize("threads", [1, 2])
@given(
    seed=seeds,
    shape=st.tuples(st.integers(1, 75), st.integers(1, 110)),
    window=st.integers(1, 15).map(lambda reach: 2 * reach + 1),
    counts=st.tuples(st.integers(1, 9), st.integers(1, 6)),
    patch=st.sampled_from([1, 3, 17, 40]),
    sweeps=st.integers(1, 3),
)
def test_fuse_equals_the_plain_loops(threads, seed, shape, window, counts, patch, sweeps):
    random = np.random.default_rng(seed)
    regions, labels = (
        patchwork(random, shape, random.choice([0, 255, *random.integers(256, size=8)], count), size)
        for count, size in zip(counts, (2, patch), strict=True)
    )
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    try:
        fused = kinefuse.fuse(regions, labels, window, sweeps)
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    np.testing.assert_array_equal(fused, references.fuse(regions, labels, window, sweeps))


def test_fuse_takes_any_layout_from_any_thread_and_leaves_its_input():
    random = np.random.default_rng(0)
    regions, labels = random.integers(3, size=(2, 80, 50), dtype=np.uint8)
    labels.flags.writeable = False
    regions, labels = regions.T, labels.T[::-1]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: kinefuse.fuse(regions, labels, 63, 1), range(8)))
    np.testing.assert_array_equal(results, [references.fuse(regions, labels, 63, 1)] * 8)


@pytest.mark.parametrize(
    ("labels", "options", "error", "words"),
    [
        (np.zeros((4, 5), np.uint8), {}, ValueError, "one shape"),
        (np.zeros((4, 4)), {}, TypeError, "float64"),
        (np.zeros((4, 4, 3), np.uint8), {}, ValueError, "shape"),
        (np.zeros((4, 4), np.uint8), {"window": 4}, ValueError, "odd"),
        (np.zeros((4, 4), np.uint8), {"window": 3.0}, TypeError, "odd"),
        (np.zeros((4, 4), np.uint8), {"sweeps": -1}, ValueError, "sweeps"),
    ],
)
def test_fuse_refuses_bad_input(labels, options, error, words):
    with pytest.raises(error, match=words):
        kinefuse.fuse(np.zeros((4, 4), np.uint8), labels, **options)


@pytest.mark.parametrize("kind", [np.uint8, np.uint32, np.int8])
def test_a_window_may_be_any_kind_of_integer(kind):
    regions, labels = np.random.default_rng(0).integers(2, size=(2, 90, 90), dtype=np.uint8)
    for function in (kinefuse.fuse, kinefuse.refine):
        expected = function(regions * 99, labels, window=31)
        np.testing.assert_array_equal(function(regions * 99, labels, window=kind(31)), expected)
    assert type(kinefuse.Segmenter(window=kind(31)).options.window) is int


@given(seed=seeds, factor=st.integers(1, 6), extra=st.integers(0, 5))
def test_enlarging_interpolates_the_votes(seed, factor, extra):
    random = np.random.default_rng(seed)
    labels = random.choice([0, 0, 3, 200], (5, 7)).astype(np.uint8)
    confidence = random.uniform(0.1, 5, labels.shape).astype(np.float32)
    shape = (5 * factor + extra % factor, 7 * factor + extra % factor)
    large, votes = (
        upsample(labels, confidence - 0.1, factor, *shape),
        references.upsampled_votes(labels, confidence, factor, *shape),
    )
    clear = abs(votes) > 1e-3
    np.testing.assert_array_equal((large > 0)[clear], (votes > 0)[clear])
    nearest, large = labels.repeat(factor, 0).repeat(factor, 1), large[: 5 * factor, : 7 * factor]
    both = (nearest > 0) & (large > 0)
    np.testing.assert_array_equal(large[both], nearest[both])


@pytest.mark.parametrize("errors", [subtractor_errors, disparity_errors])
def test_refine_mends_rough_fields(errors):
    before, after = errors()
    assert after < 0.8 * before


def test_refine_snaps_a_small_mask_to_the_frame():
    truth = cv2.circle(np.zeros((240, 320), np.uint8), (150, 110), 70, 1, cv2.FILLED)
    refined = kinefuse.refine(60 + 120 * truth, truth[4::8, 4::8] > 0)
    np.testing.assert_array_equal(refined, truth)
