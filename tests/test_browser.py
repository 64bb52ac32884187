import json
import shlex
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from helpers import until
from selenium.webdriver import ActionChains

from kinefuse_app.web.server import Server

STATUS = {"source": "camera", "signal": "ok", "fps": 25, "delay_ms": 9, "dropped": 0, "events": []}


def get(url, path, **headers):
    connection = HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=60)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def next_picture(stream):
    while not (line := stream.readline()).startswith(b"Content-Length"):
        assert line
    stream.readline()
    return cv2.imdecode(np.frombuffer(stream.read(int(line.split()[1])), np.uint8), cv2.IMREAD_GRAYSCALE)


def test_loopback_refuses_a_foreign_host_and_health_follows_the_signal():
    status = dict(STATUS)
    with closing(Server("127.0.0.1", 0, None, ["overlay"], lambda: status)) as server:
        assert get(server.url, "/", Host="evil.example").status == 403
        assert get(server.url, "/health").status == 200
        status["signal"] = "lost"
        assert get(server.url, "/health").status == 503


@pytest.mark.parametrize("path", ["/", "/status", "/health", "/stream.mjpg"])
def test_any_other_address_needs_a_token(path):
    with closing(Server("0.0.0.0", 0, None, ["overlay"], lambda: STATUS)) as server:
        query = urlsplit(server.url).query
        assert [get(server.url, path + end).status for end in ("", "?token=%C3%A9", f"?{query}")] == [
            401,
            401,
            200,
        ]


def test_a_stalled_viewer_costs_the_others_nothing():
    noise = np.random.default_rng(0).integers(40, size=(720, 1280), dtype=np.uint8)
    server = Server("127.0.0.1", 0, None, ["overlay"], lambda: STATUS)
    with closing(server), socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as stalled:
        stalled.sendall(b"GET /stream.mjpg HTTP/1.1\r\nHost: localhost\r\n\r\n")
        server.publish(lambda _: noise)
        viewer = get(server.url, "/stream.mjpg")
        next_picture(viewer)
        for level in range(5, 200, 5):
            server.publish(lambda _, level=level: noise + np.uint8(level))
            until(lambda level=level: abs(next_picture(viewer).mean() - noise.mean() - level) < 1)


def test_the_page_shows_the_run_and_makes_zone_flags(spawn, browser, cli, clip):
    source = (
        "lavfi:color=gray:320x180:25[a];testsrc2=60x60:25[b];[a][b]overlay=x=mod(t*90\\,400)-60:y=60,realtime"
    )
    process = spawn("run", source, "--serve", 0)
    url = next(line for line in process.stderr if b"watch at" in line).split()[-1].decode()
    browser.get(url)

    def element(id_):
        return browser.find_element("id", id_)

    until(lambda: element("picture").get_property("naturalWidth") == 320)
    until(lambda: "motion-start" in element("events").text)
    assert (element("signal").text, element("source").text) == ("signal ok", source)
    assert json.load(get(url, "/health"))["frames"] > 0
    element("zone").click()
    for x, y in ((-200, -100), (200, -100), (0, 100)):
        ActionChains(browser, duration=0).move_to_element_with_offset(
            element("zones"), x, y
        ).click().perform()
    flags = shlex.split(element("flags").get_property("value"))
    assert flags[0] == "--zone" and cli("run", clip, "--end", 0.1, *flags).status == 0
    browser.find_element("xpath", "//button[text()='stages']").click()
    until(lambda: element("picture").get_property("naturalWidth") == 1600)
