"""The segmenter's options, declared once for the library and the command line.

This module imports nothing heavy, so that `kinefuse --help` is quick.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Protocol, Self, TypedDict, get_args

METHODS = ("auto", "paper")
View = Literal["overlay", "stages", "matte", "cutout"]
Layer = Literal["tint", "outline", "box", "id", "trail", "zones"]
VIEWS: tuple[View, ...] = get_args(View)
LAYERS: tuple[Layer, ...] = get_args(Layer)
PAPER_ONLY = ("classes", "regions", "beta", "sweeps")
PLACES = ("zone", "ignore", "line")


class ArrayLike(Protocol):
    def __array__(self) -> Any: ...


# Points as text or as numbers, or a mask as a picture's path or as an array.
type Shape = str | os.PathLike[str] | Sequence[Sequence[float]] | ArrayLike


class Named(NamedTuple):
    name: str
    shape: Shape


# One shape, several, or several by name.
type Places = Shape | Sequence[Shape | Named] | Mapping[str, Shape]


class Keywords(TypedDict, total=False):
    """The fields of `Options`, as a caller may give them."""

    method: Literal["auto", "paper"]
    window: int | Literal["auto"]
    sensitivity: float
    hold: float
    zone: Places
    ignore: Places
    line: Places
    classes: int
    regions: int
    beta: float
    sweeps: int


def _option(default: Any, purpose: str, *, within: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": purpose, "within": within})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What `Segmenter` and `segment` take as keywords, and `run` and `scan` as flags."""

    method: Literal["auto", "paper"] = _option("auto", "auto needs no tuning; paper is the published method.")
    window: int | Literal["auto"] = _option(
        "auto", "Side of the fusion window in pixels, odd; 1 turns fusion off.", within=(1, 63)
    )
    sensitivity: float = _option(
        0.5, "Higher makes motion events of briefer, smaller and less certain movers.", within=(0, 1)
    )
    hold: float = _option(8.0, "Seconds at rest before an object becomes scene.", within=(0, 86400))
    zone: Sequence[Shape | Named] = _option(
        (), "Look only here: '[NAME=]x,y x,y x,y ...' in 0-1 units, or a mask picture."
    )
    ignore: Sequence[Shape | Named] = _option((), "Never look here; written like --zone.")
    line: Sequence[Shape | Named] = _option((), "Count what crosses here: '[NAME=]x,y x,y' in 0-1 units.")
    classes: int = _option(3, "Motion classes, the scene included (paper).", within=(2, 16))
    regions: int = _option(6, "Brightness classes (paper).", within=(2, 32))
    beta: float = _option(1.0, "Weight of the Potts prior (paper).", within=(0, 100))
    sweeps: int = _option(5, "Most fusion sweeps (paper).", within=(0, 1000))

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}; got {self.method!r}")
        for name in PLACES:
            object.__setattr__(self, name, _listed(getattr(self, name)))
        for name, option in FIELDS.items():
            value = getattr(self, name)
            if option.metadata["within"] and (name, value) != ("window", "auto"):
                object.__setattr__(self, name, checked_option(name, value))
            if name in PAPER_ONLY and self.method != "paper" and value != option.default:
                raise ValueError(
                    f"{name} belongs to the paper's method; choose method paper, or leave it out"
                )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(**keywords)

    def zone_pictures(self) -> list[str]:
        shapes = (name_and_shape(zone)[1] for zone in (*self.zone, *self.ignore))
        return [str(shape) for shape in shapes if is_picture(shape)]


def _listed(places: Any) -> tuple[Any, ...]:
    """From a list, a dict by name, or one that was given without its list."""
    if isinstance(places, Mapping):
        return tuple(Named(str(name), shape) for name, shape in places.items())
    if isinstance(places, str | os.PathLike) or getattr(places, "ndim", 0) == 2:
        return (places,)
    listed = tuple(places)
    is_a_point = (
        bool(listed) and isinstance(listed[0], Sequence) and all(isinstance(part, Real) for part in listed[0])
    )
    return (listed,) if is_a_point and len(listed[0]) == 2 else listed


def name_and_shape(place: Shape | Named) -> tuple[str | None, Shape]:
    if isinstance(place, Named):
        return place
    if isinstance(place, str) and "=" in place and not os.path.exists(place):
        name, _, shape = place.partition("=")
        return name.strip() or None, shape.strip()
    return None, place


def is_picture(shape: Shape) -> bool:
    """Whether it names a mask picture rather than listing corners."""
    if isinstance(shape, str):
        return not re.fullmatch(r"[-+\d.,;()\[\]\s]*", shape)
    return isinstance(shape, os.PathLike)


FIELDS = {option.name: option for option in fields(Options)}


def checked_option(name: str, value: Any) -> Any:
    """As a plain number, since numpy's small integers wrap round."""
    low, high = FIELDS[name].metadata["within"]
    whole = FIELDS[name].type is not float
    kind = "an odd number" if name == "window" else "a whole number" if whole else "a number"
    problem = f"{name} must be {kind} from {low} to {high}; got {value!r}"
    if not issubclass(type(value), Integral if whole else Real):
        raise TypeError(problem)
    if not low <= value <= high or (name == "window" and value % 2 == 0):
        raise ValueError(problem)
    return int(value) if whole else value
