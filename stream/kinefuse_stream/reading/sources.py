"""Chooses the reader for a source."""

from av.container import InputContainer

from kinefuse_stream.address import Kind, kind_of, normalised, scheme_of
from kinefuse_stream.errors import UsageError
from kinefuse_stream.reading.frames import ReadOptions, Source
from kinefuse_stream.reading.live import LiveSource
from kinefuse_stream.reading.opening import open_video
from kinefuse_stream.reading.pacing import Paced
from kinefuse_stream.reading.pictures import Pictures
from kinefuse_stream.reading.recording import Recording


def open_source(source: str, reading: ReadOptions) -> Source:
    source = normalised(source)
    kind = kind_of(source)
    reading.check()
    if reading.size and kind is not Kind.CAMERA:
        raise UsageError("size chooses a camera's mode; leave it out for other sources")
    recording: Source
    if kind is Kind.PICTURES:
        recording = Pictures(source, reading)
    else:
        opened = open_video(source, reading)
        if kind is Kind.CAMERA or (kind is Kind.URL and not _is_download(source, opened[0])):
            return LiveSource(source, reading, opened)
        recording = Recording(source, reading, opened)
    return Paced(recording, live=True) if reading.live else recording


def _is_download(url: str, container: InputContainer) -> bool:
    if scheme_of(url) not in ("http", "https", "ftp"):
        return False
    if container.format.name == "hls":  # only a finished playlist has a duration
        return bool(container.duration)
    return container.format.name != "mpjpeg" and ((container.size or 0) > 0 or bool(container.duration))
