"""Cues from the flow that the camera does not explain."""

import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.filters import RunningMean, excess, length, peak_nearby
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.motion.paths import barriers

LEAST_FLOW_NOISE = 0.05  # coarse pixels a frame
LEAST_DRIFT_NOISE = 0.6  # coarse pixels a second
DRIFT_MEMORY = 0.3  # seconds; ripples and leaves reverse within it, and so cancel


class Movement:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.drift = np.zeros((2, *shape), np.float32)  # the residual's recent mean, in pixels a second
        self._drift_mean = RunningMean(DRIFT_MEMORY)
        self._mem = np.zeros(shape, np.float32)

    def cues(self, pair: FramePair, outskirts: Array) -> dict[str, Field]:
        carried = np.array([pair.carried(plane) for plane in self.drift])
        self.drift = self._drift_mean.blend(carried, pair.residual / pair.elapsed, pair.elapsed)
        speed, drift = length(*pair.residual), length(*self.drift)
        speed_noise = LEAST_FLOW_NOISE + 2 * pair.typical(speed)
        drift_noise = LEAST_DRIFT_NOISE + 2 * pair.typical(drift)
        # Parallax grows smoothly from the edge of the frame; a mover's flow changes in a step.
        levels = np.concatenate([self.drift * (3 / drift_noise), pair.residual * (3 / speed_noise)])
        steps = barriers((levels + 128.5).clip(0, 255).astype(np.uint8), outskirts).astype(np.float32) / 3
        step = length(steps[0], steps[1])
        step2 = length(steps[2], steps[3])
        noise = 0.5 + pair.typical(pair.camera_error)
        gain = np.log((pair.camera_error + noise) / (pair.flow_error + noise))
        self._mem = np.maximum(
            pair.carried(self._mem)
            * float(np.exp(-pair.elapsed / 3))
            * np.minimum(1, 1.5 * np.exp(-pair.flow_error / (4 * noise + pair.texture * 0.5))),
            gain.clip(0, 1) * excess(drift / drift_noise).clip(0, 1),
        )
        return {
            "speed": excess(speed / speed_noise),
            "speedg": excess(speed / speed_noise) * (2 * gain).clip(0, 1),
            "drift": excess(drift / drift_noise),
            "rel": np.minimum(speed / (peak_nearby(speed, 14) + speed_noise), 1),
            "step": excess(step),
            "step2": excess(step2),
            "relstep": np.minimum(step / (peak_nearby(step, 40) + 1), 1),
            "relstep2": np.minimum(step2 / (peak_nearby(step2, 40) + 1), 1),
            "mem": self._mem,
            "anchored": excess(
                np.maximum(pair.texture - 2 * pair.camera_error, 0) / (pair.camera_error + noise)
            ),
            "texture": excess(pair.texture / noise),
            "rigid": np.log((pair.texture + 1) / (pair.flow_error + 1)),
        }
