"""The default method's kernels, each against a plain statement of it."""

import cv2
import numpy as np
import references
from helpers import callable_from_python
from hypothesis import given
from hypothesis import strategies as st

from kinefuse.flow.camera import field_of
from kinefuse.motion import likeness
from kinefuse.objects.blobs import Features, find_blobs, measure
from kinefuse.spatial.barriers import barriers, outskirts_of
from kinefuse.spatial.colour import all_regions
from kinefuse.spatial.downscale import downscale
from kinefuse.spatial.edges import FAR, distance, edges_of, smoothed
from kinefuse.spatial.working import BINS, Exposure

generators = st.integers(0, 2**32).map(np.random.default_rng)
shapes = st.tuples(st.integers(9, 40), st.integers(9, 70))


@given(generators, shapes, st.sampled_from([1, 2, 3, 5, 8, 16, 17]), st.sampled_from([(), (3,)]))
def test_shrinking_takes_block_means_and_a_copy(random, shape, factor, channels):
    picture = random.integers(240, 256, size=(shape[0] + 8, shape[1] + 8, *channels), dtype=np.uint8)
    copy = np.zeros_like(picture)
    small = downscale(picture, factor, copy)
    np.testing.assert_allclose(small, references.block_means(picture, factor), atol=0.501)
    np.testing.assert_array_equal(copy, picture)


@given(generators)
def test_a_well_exposed_frame_is_plain_ycrcb(random):
    bgr = random.choice([10, 240], (64, 64, 1)).astype(np.uint8)
    bgr = bgr + random.integers(15, size=(64, 64, 3), dtype=np.uint8)
    frame, expected = Exposure().frame(bgr, 0), cv2.cvtColor(bgr.astype(np.float32), cv2.COLOR_BGR2YCrCb)
    np.testing.assert_allclose(frame.luma, expected[..., 0], atol=0.01)
    np.testing.assert_allclose(frame.coarse[1], references.block_means(expected[..., 1], 2), atol=0.6)
    np.testing.assert_array_equal(frame.bins % 16, frame.luma // 16)


@given(generators, shapes)
def test_the_cameras_field_is_quadratic_about_the_middle(random, shape):
    coefficients = random.normal(size=6)
    y, x = (np.indices(shape) + 0.5 - np.reshape(shape, (2, 1, 1)) / 2) / (max(shape) / 2)
    expected = np.tensordot(coefficients, [1 + 0 * x, x, y, x * x, x * y, y * y], 1)
    np.testing.assert_allclose(field_of(coefficients, *shape), expected, atol=1e-5)


@given(generators, shapes)
def test_barriers_are_never_too_low_and_are_exact_for_walls(random, shape):
    seeds = np.pad(np.zeros(np.subtract(shape, 2), bool), 1, constant_values=True)
    rough, walled = random.integers(256, size=shape) * ~seeds, np.zeros(shape, np.uint8)
    cv2.rectangle(walled, (2, 2), (shape[1] - 3, shape[0] - 3), int(random.integers(256)))
    planes = tuple(np.array([rough, walled, 0 * rough], np.float32))
    found = callable_from_python(barriers)(planes, 1.0, (0.0, 0.0, 0.0), outskirts_of(planes[2]))
    assert (found[0] >= references.highest_pass(rough, seeds)).all()
    np.testing.assert_array_equal(found[1], references.highest_pass(walled, seeds))
    assert not found[2].any()


@given(generators, shapes)
def test_smoothing_and_distance_stop_at_an_edge(random, shape):
    left = np.zeros(shape, bool)
    left[:, : random.integers(2, shape[1] - 2)] = True
    edges = edges_of(*np.array([200 * left, 0 * left, 0 * left], np.float32))
    noisy = (left + random.normal(0, 0.1, shape)).astype(np.float32)
    smooth = smoothed(noisy, edges)
    assert (smooth - left).std() < (noisy - left).std()
    np.testing.assert_array_equal(smooth > 0.5, left)
    starts = np.full(shape, FAR, np.float32)
    starts[0, 0] = 0
    np.testing.assert_array_equal(distance(starts, edges) == 0, left)


@given(generators, shapes)
def test_likeness_is_interpolated_between_cells(random, shape):
    bins, cell = random.integers(BINS, size=shape, dtype=np.uint16), likeness.CELL
    table = random.uniform(-7, 7, (shape[0] // cell + 2, shape[1] // cell + 2, BINS)).astype(np.float32)
    found = likeness._looked_up(bins, table.reshape(len(table), -1))
    for y, x in random.integers(shape, size=(20, 2)):
        assert abs(found[y, x] - references.bilinear(table[..., bins[y, x]], x / cell, y / cell)) < 0.032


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
    still = np.zeros((20, 24), np.float32)
    found = measure(*find_blobs(movers), Features((still, still), 1.0, np.zeros(movers.shape, np.uint16)))
    stats = cv2.connectedComponentsWithStats(movers)[2][1:].tolist()
    assert sorted(np.column_stack([found.boxes, found.areas]).tolist()) == sorted(
        [x, y, x + w, y + h, a] for x, y, w, h, a in stats
    )
