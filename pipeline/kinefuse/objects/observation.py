"""What a method reports of one frame, and the objects that callers get from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kinefuse.arrays import Field, Labels

Change = Literal["light", "cut"]


class Observation(NamedTuple):
    """One object in one frame, in the frame's pixels. Motion is relative to the scene."""

    id: int
    label: int
    bounds: tuple[int, int, int, int]  # left, top, right and bottom of a box that holds all of it
    velocity: tuple[float, float]  # a second
    shift: tuple[float, float]  # of its outline, since the last frame
    flow: tuple[float, float]  # of its texture, since the last frame
    girth: float  # the square root of its area


@dataclass(frozen=True)
class Object:
    id: int  # never used for another object
    label: int  # its value in `Result.labels`, 1 to 254
    box: tuple[int, int, int, int]  # x, y, width, height
    area: int  # pixels
    velocity: tuple[float, float]  # pixels a second, relative to the scene


class Stages(NamedTuple):
    """The paper's Fig. 1: the fields that went into the fusion."""

    regions: Labels
    flow: Field | Sequence[Field]  # across and down, at any size
    rough: Labels  # x0


@dataclass(frozen=True)
class Segmentation:
    labels: Labels
    observations: list[Observation]
    change: Change | None
    stages: Callable[[], Stages]
