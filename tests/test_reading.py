import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import decoded, ffmpeg, frames, overlap, probe, records, serving, spans, variant

import kinefuse
from kinefuse_stream.reading.frames import Frame

X264 = "-c:v libx264 -preset veryfast -crf 14 -g 10 -sc_threshold 0"
REMUXED = {
    "late.ts": "-c copy -output_ts_offset 3600",
    "bare.h264": "-c copy",
    "fragmented.mp4": "-c copy -movflags +frag_keyframe+empty_moov",
    "plain.mkv": "-c copy",
    "latin1.mkv": "-c copy -metadata title=Cam\udce9ra",
    "12:30 100% café [1].mp4": "-c copy",
}
ENCODED = {
    "hevc10.mp4": "-c:v libx265 -preset ultrafast -crf 14 -pix_fmt yuv420p10le -x265-params keyint=10",
    "full-range.avi": "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 15 -b:v 0 -g 10",
    "packed.avi": "-c:v rawvideo -pix_fmt yuyv422",
    "palette.gif": "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none",
    "bt709.mp4": f"-vf scale=out_color_matrix=bt709 -colorspace bt709 {X264}",
    "b-frames.avi": "-c:v mpeg4 -q:v 2 -bf 2",
}


@pytest.fixture(scope="module")
def clean(clip, tmp_path_factory):
    """With B-frames and short groups, so that seeking and recovery have work to do."""
    path = tmp_path_factory.mktemp("clean") / "clean.mp4"
    ffmpeg("-i", clip, *X264.split(), "-movflags", "+faststart", path)
    return path


@pytest.fixture(scope="module")
def twin(clean):
    return list(kinefuse.segment(clean))


def assert_close(results, twin):
    assert [(r.index, r.time) for r in results] == [(r.index, pytest.approx(r.time)) for r in twin]
    assert abs(results[30].frame.astype(int) - twin[30].frame).mean() < 4
    assert overlap([r.labels for r in results], [r.labels for r in twin]) > 0.88


@pytest.mark.parametrize("name", REMUXED)
def test_another_container_gives_identical_results(clean, twin, name):
    results = list(kinefuse.segment(variant(clean, name, REMUXED[name])))
    assert [(r.index, r.time, r.events) for r in results] == [(r.index, r.time, r.events) for r in twin]
    np.testing.assert_array_equal([r.labels for r in results], [r.labels for r in twin])


@pytest.mark.parametrize("name", ENCODED)
def test_another_encoding_gives_close_results(clean, twin, name):
    assert_close(list(kinefuse.segment(variant(clean, name, ENCODED[name]))), twin)


@pytest.mark.parametrize("source", ["stills", "stills/*.png"])
def test_pictures_come_in_natural_order(clean, twin, source):
    Path("stills").mkdir()
    variant(clean, "stills/frame%d.png", "")
    assert_close(list(kinefuse.segment(source)), twin)
    assert [(f.index, f.time) for f in frames(source, fps=10, start=1, end=1.2)] == [(10, 1), (11, 1.1)]


@pytest.mark.parametrize(
    ("stored", "matrix"),
    [
        ("transpose=clock", (0, -1, 1, 0)),
        ("transpose=cclock", (0, 1, -1, 0)),
        ("hflip,vflip", (-1, 0, 0, -1)),
        ("hflip", (-1, 0, 0, 1)),
        ("vflip", (1, 0, 0, -1)),
        ("transpose=cclock_flip", (0, 1, 1, 0)),
        ("transpose=clock_flip", (0, -1, -1, 0)),
    ],
)
def test_the_display_matrix_is_applied(clean, twin, cli, stored, matrix):
    name = variant(clean, "turned.mp4", f"-frames:v 1 -vf {stored} {X264}")
    data = bytearray(Path(name).read_bytes())
    place = data.index(b"tkhd") + 44
    data[place : place + 20] = (65536 * np.insert(matrix, 2, 0)).astype(">i4").tobytes()
    Path(name).write_bytes(data)
    cli("run", name, "-o", "out.mp4")
    for picture in (frames(name)[0].picture, decoded("out.mp4")[0]):
        assert abs(picture.astype(int) - twin[0].frame).mean() < 4


