"""A real RTSP and RTMP server on loopback, for the tests and the live benchmark."""

import contextlib
import json
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import av

from kinefuse_stream.reading.timeline import retimed, seconds

USER, PASSWORD = "cam", "s3cret"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class MediaServer:
    """MediaMTX."""

    def __init__(self, program: str, folder: Path, tls: Sequence[Path] = ()) -> None:
        """`tls` is a certificate and its key, for rtsps."""
        self._program, self._settings = program, folder / "mediamtx.yml"
        self._ports = {"rtsp": free_port(), "rtmp": free_port(), "rtsps": free_port()}
        user = {"user": USER, "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = {f"{scheme}Address": f"127.0.0.1:{port}" for scheme, port in self._ports.items()}
        rest = {"rtspTransports": ["tcp"], "authInternalUsers": [user], "paths": {"all_others": None}}
        if tls:
            settings |= {
                "rtspEncryption": "optional",
                "rtspServerCert": str(tls[0]),
                "rtspServerKey": str(tls[1]),
            }
        self._settings.write_text(
            json.dumps(settings | rest | dict.fromkeys(("hls", "webrtc", "srt"), False))
        )

    def url(self, path: str, scheme: str = "rtsp") -> str:
        place = f"127.0.0.1:{self._ports[scheme]}/{path}"
        return (
            f"{scheme}://{USER}:{PASSWORD}@{place}"
            if scheme != "rtmp"
            else f"rtmp://{place}?user={USER}&pass={PASSWORD}"
        )

    def start(self) -> None:
        self.process = subprocess.Popen(
            [self._program, self._settings], stdout=subprocess.DEVNULL, cwd=self._settings.parent
        )
        while self.process.poll() is None:
            with (
                contextlib.suppress(ConnectionError),
                socket.create_connection(("127.0.0.1", self._ports["rtmp"])),
            ):
                return
            time.sleep(0.01)
        raise RuntimeError("MediaMTX did not start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def play(self, clip: Path, path: str) -> None:
        """Publish a clip over and over, as a camera would, until the server dies."""
        source = av.open(clip)
        output = av.open(self.url(path), "w", "rtsp", options={"rtsp_transport": "tcp"})
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        output.start_encoding()
        packets = [packet for packet in source.demux() if packet.size]
        length = sum(seconds(each.duration or 0, each.time_base) for each in packets if not each.stream_index)
        packets = [
            each
            for each in packets
            if not each.stream_index or 0 <= seconds(each.pts or 0, each.time_base) < length - 0.01
        ]

        def send() -> None:
            began, shift = time.monotonic(), 0.0
            with contextlib.suppress(av.FFmpegError, OSError), source, output:
                while True:
                    for packet in packets:
                        time.sleep(
                            max(
                                began + shift + seconds(packet.dts or 0, packet.time_base) - time.monotonic(),
                                0,
                            )
                        )
                        output.mux(retimed(packet, streams[packet.stream_index], shift))
                    shift += length

        threading.Thread(target=send, daemon=True).start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
