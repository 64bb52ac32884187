"""Which objects have become scene: those that have rested for long enough, and ghosts."""

import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.background.comparison import Comparison
from kinefuse.flow.pair import FramePair
from kinefuse.kernels.compiled import kernel

REST_LAG = 0.6  # seconds after a stop until `rest` begins to count, while the recent mean catches up
STIRRING_PART = 0.01  # of an object; less than that may be noise
CHANGED = 3.0  # times the noise between two frames
UNCHANGED_PART = 0.9  # of a ghost, from frame to frame
AS_GOOD = 1.3  # times the flow's error, within which the camera explains a pixel as well
DRIFT = 2.0  # coarse pixels a second, that the errors of a moving camera's fit can come to
GHOSTLY, NOTHING_NEW = -0.35, 0.3  # the mean `edge_ratio` along its outline
TOO_SMALL_TO_TELL = 30  # fine pixels; a far, slow mover changes no more from frame to frame than noise does


@kernel
def at_rest(
    labels: Labels, model: Comparison, pair: FramePair, speeds: Field, hold: float, has_moved: Array
) -> tuple[Array, Array]:
    """For each label, whether no part of it has moved for `hold` seconds, and whether it looks like a ghost.

    A ghost is the place that a mover has left. It does not change, and its outline is an edge of the model
    and not of the frame (Connell et al., "Detection and Tracking in the IBM PeopleVision System", 2004).
    What has never moved counts as one unless its outline is clearly new; `has_moved` is kept up to date.
    Under a moving camera every edge changes, so what counts there is its `speeds` against the scene.
    The labels are on the fine grid, and the rest on the coarse one.
    """
    area, held, unchanged, with_the_camera = np.zeros(256), np.zeros(256), np.zeros(256), np.zeros(256)
    outline, ratios, fast = np.zeros(256), np.zeros(256), np.zeros(256)
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if not label:
                continue
            area[label] += 1
            at = y >> 1, x >> 1
            held[label] += model.rest[at] <= max(hold - REST_LAG, 0.0)
            unchanged[label] += (pair.camera_error[at] < CHANGED * pair.noise) | (speeds[at] < DRIFT)
            fast[label] += speeds[at] > 2 * DRIFT
            with_the_camera[label] += pair.camera_error[at] < AS_GOOD * pair.flow_error[at] + pair.noise
            upright = min(labels[max(y - 1, 0), x], labels[min(y + 1, height - 1), x])
            if min(upright, labels[y, max(x - 1, 0)], labels[y, min(x + 1, width - 1)]) == 0:
                outline[label] += 1
                ratios[label] += model.edge_ratio[at]
    rested, ghostly = np.zeros(256, np.bool_), np.zeros(256, np.bool_)
    for n in range(1, 256):
        rested[n] = (area[n] > 0) & (held[n] <= STIRRING_PART * area[n])
        stirs = min(unchanged[n], with_the_camera[n]) < UNCHANGED_PART * area[n]
        has_moved[n] = (area[n] > 0) & (has_moved[n] | (stirs & (fast[n] > (1 - UNCHANGED_PART) * area[n])))
        most = GHOSTLY if has_moved[n] or area[n] < TOO_SMALL_TO_TELL else NOTHING_NEW
        ghostly[n] = (unchanged[n] > UNCHANGED_PART * area[n]) & (ratios[n] < most * outline[n])
    return rested, ghostly
