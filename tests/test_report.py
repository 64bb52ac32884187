import shlex
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
from helpers import tap, until, variant
from selenium.webdriver.support.select import Select

from kinefuse import Event
from kinefuse_app.scan.findings import Findings, Highlight
from kinefuse_app.scan.inputs import Input
from kinefuse_app.scan.period import Period
from kinefuse_app.scan.probe import Probe
from kinefuse_app.scan.recordings import File, Recording
from kinefuse_app.scan.report import write_report
from kinefuse_app.scan.thumbnails import thumbnail

CODECS = {
    "h264.mp4": "-c copy",
    "hevc.mp4": "-c:v libx265 -preset ultrafast -x265-params log-level=none",
    "mjpeg.avi": "-c:v mjpeg -q:v 3",
    "mpeg4.avi": "-c:v mpeg4 -q:v 3",
    "ten-bit.mkv": "-pix_fmt yuv420p10le -preset ultrafast",
}
DECODED = """
const video = document.getElementById("video"), context = document.createElement("canvas").getContext("2d");
if (video.readyState < 2 || video.seeking) return null;
context.drawImage(video, 0, 0, 1, 1);
const start = video.played.length ? video.played.start(0) : video.currentTime;
return [video.videoWidth, start, context.getImageData(0, 0, 1, 1).data[1]];
"""


def texts(browser, selector):
    return [found.text for found in browser.find_elements("css selector", selector)]


def test_each_codecs_clip_plays_from_its_event_and_a_zone_becomes_a_flag(recorded, cli, browser):
    Path("in").mkdir()
    for name, options in CODECS.items():
        variant(recorded, f"in/{name}", options)
    hostile = "in/<img src=x onerror=alert(1)> #1 é.mp4"
    shutil.copy(recorded, hostile)
    Path("in/<b>empty.mp4").touch()
    assert cli("scan", "in", "--report", "new/r.html", "--clips", "new/clips").status == 3
    browser.get(Path("new/r.html").absolute().as_uri())
    assert texts(browser, "#problems li") == ["in/<b>empty.mp4: the file is empty; record or copy it again"]
    assert hostile in texts(browser, ".row h3")
    browser.find_element("css selector", ".card").click()
    for _ in range(len(CODECS) + 1):
        width, start, green = until(lambda: browser.execute_script(DECODED))
        assert width == 256 and 2.4 < start < 3.7 and green > 20
        browser.find_element("id", "next").click()
    browser.find_element("css selector", "#player [autofocus]").click()
    for name in ("draw", "add-zone"):
        browser.find_element("id", name).click()
    for place in ((0.1, 0.02), (0.5, 0.02), (0.3, 0.1)):
        tap(browser, "outlines", place)
    browser.find_element("id", "zone-name").send_keys("sky $(x)\n")
    flags = shlex.split(browser.find_element("id", "flags").get_property("value"))
    assert flags[1].startswith("sky x=0.") and "0 motion events" in cli("scan", recorded, *flags).err
    assert browser.find_element("id", "count").get_property("textContent").startswith("0 of 6")
    assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []


def test_one_event_in_thousands_is_found_on_a_phone(browser):
    dice, monday, week = np.random.default_rng(0), datetime(2026, 3, 9).timestamp(), 7 * 86400
    picture = thumbnail(dice.integers(255, size=(27, 48, 3), dtype=np.uint8))
    events = [
        Event(
            "motion", start, start + 3 + 60 * (n == 777), zones=("drive",) * (n % 1000 == 0), box=(0, 0, 1, 1)
        )
        for n, start in enumerate(np.linspace(0, week - 99, 5000).tolist())
    ]
    found = Findings(events, week, highlights=[Highlight(event.start, 0.01, picture) for event in events])
    recording = Recording("front", [File(Input("a.mp4", "a.mp4"), Probe(duration=week), monday)])
    write_report(Path("r.html"), {recording: found}, {}, [], Period())
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.get(Path("r.html").absolute().as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") == 390
    assert len(texts(browser, ".row h3")) == 7
    Select(browser.find_element("id", "order")).select_by_visible_text("Longest")
    assert (
        browser.find_element("css selector", ".card b").text
        == f"{datetime.fromtimestamp(monday + events[777].start):%a %Y-%m-%d %H:%M:%S}"
    )
    Select(browser.find_element("id", "zone")).select_by_value("drive")
    assert texts(browser, "#count") == ["5 of 5000 events"]
    browser.find_element("id", "reset").click()
    for _ in range(5):
        mark = browser.find_element("css selector", ".mark:last-child")
        assert min(mark.size.values()) >= 35
        if not browser.find_element("id", "player").is_displayed():
            mark.click()
    assert texts(browser, "#title")[0].startswith("Mon 2026-03-09 23:5")
