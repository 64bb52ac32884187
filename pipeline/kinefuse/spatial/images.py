"""A frame at its two sizes. A decoded one is converted at full size only if something asks for that."""

from typing import Protocol

import numpy as np

from kinefuse.arrays import Picture
from kinefuse.spatial.downscale import downscale
from kinefuse.spatial.working import downscale_factor


class Image(Protocol):
    @property
    def shape(self) -> tuple[int, ...]:
        """Height and width."""

    @property
    def picture(self) -> Picture: ...

    @property
    def small(self) -> Picture:
        """The mean of each whole block of `downscale_factor` pixels a side."""


class ArrayImage:
    def __init__(self, picture: Picture, *, borrowed: bool = False) -> None:
        """A `borrowed` picture may be altered later, so it is copied, in the pass that downscales it."""
        self.shape, self.picture = picture.shape[:2], np.empty_like(picture) if borrowed else picture
        factor = downscale_factor(self.shape)
        small = downscale(picture, factor, self.picture if borrowed else None)
        self.small = self.picture if factor == 1 else small
