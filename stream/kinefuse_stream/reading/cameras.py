"""Cameras, through FFmpeg's capture device for each system."""

import sys
from typing import Any

import av

from kinefuse_stream.errors import SourceError
from kinefuse_stream.reading.frames import ReadOptions

_DRIVER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


def list_cameras() -> list[tuple[str, str]]:
    """Each camera as (what to give as the source, its description)."""
    try:
        devices = av.enumerate_input_devices(_DRIVER)
    except av.FFmpegError:
        return []
    cameras = enumerate(device for device in devices if "audio" not in device.media_types[:1])
    return [(str(n) if _DRIVER == "dshow" else camera.name, camera.description) for n, camera in cameras]


def camera_attempts(source: str, reading: ReadOptions) -> list[dict[str, Any]]:
    """Arguments for `av.open`, the best first."""
    if source.startswith("lavfi:"):
        return [{"file": source.removeprefix("lavfi:"), "format": "lavfi"}]
    options = {}
    if reading.size:
        options["video_size"] = "{}x{}".format(*reading.size)
    if reading.fps:
        options["framerate"] = f"{reading.fps:g}"
    if _DRIVER == "avfoundation":
        # Built-in cameras refuse the driver's default of 29.97.
        return [{"file": f"{source}:none", "format": _DRIVER, "options": {"framerate": "30"} | options}]
    if _DRIVER == "dshow":
        device = _windows_device(source)
        return [{"file": device, "format": _DRIVER, "options": options | {"rtbufsize": "64M"}}]
    device = f"/dev/video{source}" if source.isdecimal() else source
    # USB has room for large frames at the full rate only if they are compressed.
    return [
        {"file": device, "format": _DRIVER, "options": options | more}
        for more in ({"input_format": "mjpeg"}, {})
    ]


def _windows_device(source: str) -> str:
    if not source.isdecimal():
        return source
    names = dict(list_cameras())
    if source not in names:
        raise SourceError(f"{source}: no such camera; kinefuse devices lists those there are")
    return f"video={names[source]}"
