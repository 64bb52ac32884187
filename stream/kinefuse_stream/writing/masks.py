"""Labels as a folder of indexed PNGs, in the DAVIS palette."""

import os
import re
import zlib
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from kinefuse_stream.errors import OutputError

# The PASCAL VOC palette: the index's bits are dealt to red, green and blue in turn, from the top bit down.
DAVIS_PALETTE = bytes(
    sum((index >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
    for index in range(256)
    for channel in range(3)
)


def is_mask(path: Path) -> bool:
    """Whether we wrote it, by its name, palette and compression. Ground truth shares the first two."""
    if not re.fullmatch(r"(\d{5}|[1-9]\d{5,})\.png", path.name) or path.is_symlink() or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError:
        return False
    ours = rb"\x89PNG.{8}IHDR.{21}PLTE" + re.escape(DAVIS_PALETTE) + rb".{8}IDAT\x78\x01"
    return bool(re.match(ours, head, re.DOTALL))


class MaskFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        for stale in filter(is_mask, list(folder.iterdir())):  # a longer run's masks would pass for ours
            stale.unlink()

    def write(self, labels: NDArray[Any], index: int) -> None:
        path = self._folder / f"{index:05d}.png"
        if os.path.lexists(path):
            raise OutputError(
                f"{path} is in the way, and is no earlier mask; move it, or choose another folder"
            )
        image = Image.fromarray(labels)
        image.putpalette(DAVIS_PALETTE)
        partial = self._folder / f".partial-{os.getpid()}"  # so that a kill leaves no half-written mask
        try:
            image.save(partial, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
