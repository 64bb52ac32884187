"""The kernels that stages share, against numpy and OpenCV."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import references
from helpers import callable_from_python
from hypothesis import given
from hypothesis import strategies as st

import kinefuse
from kinefuse.kernels import filters, maths, sampling
from kinefuse.kernels.formulas import formula

generators = st.integers(0, 2**32).map(np.random.default_rng)
shapes = st.tuples(st.integers(32, 50), st.integers(32, 70))


@formula
def mixed(a: float, b: float, c: float) -> tuple[float, float]:
    return a * b + 0.1, 2 * a if c > 0 else -1


@given(generators, shapes)
def test_a_formula_takes_planes_of_any_type_and_numbers(random, shape):
    a, c = random.random(shape, np.float32), random.random(shape) < 0.5
    first, second = callable_from_python(mixed)(a, 3, c)
    assert first.dtype == second.dtype == np.float32
    np.testing.assert_allclose([first, second], [3 * a + 0.1, np.where(c, 2 * a, -1)], rtol=1e-6)
    assert callable_from_python(mixed)(2, 3.0, True) == pytest.approx((6.1, 4))


def test_log_and_exp_are_close():
    powers = np.linspace(-40, 40, 100_000, dtype=np.float32)[None]
    np.testing.assert_allclose(callable_from_python(maths.exp)(powers), np.exp(powers), rtol=1e-4)
    np.testing.assert_allclose(callable_from_python(maths.log)(np.exp(powers)), powers, atol=1e-4)


@given(generators, shapes)
def test_filters_equal_opencvs(random, shape):
    plane = random.random((2 * shape[0], 2 * shape[1]), np.float32)
    half = cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_AREA)
    sobel = [cv2.Sobel(plane, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)]
    np.testing.assert_allclose(filters.blurred(plane, filters.BOX_7), cv2.blur(plane, (7, 7)), atol=1e-5)
    np.testing.assert_allclose(filters.gradient(plane), sobel, atol=1e-5)
    np.testing.assert_allclose(callable_from_python(filters.halved)(plane), half, atol=1e-5)


@given(generators, st.tuples(st.integers(2, 40), st.integers(2, 70)))
def test_remapping_is_bilinear(random, shape):
    plane = random.random(shape, np.float32)
    xs, ys = random.uniform(-5, 75, (2, 1, 30)).astype(np.float32)
    expected = [references.bilinear(plane, x, y) for x, y in zip(xs[0], ys[0], strict=True)]
    np.testing.assert_allclose(sampling.remap(plane, xs, ys)[0], expected, atol=1e-4)


@given(generators, st.integers(1, 2000), st.floats(0, 1))
def test_a_quantile_is_the_lower_one(random, count, share):
    samples = random.normal(size=(1, count)).round(1).astype(np.float32)
    expected = np.sort(samples[0])[int(share * (count - 1))]
    assert sampling.quantile(samples, share) == pytest.approx(expected, abs=1e-4)


def test_a_kernel_is_compiled_again_when_what_it_imports_changes():
    shutil.copytree(Path(kinefuse.__file__).parent, "kinefuse", ignore=shutil.ignore_patterns("__pycache__"))
    script = "from kinefuse.flow.camera import sampled_terms; print(sampled_terms(12, 12).shape[1])"
    assert int(subprocess.check_output([sys.executable, "-B", "-c", script])) == 4
    imported = Path("kinefuse/kernels/sampling.py")
    imported.write_text(imported.read_text().replace("SAMPLE_STEP = 3", "SAMPLE_STEP = 6"))
    assert int(subprocess.check_output([sys.executable, "-B", "-c", script])) == 2


def test_the_warm_up_loads_all_that_a_run_uses():
    script = """
import sys
from dataclasses import replace
from kinefuse import Segmenter
from kinefuse.synthetic import demo_scene
from kinefuse.warmup import warm_up

def versions():
    modules = [module for name, module in sys.modules.items() if name.startswith("kinefuse.")]
    values = [value for module in modules for value in vars(module).values()]
    kernels = {value.compiled for value in values if type(value).__name__ == "_Kernel"}
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

warm_up("auto")
warm, segmenter = versions(), Segmenter()
for index, (picture, _) in enumerate(replace(demo_scene((640, 360)), fps=8)):
    segmenter.update(picture, index / 8)
assert versions() == warm and len(warm) > 20, versions() - warm
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_interrupt_during_a_kernel_is_raised_as_usual():
    script = """
import itertools, random, signal
import kinefuse
from kinefuse.warmup import warm_up
from kinefuse.synthetic import demo_scene

warm_up("auto").overlay()
pictures = [demo_scene((640, 360)).frame(n)[0] for n in range(0, 12, 2)]
signal.signal(signal.SIGALRM, signal.default_int_handler)
random.seed(0)
for _ in range(60):
    segmenter = kinefuse.Segmenter()
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(0.005, 0.03), 1)
        for picture in itertools.cycle(pictures):
            segmenter.update(picture).overlay()
    except KeyboardInterrupt:
        signal.alarm(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
