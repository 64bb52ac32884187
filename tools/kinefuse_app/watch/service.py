"""All the cameras, and their page."""

import time
from contextlib import ExitStack, closing

from kinefuse.runner.segmenting import load_kernels
from kinefuse_app.watch.camera import Camera
from kinefuse_app.watch.retention import Retention
from kinefuse_app.watch.settings import Settings
from kinefuse_app.web.server import Server
from kinefuse_stream.writing.targets import claimed_folder

PARTING_WAIT = 10.0  # seconds in which the cameras close their clips, and say goodbye


def watch(settings: Settings, token: str | None) -> None:
    """Until a signal raises."""
    with ExitStack() as stack:
        names = [camera.name for camera in settings.cameras]
        for name in names:
            stack.enter_context(claimed_folder(str(settings.folder / name)))
        retention = Retention(settings.folder, names, settings.keep_days, settings.keep_gb)
        cameras = [Camera(own, settings, retention) for own in settings.cameras]
        if settings.serve:
            stack.enter_context(
                closing(Server(*settings.serve, settings.token or token, [each.feed for each in cameras]))
            )
        for method in {camera.options.method for camera in settings.cameras}:
            load_kernels(method)
        stack.callback(_stop, cameras)
        for camera in cameras:
            camera.thread.start()
        while True:
            time.sleep(60)


def _stop(cameras: list[Camera]) -> None:
    deadline = time.monotonic() + PARTING_WAIT
    for camera in cameras:
        camera.stop()
    for camera in cameras:
        if camera.thread.is_alive():
            camera.thread.join(max(deadline - time.monotonic(), 0))
