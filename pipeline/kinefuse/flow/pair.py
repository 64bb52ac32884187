"""What two consecutive working frames say about motion."""

from typing import NamedTuple

import cv2
import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.camera import TERMS, fit_camera, sampled_terms, scene_origins
from kinefuse.flow.parallax import epipolar_residual
from kinefuse.flow.variational import refined_flow
from kinefuse.kernels.compiled import inlined, kernel
from kinefuse.kernels.filters import BOX_3, BOX_7, blurred, gradient
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import apart, length
from kinefuse.kernels.sampling import SAMPLE_STEP, in_view, median_at, origins_of, remap, sampled
from kinefuse.running import Clock
from kinefuse.spatial.working import WorkingFrame

LINE_LIKE = 0.02  # the share of the texture along its weakest direction, below which it is a line
CLEARLY_BETTER = 1.1  # flow always fits a little better than a simpler motion, since it also fits the noise
NEGLIGIBLE = 0.08  # coarse pixels a frame; a pan that slow takes several to move the background model
LEAST_SCENE = 0.05  # of the frame; with less, the belief in movers is not to be trusted


class FramePair(NamedTuple):
    """All on the coarse grid, and all flow in its pixels, since the previous frame."""

    clock: Clock
    origins: tuple[Field, Field]  # where each pixel was
    camera: Array  # (2, TERMS)
    terms: Field  # the camera's, at the samples
    residual: tuple[Field, Field]  # the flow less the camera's
    epipolar: tuple[Field, Field]  # the part of that which parallax cannot explain
    was_mover: Field  # the last frame's belief, carried along the flow
    scene: Array  # the flat indices of the samples that are not movers, where noise is measured
    corner: Field  # the structure tensor's lesser eigenvalue (Shi and Tomasi, 1994)
    flow_error: Field  # what the flow leaves unexplained, in grey levels
    camera_error: Field  # and what the camera's motion alone does
    noise: float  # the second of those, where nothing moves


class PairMatcher:
    """Dense inverse search (Kroeger et al., 2016) finds large moves, at half size; then they are refined."""

    def __init__(self, first: WorkingFrame) -> None:
        self._camera, self._terms, self._count = np.zeros((2, TERMS)), sampled_terms(*first.soft.shape), 0
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)
        self._search.setVariationalRefinementIterations(0)  # ours does that

    def match(self, now: WorkingFrame, before: WorkingFrame, belief: Field, elapsed: float) -> FramePair:
        rough = self._search.calc(now.grey, before.grey, None)  # type: ignore[call-overload]
        self._count += 1
        self._matched = now.soft, before.soft, refined_flow(now.soft, before.soft, rough), belief
        return self._divided(Clock(elapsed, self._count), is_still=False)

    def held_still(self, pair: FramePair) -> FramePair:
        """The last pair again, for a camera that is known not to have moved."""
        return self._divided(pair.clock, is_still=True) if abs(pair.camera).max() > NEGLIGIBLE else pair

    def _divided(self, clock: Clock, *, is_still: bool) -> FramePair:
        pair = _explained(*self._matched, self._camera, self._terms, clock, is_still)
        self._camera = pair.camera
        return pair


@kernel
def _explained(
    luma: Field,
    old: Field,
    flow: tuple[Field, Field],
    belief: Field,
    last: Array,
    terms: Field,
    clock: Clock,
    is_still: bool,
) -> FramePair:
    """Divide the flow between the camera and the rest."""
    (height, width), origins = luma.shape, origins_of(flow[0], flow[1])
    was_mover, flow_error = remap(belief, *origins), _mismatch(luma, remap(old, *origins))
    xx, xy, yy = _structure(*gradient(luma))
    xx, xy, yy = blurred(xx, BOX_7), blurred(xy, BOX_7), blurred(yy, BOX_7)
    corner, errors, doubts = _lesser_eigenvalue(xx, xy, yy), sampled(flow_error), sampled(was_mover)
    moved = _has_moved(sampled(_mismatch(luma, old)), errors)
    likely = _scene_prior(doubts, terms[3], terms[5])
    weights = _reliability(sampled(corner), errors, likely)
    camera = (
        np.zeros_like(last) if is_still else fit_camera(luma, old, flow, moved, weights, likely, terms, last)
    )
    xs, ys = scene_origins(camera, height, width)
    camera_error, scene = _mismatch(luma, remap(old, xs, ys)), _scene(doubts, width)
    u, v = _residual(origins[0], origins[1], xs, ys, xx, xy, yy, height, width)
    return FramePair(
        clock=clock,
        origins=origins,
        camera=camera,
        terms=terms,
        residual=(u, v),
        epipolar=epipolar_residual(u, v, weights, terms),
        was_mover=was_mover,
        scene=scene,
        corner=corner,
        flow_error=flow_error,
        camera_error=camera_error,
        noise=0.5 + median_at(camera_error, scene),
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
def _structure(across: float, down: float) -> tuple[float, float, float]:
    return across * across, across * down, down * down


@formula
def _lesser_eigenvalue(xx: float, xy: float, yy: float) -> float:
    return max((xx + yy) / 2 - length((xx - yy) / 2, xy), 0)


@formula
def _scene_prior(was_mover: float, x_squared: float, y_squared: float) -> float:
    """A camera that follows something keeps it in the middle."""
    return (1.05 - was_mover) * min(0.3 + 2 * (x_squared + 2 * y_squared), 1)


@formula
def _has_moved(still_error: float, flow_error: float) -> float:
    return 1 if still_error > CLEARLY_BETTER * flow_error else 0


@formula
def _reliability(corner: float, error: float, scene: float) -> float:
    """Flow tells of the camera only in the scene, where there is texture in both directions."""
    return scene * corner / (corner + 2 + error * error)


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
