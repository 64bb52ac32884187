"""What two consecutive working frames say about motion."""

from dataclasses import dataclass

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.filters import (
    RunningMean,
    blurred,
    fetched,
    gradient,
    length,
    pixel_grid,
    quantile,
    sampled,
)
from kinefuse.pipeline.flow.camera import TERMS, field_of, fit_camera
from kinefuse.pipeline.flow.simoncelli import iterate
from kinefuse.pipeline.spatial.working import WorkingFrame

SHARPENING_STEPS = 2
PATCH = 3  # coarse pixels over which matching errors are averaged
STRUCTURE = 7  # and the directions of the texture
LINE_LIKE = 0.02  # the share of the texture along its weakest direction, below which it is a line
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
    noise: float  # the second of those, where nothing moves

    def typical(self, plane: Field, share: float = 0.5) -> float:
        """A quantile over the scene: the measured noise that thresholds come from."""
        return quantile(sampled(plane)[self.scene], share)


class History:
    """A running mean that travels with the flow, so that it is a mean over each thing's own past."""

    def __init__(self, memory: float) -> None:
        self._share = RunningMean(memory)
        self._mean: Field | None = None

    def extended(self, pair: FramePair, planes: Field) -> Field:
        past = planes if self._mean is None else fetched(self._mean, pair.origins)
        self._mean = self._share.blend(past, planes, pair.elapsed)
        return self._mean


class PairMatcher:
    def __init__(self) -> None:
        self._camera = np.zeros((2, TERMS))
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)

    def match(self, now: WorkingFrame, before: WorkingFrame, belief: Field, elapsed: float) -> FramePair:
        luma, old = now.soft, before.soft
        # Patch search finds large moves; steps of the paper's estimator then sharpen them.
        backward = self._search.calc(now.coarse_bytes[0], before.coarse_bytes[0], None)  # type: ignore[call-overload]
        flow = -np.array(cv2.split(backward))
        for _ in range(SHARPENING_STEPS):
            flow = iterate(luma, old, flow)
        grid = pixel_grid(*luma.shape)
        origins = grid - flow
        was_mover, carried = fetched(np.array([belief, old]), origins)
        flow_error, (across, down) = _mismatch(luma, carried), gradient(luma)
        moved = sampled(_mismatch(luma, old)) > CLEARLY_BETTER * sampled(flow_error)
        tensor = [blurred(product, STRUCTURE) for product in (across * across, across * down, down * down)]
        weights = _reliability(tensor, flow_error) * (1.05 - sampled(was_mover))
        self._camera = fit_camera(flow, moved, weights, self._camera)
        camera_flow = field_of(self._camera, *luma.shape)
        camera_origins = grid - camera_flow
        camera_error = _mismatch(luma, fetched(old, camera_origins))
        scene = sampled(was_mover) < 0.5
        scene |= np.count_nonzero(scene) < 0.3 * len(scene)
        return FramePair(
            now,
            elapsed,
            origins,
            self._camera,
            _across_lines(flow - camera_flow, tensor)
            * in_view(camera_origins),  # what has just come in has no flow
            was_mover,
            scene,
            blurred(length(across, down), PATCH),
            flow_error,
            camera_error,
            0.5 + quantile(sampled(camera_error)[scene]),
        )


def in_view(places: Field, slack: float = 0.5) -> Array:
    (x, y), (_, height, width) = places, places.shape
    inside: Array = (x >= -slack) & (x <= width - 1 + slack) & (y >= -slack) & (y <= height - 1 + slack)
    return inside


def _mismatch(a: Field, b: Field) -> Field:
    return blurred(cv2.absdiff(a, b), PATCH)


def _reliability(tensor: list[Field], error: Field) -> Field:
    """From 0 to 1 at each sample: flow is known only where there is texture in both directions."""
    xx, xy, yy = map(sampled, tensor)
    corner = np.maximum((xx + yy) / 2 - length((xx - yy) / 2, xy), 0)
    reliability: Field = corner / (corner + 2 + sampled(error) ** 2)
    return reliability


def _across_lines(flow: Field, tensor: list[Field]) -> Field:
    """Without its part along straight lines, which could be anything (the aperture problem)."""
    (u, v), (xx, xy, yy) = flow, tensor
    damping = LINE_LIKE * (xx + yy) + 1e-3
    xx, yy = xx + damping, yy + damping
    share = damping / (xx * yy - xy * xy)
    return np.array([u - share * (yy * u - xy * v), v - share * (xx * v - xy * u)])
