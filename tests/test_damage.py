"""Every second of an input is read or reported, and what is read keeps its time."""

from pathlib import Path

import av
import numpy as np
import pytest
from helpers import about, decoded, ffmpeg, frames, read, records, spans, variant, zeroed

from kinefuse_stream.reading.frames import Frame

FORMS = {
    "h264.ts": "-c copy",
    "h264.mkv": "-c copy",
    "h264.mp4": "-c copy -movflags +faststart",
    "fragmented.mp4": "-c copy -movflags frag_keyframe+empty_moov",
    "mjpeg.avi": "-c:v mjpeg -q:v 9 -c:a pcm_s16le",
    "mpeg4.avi": "-c:v mpeg4 -bf 2 -q:v 4 -an",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2 -q:v 2",
    "hevc.ts": "-c:v libx265 -preset ultrafast -crf 18 -x265-params keyint=25:log-level=none",
    "refresh.ts": "-preset veryfast -crf 18 -x264-params intra-refresh=1:keyint=20",
    "open-gop.mkv": "-preset veryfast -crf 18 -x264-params open-gop=1:keyint=25",
}


@pytest.mark.parametrize("name", FORMS)
def test_each_frame_is_read_at_its_time_or_reported(recorded, name):
    clean = Path(variant(recorded, name, FORMS[name])).read_bytes()
    whole = {round(25 * frame.time): frame.thumbnail(4) for frame in frames(name)}
    for start in np.random.default_rng(0).uniform(0.1, 0.55, 4):
        Path(name).write_bytes(clean)
        zeroed(name, start, 0.2)
        items = read(name)
        found = {round(25 * item.time): item for item in items if isinstance(item, Frame)}
        gaps = [(item.start, item.end) for item in items if not isinstance(item, Frame)]
        assert all(any(a - 0.02 < n / 25 < b for a, b in gaps) for n in whole.keys() - found.keys())
        assert max(found) == max(whole) or name == "fragmented.mp4"
        smeared = [n for n, frame in found.items() if not np.array_equal(frame.thumbnail(4), whole[n])]
        assert len(smeared) <= (1 if name == "mjpeg.avi" else 12 if name == "mpeg2.mpg" else 0)


def test_one_lost_transport_packet_never_gives_a_smeared_frame(recorded):
    clean = Path(variant(recorded, "a.ts", "-c copy -an -t 2")).read_bytes()
    whole = [frame.picture for frame in frames("a.ts")]
    for place in np.random.default_rng(0).integers(len(clean) // 1880, len(clean) // 376, 8) * 188:
        Path("a.ts").write_bytes(clean[:place] + clean[place + 188 :])
        assert all(np.array_equal(frame.picture, whole[frame.index]) for frame in frames("a.ts"))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_a_scan_reads_on_after_a_hole(recorded, cli, name):
    ffmpeg("-stream_loop", 6, "-i", recorded, "-c", "copy", "-an", name)
    zeroed(name, 0.29, 0.25)  # across the seam between two chunks
    assert cli("scan", name, "--events", "e.jsonl", "--clips", "clips").status == 3
    assert spans(records("e.jsonl"), "unreadable") == about([(20.3, 38)], 1.1)
    assert spans(records("e.jsonl")) == about([(n + 4, n + 7) for n in (0, 10, 40, 50, 60)], 0.6)
    assert len(list(Path("clips").iterdir())) == 5


def test_a_missing_segment_is_reported(recorded):
    variant(recorded, "part%d.ts", "-c copy -f segment -segment_time 1.9")
    Path("a.ts").write_bytes(b"".join(Path(f"part{n}.ts").read_bytes() for n in (0, 1, 3, 4)))
    assert spans([item for item in read("a.ts") if not isinstance(item, Frame)], "unreadable") == about(
        [(4, 6)], 0.25
    )


@pytest.mark.parametrize("offsets", [(0, 0), (5000, 0), (0, 5000), (0, 300)])
def test_a_recorders_restart_is_one_timeline(recorded, cli, offsets):
    parts = [variant(recorded, f"{n}.ts", f"-c copy -output_ts_offset {n}") for n in offsets]
    Path("both.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    whole = frames("both.ts")
    assert [frame.time for frame in whole] == pytest.approx(np.arange(500) / 25)
    (later,) = frames("both.ts", start=15.2, end=15.24)
    assert later.index == 380 and np.array_equal(later.picture, whole[380].picture)
    assert cli("scan", "both.ts", "--clips", "clips", "--events", "e.jsonl").status == 0
    assert spans(records("e.jsonl")) == about([(4, 7), (14, 17)], 0.5)
    second = max(Path("clips").iterdir())
    assert any(np.array_equal(decoded(second)[0], whole[n].picture) for n in (250, 275))
    with av.open(second) as clip:
        assert float(clip.streams.audio[0].duration * clip.streams.audio[0].time_base) > 8


@pytest.mark.parametrize("name", ["a.mkv", "a.nut"])
def test_wall_clock_timestamps_are_no_duration(recorded, cli, name):
    variant(recorded, name, "-c copy -output_ts_offset 1800000000")
    done = cli("scan", name, "--events", "e.jsonl", "--clips", "clips")
    assert done.status == 0 and "read 0:00:10.0" in done.err
    assert spans(records("e.jsonl")) == about([(4, 7)], 0.5)


def test_a_second_recording_with_other_pids_is_read_or_reported(recorded):
    parts = variant(recorded, "a.ts", "-c copy"), variant(recorded, "b.ts", "-c copy -mpegts_start_pid 512")
    Path("both.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    last = read("both.ts")[-1]
    assert (last.time if isinstance(last, Frame) else last.end) == pytest.approx(20, abs=0.5)


def test_an_avi_needs_no_index(recorded):
    Path("a.avi").write_bytes(Path(variant(recorded, "a.avi", "-an -c:v mjpeg")).read_bytes()[:-2000])
    assert len(frames("a.avi")) == 250


def test_a_playlists_missing_segment_is_reported(recorded):
    ffmpeg("-i", recorded, "-c", "copy", "-hls_time", 2, "-hls_segment_type", "fmp4", "a.m3u8")
    Path("a2.m4s").unlink()
    assert spans([item for item in read("a.m3u8") if not isinstance(item, Frame)], "unreadable") == about(
        [(4, 6)], 0.25
    )
