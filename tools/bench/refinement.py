"""`refine` on two fields that kinefuse did not make. Errors are shares of wrong pixels."""

from dataclasses import replace

import cv2
import numpy as np

import kinefuse
from kinefuse.synthetic import Mover, Scene, demo_scene


def subtractor_errors() -> tuple[float, float]:
    """MOG2 at a quarter of the size, as one runs it to save time."""
    scene = replace(demo_scene((640, 360)), pan=(0, 0), seconds=1.6, noise=4)
    subtractor, errors = cv2.createBackgroundSubtractorMOG2(detectShadows=False), []
    for picture, _ in replace(scene, movers=[], seconds=0.6):
        subtractor.apply(cv2.resize(picture, (160, 90), interpolation=cv2.INTER_AREA))
    for picture, truth in list(scene)[::4]:
        mask = subtractor.apply(
            cv2.resize(picture, (160, 90), interpolation=cv2.INTER_AREA), learningRate=0.001
        )
        fields = (
            cv2.resize(mask, scene.size, interpolation=cv2.INTER_NEAREST_EXACT),
            kinefuse.refine(picture, mask),
        )
        errors.append([((field > 0) != (truth > 0)).mean() for field in fields])
    before, after = np.mean(errors, axis=0)
    return before, after


def disparity_errors() -> tuple[float, float]:
    """Block matching between two views of shapes at three depths, rounded to four levels."""
    step, height = 6, 360  # pixels of disparity between depths
    shapes = [((0.55, 0.35), (60, 70, 190)), ((0.95, 0.6), (170, 90, 40)), ((1.4, 0.4), (60, 190, 215))]
    movers = [
        Mover([(0, x, y), (1, x - depth * step / height, y)], (0.35, 0.45), colour, roundness=1 + depth)
        for depth, ((x, y), colour) in enumerate(shapes, 1)
    ]
    (left, truth), (right, _) = Scene(movers, (640, height), seconds=2, fps=1, noise=3)
    greys = (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in (left, right))
    disparity = cv2.StereoBM.create(32, 15).compute(*greys) / 16
    levels = np.round(disparity / step).clip(0, 3).astype(np.uint8)
    return (levels != truth).mean(), (kinefuse.refine(left, levels, window=21) != truth).mean()


def main() -> None:
    print("| Field | Wrong before | Wrong after |\n|---|---|---|")
    for name, errors in (("MOG2 mask", subtractor_errors), ("Stereo disparity", disparity_errors)):
        print("| {} | {:.2%} | {:.2%} |".format(name, *errors()))
