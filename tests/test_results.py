"""What programs and editors take from a result."""

import dataclasses
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import WALKERS, decoded, frames, overlap, records, variant, watch

import kinefuse
from kinefuse.options import Keywords, Options
from kinefuse.render.matte import matte
from kinefuse.runner.images import FrameImage
from kinefuse.spatial.images import ArrayImage
from kinefuse.synthetic import Mover, Scene


@pytest.fixture(scope="module")
def result():
    return watch(
        replace(WALKERS, seconds=1.2), zone={"all": np.array([[0, 0], [1, 0], [1, 0.95], [0, 0.95]])}
    )[0][-1]


def test_an_object_has_its_mask_crop_and_confidence(result):
    assert len(result.objects) == 2
    for found in result.objects:
        x, y, width, height = found.box
        np.testing.assert_array_equal(found.crop, result.frame[y : y + height, x : x + width])
        np.testing.assert_array_equal(found.mask, result.labels[y : y + height, x : x + width] == found.label)
        assert found.mask.dtype == bool and 0.5 < found.confidence < 1
    assert list(result.to_supervision().confidence) == pytest.approx(
        [found.confidence for found in result.objects]
    )


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_result_can_be_pickled(clip, method):
    *_, result = kinefuse.segment(clip, end=0.6, method=method)
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.view("stages"), result.view("stages"))
    assert copy.objects == result.objects != [] and copy.events == result.events
    np.testing.assert_array_equal(
        cv2.imdecode(np.frombuffer(copy._repr_png_(), np.uint8), 1), result.overlay()
    )


@pytest.mark.parametrize(("method", "zoom"), [("auto", 0.2), ("paper", 0)])
def test_the_camera_takes_the_last_frame_to_this_one(method, zoom):
    scene = Scene(size=(640, 480), seconds=0.2, props=8, pan=(0.2, -0.1), zoom=zoom)
    first, *_, before, last = watch(scene, method=method)[0]
    warped = cv2.warpPerspective(before.frame, last.camera, scene.size)
    error, unwarped = (
        cv2.absdiff(each, last.frame)[20:-20, 20:-20].mean() for each in (warped, before.frame)
    )
    assert error < 0.4 * unwarped and (first.camera == np.eye(3)).all()


def test_the_typed_keywords_are_the_options():
    assert list(Keywords.__annotations__) == [option.name for option in dataclasses.fields(Options)]


def test_draw_chooses_the_layers(result, clip, cli):
    def drawn(*layers):
        return (result.overlay(draw=layers) != result.frame).any(axis=2)

    x, y, _, _ = result.objects[0].box
    assert not drawn().any() and overlap(drawn("tint"), result.labels) > 0.98
    assert (
        0 < drawn("outline").sum() < 0.2 * drawn("tint").sum()
        and drawn("box")[y, x]
        and drawn("zones")[227].all()
    )
    with pytest.raises(ValueError, match="draw takes"):
        result.overlay(draw=["boxes"])
    assert cli("run", clip, "--draw", "box,id", "--draw", "zones", "-o", "a.mp4").status == 0
    assert cli("run", clip, "--draw", "boxes").status == 2


def test_a_matte_follows_the_picture_where_the_mask_is_a_pixel_off(result):
    true = cv2.GaussianBlur(
        cv2.circle(np.zeros((240, 320), np.float32), (150, 120), 50, 1, cv2.FILLED), None, 0.8
    )
    noise = np.random.default_rng(0).normal(0, 3, (240, 320, 3))
    picture = (true[..., None] * [-60, 20, 130] + 100 + noise).astype(np.uint8)
    labels = np.roll(true > 0.5, 1, axis=1).view(np.uint8)
    soft = matte(picture, labels, [replace(result.objects[0], box=cv2.boundingRect(labels))]) / 255
    assert abs(soft - true).sum() < 0.5 * abs(labels - true).sum()
    assert cv2.connectedComponents((soft > 0.1).view(np.uint8))[0] == 2


def test_a_cutout_on_black_is_as_soft_as_its_matte(clip, cli):
    cli(
        "run",
        clip,
        "--end",
        1,
        "-o",
        "a.mp4",
        "--view",
        "cutout",
        "-o",
        "a.mov",
        "--view",
        "cutout",
        "--quality",
        1,
    )
    flat, cut = decoded("a.mp4", "gray")[-1], decoded("a.mov", "bgra")[-1]
    faint = (cut[..., 3] > 0) & (cut[..., 3] < 50)
    assert faint.any() and flat[faint].mean() < 25


def test_the_seconds_before_the_start_warm_the_model_up(recorded, cli):
    whole = {result.index: result for result in kinefuse.segment(recorded, end=5.2)}
    first = next(kinefuse.segment(recorded, start=5))
    assert first.time == 5 and overlap(first.labels, whole[first.index].labels) > 0.9
    cli("run", recorded, "--start", 5, "--end", 6, "--events", "e.jsonl")
    assert [(event["type"], event["start"]) for event in records("e.jsonl")] == [
        ("motion-start", 5),
        ("motion", 5),
    ]
    assert "no frames in the time asked for" in cli("run", recorded, "--start", 11).err


@pytest.mark.parametrize(
    "options", ["-s 854x480", "-s 1920x1080 -colorspace bt709", "-s 1282x722 -pix_fmt yuvj420p", "-s 640x360"]
)
def test_the_working_copy_from_yuv_is_that_of_the_picture(clip, options):
    (frame,) = frames(variant(clip, "a.mp4", f"-frames 1 {options}"))
    difference = cv2.absdiff(FrameImage(frame).small, ArrayImage(frame.picture).small)
    assert difference.mean() < 1.5 and difference.max() < 16


def test_a_quiet_spell_does_not_delay_a_mover():
    scene = Scene([Mover([(3, -0.06, 0.5), (4, 0.5, 0.5)])], seconds=3.4, props=5)
    results, truths, _ = watch(scene)
    assert overlap(results[80].labels, truths[80]) > 0.7
