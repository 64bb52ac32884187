import cv2
import numpy as np
import pytest
import references
from helpers import callable_from_python
from hypothesis import given, settings
from hypothesis import strategies as st

from kinefuse.flow import simoncelli
from kinefuse.flow.robust import robust_fit
from kinefuse.synthetic import Scene

seeds = st.integers(0, 2**32)


@settings(max_examples=15)
@given(seed=seeds, shape=st.tuples(st.integers(2, 20), st.integers(2, 24)))
def test_a_step_equals_the_plain_loops(seed, shape):
    random = np.random.default_rng(seed)
    now, before = random.uniform(0, 60, (2, *shape)).astype(np.float32)
    flow = random.normal(0, 2, (2, *shape)).astype(np.float32)
    constants = (
        len(simoncelli.WINDOW),
        simoncelli.GRADIENT_NOISE,
        simoncelli.SENSOR_NOISE,
        simoncelli.PRIOR_PRECISION,
    )
    expected = references.simoncelli_step(now, before, flow, *constants)
    np.testing.assert_allclose(simoncelli.iterate(now, before, flow), expected, atol=2e-3)


@pytest.mark.parametrize("shift", [(0.4, -0.3), (6, 2), (-22, 9)])
def test_the_pyramid_recovers_small_and_large_shifts(shift):
    before = Scene().frame(0)[0][..., 1]
    now = cv2.warpAffine(
        before, np.column_stack([np.eye(2), shift]), (320, 240), borderMode=cv2.BORDER_REFLECT
    )
    flow = simoncelli.simoncelli_flow(simoncelli.pyramid(now), simoncelli.pyramid(before))
    assert np.hypot(*(flow[:, 40:-40, 40:-40] - np.reshape(shift, (2, 1, 1)))).mean() < 0.15


@given(seed=seeds)
def test_the_robust_fit_equals_least_squares_on_the_inliers(seed):
    random = np.random.default_rng(seed)
    design = random.normal(size=(4, 500)).astype(np.float32)
    values = (random.normal(size=(2, 4)) @ design + random.normal(0, 0.02, (2, 500))).astype(np.float32)
    values[:, 350:] += 5
    fit = np.zeros((2, 4))
    callable_from_python(robust_fit)(
        design[:, None], values[:, None], np.ones((1, 500), np.float32), fit, 0.01, 25
    )
    np.testing.assert_allclose(fit, np.linalg.lstsq(design[:, :350].T, values[:, :350].T)[0].T, atol=0.01)
