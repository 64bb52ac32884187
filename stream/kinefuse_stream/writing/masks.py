"""Labels as a folder of indexed PNGs, in the DAVIS palette."""

import re
import zlib
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

# The PASCAL VOC palette: the index's bits are dealt to red, green and blue in turn, from the top bit down.
DAVIS_PALETTE = bytes(
    sum((index >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
    for index in range(256)
    for channel in range(3)
)


def mask_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if re.fullmatch(r"\d{5,}\.png", path.name)]


class MaskFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        for stale in mask_files(folder):  # a longer, earlier run's masks would pass for ours
            stale.unlink()

    def write(self, labels: NDArray[Any], index: int) -> None:
        image = Image.fromarray(labels)
        image.putpalette(DAVIS_PALETTE)
        partial = self._folder / ".partial"  # so that a kill leaves no half-written mask
        try:
            image.save(partial, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
            partial.replace(self._folder / f"{index:05d}.png")
        finally:
            partial.unlink(missing_ok=True)
