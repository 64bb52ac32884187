"""Sound files from other programs give the frames that ffmpeg gives, and are not called damaged."""

import subprocess
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import decoded, ffmpeg, frames, program, read, serving, variant

from kinefuse_stream.reading.frames import Frame

REMUX = "filesrc location={0} ! qtdemux name=d d. ! queue ! h264parse ! m. d. ! queue ! aacparse ! m."
ENCODE = "videotestsrc num-buffers=40 pattern=ball ! video/x-raw,format=I420,width=160,height=120 !"
COMMANDS = {
    "mkvmerge.mkv": "mkvmerge -q -o {1} {0}",
    "appended.mkv": "mkvmerge -q -o {1} {0} + {0}",
    "blocks.mkv": "mkvmerge -q --engage no_simpleblocks --cluster-length 1 --no-cues -o {1} {0}",
    "gst.mkv": f"gst-launch-1.0 -q {REMUX} matroskamux name=m ! filesink location={{1}}",
    "streamed.mkv": f"gst-launch-1.0 -q {REMUX} matroskamux streamable=true name=m ! filesink location={{1}}",
    "gst.mp4": f"gst-launch-1.0 -q {REMUX} mp4mux name=m ! filesink location={{1}}",
    "parts.mp4": f"gst-launch-1.0 -q {REMUX} mp4mux fragment-duration=500 name=m ! filesink location={{1}}",
    "gst.ts": f"gst-launch-1.0 -q {REMUX} mpegtsmux name=m ! filesink location={{1}}",
    "gst.flv": f"gst-launch-1.0 -q {REMUX} flvmux name=m ! filesink location={{1}}",
    "gst.avi": f"gst-launch-1.0 -q {ENCODE} jpegenc ! avimux ! filesink location={{1}}",
    "gst.webm": f"gst-launch-1.0 -q {ENCODE} vp8enc deadline=1 ! webmmux ! filesink location={{1}}",
    "gst.ogv": f"gst-launch-1.0 -q {ENCODE} theoraenc ! oggmux ! filesink location={{1}}",
}


def assert_as_ffmpeg(name):
    items = read(name)
    assert all(isinstance(item, Frame) for item in items)
    ffmpeg("-i", name, "-fps_mode", "passthrough", "-pix_fmt", "bgr24", "-f", "rawvideo", "frames.raw")
    expected = np.fromfile("frames.raw", np.uint8).reshape(-1, *items[0].picture.shape)
    assert [item.index for item in items] == list(range(len(expected)))
    assert (
        max(cv2.absdiff(item.picture, twin).mean() for item, twin in zip(items, expected, strict=True)) < 1.5
    )
    middle = items[len(items) * 3 // 5]
    found = frames(name, start=middle.time, end=middle.time + 0.01)
    assert [(frame.index, frame.picture.tobytes()) for frame in found] == [
        (middle.index, middle.picture.tobytes())
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_mkvmerge_and_gstreamer(recorded, name):
    tool, *arguments = COMMANDS[name].format(recorded, name).split()
    subprocess.run([program(tool), *arguments], check=True)
    assert_as_ffmpeg(name)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("a.avi", "XVID"), ("a.avi", "MJPG"), ("a.mkv", "FFV1")]
)
def test_opencv(clip, name, codec):
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*codec), 29.97, (320, 240))
    for picture in decoded(clip):
        writer.write(picture)
    writer.release()
    assert_as_ffmpeg(name)


@pytest.mark.parametrize(
    "more",
    [
        "",
        "-reset_timestamps 1",
        "-segment_time 1.5 -break_non_keyframes 1",
        "-segment_format_options omit_video_pes_length=0",
    ],
)
def test_segments(recorded, more):
    variant(recorded, "part%d.ts", f"-c copy -f segment -segment_time 1.9 -segment_list all.m3u8 {more}")
    Path("joined.ts").write_bytes(b"".join(path.read_bytes() for path in sorted(Path().glob("part*.ts"))))
    assert_as_ffmpeg("joined.ts")
    assert_as_ffmpeg("all.m3u8")


def test_a_master_playlist_gives_its_best_variant_alone(recorded):
    streams = (
        "-map v -map a -map v -map a -s:v:0 128x96 -b:v:0 50k -b:v:1 400k -preset ultrafast -g 25 -hls_time 1"
    )
    playlists = [
        "-var_stream_map",
        "v:0,a:0 v:1,a:1",
        "-master_pl_name",
        "all.m3u8",
        "-hls_playlist_type",
        "vod",
    ]
    ffmpeg("-i", recorded, *streams.split(), *playlists, "v%v-.m3u8")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with serving(Handler) as url:
        assert [item.picture.shape for item in read(f"{url}/all.m3u8")] == [(192, 256, 3)] * 250
    assert "/v1-9.ts" in asked and "/v0-4.ts" not in asked
