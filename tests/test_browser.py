import json
import shlex
import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import av
import cv2
import numpy as np
import pytest
from helpers import tap, until, variant
from receivers import listens
from selenium.webdriver import Keys

import kinefuse
from bench.rtsp import free_port
from kinefuse_app.watch.settings import read_settings
from kinefuse_app.web.feed import Feed
from kinefuse_app.web.history import Archive
from kinefuse_app.web.server import Server
from kinefuse_stream.reading.frames import Frame

TRIANGLE = json.dumps([{"kind": "zone", "name": "a", "corners": [[0, 0], [1, 0], [1, 1]]}])


def get(url, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=60)
    connection.request(
        "PUT" if body else "GET", path, body, {name.replace("_", "-"): each for name, each in headers.items()}
    )
    return connection.getresponse()


def next_picture(stream):
    while not (line := stream.readline()).startswith(b"Content-Length"):
        assert line
    stream.readline()
    return cv2.imdecode(np.frombuffer(stream.read(int(line.split()[1])), np.uint8), cv2.IMREAD_GRAYSCALE)


def show(feed, picture):
    frame = Frame(0, 0, av.VideoFrame.from_ndarray(picture, "gray"), arrived=1e12)
    feed.frame(frame, kinefuse.Segmenter().update(picture))


@pytest.fixture
def feed():
    feed = Feed("front", "camera", kinefuse.Segmenter(), Archive(folder=Path("clips")))
    show(feed, np.zeros((48, 64), np.uint8))
    return feed


def test_loopback_refuses_a_foreign_host_and_health_follows_the_signal(feed):
    with closing(Server("127.0.0.1", 0, None, [feed])) as server:
        assert get(server.url, "/", Host="evil.example").status == 403
        assert get(server.url, "/health").status == 200
        feed.event({"type": "signal-lost"}, None)
        assert get(server.url, "/health").status == 503
        assert get(server.url, "/snapshot.jpg").read().startswith(b"\xff\xd8")


@pytest.mark.parametrize("token", [None, "a+b c&"])
def test_any_other_address_needs_a_token_and_the_printed_link_has_one(feed, token):
    with closing(Server("0.0.0.0", 0, token, [feed])) as server:
        queries = "", "?token=%C3%A9", f"?{urlsplit(server.url).query}"
        for path in ("/", "/status", "/health", "/stream.mjpg", "/snapshot.jpg", "/events"):
            assert [get(server.url, path + query).status for query in queries] == [401, 401, 200]
        assert [get(server.url, f"/zones{query}", TRIANGLE).status for query in queries] == [401, 401, 200]
        assert b"the token is wrong" in get(server.url, "/?token=x").read()


def test_a_plus_in_a_token_can_be_typed_as_it_is(feed):
    with closing(Server("127.0.0.1", 0, "a+b", [feed])) as server:
        assert get(server.url, "/?token=a+b").status == 200 and "a%2Bb" not in server.url


def test_zones_change_only_by_a_good_request_from_our_own_page(feed):
    with closing(Server("127.0.0.1", 0, None, [feed])) as server:
        for foreign in (
            {"Origin": "http://evil.example"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "same-site"},
        ):
            assert get(server.url, "/zones", TRIANGLE, **foreign).status == 403
        for bad in ("[", "3", "[{}]", TRIANGLE.replace("[1, 1]", "[2, 1]"), TRIANGLE.replace(", [1, 1]", "")):
            assert get(server.url, "/zones", bad).status == 400
        assert feed.segmenter.zones.names == []
        assert get(server.url, "/zones", TRIANGLE, Origin=server.url.rstrip("/")).status == 200
        assert feed.segmenter.zones.names == ["a"]


def test_only_clips_are_served(feed):
    Path("clips").mkdir()
    names = "clips/a-00h00m01s.mp4", "clips/notes.txt", "a-00h00m02s.mp4"
    for name in names:
        Path(name).write_text("x")
    with closing(Server("127.0.0.1", 0, None, [feed])) as server:
        assert [get(server.url, f"/files/..%2F{name}").status for name in names] == [200, 404, 404]


