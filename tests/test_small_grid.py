"""The default method's kernels, each against a plain statement of it."""

import cv2
import numpy as np
import references
from hypothesis import given
from hypothesis import strategies as st

from kinefuse.pipeline.filters import fetched
from kinefuse.pipeline.flow.camera import product
from kinefuse.pipeline.motion import context, paths
from kinefuse.pipeline.objects.blobs import find_blobs, measure
from kinefuse.pipeline.spatial.colour import all_regions
from kinefuse.pipeline.spatial.shrinking import shrunk
from kinefuse.pipeline.spatial.working import BINS, Exposure

generators = st.integers(0, 2**32).map(np.random.default_rng)
shapes = st.tuples(st.integers(9, 40), st.integers(9, 70))


@given(generators, shapes, st.integers(1, 9), st.sampled_from([(), (3,)]))
def test_shrinking_takes_block_means(random, shape, factor, channels):
    picture = random.integers(256, size=shape + channels, dtype=np.uint8)
    np.testing.assert_allclose(shrunk(picture, factor), references.block_means(picture, factor), atol=0.501)


@given(generators)
def test_a_well_exposed_frame_is_plain_ycrcb(random):
    bgr = random.choice([10, 240], (64, 64, 1)).astype(np.uint8)
    bgr = bgr + random.integers(15, size=(64, 64, 3), dtype=np.uint8)
    frame, expected = Exposure().frame(bgr, 0), cv2.cvtColor(bgr.astype(np.float32), cv2.COLOR_BGR2YCrCb)
    np.testing.assert_allclose(frame.luma, expected[..., 0], atol=0.01)
    np.testing.assert_allclose(frame.coarse[1], references.block_means(expected[..., 1], 2), atol=0.6)
    np.testing.assert_array_equal(frame.bins % 16, frame.luma // 16)


@given(generators, shapes)
def test_fetching_is_bilinear(random, shape):
    planes, places = (
        random.random((2, *shape), np.float32),
        random.uniform(-5, 75, (2, 30)).astype(np.float32),
    )
    expected = [[references.bilinear(plane, x, y) for x, y in places.T] for plane in planes]
    np.testing.assert_allclose(fetched(planes, places), expected, atol=1e-4)


@given(generators)
def test_product_is_a_matrix_product(random):
    model, terms = random.normal(size=(2, 6)), random.random((6, 37), np.float32)
    np.testing.assert_allclose(product(model, terms), model @ terms, atol=1e-5)


@given(generators, shapes)
def test_barriers_are_never_too_low_and_are_exact_for_walls(random, shape):
    seeds = np.pad(np.zeros(np.subtract(shape, 2), bool), 1, constant_values=True)
    rough, walled = random.integers(256, size=shape, dtype=np.uint8) * ~seeds, np.zeros(shape, np.uint8)
    cv2.rectangle(walled, (2, 2), (shape[1] - 3, shape[0] - 3), int(random.integers(256)))
    found = paths.barriers(np.array([rough, walled]), seeds)
    assert (found[0] >= references.highest_pass(rough, seeds)).all()
    np.testing.assert_array_equal(found[1], references.highest_pass(walled, seeds))


@given(generators, shapes)
def test_smoothing_and_distance_stop_at_an_edge(random, shape):
    left = np.zeros(shape, bool)
    left[:, : random.integers(2, shape[1] - 2)] = True
    edges = paths.Edges(np.array([200 * left, 0 * left, 0 * left], np.float32))
    noisy = (left + random.normal(0, 0.1, shape)).astype(np.float32)
    smooth = edges.smoothed(noisy)
    assert (smooth - left).std() < (noisy - left).std()
    np.testing.assert_array_equal(smooth > 0.5, left)
    seed = np.zeros(shape, bool)
    seed[0, 0] = True
    np.testing.assert_array_equal(edges.distance(seed) == 0, left)


@given(generators, shapes)
def test_likeness_is_interpolated_between_cells(random, shape):
    bins = random.integers(3, size=shape, dtype=np.uint16)
    table = random.random((shape[0] // context.CELL + 2, shape[1] // context.CELL + 2, BINS), np.float32)
    found = context._looked_up(bins, table)
    for y, x in random.integers(shape, size=(20, 2)):
        assert (
            abs(found[y, x] - references.bilinear(table[..., bins[y, x]], x / context.CELL, y / context.CELL))
            < 1e-5
        )


@given(generators, shapes, st.booleans())
def test_colour_classes_come_from_the_table(random, shape, grey):
    picture, table = (
        random.integers(256, size=(*shape, 3), dtype=np.uint8),
        random.integers(9, size=32**3, dtype=np.uint8),
    )
    blue, green, red = np.moveaxis(picture[..., [0, 0, 0]] if grey else picture, -1, 0) >> 3
    found = all_regions(picture[..., 0].copy() if grey else picture, table)
    np.testing.assert_array_equal(found, table.reshape(32, 32, 32)[blue, green, red])


@given(generators)
def test_blobs_are_measured_as_opencv_measures_them(random):
    movers = (random.random((10, 12)) < 0.2).repeat(4, 0).repeat(4, 1).view(np.uint8)
    numbered, count = find_blobs(movers)
    found = measure(numbered, count, np.ones((2, 20, 24), np.float32), np.zeros(movers.shape, np.uint16))
    stats = cv2.connectedComponentsWithStats(movers)[2][1:].tolist()
    assert sorted(np.column_stack([found.boxes, found.areas]).tolist()) == sorted(
        [x, y, x + w, y + h, a] for x, y, w, h, a in stats
    )
