"""What two consecutive working frames say about motion."""

from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.camera import TERMS, fit_camera, sampled_terms, scene_origins
from kinefuse.flow.simoncelli import iterate
from kinefuse.kernels.compiled import inlined, kernel
from kinefuse.kernels.filters import BOX_3, BOX_7, blurred, gradient
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import apart, blended, length
from kinefuse.kernels.sampling import SAMPLE_STEP, in_view, origins_of, remap, sampled, typical
from kinefuse.running import Clock, new_share
from kinefuse.spatial.working import WorkingFrame

SHARPENING_STEPS = 2
LINE_LIKE = 0.02  # the share of the texture along its weakest direction, below which it is a line
CLEARLY_BETTER = 1.1  # flow always fits a little better than a simpler motion, since it also fits the noise
LEAST_SCENE = 0.3  # of the frame; with less, the belief in movers is not to be trusted


class FramePair(NamedTuple):
    """All on the coarse grid, and all flow in its pixels, since the previous frame."""

    clock: Clock
    origins: tuple[Field, Field]  # where each pixel was
    camera: Array  # (2, TERMS)
    terms: Field  # the camera's, at the samples
    residual: tuple[Field, Field]  # the flow less the camera's
    was_mover: Field  # the last frame's belief, carried along the flow
    scene: Array  # the flat indices of the samples that are not movers, where noise is measured
    texture: Field  # the local gradient, in grey levels a pixel
    flow_error: Field  # what the flow leaves unexplained, in grey levels
    camera_error: Field  # and what the camera's motion alone does
    noise: float  # the second of those, where nothing moves


class PairMatcher:
    def __init__(self, first: WorkingFrame) -> None:
        self._camera, self._terms, self._count = np.zeros((2, TERMS)), sampled_terms(*first.soft.shape), 0
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)

    def match(self, now: WorkingFrame, before: WorkingFrame, belief: Field, elapsed: float) -> FramePair:
        # Patch search finds large moves; steps of the paper's estimator then sharpen them.
        flow = _forward(self._search.calc(now.grey, before.grey, None))  # type: ignore[call-overload]
        for _ in range(SHARPENING_STEPS):
            flow = iterate(now.soft, before.soft, flow)
        self._count += 1
        clock = Clock(elapsed, self._count)
        pair = _explained(now.soft, before.soft, flow, belief, self._camera, self._terms, clock)
        self._camera = pair.camera
        return pair


@inlined
def followed(past: Field, plane: Field, origins: tuple[Field, Field], clock: Clock, memory: float) -> Field:
    """A running mean that travels with the flow, so that it is a mean over each thing's own past."""
    return blended(remap(past, *origins), plane, new_share(clock, memory))


@kernel
def _forward(backward: Field) -> Field:
    """(2, h, w), from OpenCV's (h, w, 2)."""
    height, width, _ = backward.shape
    flow = np.empty((2, height, width), np.float32)
    for i in range(height * width):
        flow.flat[i], flow.flat[height * width + i] = -backward.flat[2 * i], -backward.flat[2 * i + 1]
    return flow


@kernel
def _explained(
    luma: Field, old: Field, flow: Field, belief: Field, last: Array, terms: Field, clock: Clock
) -> FramePair:
    """Divide the flow between the camera and the rest."""
    (height, width), origins = luma.shape, origins_of(flow[0], flow[1])
    was_mover, flow_error = remap(belief, *origins), _mismatch(luma, remap(old, *origins))
    steepness, xx, xy, yy = _structure(*gradient(luma))
    xx, xy, yy = blurred(xx, BOX_7), blurred(xy, BOX_7), blurred(yy, BOX_7)

    errors, doubts = sampled(flow_error), sampled(was_mover)
    moved = _has_moved(sampled(_mismatch(luma, old)), errors)
    weights = _reliability(sampled(xx), sampled(xy), sampled(yy), errors, doubts)
    camera = fit_camera(flow, moved, weights, terms, last)
    xs, ys = scene_origins(camera, height, width)
    camera_error, scene = _mismatch(luma, remap(old, xs, ys)), _scene(doubts, width)
    return FramePair(
        clock=clock,
        origins=origins,
        camera=camera,
        terms=terms,
        residual=_residual(origins[0], origins[1], xs, ys, xx, xy, yy, height, width),
        was_mover=was_mover,
        scene=scene,
        texture=blurred(steepness, BOX_3),
        flow_error=flow_error,
        camera_error=camera_error,
        noise=np.float64(0.5 + typical(camera_error, scene)),
    )


@inlined
def _scene(doubts: Field, width: int) -> Array:
    indices, count = np.empty(doubts.size, np.uint32), 0
    for limit in (0.5, 2.0):  # the second takes all
        count = 0
        for y in range(doubts.shape[0]):
            for x in range(doubts.shape[1]):
                indices[count] = (SAMPLE_STEP * y + 1) * width + SAMPLE_STEP * x + 1
                count += doubts[y, x] < limit
        if count >= LEAST_SCENE * doubts.size:
            break
    return indices[:count]


@inlined
def _mismatch(a: Field, b: Field) -> Field:
    return blurred(apart(a, b), BOX_3)


@formula
def _structure(across: float, down: float) -> tuple[float, float, float, float]:
    return length(across, down), across * across, across * down, down * down


@formula
def _has_moved(still_error: float, flow_error: float) -> float:
    return 1 if still_error > CLEARLY_BETTER * flow_error else 0


@formula
def _reliability(xx: float, xy: float, yy: float, error: float, was_mover: float) -> float:
    """Flow tells of the camera only in the scene, where there is texture in both directions."""
    corner = max((xx + yy) / 2 - length((xx - yy) / 2, xy), 0)
    return corner / (corner + 2 + error * error) * (1.05 - was_mover)


@formula
def _residual(
    x: float,
    y: float,
    scene_x: float,
    scene_y: float,
    xx: float,
    xy: float,
    yy: float,
    height: float,
    width: float,
) -> tuple[float, float]:
    """Without its part along straight lines, which could be anything (the aperture problem)."""
    known = in_view(scene_x, scene_y, height, width, 0.5)  # what has just come in has no flow
    u, v, damping = known * (scene_x - x), known * (scene_y - y), LINE_LIKE * (xx + yy) + 1e-3
    xx, yy = xx + damping, yy + damping
    share = damping / (xx * yy - xy * xy)
    return u - share * (yy * u - xy * v), v - share * (xx * v - xy * u)
