"""What is remembered of one object. Lengths are in fine pixels, and velocities are relative to the scene."""

import math

from kinefuse.kernels.maths import TINY
from kinefuse.objects.appearance import blank_template
from kinefuse.objects.blobs import Blobs, likeness
from kinefuse.objects.velocity import Speedometer
from kinefuse.running import fading

ESTABLISHED_AFTER = 0.3  # seconds in view
PROBATION = 0.45  # seconds that a small or doubtful newcomer goes without an id, since most are flickers
PLAIN_TO_SEE = 12.0  # the girth from which a sure one needs none
VELOCITY_MEMORY = 0.3  # seconds over which the outline's displacement is averaged
FLOW_MEMORY = 0.5  # and the flow, which reads low on small or plain objects
GROWTH_MEMORY, SHRINK_MEMORY = 0.1, 0.5  # seconds; a box that shrinks is more likely hidden than smaller
LOOKS_MEMORY = 1.0  # seconds, for area, colours and the template
HABIT_MEMORY = 120.0  # seconds; long, as it is meant to say what the place was like before the object came


class Track:
    def __init__(self, label: int, blobs: Blobs, row: int) -> None:
        self.id, self.label = 0, label  # it has no id while on probation
        self.seen_for = self.lost_for = 0.0  # seconds
        self.alone_for = 0.0  # seconds apart from every other object
        self.unsure_for = 0.0  # seconds since most of it was in sight
        self.in_step_for = 0.0  # seconds during which it has touched a senior object and moved as that does
        self.torn_for = 0.0  # seconds during which it has looked like two
        self.habit = float(blobs.habits[row])
        self.restart(blobs, row)

    def restart(self, blobs: Blobs, row: int) -> None:
        """Be this blob, and forget any other shape."""
        self.box: list[float] = blobs.boxes[row].tolist()  # left, top, right, bottom, hidden parts included
        self.velocity: list[float] = blobs.velocities[row].tolist()  # a steady one, for prediction
        self.area, self.colours, self.template = float(blobs.areas[row]), blobs.colours[row], blank_template()
        self.speedometer = Speedometer(self.box, blobs.centroids[row].tolist(), self.velocity)
        self.learning = 1.0  # the share of its looks that the last frame replaces

    @property
    def established(self) -> bool:
        return self.seen_for >= ESTABLISHED_AFTER

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    def has_passed_probation(self, sureness: float, elapsed: float) -> bool:
        plainness = min(math.sqrt(self.area) / PLAIN_TO_SEE, 1) * min(max(1.25 * sureness, 0), 1)
        return self.seen_for + min(elapsed, ESTABLISHED_AFTER / 2) >= PROBATION * (1 - plainness)

    def overlaps(self, width: int, height: int) -> bool:
        left, top, right, bottom = self.box
        return right > 0 and bottom > 0 and left < width and top < height

    def predict(self, camera_shift: list[float], elapsed: float) -> None:
        x, y = (camera_shift[axis] + self.velocity[axis] * elapsed for axis in (0, 1))
        self.box = [self.box[0] + x, self.box[1] + y, self.box[2] + x, self.box[3] + y]
        self.speedometer.carry(camera_shift)
        self.lost_for, self.unsure_for = self.lost_for + elapsed, self.unsure_for + elapsed

    def observe_alone(self, blobs: Blobs, row: int, frame_size: tuple[int, int], elapsed: float) -> None:
        """Correct the prediction by the outline."""
        seen, flow, area = blobs.boxes[row].tolist(), blobs.velocities[row].tolist(), float(blobs.areas[row])
        # A newcomer's velocity is a guess, so its first measurements count for more.
        visible, fresh = min(area / self.area, 1), elapsed / (self.seen_for + 2 * elapsed)
        gain, flow_gain = max(fading(elapsed, VELOCITY_MEMORY), fresh), visible * fading(elapsed, FLOW_MEMORY)
        growing = fading(elapsed, GROWTH_MEMORY)
        shrinking = fading(elapsed, SHRINK_MEMORY) if self.established else growing
        for axis in (0, 1):
            near, far = seen[axis] - self.box[axis], seen[axis + 2] - self.box[axis + 2]
            error = _displacement(near, far, seen[axis] <= 0, seen[axis + 2] >= frame_size[axis])
            self.velocity[axis] += gain * error / self.lost_for
            self.velocity[axis] += flow_gain * (flow[axis] - self.velocity[axis])
            self.box[axis] += error + (near - error) * (growing if near < error else shrinking)
            self.box[axis + 2] += error + (far - error) * (growing if far > error else shrinking)
        share = max(fading(elapsed, LOOKS_MEMORY), fresh)
        self.area += share * (area - self.area)
        self.learning = share * visible
        self.colours = self.colours + self.learning * (blobs.colours[row] - self.colours) + TINY
        self.habit += fading(elapsed, HABIT_MEMORY) * (blobs.habits[row] - self.habit)
        self.speedometer.update(seen, blobs.centroids[row].tolist(), flow, frame_size, self.lost_for)
        self.alone_for, self.seen_for = self.alone_for + elapsed, self.seen_for + elapsed
        self.lost_for = self.unsure_for = self.in_step_for = 0

    def observe_in_company(self, blobs: Blobs, row: int, aligned: list[float], elapsed: float) -> None:
        """Correct it by where its template was found, as far as the pixels that it won are its own."""
        seen, area = blobs.boxes[row].tolist(), float(blobs.areas[row])
        looks = likeness(self.colours, blobs.colours[row])
        trust = min(area / self.area, self.area / area) * looks**2
        gain = trust**2 * fading(elapsed, 3 * VELOCITY_MEMORY)
        resizing = trust**4 * fading(elapsed, LOOKS_MEMORY)
        for axis in (0, 1):
            self.velocity[axis] += gain * (aligned[axis] - self.box[axis]) / self.lost_for
        self.box = [edge + resizing * (outline - edge) for edge, outline in zip(aligned, seen, strict=True)]
        self.learning = 0.5 * resizing
        self.speedometer.set(seen, blobs.centroids[row].tolist(), self.velocity)
        self.seen_for += elapsed
        self.lost_for = 0
        self.unsure_for *= trust < 0.5


def _displacement(near: float, far: float, near_clipped: bool, far_clipped: bool) -> float:
    """How far two opposite edges agree that the object is from its prediction.

    An edge that is hidden, or that a swinging leg pushes out, errs alone.
    """
    if near_clipped != far_clipped:
        return far if near_clipped else near
    return min(near, far, key=abs) if near * far > 0 else 0.0
