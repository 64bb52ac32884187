"""A decoded frame as upright, full-range, standard-range BGR, whatever its colours and orientation."""

import functools
import threading
from typing import Any, NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

# By ITU-T H.273's numbers. swscale refuses other matrices; all but YCgCo are close to BT.2020's.
MATRICES = {1: "ITU709", 4: "FCC", 5: "ITU601", 6: "ITU601", 7: "SMPTE240M", 9: "BT2020"}
# The weights of red and blue in luma.
_LUMA_WEIGHTS = {
    "ITU601": (0.299, 0.114),
    "ITU709": (0.2126, 0.0722),
    "FCC": (0.3, 0.11),
    "SMPTE240M": (0.212, 0.087),
    "BT2020": (0.2627, 0.0593),
}
_RGB, _UNSPECIFIED, _RESERVED, _YCGCO, _BT2020 = 0, 2, 3, 8, 9
_PQ, _HLG = 16, 18
_WHITE, _PEAK = 203, 1000  # cd/m2: BT.2408's reference white, and the brightest that is told apart
_KNEE = 0.5  # of white; brighter light is compressed
_BT2020_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]]
)
_YCGCO_TO_BGR = np.array([[1, -1, -1], [1, 1, 0], [1, -1, 1]])


class Orientation(NamedTuple):
    """What makes a stored frame upright, in this order."""

    transpose: bool = False
    flip_across: bool = False
    flip_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """From the display matrix, which can mirror as well as turn."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (
            np.frombuffer(memoryview(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        )
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def upright(self, pixels: NDArray[Any]) -> NDArray[Any]:
        pixels = cv2.transpose(pixels) if self.transpose else pixels
        if self.flip_across or self.flip_down:
            return cv2.flip(pixels, -1 if self.flip_across and self.flip_down else int(self.flip_across))
        return pixels


class Orientations:
    """Those of one stream's frames. Side data ties a frame into a reference cycle, so it is seldom read."""

    def __init__(self) -> None:
        self._rotation: int | None = None

    def of(self, frame: av.VideoFrame) -> Orientation:
        if frame.rotation != self._rotation:
            self._rotation, self._orientation = frame.rotation, Orientation.of(frame)
        return self._orientation


class Planar(NamedTuple):
    """A frame's own memory, in which rows may run past its width."""

    luma: NDArray[Any]
    chroma: list[NDArray[Any]]  # blue and red, at half the size
    to_bgr: NDArray[Any]  # (3, 4)


def planar(frame: av.VideoFrame) -> Planar | None:
    """Only for 8-bit 4:2:0 with plain colours."""
    if frame.format.name not in ("yuv420p", "yuvj420p") or not has_plain_colours(frame):
        return None
    luma, *chroma = map(rows_of, frame.planes)
    full_range = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
    return Planar(luma, chroma, _from_yuv(MATRICES.get(frame.colorspace, "ITU601"), full_range))


def rows_of(plane: Any) -> NDArray[np.uint8]:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height]


@functools.cache
def to_yuv(matrix: str, full_range: bool = False) -> NDArray[Any]:
    """(3, 4), from BGR."""
    red, blue = _LUMA_WEIGHTS[matrix]
    luma = np.array([blue, 1 - red - blue, red])
    (black, white, most) = (0, 255, 127.5) if full_range else (16, 235, 112)
    rows = [
        (white - black) * luma,
        most * ([1, 0, 0] - luma) / (1 - blue),
        most * ([0, 0, 1] - luma) / (1 - red),
    ]
    return np.column_stack([np.array(rows) / 255, [black, 128, 128]])


@functools.cache
def _from_yuv(matrix: str, full_range: bool) -> NDArray[Any]:
    return np.linalg.inv(np.vstack([to_yuv(matrix, full_range), [0, 0, 0, 1]]))[:3]


class _Reformatters(threading.local):
    """A reformatter is costly to set up, and serves one conversion in one thread."""

    def __init__(self) -> None:
        self.full, self.small = VideoReformatter(), VideoReformatter()


_reformatters = _Reformatters()


def has_plain_colours(frame: av.VideoFrame) -> bool:
    """Whether one of swscale's matrices is all that it takes to show the frame."""
    return frame.colorspace in (*MATRICES, _RGB, _UNSPECIFIED) and frame.color_trc not in (_PQ, _HLG)


def to_bgr(frame: av.VideoFrame, factor: int = 1) -> NDArray[Any]:
    """Downscaled by `factor`."""
    size = max(frame.width // factor, 1), max(frame.height // factor, 1)
    reformat = functools.partial(
        (_reformatters.full if factor == 1 else _reformatters.small).reformat,
        frame,
        *size,
        interpolation="BILINEAR" if factor == 1 else "AREA",
        threads=1,
    )
    if has_plain_colours(frame):
        return reformat("bgr24").to_ndarray()
    matrix = frame.colorspace
    try:
        if matrix not in MATRICES and not frame.format.is_rgb:
            frame.colorspace = _UNSPECIFIED if matrix in (_RESERVED, _YCGCO, _UNSPECIFIED) else _BT2020
        if matrix == _YCGCO:
            planes = reformat("yuv444p", src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG)
            to_primaries = np.column_stack([_YCGCO_TO_BGR, -_YCGCO_TO_BGR @ [0, 128, 128]]).astype(float)
            return cv2.transform(cv2.merge(list(planes.to_ndarray())), to_primaries)
        if frame.color_trc not in (_PQ, _HLG):
            return reformat("bgr24").to_ndarray()
        signal: NDArray[Any] = reformat("bgr48le").to_ndarray()
        light: Any = _to_light(frame.color_trc).take(signal)
        wide = frame.color_primaries in (_BT2020, _UNSPECIFIED)
        light = cv2.transform(light, _BT2020_TO_BT709) if wide else light
        return np.asarray(_tone_curve().take(light))
    finally:
        frame.colorspace = matrix


@functools.cache
def _to_light(transfer: int) -> NDArray[np.uint16]:
    """BT.2100's curves, as a table from the signal to the displayed light, with the peak at full scale."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == _PQ:
        root = signal ** (32 / 2523)
        light = (
            10000 / _PEAK * ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
        )
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal < 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(np.round(65535 * light.clip(0, 1)), np.uint16)


@functools.cache
def _tone_curve() -> NDArray[np.uint8]:
    """Linear to the knee, then Reinhard's extended operator, in BT.1886's gamma. swscale's own would clip."""
    light = np.linspace(0, _PEAK / _WHITE, 1 << 16)
    over = (light - _KNEE).clip(0) / (1 - _KNEE)
    shown = np.minimum(light, _KNEE) + (1 - _KNEE) * over * (1 + over / over[-1] ** 2) / (1 + over)
    table: NDArray[np.uint8] = np.round(255 * shown ** (1 / 2.4)).astype(np.uint8)
    return table
