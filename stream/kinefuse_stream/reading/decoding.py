"""Packets to frames that can be trusted."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
import av.filter
from av.video.frame import PictureType

from kinefuse_stream.reading.frames import Frame, Item, SourceEvent

_MOST_HELD = 16  # frames; no encoder puts more B-frames in a row


class Decoder:
    """Decodes past damage, and withholds every frame from there until the picture is sound again.

    Those frames decode without complaint but are smeared. Frame threading is left off, because
    it hides errors. In the output, None stands for frames that were lost or withheld.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self._context = stream.codec_context
        self._trusted = True
        # A B-frame comes out before the frame it leans on, which may yet prove damaged.
        self._held: list[av.VideoFrame] = []

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[av.VideoFrame | None]:
        """Feed one packet, or None at the end."""
        if packet is not None and packet.is_keyframe and not self._trusted:
            # A fresh decoder gives nothing until a recovery point has done its work, as in intra refresh.
            self._context.flush_buffers()
            self._trusted = True
        frames = decoded_or_none(self._context, packet)
        if frames is None:
            yield from self.distrust()
            return
        for frame in frames:
            self._trusted = not frame.is_corrupt and (self._trusted or frame.key_frame)
            if not self._trusted:
                self._held.clear()
                yield None
                continue
            self._held.append(frame)
            if frame.pict_type != PictureType.B or len(self._held) > _MOST_HELD:
                yield from self._release()
        if packet is None:
            yield from self._release()

    def distrust(self) -> Iterator[None]:
        self._trusted = False
        self._context.flush_buffers()
        self._held.clear()
        yield None

    def _release(self) -> list[av.VideoFrame]:
        released, self._held = self._held, []
        return released


def decoded_or_none(
    context: av.VideoCodecContext, packet: av.Packet[Any] | None
) -> list[av.VideoFrame] | None:
    try:
        return context.decode(packet)
    except av.FFmpegError:
        return None


def deinterlaced(items: Iterable[Item]) -> Iterator[Item]:
    """Weave-free frames, one for each that came in. Progressive video passes untouched."""
    weaver: _Deinterlacer | None = None
    for item in items:
        if weaver and weaver.ends_at(item):
            yield from weaver.push(None)
            weaver = None
        if isinstance(item, Frame) and (weaver or item.stored.interlaced_frame):
            weaver = weaver or _Deinterlacer(item.stored)
            yield from weaver.push(item)
        else:
            yield item
    if weaver:
        yield from weaver.push(None)


class _Deinterlacer:
    def __init__(self, first: av.VideoFrame) -> None:
        self._layout = (first.width, first.height, first.format.name)
        self._waiting: deque[Frame] = deque()  # the filter looks one frame ahead
        self._graph = graph = av.filter.Graph()
        source = graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=Fraction(1, 1000)
        )
        graph.link_nodes(
            source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
        )
        graph.configure()

    def ends_at(self, item: Item) -> bool:
        if isinstance(item, Frame):
            return (item.stored.width, item.stored.height, item.stored.format.name) != self._layout
        return isinstance(item, SourceEvent)

    def push(self, frame: Frame | None) -> Iterator[Frame]:
        if frame:
            self._waiting.append(frame)
        self._graph.vpush(frame.stored if frame else None)
        while self._waiting:
            try:
                woven = self._graph.vpull()
            except BlockingIOError, EOFError:
                return
            yield replace(self._waiting.popleft(), stored=woven)
