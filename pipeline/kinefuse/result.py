"""What the segmenter says of one frame."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np

from kinefuse.arrays import Array, Labels, Picture, as_bgr
from kinefuse.objects.events import Event
from kinefuse.objects.observation import Object, Observation, Segmentation
from kinefuse.objects.trails import Trail
from kinefuse.options import View
from kinefuse.render.matte import cutout, matte
from kinefuse.render.overlay import Layers, Patch, checked_layers, patches
from kinefuse.render.places import Places
from kinefuse.render.stages import stages
from kinefuse.spatial.images import Image

if TYPE_CHECKING:
    import supervision

LEAST_CONFIDENCE = 0.01  # MOTChallenge takes 0 for a line to be ignored


class Tracking(NamedTuple):
    """By id."""

    trails: Mapping[int, Trail]
    confidences: Mapping[int, float]


@dataclass(frozen=True, eq=False)
class Result:
    """It stays valid after later frames, and can be pickled."""

    index: int
    time: float  # seconds
    _image: Image = field(repr=False)
    _found: Segmentation = field(repr=False)
    _tracking: Tracking = field(repr=False)
    _places: Places = field(repr=False)
    events: list[Event]  # those that began or ended on this frame

    @property
    def frame(self) -> Picture:
        return self._image.picture

    @cached_property
    def labels(self) -> Labels:
        """uint8 (H, W); 0 is the scene."""
        return self._found.fields.labels()

    @property
    def rough(self) -> Labels:
        """The labels before the fusion, on a smaller grid. They cost nothing more."""
        return self._found.rough

    @cached_property
    def camera(self) -> Array:
        """3x3, from the last frame's pixels to this one's, for the scene."""
        return self._found.fields.camera()

    @cached_property
    def objects(self) -> list[Object]:
        return list(filter(None, map(self._object, self._found.observations)))

    def _object(self, seen: Observation) -> Object | None:
        left, top = (max(int(edge) - self._found.margin, 0) for edge in seen.box[:2])
        right, bottom = (int(edge) + self._found.margin for edge in seen.box[2:])
        own = self.labels[top:bottom, left:right] == seen.label
        if not (area := int(np.count_nonzero(own))):
            return None
        x, y, width, height = cv2.boundingRect(own.view(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        return Object(
            id=seen.id,
            label=seen.label,
            box=(left + x, top + y, width, height),
            area=area,
            velocity=seen.velocity,
            confidence=max(self._tracking.confidences[seen.id], LEAST_CONFIDENCE),
            mask=own[box].copy(),
            crop=self.frame[top:bottom, left:right][box].copy(),
        )

    @property
    def zones_in_motion(self) -> list[str]:
        return self._places.in_motion

    def carried_to(self, image: Image, time: float, index: int) -> Self:
        """For a frame that was not segmented."""
        return replace(self, index=index, time=time, _image=image, events=[])

    @property
    def remembered(self) -> Set[int]:
        """The ids that are in view or may come back."""
        return self._found.remembered

    def zones_of(self, found: Object) -> tuple[str, ...]:
        """The named zones that an object is in."""
        x, y, width, height = found.box
        return self._places.zones.touched(self.labels, found.label, (x, y, x + width, y + height))

    def overlay(self, draw: Layers = None) -> Picture:
        """The BGR frame, with each object tinted and outlined, its id and its trail, or what `draw` names."""
        picture = as_bgr(self.frame).copy()
        for left, top, pixels in self.overlay_patches(draw):
            picture[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        return picture

    def overlay_patches(self, draw: Layers = None) -> list[Patch]:
        """Where the overlay differs from the frame, so that an encoder need convert no more than that."""
        layers = checked_layers(draw)
        strokes = self._places.strokes(self._image.shape, lines=draw is None, zones="zones" in layers)
        if not (self.objects or strokes):
            return []
        return patches(self.frame, self.labels, self.objects, self._tracking.trails, strokes, layers)

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        return cv2.imencode(".png", self.overlay())[1].tobytes()

    def view(self, name: View) -> Picture:
        """`overlay` or `stages` (BGR), `matte` (grey) or `cutout` (BGRA, black where transparent)."""
        match name:
            case "overlay":
                return self.overlay()
            case "stages":
                return stages(self.frame, self._found.fields.stages(), self.overlay(), self.objects)
            case "matte":
                return matte(self.frame, self.labels, self.objects)
            case "cutout":
                return cutout(self.frame, self.view("matte"))
        raise ValueError(f"view must be overlay, stages, matte or cutout; got {name!r}")

    def to_supervision(self) -> supervision.Detections:
        """The objects as detections. The far corners in `xyxy` are exclusive."""
        try:
            import supervision
        except ImportError:
            raise ImportError("to_supervision needs supervision: pip install supervision") from None
        objects = self.objects
        boxes = np.array([found.box for found in objects], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        return supervision.Detections(
            xyxy=boxes,
            mask=self.labels == np.array([found.label for found in objects], np.uint8)[:, None, None],
            confidence=np.array([found.confidence for found in objects], np.float32),
            class_id=np.zeros(len(objects), int),
            tracker_id=np.array([found.id for found in objects], int),
            data={"velocity": np.array([found.velocity for found in objects]).reshape(-1, 2)},
        )
