"""Passwords stay out of all that is written, and go only to a server that has proved who it is."""

import subprocess
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from helpers import ffmpeg, frames, program, records, serving
from hypothesis import given
from hypothesis import strategies as st

import kinefuse
from bench.rtsp import MediaServer, free_port
from kinefuse_stream.address import public_name

FORMS = [
    "rtsp://me:{}@HOST/live",
    '"rtsp://me:{}@HOST/live"',
    "'rtsp://me:{}@HOST/live'",
    " rtsp://me:{}@HOST/live\r",
    "rtsp:/me:{}@HOST/live",
    "rtsp:me:{}@HOST/live",
    "rtsp//me:{}@HOST/live",
    "me:{}@HOST/live",
    "me:{}@HOST/live?channel=1",
    "//me:{}@HOST",
    "https://me:[{}]@HOST/a.m3u8",
    "rtsp://HOST/pass1={}",
    "http://HOST/v?token={}",
    "HOST/v?token={}",
    "rtsp://HOST/user=a&password={}",
    "rtsp://HOST/user=a_password={}_channel=1.sdp",
    "rtmp://HOST/live/{}/",
    "rtmp://HOST/live/{}/more",
]


@given(st.text("abc1@:/?#%&=;'\" ", max_size=8))
@pytest.mark.parametrize("form", FORMS)
def test_a_secret_is_never_part_of_a_name(form, noise):
    name = public_name(form.replace("HOST", "cam.local").format(f"SEC{noise}RET"))
    assert "SEC" not in name and "RET" not in name


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://me:p@ss@cam:554/a/101?x=1", "rtsp://cam:554/a/101"),
        ("rtsp://cam/user=a&password=b@c", "rtsp://cam/user=a&password=***"),
        ("rtmp://cam/live/key", "rtmp://cam/live/***"),
        ("missing/door@2x.mp4", "missing/door@2x.mp4"),
        ("12:30.mp4", "12:30.mp4"),
    ],
)
def test_a_name_keeps_what_is_no_secret(address, name):
    assert public_name(address) == name


def test_no_message_or_file_has_a_secret(cli, clip):
    addresses = [form.replace("HOST", f"127.0.0.1:{free_port()}").format("SEC@RET") for form in FORMS]
    said = cli("scan", *addresses, "--events", "e.jsonl", "--report", "r.html").err
    assert len(records("e.jsonl")) > 8
    for address in addresses:
        for arguments in ([address], [clip, address], [clip, "-o", address], [clip, f"--events={address}"]):
            done = cli("run", *arguments)
            assert done.status
            said += done.err
        with pytest.raises(kinefuse.SourceError) as error:
            next(kinefuse.segment(address))
        said += str(error.value)
    said += Path("e.jsonl").read_text() + Path("r.html").read_text()
    assert "SEC" not in said and "RET" not in said


def test_quotes_round_a_source_are_no_part_of_it(clip, cli, monkeypatch):
    monkeypatch.setenv("KINEFUSE_SOURCE", f'"{clip}"')
    assert cli("run", "--end", 0.1).status == 0


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A camera's own, and its key."""
    paths = [tmp_path_factory.mktemp("tls") / name for name in ("camera.pem", "key.pem")]
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=camera -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *request.split(), "-out", paths[0], "-keyout", paths[1]], check=True)
    return paths


HLS = "-c copy -f hls -hls_time 1 -hls_playlist_type vod"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", "-c copy"),
        ("a.m3u8", HLS),
        ("fragments.m3u8", f"{HLS} -hls_segment_type fmp4"),
        ("encrypted.m3u8", f"{HLS} -hls_enc 1 -hls_enc_key 0123456789abcdef -hls_enc_key_url a.key"),
    ],
)
def test_https_is_verified(recorded, certificate, monkeypatch, name, options):
    ffmpeg("-i", recorded, *options.split(), name)
    with serving(SimpleHTTPRequestHandler, certificate) as url:
        with pytest.raises(kinefuse.SourceError, match=r"not trusted \(self.signed.*SSL_CERT_FILE"):
            frames(f"{url}/{name}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        assert len(frames(f"{url}/{name}")) == 250
        with pytest.raises(kinefuse.SourceError, match="mismatch"):
            frames(f"{url}/{name}".replace("127.0.0.1", "localhost"))


def test_rtsps_is_verified(certificate, clip, cli, monkeypatch, tmp_path):
    with MediaServer(program("mediamtx"), tmp_path, certificate) as server:
        server.play(clip, "in")
        reading = ["run", server.url("in", "rtsps"), "--end", 0.1, "--objects", "o.jsonl"]
        publishing = ["run", clip, "--end", 0.1, "-o", server.url("out", "rtsps")]
        assert all("not trusted" in cli(*command).err for command in (reading, publishing))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        assert [cli(*command).status for command in (reading, publishing)] == [0, 0]
