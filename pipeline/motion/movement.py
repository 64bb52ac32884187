"""Cues from the flow that the camera does not explain."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Cues, Field
from kinefuse.pipeline.filters import RunningMean, blurred, excess, length
from kinefuse.pipeline.flow.camera import basis
from kinefuse.pipeline.flow.pair import FramePair, History
from kinefuse.pipeline.motion.paths import Edges, barriers

LEAST_FLOW_NOISE = 0.05  # coarse pixels a frame
LEAST_DRIFT_NOISE = 0.6  # coarse pixels a second
MEMORY = 0.3  # seconds; ripples and leaves reverse within it, and so cancel
ADVANCE_MEMORY = 1.0  # seconds
ADVANCING = (
    0.03,
    0.15,
)  # the mean outward cosine at the frame's edges: none, and surely a camera moving ahead


class Movement:
    def __init__(self) -> None:
        self._history = History(MEMORY)
        self._outflow, self._outflow_mean = np.zeros(3), RunningMean(ADVANCE_MEMORY)

    def cues(self, pair: FramePair, edges: Edges, outskirts: Array, oddness: Field) -> Cues:
        rigidity = cv2.log((pair.texture + 1) / (pair.flow_error + 1))
        past = self._history.extended(pair, np.array([*(pair.residual / pair.elapsed), rigidity]))
        speed, drift = length(*pair.residual), length(past[0], past[1])
        speed_noise = LEAST_FLOW_NOISE + 2 * pair.typical(speed)
        drift_noise = LEAST_DRIFT_NOISE + 2 * pair.typical(drift)
        # Flow bleeds into flat ground, where it explains the picture no better than the camera does.
        borne_out = (2 * cv2.log((pair.camera_error + pair.noise) / (pair.flow_error + pair.noise))).clip(
            0, 1
        )
        motion = edges.smoothed(excess(speed / speed_noise) * borne_out)
        step = edges.smoothed(excess(_steps(past[:2] / drift_noise, outskirts)))
        return {
            "motion": motion,
            "step": step,
            "odd motion": oddness * (excess(drift / drift_noise)).clip(0, 1),
            "rigidity": past[2],
            "texture": excess(pair.texture / pair.noise),
            "anchored": excess(
                (pair.texture - 2 * pair.camera_error).clip(0, 255) / (pair.camera_error + pair.noise)
            ),
            "looming": self._looming(pair.residual / (speed + speed_noise), pair.elapsed),
        }

    def _looming(self, direction: Field, elapsed: float) -> Field:
        """As a camera advances, all that is near streams outwards: left, right and down alike."""
        _, height, width = direction.shape
        _, x, y, xx, _, yy = basis(height, width)
        outward = (direction[0] * x + direction[1] * y) / np.sqrt(xx + yy + 1e-6)
        sides = outward[:, : width // 4], outward[:, -width // 4 :], outward[-height // 4 :]
        self._outflow = self._outflow_mean.blend(
            self._outflow, np.array([cv2.mean(side)[0] for side in sides]), elapsed
        )
        advancing = float(np.interp(sorted(self._outflow)[1], ADVANCING, (0, 1)))
        return cv2.addWeighted(blurred(outward, 5), advancing, outward, 0, advancing)


def _steps(flow: Field, outskirts: Array) -> Field:
    """Parallax grows smoothly from the edge of the frame, but the way to a mover leads over a step."""
    levels = (3 * flow + 128.5).clip(0, 255).astype(np.uint8)
    return length(*barriers(levels, outskirts).astype(np.float32)) / 3
