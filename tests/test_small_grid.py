"""The default method's kernels, each against a plain statement of it."""

import cv2
import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st

from kinefuse.flow.camera import field_of, sampled_terms
from kinefuse.flow.pair import PairMatcher
from kinefuse.flow.parallax import epipolar_residual
from kinefuse.flow.variational import refined_flow
from kinefuse.objects.blobs import Features, find_blobs, measure
from kinefuse.spatial.colour import all_regions
from kinefuse.spatial.downscale import downscale
from kinefuse.spatial.working import Exposure

generators = st.integers(0, 2**32).map(np.random.default_rng)
shapes = st.tuples(st.integers(9, 40), st.integers(9, 70))


@given(generators, shapes, st.sampled_from([1, 2, 3, 5, 8, 16, 17]), st.sampled_from([(), (3,)]))
def test_downscaling_takes_block_means_and_a_copy(random, shape, factor, channels):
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


def textured(random, shape):
    return cv2.GaussianBlur(random.uniform(-200, 450, shape).astype(np.float32), None, 1.5)


@given(generators)
def test_refinement_mends_a_rough_flow(random):
    before, shift = textured(random, (40, 56)), random.uniform(-2, 2, 2)
    now = cv2.warpAffine(before, np.column_stack([np.eye(2), shift]), (56, 40), flags=cv2.INTER_CUBIC)
    rough = np.tile(random.uniform(0.3, 0.5, 2) - shift, (40, 56, 1)).astype(np.float32)
    found = np.dstack(refined_flow(now, before, rough))[8:-8, 8:-8]
    assert abs(found - shift).mean() < 0.4 * abs(rough + shift).mean()


@given(generators, st.sampled_from([(1, 0.2, 0), (0.1, 1, 0), (0.2, -0.1, 1), (1, 0, -1)]))
def test_parallax_lies_on_epipolar_lines_and_a_mover_does_not(random, epipole):
    shape, (a, b, c) = (60, 96), epipole
    x, y = (field_of(np.eye(6)[axis], *shape) for axis in (1, 2))
    nearness = cv2.GaussianBlur(random.normal(0, 8, shape).astype(np.float32), None, 2)
    u, v = nearness * (a - c * x), nearness * (b - c * y)
    mover = np.s_[5:15, 5:15]
    across = np.array([c * y - b, a - c * x])[:, *mover]
    u[mover], v[mover] = across / np.hypot(*across)
    terms = sampled_terms(*shape)
    found = np.hypot(*epipolar_residual(u, v, np.ones_like(terms[0]), terms))
    assert found[mover].min() > 0.7 and found[20:].max() < 0.1


@given(generators)
def test_the_camera_is_what_explains_the_picture(random):
    """Most of it is a faint wall whose blocks stand still, as a codec leaves them, while the rest pans."""
    strip = textured(random, (128, 224)).clip(0, 255)
    pictures = [np.roll(strip, shift, axis=1) for shift in (0, 3)]
    for picture in pictures:
        picture[:84] = 120 + strip[:84] / 40
    exposure = Exposure()
    before, now = (exposure.frame(np.dstack([picture.astype(np.uint8)] * 3), 0) for picture in pictures)
    camera = PairMatcher(before).match(now, before, np.zeros_like(now.soft), 0.04).camera
    assert field_of(camera[0], 64, 112)[48:60, 20:90].mean() == pytest.approx(1.5, abs=0.2)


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
    fine, both = np.zeros(movers.shape, np.float32), (still, still)
    features = Features(fine, fine.astype(np.uint16), fine, both, both, 1.0, *both)
    found = measure(*find_blobs(movers, 8), features)
    stats = cv2.connectedComponentsWithStats(movers)[2][1:].tolist()
    assert sorted(np.column_stack([found.boxes, found.areas]).tolist()) == sorted(
        [x, y, x + w, y + h, a] for x, y, w, h, a in stats
    )
