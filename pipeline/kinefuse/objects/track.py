"""What is remembered of one object. Lengths are in fine pixels, and velocities are relative to the scene."""

from collections.abc import Sequence
from dataclasses import dataclass

from kinefuse.arrays import Array
from kinefuse.kernels.maths import TINY
from kinefuse.objects.blobs import Blobs
from kinefuse.running import fading

ESTABLISHED_AFTER = 0.3  # seconds in view
VELOCITY_MEMORY = 0.3  # seconds over which the outline's displacement is averaged
FLOW_MEMORY = 0.5  # and the flow, which reads low on small or plain objects
GROWTH_MEMORY, SHRINK_MEMORY = 0.1, 0.5  # seconds; a box that shrinks is more likely hidden than smaller
LOOKS_MEMORY = 1.0  # seconds, for area and colours


@dataclass(eq=False)
class Track:
    id: int
    label: int
    box: list[float]  # left, top, right, bottom, hidden parts included
    velocity: list[float]
    area: float
    colours: Array
    seen_box: Sequence[float] = ()  # around its pixels in the last frame
    seen_for: float = 0  # seconds
    alone_for: float = 0  # seconds seen apart from every other object
    lost_for: float = 0
    torn_for: float = 0  # seconds during which its parts have moved in different directions
    shift: tuple[float, float] = (0, 0)  # how far its outline moved in the last frame
    flow: tuple[float, float] = (0, 0)  # and how far the flow says that it did

    @property
    def established(self) -> bool:
        return self.seen_for >= ESTABLISHED_AFTER

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    def overlaps(self, width: int, height: int) -> bool:
        left, top, right, bottom = self.box
        return right > 0 and bottom > 0 and left < width and top < height

    def predict(self, camera_shift: list[float], elapsed: float) -> None:
        x, y = (camera_shift[axis] + self.velocity[axis] * elapsed for axis in (0, 1))
        self.box = [self.box[0] + x, self.box[1] + y, self.box[2] + x, self.box[3] + y]
        self.lost_for += elapsed

    def observe(
        self, blobs: Blobs, row: int, frame_size: tuple[int, int], elapsed: float, *, alone: bool
    ) -> None:
        """Correct the prediction. In company, an object's size and looks are left as they were."""
        seen, flow, area = self.seen_box, blobs.velocities[row].tolist(), float(blobs.areas[row])
        visible, shift = min(area / self.area, 1), [0.0, 0.0]
        # A newcomer's velocity is a guess, so its first measurements count for more.
        fresh, trust = elapsed / (self.seen_for + 2 * elapsed), 1 if alone else 0.5 * visible
        gain, flow_gain = max(fading(elapsed, VELOCITY_MEMORY), fresh), visible * fading(elapsed, FLOW_MEMORY)
        growing = fading(elapsed, GROWTH_MEMORY) * alone
        shrinking = fading(elapsed, SHRINK_MEMORY) * alone if self.established else growing
        for axis in (0, 1):
            near, far = seen[axis] - self.box[axis], seen[axis + 2] - self.box[axis + 2]
            error = _displacement(near, far, seen[axis] <= 0, seen[axis + 2] >= frame_size[axis])
            shift[axis] = self.velocity[axis] * elapsed + error
            self.velocity[axis] += trust * gain * error / self.lost_for
            self.velocity[axis] += trust * flow_gain * (flow[axis] - self.velocity[axis])
            self.box[axis] += trust * error + (near - error) * (growing if near < error else shrinking)
            self.box[axis + 2] += trust * error + (far - error) * (growing if far > error else shrinking)
        if alone:
            share = max(fading(elapsed, LOOKS_MEMORY), fresh)
            self.area += share * (area - self.area)
            self.colours = self.colours + share * visible * (blobs.colours[row] - self.colours) + TINY
            self.alone_for += elapsed
        self.seen_for += elapsed
        self.lost_for = 0
        self.shift, self.flow = (shift[0], shift[1]), (flow[0] * elapsed, flow[1] * elapsed)


def _displacement(near: float, far: float, near_clipped: bool, far_clipped: bool) -> float:
    """How far two opposite edges agree that the object is from its prediction.

    An edge that is hidden, or that a swinging leg pushes out, errs alone.
    """
    if near_clipped != far_clipped:
        return far if near_clipped else near
    return min(near, far, key=abs) if near * far > 0 else 0.0
