"""Shows a run's frames in the browser view."""

import logging

from kinefuse.options import VIEWS
from kinefuse.result import Result
from kinefuse.runner.sinks import Sink
from kinefuse.runner.stats import RunStats
from kinefuse_app.web.server import Server
from kinefuse_stream.reading.frames import Frame


class BrowserSink(Sink):
    watched, writes = True, False

    def __init__(self, address: tuple[str, int], token: str | None, stats: RunStats) -> None:
        self._server = Server(*address, token, VIEWS, stats.status)
        self.target = self._server.url
        logging.getLogger("kinefuse").info("watch at %s", self._server.url)

    def frame(self, frame: Frame, result: Result) -> None:
        self._server.publish(result.view)

    def close(self) -> None:
        self._server.close()
