"""Which container, codec and settings an output's name calls for."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import av

from kinefuse_stream.address import is_network_address, public_name, scheme_of
from kinefuse_stream.errors import UsageError
from kinefuse_stream.network import MALFORMED


@dataclass(frozen=True)
class Format:
    muxer: str
    codec: str = "libx264"
    pixels: str = "yuv420p"
    alpha: tuple[str, str] | None = None  # the codec and pixel format that keep transparency
    audio: tuple[str, ...] = ()  # codecs that may be copied; the first is what others become
    options: dict[str, str] = field(default_factory=dict)
    steady_rate: bool = False  # it has a frame rate in place of timestamps
    quality: int | None = None
    rewindable: bool = False  # its header is written again at the end


# Short fragments and clusters bound what a kill -9 can cost, and a pipe's delay.
_MP4 = {"movflags": "hybrid_fragmented+frag_keyframe", "frag_duration": "500000"}
_PIPED_MP4 = {"movflags": "frag_every_frame+empty_moov+default_base_moof"}
_MATROSKA = {"cluster_time_limit": "500"}
_ANY_AUDIO = ("aac", "mp3", "ac3", "eac3", "opus", "vorbis", "flac", "mp2", "pcm_s16le")

FORMATS = {
    "mp4": Format("mp4", audio=("aac", "mp3", "opus"), options=_MP4),
    "mov": Format(
        "mov", alpha=("prores_ks", "yuva444p10le"), audio=("aac", "mp3", "pcm_s16le"), options=_MP4
    ),
    "mkv": Format("matroska", alpha=("ffv1", "bgra"), audio=_ANY_AUDIO, options=_MATROSKA),
    "webm": Format(
        "webm", "libvpx-vp9", alpha=("libvpx-vp9", "yuva420p"), audio=("opus", "vorbis"), options=_MATROSKA
    ),
    "ts": Format("mpegts", audio=("aac", "mp3", "mp2", "ac3"), options={"omit_video_pes_length": "0"}),
    "flv": Format("flv", audio=("aac",)),
    "avi": Format("avi", audio=("mp3", "pcm_s16le"), steady_rate=True),
    "nut": Format("nut", "rawvideo", alpha=("rawvideo", "bgra"), audio=_ANY_AUDIO),
    "y4m": Format("yuv4mpegpipe", "rawvideo", steady_rate=True),
    "mjpeg": Format("mjpeg", "mjpeg", "yuvj420p", steady_rate=True),
    "gif": Format("gif", "gif", "rgb8"),
    "raw": Format("rawvideo", "rawvideo", "bgr24", alpha=("rawvideo", "bgra"), steady_rate=True),
}
LABELS = Format("matroska", "ffv1", "gray", options=_MATROSKA)
MP4_CODECS = ("h264", "hevc", "vp9", "av1")  # that clips are copied in

_ALIASES = {"m4v": "mp4", "matroska": "mkv", "mpegts": "ts", "yuv4mpegpipe": "y4m", "rawvideo": "raw"}
_RTSP = Format("rtsp", options={"rtsp_transport": "tcp"})
_RTMP = Format("flv", options={"tcp_nodelay": "1", "flvflags": "no_duration_filesize"})
_UDP = Format("mpegts", options={"pkt_size": "1316", "omit_video_pes_length": "0", "max_delay": "0"})
_NETWORK = {"rtsp": _RTSP, "rtsps": _RTSP, "rtmp": _RTMP, "rtmps": _RTMP, "udp": _UDP}
_LOOPBACK = Format("v4l2", "rawvideo", steady_rate=True)
_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "h265": "libx265",
    "vp9": "libvpx-vp9",
    "av1": "libsvtav1",
    "prores": "prores_ks",
}


def is_broadcast(target: str) -> bool:
    """Whether the target is watched as it is written, rather than stored."""
    return bool(scheme_of(target)) or target.startswith("/dev/video")


def choose_format(
    target: str,
    name: str | None = None,
    codec: str | None = None,
    quality: int | None = None,
    *,
    alpha: bool = False,
) -> Format:
    """`alpha` asks for transparency, which is granted where the container and codec have it."""
    chosen = replace(_container(target, name), quality=quality)
    if alpha and chosen.alpha:
        chosen = replace(chosen, codec=chosen.alpha[0], pixels=chosen.alpha[1])
    encoder = _ENCODERS.get(codec, codec) if codec else chosen.codec
    if encoder == chosen.codec or chosen.muxer in ("yuv4mpegpipe", "v4l2", "rawvideo"):
        return chosen
    try:
        offered = av.Codec(encoder, "w").video_formats
    except ValueError:
        offered = None
    if not offered:
        raise UsageError(f"there is no video encoder named {codec}; try h264, hevc, vp9, av1, prores or ffv1")
    names = [pixels.name for pixels in offered]
    transparent = ["bgra", "argb", "yuva444p10le"] if alpha and chosen.alpha else []
    preferred = [*transparent, "yuvj420p" if encoder == "mjpeg" else "yuv420p", *names]
    return replace(chosen, codec=encoder, pixels=next(pixels for pixels in preferred if pixels in names))


def _container(target: str, name: str | None) -> Format:
    if scheme := scheme_of(target):
        if scheme not in _NETWORK:
            raise UsageError(f"{public_name(target)}: cannot publish there; use rtsp://, rtmp:// or udp://")
        return _NETWORK[scheme]
    if is_network_address(target, surely=True):
        raise UsageError(f"{public_name(target)}: {MALFORMED}")
    if is_broadcast(target):
        return _LOOPBACK
    name = (name or ("y4m" if target == "-" else Path(target).suffix[1:])).lower()
    if (chosen := FORMATS.get(_ALIASES.get(name, name))) is None:
        raise UsageError(f"{target}: unknown video format {name!r}; use one of {', '.join(FORMATS)}")
    if is_pipe(target) and chosen.options is _MP4:
        return replace(chosen, options=_PIPED_MP4)
    if is_pipe(target) and chosen.options is _MATROSKA:
        return replace(chosen, options={"cluster_time_limit": "0"})
    return replace(chosen, rewindable=not is_pipe(target) and chosen.muxer in ("mp4", "mov", "matroska"))


def is_pipe(target: str) -> bool:
    return target == "-" or (os.path.exists(target) and Path(target).is_fifo())


def encoder_options(chosen: Format, *, low_delay: bool) -> dict[str, str]:
    """Settings that keep up with the segmenter. No B-frames, which would shift the timestamps."""
    crf = {} if chosen.quality is None else {"crf": str(chosen.quality)}
    match chosen.codec:
        case "libx264" if low_delay:
            return {"preset": "ultrafast", "tune": "zerolatency"} | crf
        case "libx264":
            # A fixed quantiser needs no rate control, which is a third of this preset's time.
            # Two threads outrun the segmenter, and each slice makes the file larger.
            return {"preset": "ultrafast", "threads": "2"} | (crf or {"qp": "24"})
        case "libx265":
            return {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none"} | crf
        case "libvpx-vp9":
            quality = crf or {"crf": "32"}
            return {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "b": "0"} | quality
        case "libsvtav1":
            return {"preset": "10"} | crf
        case "ffv1":
            return {"level": "3", "g": "1"}
        case "mjpeg" | "mpeg4":
            scale = str(3 if chosen.quality is None else max(chosen.quality // 6, 1))
            return {"qmin": scale, "qmax": scale}
        case _:
            return {}
