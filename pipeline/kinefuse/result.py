"""What the segmenter says of one frame."""

from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from kinefuse.arrays import Labels, Picture, as_bgr
from kinefuse.objects.events import Event
from kinefuse.objects.observation import Object, Segmentation
from kinefuse.objects.trails import Trail
from kinefuse.render import views
from kinefuse.render.overlay import Patch, patches
from kinefuse.render.places import Places

if TYPE_CHECKING:
    import supervision


@dataclass(frozen=True, eq=False)
class Result:
    """It stays valid after later frames."""

    index: int
    time: float  # seconds
    frame: Picture = field(repr=False)
    _found: Segmentation = field(repr=False)
    _trails: dict[int, Trail] = field(repr=False)
    _places: Places = field(repr=False)
    events: list[Event]  # those that began or ended on this frame

    @property
    def labels(self) -> Labels:
        """uint8 (H, W); 0 is the scene."""
        return self._found.labels

    @cached_property
    def objects(self) -> list[Object]:
        objects = []
        for seen in self._found.observations:
            left, top = (max(int(edge) - self._found.margin, 0) for edge in seen.box[:2])
            right, bottom = (int(edge) + self._found.margin for edge in seen.box[2:])
            own = (self.labels[top:bottom, left:right] == seen.label).view(np.uint8)
            if area := int(np.count_nonzero(own)):
                x, y, width, height = cv2.boundingRect(own)
                objects.append(
                    Object(seen.id, seen.label, (left + x, top + y, width, height), area, seen.velocity)
                )
        return objects

    @property
    def remembered(self) -> Set[int]:
        """The ids that are in view or may come back."""
        return self._found.remembered

    def zones_of(self, found: Object) -> tuple[str, ...]:
        """The named zones that an object is in."""
        x, y, width, height = found.box
        return self._places.zones.touched(self.labels, found.label, (x, y, x + width, y + height))

    def overlay(self) -> Picture:
        """The BGR frame, with each object tinted and outlined, its id and its trail."""
        picture = as_bgr(self.frame).copy()
        for left, top, pixels in self.overlay_patches():
            picture[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        return picture

    def overlay_patches(self) -> list[Patch]:
        """Where the overlay differs from the frame, so that an encoder need convert no more than that."""
        return patches(
            self.frame, self.labels, self.objects, self._trails, self._places.strokes(self.labels.shape)
        )

    def view(self, name: str) -> Picture:
        """`overlay` or `stages` (BGR), `matte` (grey) or `cutout` (BGRA, black where transparent)."""
        match name:
            case "overlay":
                return self.overlay()
            case "stages":
                return views.stages(self.frame, self._found.stages(), self.overlay(), self.objects)
            case "matte":
                return views.matte(self.labels)
            case "cutout":
                return views.cutout(self.frame, self.labels)
        raise ValueError(f"view must be overlay, stages, matte or cutout; got {name!r}")

    def to_supervision(self) -> "supervision.Detections":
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
            confidence=np.ones(len(objects), np.float32),
            class_id=np.zeros(len(objects), int),
            tracker_id=np.array([found.id for found in objects], int),
            data={"velocity": np.array([found.velocity for found in objects]).reshape(-1, 2)},
        )
