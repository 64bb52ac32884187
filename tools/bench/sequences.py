"""Sequences with ground truth, as the manifest `sequences.toml` describes them."""

import tomllib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from kinefuse.arrays import Labels
from kinefuse_stream.reading.frames import Frame, ReadOptions
from kinefuse_stream.reading.sources import open_source

MANIFEST = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
MOVING, NOT_JUDGED = 255, 128
FOLDS = 2


@dataclass(frozen=True)
class Sequence:
    folder: Path

    @property
    def group(self) -> str:
        return self.folder.parent.name

    @property
    def name(self) -> str:
        return f"{self.group}/{self.folder.name}"

    @property
    def dataset(self) -> str:
        """By the manifest; empty if it is not there."""
        return next(
            (str(each["name"]) for each in MANIFEST["datasets"] if self.name in each["sequences"]), ""
        )

    @property
    def fold(self) -> int:
        """The sequences of a group take turns."""
        return sorted(truth.parent for truth in self.folder.parent.glob("*/truth")).index(self.folder) % FOLDS

    @property
    def source(self) -> Path:
        video = self.folder / "video.mp4"
        return video if video.exists() else self.folder / "frames"

    @cached_property
    def judged(self) -> dict[int, Path]:
        return {int(path.stem): path for path in sorted((self.folder / "truth").glob("*.png"))}

    def truth(self, index: int) -> Labels | None:
        path = self.judged.get(index)
        return None if path is None else np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def frames_of(source: Path, start: float = 0) -> Iterator[Frame]:
    with closing(open_source(str(source), ReadOptions(start))) as opened:
        yield from (item for item in opened if isinstance(item, Frame))


def find_sequences(root: Path, wanted: tuple[str, ...] | list[str] = ()) -> list[Sequence]:
    """Those in the `wanted` groups, or of those names; by default all."""
    found = [Sequence(truth.parent) for truth in sorted(root.glob("*/*/truth"))]
    if missing := set(wanted) - {name for each in found for name in (each.group, each.name)}:
        raise FileNotFoundError(f"{root} has no {', '.join(sorted(missing))}")
    return [each for each in found if not wanted or each.group in wanted or each.name in wanted]
