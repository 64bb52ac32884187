"""What the server answers."""

import asyncio
import contextlib
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from aiohttp import web

from kinefuse.options import VIEWS, View
from kinefuse_app.web.feed import Feed
from kinefuse_app.web.files import as_h264, servable, small_picture
from kinefuse_app.web.pages import page
from kinefuse_stream.errors import KinefuseError

STALLED_VIEWER_TIMEOUT = 30.0  # seconds
PAGE_OF_EVENTS = 24


class Routes:
    """`?camera=` chooses one; without it, the first."""

    def __init__(self, feeds: Sequence[Feed], loop: asyncio.AbstractEventLoop) -> None:
        self._feeds = {feed.camera: feed for feed in feeds}
        self._loop, self._viewers = loop, {feed.camera: set[asyncio.Event]() for feed in feeds}
        self._encoder = ThreadPoolExecutor(1)  # one clip at a time, to leave the cameras their share
        for feed in feeds:
            feed.on_frame = partial(self._wake_viewers, feed.camera)
        self.table = [
            web.get("/", self._page),
            web.get("/status", self._status),
            web.get("/health", self._health),
            web.get("/snapshot.jpg", self._snapshot),
            web.get("/stream.mjpg", self._stream),
            web.get("/events", self._events),
            web.get("/picture", self._picture),
            web.get("/files/{name:.+}", self._file),
            web.put("/zones", self._rezone),
        ]

    def _feed(self, request: web.Request) -> Feed:
        if feed := self._feeds.get(request.query.get("camera", next(iter(self._feeds)))):
            return feed
        raise web.HTTPNotFound(text="there is no such camera\n")

    def _chosen(self, request: web.Request) -> list[Feed]:
        return [self._feed(request)] if "camera" in request.query else list(self._feeds.values())

    async def _page(self, _: web.Request) -> web.Response:
        return web.Response(text=page("live.html").render(), content_type="text/html")

    async def _status(self, _: web.Request) -> web.Response:
        cameras = [feed.details() for feed in self._feeds.values()]
        return web.json_response(cameras[0] | {"cameras": cameras, "views": VIEWS})

    async def _health(self, request: web.Request) -> web.Response:
        cameras = [feed.status() for feed in self._chosen(request)]
        worst = next((each for each in cameras if each["signal"] != "ok"), cameras[0])
        return web.json_response(worst | {"cameras": cameras}, status=200 if worst["signal"] == "ok" else 503)

    async def _snapshot(self, request: web.Request) -> web.Response:
        """The page asks for these in turn. Streams would use up the six connections that a browser allows."""
        feed = self._feed(request)
        if (arrived := feed.arrived) is None:
            raise web.HTTPServiceUnavailable(text="there has been no frame yet\n")
        jpeg = None
        if request.query.get("after") != repr(arrived):
            jpeg = await asyncio.to_thread(feed.jpeg, _view(request, None), small="small" in request.query)
        headers = {"X-Frame": repr(arrived), "X-Age": f"{time.monotonic() - arrived:.2f}"}
        return web.Response(
            body=jpeg, status=200 if jpeg else 204, content_type="image/jpeg", headers=headers
        )

    def _wake_viewers(self, camera: str) -> None:
        for fresh in self._viewers[camera].copy():
            with contextlib.suppress(RuntimeError):  # the server has closed
                self._loop.call_soon_threadsafe(fresh.set)

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        """Each viewer gets the newest picture when it is ready for one."""
        feed, view, fresh = self._feed(request), _view(request, "overlay"), asyncio.Event()
        response = web.StreamResponse(headers={"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        await response.prepare(request)
        self._viewers[feed.camera].add(fresh)
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                await response.write(b"--frame\r\n")
                while True:
                    fresh.clear()
                    if feed.arrived is not None:
                        jpeg = await asyncio.to_thread(feed.jpeg, view)
                        head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                        await asyncio.wait_for(
                            response.write(head + jpeg + b"\r\n--frame\r\n"), STALLED_VIEWER_TIMEOUT
                        )
                    await fresh.wait()
        finally:
            self._viewers[feed.camera].remove(fresh)
        return response

    async def _events(self, request: web.Request) -> web.Response:
        try:
            before = float(request.query.get("before", math.inf))
        except ValueError:
            raise web.HTTPBadRequest(text="before must be a number\n") from None
        entries = await asyncio.to_thread(self._feed(request).history.entries, before, PAGE_OF_EVENTS)
        return web.json_response(entries)

    async def _picture(self, request: web.Request) -> web.Response:
        if jpeg := self._feed(request).history.pictures.get(request.query.get("key", "")):
            return web.Response(body=jpeg, content_type="image/jpeg")
        raise web.HTTPNotFound

    async def _file(self, request: web.Request) -> web.StreamResponse:
        if not (path := servable(self._feed(request).history.archive.folder, request.match_info["name"])):
            raise web.HTTPNotFound
        try:
            if "small" in request.query:
                return web.Response(
                    body=await asyncio.to_thread(small_picture, path), content_type="image/jpeg"
                )
            if "h264" in request.query:
                clip = await self._loop.run_in_executor(self._encoder, as_h264, path)
                return web.Response(body=clip, content_type="video/mp4")
        except OSError, KinefuseError:
            raise web.HTTPNotFound(text="the file cannot be read\n") from None
        return web.FileResponse(path)

    async def _rezone(self, request: web.Request) -> web.Response:
        feed = self._feed(request)
        try:
            await asyncio.to_thread(feed.rezone, await request.json())
        except KinefuseError as error:
            raise web.HTTPInsufficientStorage(
                text=f"The zones are in force, but were not saved: {error}\n"
            ) from None
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"Not applied: {error}\n") from None
        except KeyError, TypeError, AttributeError:
            raise web.HTTPBadRequest(
                text="send a list of shapes, each with its kind and its corners\n"
            ) from None
        return web.json_response(feed.details()["zones"])


def _view(request: web.Request, default: View | None) -> View | None:
    if "view" not in request.query:
        return default
    if view := next((view for view in VIEWS if view == request.query["view"]), None):
        return view
    raise web.HTTPBadRequest(text=f"view must be one of {', '.join(VIEWS)}\n")
