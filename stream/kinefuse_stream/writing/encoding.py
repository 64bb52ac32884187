"""Pictures to packets, with the source's timing, colours and aspect ratio."""

from fractions import Fraction
from typing import Any

import av
import cv2
from av.container import OutputContainer
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from kinefuse_stream.reading.conversion import MATRICES, has_plain_colours
from kinefuse_stream.reading.frames import Frame, StreamInfo
from kinefuse_stream.writing.drawing import Drawing, on_black, patch
from kinefuse_stream.writing.formats import Format, encoder_options

TICK = Fraction(1, 90000)
_BT709, _UNSPECIFIED = 1, 2  # in FFmpeg's numbering of matrices, primaries and transfer curves
_ANY_SIZE = ("rawvideo", "ffv1", "gif", "qtrle", "png")
_PIXELS_BY_CHANNELS = {1: "gray", 3: "bgr24", 4: "bgra"}


class VideoTrack:
    """Adds a video stream to a container, at the size of the first picture."""

    def __init__(
        self,
        container: OutputContainer,
        chosen: Format,
        info: StreamInfo,
        shape: tuple[int, ...],
        frame: Frame,
        *,
        low_delay: bool,
    ) -> None:
        stream = container.add_stream(chosen.codec, info.rate, encoder_options(chosen, low_delay=low_delay))
        assert isinstance(stream, av.VideoStream)
        self.stream, self._chosen, self._reformatter = stream, chosen, VideoReformatter()
        self._size = height, width = shape
        self._padding = (0, 0) if chosen.codec in _ANY_SIZE else (height % 2, width % 2)
        self._last_stamp = -1
        self._canvas: av.VideoFrame | None = None
        self._tick = 1 / info.rate if chosen.steady_rate else TICK
        self._frame_ticks = round(1 / info.rate / self._tick)
        context = stream.codec_context
        context.height, context.width = height + self._padding[0], width + self._padding[1]
        context.pix_fmt, context.time_base = chosen.pixels, self._tick
        tag_for_apple(stream, chosen)
        context.gop_size = max(round(info.rate * (1 if low_delay else 2)), 1)
        # Frame threads add delay, and cost x264 a tenth more processor time.
        context.thread_type = "SLICE" if low_delay or chosen.codec == "libx264" else "AUTO"
        context.sample_aspect_ratio = (
            1 / info.pixel_aspect if frame.orientation.transpose else info.pixel_aspect
        )
        self._conversion = self._tag_colours(frame.stored) if chosen.pixels.startswith("yuv") else {}

    def _tag_colours(self, source: av.VideoFrame) -> dict[str, Any]:
        """Convert back by the matrix that the source was read with, so that its colours are kept."""
        context = self.stream.codec_context
        context.color_range = ColorRange.JPEG if self._chosen.pixels.startswith("yuvj") else ColorRange.MPEG
        if self._chosen.codec == "mjpeg" or (
            self._chosen.codec == "rawvideo" and source.colorspace != _BT709
        ):
            context.colorspace = _UNSPECIFIED
        elif source.format.is_rgb or source.format.has_palette or not has_plain_colours(source):
            context.colorspace = context.color_primaries = context.color_trc = _BT709
        else:
            context.colorspace = source.colorspace if source.colorspace in MATRICES else _UNSPECIFIED
            context.color_primaries, context.color_trc = source.color_primaries, source.color_trc
        return {
            "dst_colorspace": MATRICES.get(context.colorspace, "ITU601"),
            "dst_color_range": context.color_range,
        }

    def encode(self, drawing: Drawing, source: Frame, time: float) -> list[av.Packet[Any]]:
        stored = source.stored
        same_grid = not any(source.orientation) and (stored.height, stored.width) == self._size
        halves = self._chosen.pixels == "yuv420p" and not (stored.height % 2 or stored.width % 2)
        if drawing.patches and same_grid and halves and has_plain_colours(stored):
            frame = self._canvas = self._canvas or av.VideoFrame(stored.width, stored.height, "yuv420p")
            frame.make_writable()  # which copies it only if the encoder still holds it
            patch(frame, self._converted(stored), drawing.patches(), self._conversion["dst_colorspace"])
        else:
            frame = self._converted(self._fitted(drawing.picture()))
        # Matroska counts in milliseconds, so frames closer than that would collide.
        least_step = 1 if self._chosen.steady_rate or self._last_stamp < 0 else 90
        frame.pts = self._last_stamp = max(round(time / self._tick), self._last_stamp + least_step)
        frame.time_base = self._tick
        return self._timed(self.stream.encode(frame))

    def _fitted(self, picture: NDArray[Any]) -> av.VideoFrame:
        if not any(part.is_alpha for part in av.VideoFormat(self._chosen.pixels).components):
            picture = on_black(picture)
        if picture.shape[:2] != self._size:
            # Labels must not mix.
            blend = cv2.INTER_NEAREST if self._chosen.pixels == "gray" else cv2.INTER_LINEAR
            picture = cv2.resize(picture, self._size[::-1], interpolation=blend)
        if any(self._padding):
            picture = cv2.copyMakeBorder(
                picture, 0, self._padding[0], 0, self._padding[1], cv2.BORDER_REPLICATE
            )
        return av.VideoFrame.from_numpy_buffer(picture, _PIXELS_BY_CHANNELS[picture[0, 0].size])

    def _converted(self, frame: av.VideoFrame) -> av.VideoFrame:
        plain = frame.format.name == self._chosen.pixels == "yuv420p" and frame.color_range != ColorRange.JPEG
        if plain and MATRICES.get(frame.colorspace, "ITU601") == self._conversion["dst_colorspace"]:
            return frame
        return self._reformatter.reformat(frame, format=self._chosen.pixels, threads=1, **self._conversion)

    def flush(self) -> list[av.Packet[Any]]:
        return self._timed(self.stream.encode(None))

    def _timed(self, packets: list[av.Packet[Any]]) -> list[av.Packet[Any]]:
        for packet in packets:
            packet.duration = self._frame_ticks  # without one, players drop the last frame
        return packets


def tag_for_apple(stream: av.VideoStream, chosen: Format) -> None:
    """QuickTime and Safari refuse HEVC under FFmpeg's default tag, hev1."""
    if stream.codec_context.codec.canonical_name == "hevc" and chosen.muxer in ("mp4", "mov"):
        stream.codec_context.codec_tag = "hvc1"
