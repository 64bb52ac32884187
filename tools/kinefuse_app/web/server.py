"""The browser view: a page, MJPEG, a status feed and a health check."""

import asyncio
import contextlib
import ipaddress
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import cv2
from aiohttp import web
from aiohttp.typedefs import Handler
from numpy.typing import NDArray

from kinefuse_stream.errors import OutputError

JPEG_QUALITY = 80
STALLED_VIEWER_TIMEOUT = 30.0  # seconds
_SEND_BUFFER = 256 * 1024  # bytes; a large one would hold seconds of video for a slow viewer
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Server:
    """Serves from a thread of its own. Each viewer gets the newest picture when it is ready for one."""

    def __init__(
        self,
        host: str,
        port: int,
        token: str | None,
        views: Sequence[str],
        status: Callable[[], Mapping[str, Any]],
    ) -> None:
        self._loopback, self._views, self._status = is_loopback(host), views, status
        self._token = token or (None if self._loopback else secrets.token_urlsafe(18))
        listener = _listening(host, port)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        if self._token and not token:  # one that we made up has to be told; the user's own is never shown
            self.url += f"?token={self._token}"
        self._watchers: Counter[str] = Counter(dict.fromkeys(views, 0))
        self._draw: Callable[[str], NDArray[Any]] | None = None
        self._jpegs: dict[str, bytes] = {}
        self._loop, self._fresh = asyncio.new_event_loop(), asyncio.Event()
        app = web.Application(middlewares=[self._guard])
        routes = {
            "/": self._page,
            "/stream.mjpg": self._stream,
            "/status": self._report,
            "/health": self._health,
        }
        app.add_routes(web.get(path, handler) for path, handler in routes.items())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.SockSite(self._runner, listener).start())
        self._thread = threading.Thread(target=self._loop.run_forever, name="server", daemon=True)
        self._thread.start()

    def publish(self, draw: Callable[[str], NDArray[Any]]) -> None:
        """Offer a new frame. Only views that someone is watching are drawn, once for all who do."""
        self._draw = draw
        self._jpegs = {view: _jpeg(draw(view)) for view in self._views if self._watchers[view]}
        self._loop.call_soon_threadsafe(self._wake_viewers)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wake_viewers(self) -> None:
        fresh, self._fresh = self._fresh, asyncio.Event()
        fresh.set()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A page elsewhere can point its own name at 127.0.0.1, but it cannot forge the Host header.
        host = request.host if request.host.endswith("]") else request.host.rsplit(":", 1)[0]
        if self._loopback and not is_loopback(host.strip("[]").lower()):
            raise web.HTTPForbidden(text="foreign Host header; open this server as localhost\n")
        given = request.query.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self._token and not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            raise web.HTTPUnauthorized(text="add ?token=... to the address, or send it as a Bearer token\n")
        return await handler(request)

    async def _page(self, _: web.Request) -> web.Response:
        page = files("kinefuse_app.web").joinpath("live.html").read_text("utf-8")
        return web.Response(text=page, content_type="text/html", headers=_HEADERS)

    async def _report(self, _: web.Request) -> web.Response:
        return web.json_response({**self._status(), "views": self._views}, headers=_HEADERS)

    async def _health(self, _: web.Request) -> web.Response:
        status = {key: value for key, value in self._status().items() if key != "events"}
        return web.json_response(status, status=200 if status["signal"] == "ok" else 503, headers=_HEADERS)

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        view = request.query.get("view", self._views[0])
        if view not in self._views:
            raise web.HTTPBadRequest(text=f"view must be one of {', '.join(self._views)}\n")
        response = web.StreamResponse(
            headers=_HEADERS | {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}
        )
        await response.prepare(request)
        self._watchers[view] += 1
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                await response.write(b"--frame\r\n")
                # While the signal is lost no frame will come, so a newcomer starts with the last one.
                jpeg = await asyncio.to_thread(lambda: self._draw and _jpeg(self._draw(view)))
                while True:
                    fresh = self._fresh
                    if jpeg:
                        head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                        await asyncio.wait_for(
                            response.write(head + jpeg + b"\r\n--frame\r\n"), STALLED_VIEWER_TIMEOUT
                        )
                    await fresh.wait()
                    jpeg = self._jpegs.get(view)
        finally:
            self._watchers[view] -= 1
        return response


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise OutputError(f"cannot serve on {host}:{port} ({cause}); choose another with --serve") from None
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
    return listener


def _jpeg(picture: NDArray[Any]) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
