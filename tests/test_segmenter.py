import threading
from dataclasses import replace

import numba
import numpy as np
import pytest
from helpers import WALKERS, spans, until, watch

import kinefuse

METHODS = pytest.mark.parametrize("method", ["auto", "paper"])


@METHODS
def test_labels_do_not_depend_on_the_run_or_the_threads(method):
    scene = replace(WALKERS, size=(640, 480), seconds=0.5, pan=(0.1, 0))
    first = [result.labels for result in watch(scene, method=method)[0]]
    numba.set_num_threads(1)
    try:
        np.testing.assert_array_equal([result.labels for result in watch(scene, method=method)[0]], first)
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    assert first[-1].any()


def test_a_result_outlives_later_frames_and_a_reused_buffer():
    segmenter, buffer, results, drawn = kinefuse.Segmenter(), np.empty((240, 320, 3), np.uint8), [], []
    for index in range(20):
        buffer[:] = WALKERS.frame(index)[0]
        results.append(segmenter.update(buffer))
        drawn.append(results[-1].view("stages"))
    np.testing.assert_array_equal([result.view("stages") for result in results], drawn)
    assert [result.time for result in results[:3]] == [0, 0.04, 0.08]


@METHODS
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 3, 3), (1, 900), (700, 5, 3), (67, 131, 3), (3, 16000), (9000, 20)]
)
def test_any_size_works(method, shape):
    segmenter, random = kinefuse.Segmenter(method=method), np.random.default_rng(0)
    for _ in range(3):
        result = segmenter.update(random.integers(256, size=shape, dtype=np.uint8))
        assert result.labels.shape == result.overlay().shape[:2] == shape[:2]


@METHODS
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_is_empty(method, level):
    segmenter = kinefuse.Segmenter(method=method)
    assert not any(segmenter.update(np.full((90, 120), level, np.uint8)).labels.any() for _ in range(5))


@pytest.mark.parametrize(
    ("frame", "error"),
    [
        (None, TypeError),
        (np.zeros((9, 9)), TypeError),
        (np.zeros((9, 9, 4), np.uint8), ValueError),
        (np.zeros((0, 9), np.uint8), ValueError),
        (np.zeros((1, 20000), np.uint8), ValueError),
    ],
)
def test_a_bad_frame_is_refused_and_does_no_harm(frame, error):
    segmenter = kinefuse.Segmenter()
    with pytest.raises(error, match="frame"):
        segmenter.update(frame)
    assert segmenter.update(WALKERS.frame(0)[0]).index == 0


def test_time_must_advance():
    segmenter, frame = kinefuse.Segmenter(), WALKERS.frame(0)[0]
    segmenter.update(frame, time=5)
    for time in (5, 4, float("nan")):
        with pytest.raises(ValueError, match="later"):
            segmenter.update(frame, time=time)


def test_segment_gives_every_frame_and_closes_the_last_event(clip):
    results = list(kinefuse.segment(clip))
    assert [result.index for result in results] == list(range(50))
    assert spans(results[-1].events) == [pytest.approx((0, 2), abs=0.3)]


def test_leaving_the_loop_closes_the_source(clip):
    for result in kinefuse.segment(clip):
        if result.index == 3:
            break
    until(lambda: all(thread.name != "reader" for thread in threading.enumerate()))


def test_an_error_in_the_source_reaches_the_caller():
    with pytest.raises(kinefuse.SourceError, match="no such file"):
        next(kinefuse.segment("missing.mp4"))
