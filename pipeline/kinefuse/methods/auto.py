"""The default method: motion is estimated on a small copy of the frame, and fused at full size."""

import math
from collections.abc import Iterator

import numpy as np

from kinefuse.arrays import Labels, Picture
from kinefuse.flow.pair import FramePair, PairMatcher
from kinefuse.fusion.upsample import upsample
from kinefuse.fusion.vote import fuse_in_place
from kinefuse.motion.changes import ChangeDetector
from kinefuse.motion.field import MotionField
from kinefuse.motion.network import Likelihood, Network
from kinefuse.objects.blobs import Features
from kinefuse.objects.observation import Change, Observation, Segmentation, Stages
from kinefuse.objects.track import Track
from kinefuse.objects.tracker import Tracker
from kinefuse.options import Options
from kinefuse.spatial.colour import ColourClasses, all_regions, regions_on_demand
from kinefuse.spatial.working import Exposure, WorkingFrame, downscale_factor, working_picture

SWEEPS = 2


def default_window(factor: int) -> int:
    """Wide enough to reach across the blur of the small grid, and no wider, since votes eat thin limbs."""
    # Up to 15 a side, votes fit in a byte and are counted twice as fast.
    return min(max(min(3 * factor + 4, 15), 2 * factor - 1), 31) | 1


def least_area(factor: int) -> int:
    """Fine pixels. Each is the mean of many in a large frame, so that even two stand clear of the noise."""
    return min(max(100 // factor**2, 2), 8)


class AutoMethod:
    def __init__(
        self,
        options: Options,
        allowed: Labels | None,
        ids: Iterator[int],
        likelihood: Likelihood | None = None,
    ) -> None:
        """Training brings a `likelihood` of its own."""
        self._likelihood = likelihood or Network()
        self._options, self._allowed, self._ids = options, allowed, ids
        self._small_allowed = None if allowed is None else working_picture(allowed)[..., 0] >> 7
        self._previous: WorkingFrame | None = None
        self._changes = ChangeDetector()
        self.downscaled = 1  # by how much the frames have been already
        self.glitch = False  # whether the next frame is to be taken for the scene as it now looks

    def step(self, picture: Picture, elapsed: float, kept: Picture | None = None) -> Segmentation:
        """If the picture may be altered later, `kept` is filled with a copy, for the result to hold."""
        small, picture = working_picture(picture, kept), picture if kept is None else kept
        self._factor, self._elapsed = downscale_factor(picture.shape), elapsed
        if self._previous is None:
            self._start_cold(small)
            return self._fused(picture, None)
        previous = self._previous
        self._previous = frame = self._exposure.frame(small, elapsed)
        pair = self._matcher.match(frame, previous, self._field.belief, elapsed)
        change = self._changes.change(frame.coarse, previous.coarse, pair.origins, elapsed)
        glitch, self.glitch = self.glitch, False
        change = None if glitch else change
        if change == "cut":
            self._start_cold(small)
        elif glitch or change == "light":  # the flow is worthless, so this frame keeps the last one's movers
            self._field.relight(self._expose_afresh(small))
        else:
            self._follow(small, frame, previous, pair)
        return self._fused(picture, change)

    def _expose_afresh(self, small: Picture) -> WorkingFrame:
        self._exposure = Exposure()
        self._previous = self._exposure.frame(small, 0)
        return self._previous

    def _start_cold(self, small: Picture) -> None:
        frame = self._expose_afresh(small)
        self._matcher, self._field = PairMatcher(frame), MotionField(frame, self._likelihood)
        self._colours, self._tracker = (
            ColourClasses(),
            Tracker(self._ids, least_area(self._factor * self.downscaled)),
        )
        self._rough, self._flow = np.zeros(frame.luma.shape, np.uint8), (np.zeros_like(frame.soft),) * 2

    def _follow(self, small: Picture, frame: WorkingFrame, previous: WorkingFrame, pair: FramePair) -> None:
        movers, elapsed = self._field.update(frame, previous, pair), pair.clock.elapsed
        if self._small_allowed is not None:
            movers &= self._small_allowed
        self._flow, stirring = pair.residual, self._field.background.stirring
        features = Features(
            frame.luma, frame.bins, self._field.odds, frame.coarse[1:], pair.residual, 2 / elapsed, *stirring
        )
        self._rough, self._seen = self._tracker.update(movers, features, 2 * pair.camera, elapsed)
        self._field.release(pair, self._rough, self._options.hold)
        if self._options.window != 1:
            self._colours.learn(small, movers, elapsed)

    def _fused(self, picture: Picture, change: Change | None) -> Segmentation:
        factor, shape = self._factor, picture.shape[:2]
        window = default_window(factor) if self._options.window == "auto" else self._options.window
        small, odds, table, flow = self._rough, self._field.odds, self._colours.table, self._flow
        labels = upsample(small, odds, factor, *shape)
        fuse_in_place(regions_on_demand(picture, table, window // 2), labels, window, SWEEPS)
        if self._allowed is not None:
            labels &= self._allowed

        def stages() -> Stages:
            return Stages(all_regions(picture, table), flow, upsample(small, odds, factor, *shape))

        named = [track for track in self._tracker.tracks if track.id]
        observations = [self._observation(track, change) for track in named if not track.lost_for]
        margin = 2 * factor + SWEEPS * (window // 2)
        return Segmentation(labels, observations, margin, {track.id for track in named}, change, stages)

    def _observation(self, track: Track, change: Change | None) -> Observation:
        """In the frame's pixels."""
        seen, row, factor, step = self._seen, track.label - 1, self._factor, 0 if change else self._elapsed
        left, top, right, bottom = (factor * seen.boxes[row]).tolist()
        (x, y), (u, v) = track.speedometer.velocity, seen.velocities[row].tolist()
        return Observation(
            id=track.id,
            label=track.label,
            box=(left, top, right, bottom),
            girth=factor * math.sqrt(seen.areas[row]),
            velocity=(factor * x, factor * y),
            flow=(factor * u * step, factor * v * step),
            sureness=float(seen.sureness[row]),
            stirring=0 if change else float(seen.stirring[row]),
            habit=float(track.habit),
        )