@pytest.mark.parametrize(
    ("transfer", "primaries", "matrix"),
    [
        ("smpte2084", "bt2020", "bt2020nc"),
        ("arib-std-b67", "bt2020", "bt2020nc"),
        ("bt709", "bt709", "ycgco"),
        ("bt709", "bt709", "bt2020c"),
    ],
)
def test_unusual_colours_are_converted(clean, twin, cli, transfer, primaries, matrix):
    linear = "zscale=tin=bt709:pin=bt709:min=smpte170m:rin=tv:t=linear:npl=203,format=gbrpf32le"
    nearest = matrix.replace("2020c", "2020nc")  # constant luminance is read as its close relative
    stored = f"zscale=t={transfer}:p={primaries}:m={nearest}:r=tv:npl=203,format=yuv420p10le"
    steps = (
        f"{linear},{stored}"
        if transfer != "bt709"
        else stored.replace("=t=", "=tin=bt709:pin=bt709:min=smpte170m:t=")
    )
    tags = f"-color_trc {transfer} -color_primaries {primaries} -colorspace {matrix}"
    name = variant(clean, "odd.mkv", f"-frames:v 1 -vf {steps} {tags} -c:v ffv1")
    assert cli("run", name, "-o", "out.mp4").status == 0
    (frame,) = frames(name)
    for picture in (frame.picture, decoded("out.mp4")[0]):
        assert abs(picture.astype(int) - twin[0].frame).mean() < 5
    assert frame.thumbnail(4).mean() == pytest.approx(twin[0].frame.mean(), abs=4)
    assert probe("out.mp4")["video"]["color_transfer"] == "bt709"


def test_hdr_highlights_are_kept_apart():
    ramp = np.linspace(0.75, 0.95, 64) * 65535  # from HLG's reference white up
    frame = av.VideoFrame.from_ndarray(np.tile(ramp[:, None], (8, 1, 3)).astype(np.uint16), "rgb48le")
    frame.color_trc, frame.color_primaries = 18, 9
    shown = Frame(0, 0, frame).picture[0, ::8, 1].astype(int)
    assert (np.diff(shown) > 0).all()


@pytest.mark.parametrize(
    ("name", "options", "shape", "count"),
    [
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray", (240, 320), 50),
        ("odd.mp4", f"-vf format=yuv444p,crop=319:239 {X264}", (239, 319), 50),
        ("anamorphic.mp4", f"-vf scale=240:240,setsar=4/3 {X264}", (240, 240), 50),
        ("one.mp4", "-frames:v 1", (240, 320), 1),
    ],
)
def test_masks_have_the_size_of_the_frame(clean, name, options, shape, count):
    results = list(kinefuse.segment(variant(clean, name, options)))
    assert [result.labels.shape for result in results] == [shape] * count
    assert len(results[-1].objects) == 2 * (count > 1)


def test_interlaced_video_loses_its_combs(clean, twin):
    options = (
        f"-vf settb=1/50,setpts=N,fps=50,tinterlace=interleave_top,setfield=tff {X264} -flags +ildct+ilme"
    )
    name = variant(clean, "interlaced.ts", options)
    found, woven = frames(name), decoded(name)[10]
    assert [frame.time for frame in found] == pytest.approx(np.arange(25) / 25)
    errors = [
        (abs(picture.astype(int) - twin[20].frame)[..., 1] > 25).sum()
        for picture in (found[10].picture, woven)
    ]
    assert errors[0] < errors[1] / 2


def test_a_variable_rate_keeps_its_times(clean):
    name = variant(clean, "vfr.mp4", f"-vf select=lt(n\\,25)+not(mod(n\\,3)) -fps_mode vfr {X264}")
    kept = [n / 25 for n in range(50) if n < 25 or n % 3 == 0]
    assert [frame.time for frame in frames(name)] == pytest.approx(kept)
    assert [(frame.index, frame.time) for frame in frames(name, start=1.7)] == [(31, 1.8), (32, 1.92)]


