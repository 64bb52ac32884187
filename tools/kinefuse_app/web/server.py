"""The browser view's server, on a thread of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Sequence

from aiohttp import web
from aiohttp.typedefs import Handler

from kinefuse_app.web.access import Access
from kinefuse_app.web.feed import Feed
from kinefuse_app.web.routes import Routes
from kinefuse_stream.errors import OutputError

_SEND_BUFFER = 256 * 1024  # bytes; a large one would hold seconds of video for a slow viewer
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data: blob:",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    def __init__(self, host: str, port: int, token: str | None, feeds: Sequence[Feed]) -> None:
        self._access = Access(host, token)
        listener = _listening(host, port)
        self._loop = asyncio.new_event_loop()
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        self.url += f"?token={self._access.link_token}" * bool(self._access.link_token)
        app = web.Application(middlewares=[self._guard])
        app.add_routes(Routes(feeds, self._loop).table)
        app.on_response_prepare.append(_add_headers)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.SockSite(self._runner, listener).start())
        self._thread = threading.Thread(target=self._loop.run_forever, name="server", daemon=True)
        self._thread.start()
        logging.getLogger("kinefuse").info("watch at %s", self.url)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._access.check(request)
        return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise OutputError(f"cannot serve on {host}:{port} ({cause}); choose another address") from None
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
    return listener