def test_a_stalled_viewer_costs_the_others_nothing(feed):
    noise = np.random.default_rng(0).integers(40, size=(720, 1280), dtype=np.uint8)
    server = Server("127.0.0.1", 0, None, [feed])
    with closing(server), socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as stalled:
        stalled.sendall(b"GET /stream.mjpg HTTP/1.1\r\nHost: localhost\r\n\r\n")
        viewer = get(server.url, "/stream.mjpg")
        for level in range(5, 200, 5):
            show(feed, noise + np.uint8(level))
            until(lambda level=level: abs(next_picture(viewer).mean() - noise.mean() - level) < 1)


def text(browser, id_):
    return browser.find_element("id", id_).text


def draw_zone(browser, name):
    browser.find_element("id", "add-zone").click()
    for place in ((0.1, 0.1), (0.8, 0.1), (0.4, 0.6)):
        tap(browser, "zones", place)
    browser.find_element("id", "finish").click()
    browser.find_element("id", "zone-name").send_keys(Keys.CONTROL, "a", Keys.NULL, name, Keys.ENTER)


def test_the_page_shows_a_run_and_makes_zone_flags(spawn, browser, cli, clip):
    source = (
        "lavfi:color=gray:180x320:10[a];testsrc2=60x60:10[b];[a][b]overlay=x=mod(t*90\\,240)-60:y=60,realtime"
    )
    process = spawn("run", source, "--serve", 0, "--token", "a+b")
    browser.get(next(line for line in process.stderr if b"watch at" in line).split()[-1].decode())
    until(lambda: "motion" in text(browser, "events") and text(browser, "signal") == "signal ok")
    picture = browser.find_element("id", "picture")
    assert (text(browser, "source"), picture.get_property("naturalWidth")) == (source, 180)
    assert picture.rect["y"] + picture.rect["height"] < browser.execute_script("return innerHeight")
    draw_zone(browser, "top")
    until(lambda: "In force" in text(browser, "saved"))
    flags = shlex.split(browser.find_element("id", "flags").get_property("value"))
    assert flags[1].startswith("top=") and cli("run", clip, "--end", 0.1, *flags).status == 0
    browser.find_element("xpath", "//button[text()='stages']").click()
    until(lambda: picture.get_property("naturalWidth") == 900)


def test_the_page_of_a_watch_tells_the_truth_plays_events_and_saves_zones(server, recorded, spawn, browser):
    hevc = "-ss 2 -c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=25:open-gop=0"
    server.play(Path(variant(recorded, "hevc.mp4", hevc)), "front")
    port, path = free_port(), Path("c.toml")
    cameras = (f'[cameras.{name}]\nsource = "{server.url(name)}"\n' for name in ("front", "back"))
    path.write_text(f"serve = {port}\n{''.join(cameras)}")
    service = spawn("watch", path)
    until(lambda: listens(port))
    browser.get(f"http://127.0.0.1:{port}/")
    until(lambda: text(browser, "signal") == "signal ok" and "no such path" in text(browser, "cameras"))

    def corners():
        zones = read_settings(path).cameras[0].options.zone
        return {name: [float(part) for part in shape.split()[0].split(",")] for name, shape in zones}

    until(lambda: " s" in text(browser, "events"))
    draw_zone(browser, "drive")
    until(lambda: corners() == {"drive": pytest.approx([0.1, 0.1], abs=0.01)})
    tap(browser, "zones", (0.4, 0.3), (0.5, 0.5))
    until(lambda: corners() == {"drive": pytest.approx([0.2, 0.3], abs=0.01)})
    browser.find_element("id", "delete").click()
    until(lambda: corners() == {})
    browser.find_element("id", "undo").click()
    until(lambda: "drive" in corners())

    service.send_signal(signal.SIGSTOP)
    until(lambda: text(browser, "signal") == "no connection")
    service.kill()
    service.wait()
    for token, words in (("changed", "the token is wrong"), ("", "signal ok")):
        service = spawn("watch", path, "--token", token)
        until(lambda words=words: text(browser, "signal") == words)
        if token:
            service.terminate()
            service.wait()
    server.kill()
    until(lambda: text(browser, "signal") == "signal lost")
    assert text(browser, "outage").startswith("Last frame") and "ago: the stream ended" in text(
        browser, "outage"
    )
    browser.refresh()
    until(
        lambda: browser.execute_script(
            "return document.querySelector('#events .card:last-child img')?.naturalWidth"
        )
    )
    browser.find_element("css selector", "#events .card:last-child").click()
    until(lambda: browser.execute_script("return video.readyState > 1 && video.videoWidth") == 256)
