"""What two consecutive working frames say about motion."""

from dataclasses import dataclass

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.filters import blurred, gradient, length, pixel_grid, quantile, sampled
from kinefuse.pipeline.flow.camera import TERMS, basis, field_of, fit_camera
from kinefuse.pipeline.flow.simoncelli import iterate
from kinefuse.pipeline.spatial.working import WorkingFrame, doubled, halved

PATCH = 3  # coarse pixels over which matching errors are averaged
CLEARLY_BETTER = 1.1  # flow always fits a little better than a simpler motion, since it also fits the noise


@dataclass(frozen=True)
class FramePair:
    """All on the coarse grid, and all flow in its pixels, since the previous frame."""

    now: WorkingFrame
    elapsed: float  # seconds
    origins: Field  # (2, h, w): where each pixel was
    camera: Array  # (2, TERMS)
    residual: Field  # (2, h, w): the flow less the camera's
    was_mover: Field  # the last frame's belief, carried along the flow
    scene: Array  # which samples are not movers
    texture: Field  # the local gradient, in grey levels a pixel
    flow_error: Field  # what the flow leaves unexplained, in grey levels
    camera_error: Field  # and what the camera's motion alone does

    def carried(self, plane: Field) -> Field:
        """A plane of the previous frame, moved along the flow."""
        return _fetched(plane, self.origins)

    def typical(self, plane: Field, share: float = 0.5) -> float:
        """A quantile over the scene: the measured noise that thresholds come from."""
        return quantile(sampled(plane)[self.scene], share)


class PairMatcher:
    def __init__(self) -> None:
        self._camera = np.zeros((2, TERMS))
        self._search = search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        search.setFinestScale(0)
        search.setGradientDescentIterations(12)
        search.setPatchSize(8)
        search.setPatchStride(4)

    def _flow(self, now: WorkingFrame, before: WorkingFrame) -> Field:
        """Patch search finds large moves; a step of the paper's estimator then sharpens them."""
        backward = self._search.calc(now.coarse_bytes[0], before.coarse_bytes[0], None)  # type: ignore[call-overload]
        flow = -np.array(cv2.split(backward))
        return iterate(now.coarse[0], before.coarse[0], flow)

    def match(self, now: WorkingFrame, before: WorkingFrame, belief: Field, elapsed: float) -> FramePair:
        luma, old = now.coarse[0], before.coarse[0]
        grid, flow = pixel_grid(*luma.shape), self._flow(now, before)
        origins = grid - flow
        was_mover = _fetched(belief, origins)
        flow_error = _mismatch(luma, _fetched(old, origins))
        across, down = gradient(luma)
        # Where no motion fits as well as the flow, say exactly none: a fixed camera then wins outright.
        moved = sampled(_mismatch(luma, old)) > CLEARLY_BETTER * sampled(flow_error)
        weights = _reliability(across, down, flow_error) * (1.05 - sampled(was_mover))
        self._camera = fit_camera(sampled(basis(*luma.shape)), sampled(flow) * moved, weights, self._camera)
        camera_flow = field_of(self._camera, *luma.shape)
        scene = sampled(was_mover) < 0.5
        return FramePair(
            now,
            elapsed,
            origins,
            self._camera,
            flow - camera_flow,
            was_mover,
            scene | (scene.mean() < 0.3),
            blurred(length(across, down), PATCH),
            flow_error,
            _mismatch(luma, _fetched(old, grid - camera_flow)),
        )


def _fetched(plane: Field, origins: Field) -> Field:
    return cv2.remap(plane, origins[0], origins[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _mismatch(a: Field, b: Field) -> Field:
    return blurred(cv2.absdiff(a, b), PATCH)


def _reliability(across: Field, down: Field, error: Field) -> Field:
    """From 0 to 1 at each sample: flow is known only where there is texture in both directions."""
    xx, xy, yy = (
        sampled(blurred(product, PATCH)) for product in (across * across, across * down, down * down)
    )
    corner = np.maximum((xx + yy) / 2 - length((xx - yy) / 2, xy), 0)
    reliability: Field = corner / (corner + 2 + sampled(error) ** 2)
    return reliability
