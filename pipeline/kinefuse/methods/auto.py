"""The default method: motion is estimated on a small copy of the frame, and fused at full size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinefuse.arrays import Array, Field, Labels, Picture, as_bgr
from kinefuse.flow.homography import as_homography
from kinefuse.flow.pair import FramePair, PairMatcher
from kinefuse.fusion.upsample import upsample
from kinefuse.fusion.vote import fuse_in_place
from kinefuse.kernels.signals import signals_deferred
from kinefuse.motion.changes import ChangeDetector
from kinefuse.motion.field import MotionField
from kinefuse.motion.network import Likelihood, Network
from kinefuse.objects.blobs import Features
from kinefuse.objects.observation import Change, Observation, Segmentation, Stages
from kinefuse.objects.track import Track
from kinefuse.objects.tracker import Tracker
from kinefuse.options import Options
from kinefuse.spatial.colour import ColourClasses, all_regions, regions_on_demand
from kinefuse.spatial.images import ArrayImage, Image
from kinefuse.spatial.working import Exposure, WorkingFrame, downscale_factor, padded

SWEEPS = 2
PARALLAX_HABIT = 0.25  # the part of the time that any place stirs before a moving camera
BORDER_TRUST = 0.15  # round a moving view, where scenery is new to the model or too fast for the flow


def default_window(factor: int) -> int:
    """Wide enough to reach across the blur of the small grid, and no wider, since votes eat thin limbs."""
    # Up to 15 a side, votes fit in a byte and are counted twice as fast.
    return min(max(min(3 * factor + 4, 15), 2 * factor - 1), 31) | 1


def least_area(factor: int) -> int:
    """Fine pixels. Each is the mean of many in a large frame, so that even two stand clear of the noise."""
    return min(max(100 // factor**2, 2), 8)


@dataclass(frozen=True)
class FusedFields:
    image: Image
    rough: Labels
    odds: Field
    flow: Sequence[Field]
    motion: Array | None  # the camera's
    table: Array  # from a colour to its class
    window: int
    allowed: Labels | None

    @signals_deferred()
    def labels(self) -> Labels:
        if not self.rough.any():
            return np.zeros(self.image.shape, np.uint8)
        labels, picture = self._upsampled(), self.image.picture
        fuse_in_place(regions_on_demand(picture, self.table, self.window // 2), labels, self.window, SWEEPS)
        if self.allowed is not None:
            labels &= self.allowed
        return labels

    def stages(self) -> Stages:
        return Stages(all_regions(self.image.picture, self.table), self.flow, self._upsampled())

    def camera(self) -> Array:
        scale = 2 * downscale_factor(self.image.shape)
        return np.eye(3) if self.motion is None else as_homography(self.motion, self.flow[0].shape, scale)

    def _upsampled(self) -> Labels:
        return upsample(self.rough, self.odds, downscale_factor(self.image.shape), *self.image.shape)


class AutoMethod:
    def __init__(self, options: Options, ids: Iterator[int], likelihood: Likelihood | None = None) -> None:
        """Training brings a `likelihood` of its own."""
        self._likelihood, self._options, self._ids = likelihood or Network(), options, ids
        self._previous: WorkingFrame | None = None
        self._changes = ChangeDetector()
        self.restrict(None)

    def restrict(self, allowed: Labels | None) -> None:
        """From the next frame on, look only where a mask of the frame's size is 255."""
        self._allowed = allowed
        self.small_allowed = None if allowed is None else padded(ArrayImage(allowed).small) >> 7

    @property
    def is_idle(self) -> bool:
        """Whether it is following nothing, not even a doubtful newcomer."""
        return self._previous is not None and not self._tracker.tracks

    @property
    def is_steady(self) -> bool:
        return self._previous is None or self._field.background.is_steady

    def step(self, image: Image, elapsed: float, *, glitch: bool = False) -> Segmentation:
        """With a `glitch`, the frame is taken for the scene as it now looks."""
        small = as_bgr(padded(image.small))
        self._factor = downscale_factor(image.shape)
        self._elapsed = elapsed
        if self._previous is None:
            self._start_cold(small)
            return self.segmentation(image)
        previous = self._previous
        self._previous = frame = self._exposure.frame(small, elapsed)
        pair = self._matcher.match(frame, previous, self._field.belief, elapsed)
        change = self._changes.change(frame.coarse, previous.coarse, pair.origins, elapsed)
        change = None if glitch else change
        if change == "cut":
            self._start_cold(small)
        elif glitch or change == "light":  # the flow is worthless, so this frame keeps the last one's movers
            self._field.relight(self._expose_afresh(small))
        else:
            self._field.background.register(frame, pair)
            if not self._field.background.has_moved:
                pair = self._matcher.held_still(pair)
            self._follow(small, frame, previous, pair)
            return self.segmentation(image, motion=pair.camera)
        return self.segmentation(image, change)

    def _expose_afresh(self, small: Picture) -> WorkingFrame:
        self._exposure = Exposure()
        self._previous = self._exposure.frame(small, 0)
        return self._previous

    def _start_cold(self, small: Picture) -> None:
        frame = self._expose_afresh(small)
        self._matcher, self._field = PairMatcher(frame), MotionField(frame, self._likelihood)
        self._colours, self._tracker = ColourClasses(), Tracker(self._ids, least_area(self._factor))
        self._rough, self._flow = np.zeros(frame.luma.shape, np.uint8), (np.zeros_like(frame.soft),) * 2

    def _follow(self, small: Picture, frame: WorkingFrame, previous: WorkingFrame, pair: FramePair) -> None:
        movers, elapsed = self._field.update(frame, previous, pair), pair.clock.elapsed
        if self.small_allowed is not None:
            movers &= self.small_allowed
        self._flow, stirring = pair.residual, self._field.background.stirring
        features = Features(
            frame.luma, frame.bins, self._field.odds, frame.coarse[1:], pair.residual, 2 / elapsed, *stirring
        )
        self._rough, self._seen = self._tracker.update(movers, features, 2 * pair.camera, elapsed)
        self._field.release(pair, self._rough, self._options.hold)
        if self._options.window != 1:
            self._colours.learn(small, movers, elapsed)

    def segmentation(
        self, image: Image, change: Change | None = None, motion: Array | None = None
    ) -> Segmentation:
        """What it now believes, on that frame."""
        factor, (height, width) = self._factor, image.shape
        window = default_window(factor) if self._options.window == "auto" else self._options.window
        fields = FusedFields(
            image,
            self._rough,
            self._field.odds,
            self._flow,
            motion,
            self._colours.table,
            window,
            self._allowed,
        )
        named = [track for track in self._tracker.tracks if track.id]
        observations = [self._observation(track, change) for track in named if not track.lost_for]
        rough = self._rough[: height // factor, : width // factor]
        margin = 2 * factor + SWEEPS * (window // 2)
        return Segmentation(
            rough, factor, observations, margin, {track.id for track in named}, change, fields
        )

    def _observation(self, track: Track, change: Change | None) -> Observation:
        """In the frame's pixels."""
        seen, row, factor, step = self._seen, track.label - 1, self._factor, 0 if change else self._elapsed
        left, top, right, bottom = (factor * seen.boxes[row]).tolist()
        (x, y), (u, v) = track.speedometer.velocity, seen.velocities[row].tolist()
        height, width = self._rough.shape
        is_cut_off = min(left, top, factor * (width - 1) - right, factor * (height - 1) - bottom) <= 0
        return Observation(
            id=track.id,
            label=track.label,
            box=(left, top, right, bottom),
            girth=factor * math.sqrt(seen.areas[row]),
            velocity=(factor * x, factor * y),
            flow=(factor * u * step, factor * v * step),
            age=track.seen_for,
            sureness=float(seen.sureness[row]),
            stirring=0 if change else float(seen.stirring[row]),
            habit=max(float(track.habit), 0 if self.is_steady else PARALLAX_HABIT),
            trust=BORDER_TRUST if is_cut_off and not self.is_steady else 1,
        )
