import numpy as np
import references
from hypothesis import given
from hypothesis import strategies as st

from kinefuse.markov.gaussians import Gaussians, nearest
from kinefuse.markov.ice import MarkovSegmenter
from kinefuse.markov.icm import icm

seeds = st.integers(0, 2**32)


@given(
    seed=seeds,
    shape=st.tuples(st.integers(1, 6), st.integers(1, 14), st.integers(1, 40)),
    sweeps=st.integers(0, 3),
)
def test_icm_equals_the_plain_loops(seed, shape, sweeps):
    costs = np.random.default_rng(seed).integers(32, size=shape).astype(np.float32) / 4  # exact, ties and all
    np.testing.assert_array_equal(icm(costs, 0.75, sweeps), references.icm(costs, 0.75, sweeps))


@given(seed=seeds, channels=st.integers(1, 3))
def test_gaussians_are_fitted_and_scored_by_the_textbook(seed, channels):
    random = np.random.default_rng(seed)
    samples = (random.normal(size=(channels, channels)) @ random.normal(3, 2, (channels, 60))).astype(
        np.float32
    )
    labels = np.arange(60, dtype=np.uint8) % 3
    classes = Gaussians.around(np.zeros((3, channels)), 0.5).refitted(samples, labels)
    for k in range(3):
        members = samples[:, labels == k]
        np.testing.assert_allclose(classes.means[k], members.mean(axis=1), atol=1e-4)
        np.testing.assert_allclose(
            classes.covariances[k], np.cov(members, bias=True) + 0.5 * np.eye(channels), atol=1e-3
        )
    costs = classes.costs(samples)
    np.testing.assert_allclose(
        costs, references.gaussian_costs(samples, classes.means, classes.covariances), atol=1e-3
    )
    np.testing.assert_array_equal(nearest(costs), costs.argmin(axis=0))


def test_a_warm_start_keeps_each_label_and_the_accuracy():
    random, segmenter = np.random.default_rng(0), MarkovSegmenter(3, 1, 4)
    stripes = np.tile(np.arange(120) // 40, (90, 1))
    names = None
    for shift in range(0, 30, 5):
        truth = np.roll(stripes, shift, axis=1)
        labels = segmenter.segment(
            (60 * truth + shift + random.normal(0, 18, truth.shape)).astype(np.float32)[None]
        )
        names = [np.bincount(labels[truth == k]).argmax() for k in range(3)] if names is None else names
        assert (labels == np.take(names, truth)).mean() > 0.98
