"""What a method reports of one frame, and the objects that callers get from it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from kinefuse.arrays import Array, Field, Labels, Picture

type Change = Literal["light", "cut"]


class Observation(NamedTuple):
    """One object in one frame, in the frame's pixels. Motion is relative to the scene."""

    id: int
    label: int
    box: tuple[float, float, float, float]  # left, top, right and bottom, before the fusion
    girth: float  # the square root of its area
    velocity: tuple[float, float]  # a second
    flow: tuple[float, float]  # how far its texture moved since the last frame
    age: float = 0  # seconds in view, those before it had an id included
    sureness: float = 1  # the rest are from 0 to 1
    stirring: float = 1  # the part of its pixels that are changing
    habit: float = 0  # the part of the time that the scene there did, before it came
    trust: float = 1  # in the segmentation, at that place

    @property
    def centre(self) -> complex:
        left, top, right, bottom = self.box
        return complex(left + right, top + bottom) / 2


@dataclass(frozen=True)
class Object:
    id: int  # never used for another object
    label: int  # its value in `Result.labels`, 1 to 254
    box: tuple[int, int, int, int]  # x, y, width, height
    area: int  # pixels
    velocity: tuple[float, float]  # pixels a second, relative to the scene
    confidence: float  # 0 to 1, that it moves on its own; by default 0.5 makes an event
    mask: Array = field(repr=False, compare=False)  # boolean; both are the size of the box
    crop: Picture = field(repr=False, compare=False)


class Stages(NamedTuple):
    """The paper's Fig. 1: the fields that went into the fusion."""

    regions: Labels
    flow: Field | Sequence[Field]  # across and down, at any size
    rough: Labels  # x0


class Fields(Protocol):
    """What is worked out at the frame's own size, and only if it is asked for."""

    def labels(self) -> Labels: ...

    def stages(self) -> Stages: ...

    def camera(self) -> Array: ...


@dataclass(frozen=True)
class Segmentation:
    rough: Labels  # before the fusion, and smaller than the frame by `factor`
    factor: int
    observations: list[Observation]
    margin: int  # pixels by which the fusion can have moved an outline
    remembered: Set[int]  # the ids that may be seen again
    change: Change | None
    fields: Fields