def test_a_change_of_size_is_followed(clean):
    parts = [
        variant(
            clean, f"{width}.ts", f"-s {width}x{width * 3 // 4} {X264} -mpegts_flags +initial_discontinuity"
        )
        for width in (320, 160)
    ]
    Path("both.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    results = list(kinefuse.segment("both.ts"))
    assert [result.labels.shape for result in results] == [(240, 320)] * 50 + [(120, 160)] * 50
    assert results[-1].time == pytest.approx(3.96)
    assert spans(results[50].events, "scene-change") == [(2, 2)]


def test_cover_art_is_not_the_video(clean):
    cover = variant(clean, "cover.jpg", "-frames:v 1 -s 96x96")
    ffmpeg(
        "-i",
        cover,
        "-i",
        clean,
        *[
            "-map",
            "0",
            "-map",
            "1",
            "-c",
            "copy",
            "-disposition:v:0",
            "0",
            "-disposition:v:1",
            "default",
            "art.mkv",
        ],
    )
    assert [frame.picture.shape for frame in frames("art.mkv")] == [(240, 320, 3)] * 50


@pytest.mark.parametrize(
    "name", ["late.ts", "bare.h264", "fragmented.mp4", "plain.mkv", "hevc10.mp4", "b-frames.avi"]
)
def test_start_and_end_are_exact(clean, name):
    whole = frames(variant(clean, name, (REMUXED | ENCODED)[name]))
    for first in (1, 9, 10, 31, 44):
        part = frames(name, start=first / 25, end=(first + 3) / 25)
        assert [frame.index for frame in part] == [first, first + 1, first + 2]
        np.testing.assert_array_equal(part[0].picture, whole[first].picture)


@pytest.mark.parametrize("container", ["mpegts", "matroska", "nut"])
def test_standard_input(clean, spawn, container):
    data = Path(variant(clean, "piped", f"-c copy -f {container}")).read_bytes()
    process = spawn("run", "-", "--objects", "objects.jsonl", stdin=-1)
    process.communicate(data)
    assert process.returncode == 0
    assert [record["frame"] for record in records("objects.jsonl")] == list(range(50))


def test_a_file_over_http_is_a_file(clean):
    shutil.copy(clean, "served.mp4")
    with serving(partial(SimpleHTTPRequestHandler, directory=".")) as url:
        assert len(frames(f"{url}/served.mp4")) == 50


@pytest.mark.parametrize("name", ["faststart.mp4", "plain.mkv", "plain.ts"])
@pytest.mark.parametrize("harm", ["overwritten", "truncated"])
def test_damage_is_reported_and_nothing_smeared_gets_through(clean, twin, cli, name, harm):
    data = bytearray(Path(variant(clean, name, "-c copy -movflags +faststart")).read_bytes())
    size = len(data)
    data[size * 45 // 100 : size * 6 // 10 if harm == "overwritten" else size] = (
        b"\xa5" * (harm == "overwritten") * (size * 6 // 10 - size * 45 // 100)
    )
    Path(name).write_bytes(data)
    done = cli("run", name, "--events", "events.jsonl")
    assert done.status == 3
    assert "% was covered" in done.err
    gaps, found = spans(records("events.jsonl"), "unreadable"), frames(name)
    assert gaps and not any(start <= frame.time < end - 0.001 for frame in found for start, end in gaps)
    assert (found[-1].index == 49) == (harm == "overwritten")
    for frame in found:
        np.testing.assert_array_equal(frame.picture, twin[frame.index].frame)


@pytest.mark.parametrize("name", ["plain.mkv", "plain.ts"])
def test_frames_keep_their_numbers_wherever_the_damage_falls(clean, name):
    whole = Path(variant(clean, name, "-c copy")).read_bytes()
    for percent in range(30, 56):
        start, length = len(whole) * percent // 100, len(whole) * 15 // 100
        Path(name).write_bytes(whole[:start] + b"\xa5" * length + whole[start + length :])
        assert all(frame.index == round(25 * frame.time) for frame in frames(name))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda clean: None, "no such file"),
        (lambda clean: Path("bad.mp4").touch(), "empty"),
        (lambda clean: Path("bad.mp4").write_text("Some words.\n" * 50), "not a video"),
        (
            lambda clean: Path("bad.mp4").write_bytes(
                Path(variant(clean, "bad.mp4", "-c copy")).read_bytes()[:9000]
            ),
            "no index",
        ),
        (lambda clean: ffmpeg("-f", "lavfi", "-i", "sine=d=1", "bad.mp4"), "audio only"),
        (lambda clean: Path("bad.mp4").write_text("YUV4MPEG2 W10000 H9000 F25:1\nFRAME\n"), "past the limit"),
        (lambda clean: Path("bad.mp4").mkdir(), "no pictures"),
    ],
)
def test_an_unusable_file_gets_one_line(clean, cli, make, words):
    make(clean)
    done = cli("run", "bad.mp4", "-o", "out.mp4", "--masks", "masks/", "--events", "events.jsonl")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert words in done.err
    assert {path.name for path in Path().iterdir()} <= {"bad.mp4"}


@pytest.mark.parametrize("container", ["mpegts", "matroska", "nut"])
def test_piped_video_keeps_its_rate(spawn, container):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=r=10:d=1", "-c:v", "libx264", "-f", container, "piped")
    process = spawn("run", "-", "-o", "out.y4m", stdin=-1)
    process.communicate(Path("piped").read_bytes())
    assert b" F10:1 " in Path("out.y4m").read_bytes()[:80]


def test_a_piped_mp4_is_not_called_damaged(spawn):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=640x360:d=2", "-c:v", "libx264", "-crf", 5, "plain.mp4")
    _, message = spawn("run", "-", stdin=-1).communicate(Path("plain.mp4").read_bytes())
    assert b"cannot be piped" in message
