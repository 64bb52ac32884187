"""Cues from the flow that the camera does not explain."""

import math
from typing import NamedTuple

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.camera import terms_at
from kinefuse.flow.pair import FramePair, followed
from kinefuse.kernels.compiled import i32, inlined, kernel
from kinefuse.kernels.filters import BOX_5, blurred
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import clipped, excess, length, log, times
from kinefuse.kernels.sampling import typical
from kinefuse.running import new_share
from kinefuse.spatial.barriers import barriers
from kinefuse.spatial.edges import Edges, smoothed

LEAST_SPEED_NOISE = 0.05  # coarse pixels a frame
LEAST_DRIFT_NOISE = 0.6  # coarse pixels a second
MEMORY = 0.3  # seconds; ripples and leaves reverse within it, and so cancel
STEP_LEVELS = 3.0  # for each multiple of the drift's noise, when it is held in bytes
ADVANCE_MEMORY = 1.0  # seconds
# The mean outward cosine at the frame's edges, for a camera that does not advance, and one that does.
NOT_ADVANCING, ADVANCING = 0.03, 0.15


class MovementCues(NamedTuple):
    motion: Field
    step: Field
    odd_motion: Field
    rigidity: Field
    texture: Field
    anchored: Field
    looming: Field


class Movement:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._past = (np.zeros(shape, np.float32),) * 3  # the drift across and down, and the rigidity
        self._outflow = np.zeros(3)  # at the left, the right and the bottom

    def cues(self, pair: FramePair, edges: Edges, outskirts: Array, rarity: Field) -> MovementCues:
        cues, self._past = _cues(pair, edges, outskirts, rarity, self._past, self._outflow)
        return cues


@kernel
def _cues(
    pair: FramePair, edges: Edges, outskirts: Array, rarity: Field, past: tuple[Field, ...], outflow: Array
) -> tuple[MovementCues, tuple[Field, Field, Field]]:
    (u, v), origins, clock = pair.residual, pair.origins, pair.clock
    drift_u = followed(past[0], times(u, 1 / clock.elapsed), origins, clock, MEMORY)
    drift_v = followed(past[1], times(v, 1 / clock.elapsed), origins, clock, MEMORY)
    speed, drift = length(u, v), length(drift_u, drift_v)
    speed_noise = LEAST_SPEED_NOISE + 2.0 * typical(speed, pair.scene)
    drift_noise = LEAST_DRIFT_NOISE + 2.0 * typical(drift, pair.scene)
    rigidity, texture, anchored = _trackable(pair.texture, pair.flow_error, pair.camera_error, pair.noise)
    rigidity = followed(past[2], rigidity, origins, clock, MEMORY)
    # Parallax grows smoothly from the edge of the frame, but the way to a mover leads over a step.
    # The third plane is spare.
    steps = barriers((drift_u, drift_v, drift_v), STEP_LEVELS / drift_noise, (128.0, 128.0, 128.0), outskirts)
    cues = MovementCues(
        motion=smoothed(
            _borne_out(speed, speed_noise, pair.flow_error, pair.camera_error, pair.noise), edges
        ),
        step=smoothed(_step_height(steps[0], steps[1]), edges),
        odd_motion=_odd_motion(drift, drift_noise, rarity),
        rigidity=rigidity,
        texture=texture,
        anchored=anchored,
        looming=_looming(u, v, speed, speed_noise, outflow, new_share(clock, ADVANCE_MEMORY)),
    )
    return cues, (drift_u, drift_v, rigidity)


@inlined
def _looming(u: Field, v: Field, speed: Field, speed_noise: float, outflow: Array, share: float) -> Field:
    """As a camera advances, all that is near streams outwards: left, right and down alike."""
    (height, width), outward = u.shape, np.empty(u.shape, np.float32)
    for row in range(height):
        for column in range(width):
            x, y = terms_at(i32(column), row, height, width)[1:3]
            along = (u[row, column] * x + v[row, column] * y) / math.sqrt(x * x + y * y + 1e-6)
            outward[row, column] = along / (speed[row, column] + speed_noise)
    sides = outward[:, : width // 4], outward[:, -width // 4 :], outward[-height // 4 :, :width]
    for k, side in enumerate(sides):
        outflow[k] += share * (side.sum() / side.size - outflow[k])
    median = max(min(outflow[0], outflow[1]), min(max(outflow[0], outflow[1]), outflow[2]))
    advancing = min((median - NOT_ADVANCING) / (ADVANCING - NOT_ADVANCING), 1)
    return _approach(blurred(outward, BOX_5), advancing) if advancing > 0 else np.zeros_like(outward)


@formula
def _approach(outward: float, advancing: float) -> float:
    return advancing * (1 + outward)


@formula
def _trackable(
    texture: float, flow_error: float, camera_error: float, noise: float
) -> tuple[float, float, float]:
    """How well the flow follows the texture, how much texture there is, and how surely it stays put."""
    anchored = excess(clipped(texture - 2 * camera_error, 0, 255), camera_error + noise)
    return log((texture + 1) / (flow_error + 1)), excess(texture, noise), anchored


@formula
def _borne_out(
    speed: float, speed_noise: float, flow_error: float, camera_error: float, noise: float
) -> float:
    """Flow bleeds into flat ground, where it explains the picture no better than the camera does."""
    return excess(speed, speed_noise) * clipped(2 * log((camera_error + noise) / (flow_error + noise)), 0, 1)


@formula
def _odd_motion(drift: float, drift_noise: float, rarity: float) -> float:
    return clipped(rarity + 1, 0, 9) * min(excess(drift, drift_noise), 1)


@formula
def _step_height(across: float, down: float) -> float:
    return excess(length(across, down), STEP_LEVELS)
