"""Where each object has just been."""

from collections.abc import Sequence

from kinefuse.objects.observation import Observation

TRAIL_LENGTH = 1.0  # seconds

# Times and places, oldest first. Summed from the velocity, so that a trail lies still on the scene.
type Trail = tuple[tuple[float, float, float], ...]


class Trails:
    def __init__(self) -> None:
        self._trails: dict[int, Trail] = {}

    def extended(self, observations: Sequence[Observation], time: float, elapsed: float) -> dict[int, Trail]:
        """By id. The last frame's answer is left as it was, for its result to keep."""
        trails = {}
        for seen in observations:
            trail = self._trails.get(seen.id, ((time, 0.0, 0.0),))
            _, x, y = trail[-1]
            place = (time, x + seen.velocity[0] * elapsed, y + seen.velocity[1] * elapsed)
            trails[seen.id] = (*trail[time - trail[0][0] > TRAIL_LENGTH :], place)
        self._trails = trails
        return trails
