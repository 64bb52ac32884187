"""Jodoin and Mignotte's method as published, at the frame's own size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Labels, Picture
from kinefuse.flow.simoncelli import pyramid, simoncelli_flow
from kinefuse.fusion.vote import fuse
from kinefuse.kernels.sampling import origins_of
from kinefuse.markov.ice import MarkovSegmenter
from kinefuse.motion.changes import ChangeDetector
from kinefuse.motion.translations import Translations
from kinefuse.objects.observation import Change, Observation, Segmentation, Stages
from kinefuse.options import Options
from kinefuse.spatial.images import Image

WINDOW = 11  # the best mean in the paper's Fig. 4
LEAST_BRIGHTNESS_VARIANCE = 4.0  # square grey levels


def brightness(picture: Picture) -> Picture:
    return picture if picture.ndim == 2 else cv2.transform(picture, np.full((1, 3), 1 / 3))


@dataclass(frozen=True)
class PaperFields:
    fused: Labels
    inputs: Stages

    def labels(self) -> Labels:
        return self.fused

    def stages(self) -> Stages:
        return self.inputs

    def camera(self) -> Array:
        """The scene is class 0, and a class is a translation."""
        scene = self.inputs.rough[::4, ::4] == 0
        x, y = (np.median(plane[::4, ::4][scene]) if scene.any() else 0 for plane in self.inputs.flow)
        return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


class PaperMethod:
    is_quiet = is_steady = False

    def __init__(self, options: Options, ids: Iterator[int]) -> None:
        self._options, self._next_ids = options, ids
        self._allowed: Labels | None = None
        self._window = WINDOW if options.window == "auto" else options.window
        self._previous: list[Field] | None = None
        self._changes = ChangeDetector()
        self.start_cold()

    def start_cold(self) -> None:
        options = self._options
        self._brightness = MarkovSegmenter(options.regions, options.beta, LEAST_BRIGHTNESS_VARIANCE)
        self._motion = Translations(options.classes, options.beta)
        self._ids: dict[int, int] = {}

    def restrict(self, allowed: Labels | None) -> None:
        self._allowed = allowed

    def step(self, image: Image, elapsed: float, *, glitch: bool = False) -> Segmentation:
        height, width = image.shape
        current = pyramid(brightness(image.picture))
        previous, self._previous = self._previous, current
        if previous:
            flow = simoncelli_flow(current, previous)
            change = self._change(current, previous, flow, elapsed)
        else:
            flow, change = np.zeros((2, *current[0].shape), np.float32), None
        if change:
            self.start_cold()
        flow = flow[:, :height, :width]
        regions = self._brightness.segment(current[0][None, :height, :width])
        rough = self._motion.segment(flow) if previous and not change else np.zeros_like(regions)
        labels = fuse(regions, rough, self._window, self._options.sweeps)
        if self._allowed is not None:
            labels &= self._allowed
        observations = self._observations(labels, elapsed)
        fields = PaperFields(labels, Stages(regions, flow, rough))
        return Segmentation(labels, 1, observations, 0, set(self._ids.values()), change, fields)

    def _change(
        self, current: list[Field], previous: list[Field], flow: Field, elapsed: float
    ) -> Change | None:
        level = max(len(current) - 3, 0)  # 50 to 100 pixels high
        u, v = flow[:, :: 2**level, :: 2**level] / 2**level
        return self._changes.change((current[level],), (previous[level],), origins_of(u, v), elapsed)

    def _observations(self, labels: Labels, elapsed: float) -> list[Observation]:
        """Here an object is a motion class, for as long as it has pixels."""
        moving = range(1, self._options.classes)
        areas = {label: int(np.count_nonzero(labels == label)) for label in moving}
        self._ids = {label: self._ids.get(label) or next(self._next_ids) for label in moving if areas[label]}
        observations = []
        for label, id_ in self._ids.items():
            u, v = self._motion.velocities[label].tolist()
            x, y, width, height = cv2.boundingRect((labels == label).view(np.uint8))
            box, velocity = (x, y, x + width, y + height), (u / elapsed, v / elapsed)
            # It has no model of the scene, so only travel speaks for an object.
            observations.append(
                Observation(id_, label, box, math.sqrt(areas[label]), velocity, (u, v), stirring=0, habit=1)
            )
        return observations
