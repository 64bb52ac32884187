"""What a camera does to a scene: exposure, infrared, fog, blur, noise, burnt-in text and a real codec."""

import functools
from fractions import Fraction

import av
import cv2
import numpy as np

from kinefuse.arrays import Array
from train.clips import HEIGHT, WIDTH, YS, Clip, Dice, Shot, Wobble


def filmed(dice: Dice, clip: Clip, *, harsh: bool) -> Clip:
    clip = _exposed(dice, clip, harsh)
    clip = _overlaid(dice, clip) if dice.chance(0.28) else clip
    clip = _repeating(dice, clip) if dice.chance(0.04) else clip
    return _compressed(dice, clip) if harsh and dice.chance(0.7) else clip


@functools.cache
def _grain(coarseness: int) -> Array:
    noise: Array = Dice(coarseness).normal(1, 3 * HEIGHT, 3 * WIDTH, 4).astype(np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), 0.1 + 0.5 * coarseness)
    return np.asarray((noise[..., :1] + 0.4 * noise[..., 1:]) / noise.std())


def _exposed(dice: Dice, clip: Clip, harsh: bool) -> Clip:
    mixing = np.tile([0.2, 0.4, 0.4], (3, 1)) if dice.chance(0.22) else np.eye(3)
    contrast, veil, noise, blur = 1.0, 0.0, dice.scale(0.1, 1.5) * dice.chance(0.8), 0.0
    if harsh:
        if dice.chance(0.35):  # night or fog
            contrast = dice.scale(0.18, 0.7)
            veil = (1 - contrast) * (dice.between(90, 220) if dice.chance(0.5) else dice.between(0, 25))
        noise, blur = dice.scale(0.3, 12) * contrast**0.5, dice.between(0.4, 1.2) * dice.chance(0.25)
    gain = Wobble(dice, dice.scale(0.01, 0.2) * dice.chance(0.4), dice.scale(0.05, 0.8))
    flicker, grain = dice.scale(0.003, 0.05) * dice.chance(0.1), _grain(dice.below(3))
    is_grey = mixing[0, 1] > 0
    hunting = Wobble(dice, dice.scale(0.3, 1.2) * dice.chance(0.12), dice.scale(0.2, 3))  # of the focus
    # A lamp's flicker under a rolling shutter.
    bands, pitch, roll = dice.scale(0.03, 0.2) * dice.chance(0.07), dice.scale(0.04, 0.4), dice.signed(1, 20)
    for time, picture, truth in clip:
        gains = gain(time)
        level = contrast * np.exp(gains[0] + 0.1 * gains * (not is_grey) + dice.normal(flicker))
        light = cv2.transform(
            picture.astype(np.float32), np.column_stack([level[:, None] * mixing, [veil] * 3])
        )
        if bands:
            light *= 1 + bands * np.sin(pitch * YS[:, :1, None] + roll * float(time))
        across, down, both = abs(hunting(time))
        if blur or both:
            light = cv2.GaussianBlur(light, (0, 0), blur + both + across / 2, None, blur + both + down / 2)
        top, left = dice.below(2 * HEIGHT), dice.below(2 * WIDTH)
        speckle = grain[top : top + HEIGHT, left : left + WIDTH]
        speckle = cv2.merge([np.ascontiguousarray(speckle[..., 0])] * 3) if is_grey else speckle
        yield Shot(time, cv2.addWeighted(light, 1, speckle, noise, 0, dtype=cv2.CV_8U), truth)


def _overlaid(dice: Dice, clip: Clip) -> Clip:
    """A clock, a caption, black bars or a car's bonnet, which go wherever the camera does."""
    lines = [
        (dice.below(2 * WIDTH - 80), 16 + dice.below(30) + (2 * HEIGHT - 50) * dice.below(2))
        for _ in range(2)
    ]
    lines[1] = (dice.below(2 * WIDTH - 80), dice.below(2 * HEIGHT)) if dice.chance(0.3) else lines[1]
    caption = "".join(chr(65 + dice.below(26)) for _ in range(3 + dice.below(14)))
    size, weight, ticks, white = dice.scale(0.3, 1.1), 1 + dice.below(2), dice.scale(1, 30), dice.chance(0.85)
    cover = np.zeros((HEIGHT, WIDTH), np.uint8)
    if dice.chance(0.15):
        cover[: 4 + dice.below(14)] = cover[-4 - dice.below(14) :] = 255
    elif dice.chance(0.15):
        cover[:, : 4 + dice.below(40)] = cover[:, -4 - dice.below(40) :] = 255
    elif dice.chance(0.2):
        cv2.ellipse(cover, ((WIDTH / 2, HEIGHT), (WIDTH * 1.3, dice.between(15, 60)), 0), (255,), cv2.FILLED)
    shade = dice.below(120) * dice.chance(0.4)
    for time, picture, truth in clip:
        ink = np.zeros((2 * HEIGHT, 2 * WIDTH), np.uint8)
        for text, place in zip((f"2026-03-14 {194700 + int(time * ticks)}", caption), lines, strict=True):
            cv2.putText(ink, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, (255,), weight, cv2.LINE_AA)
        alpha = cv2.resize(ink, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        picture[cover > 0] = shade
        hidden = np.maximum(alpha, cover[..., None] > 0)
        yield Shot(
            time,
            (picture + alpha * (np.float32(255 * white) - picture)).astype(np.uint8),
            None if truth is None else truth * (1 - hidden),
        )


def _repeating(dice: Dice, clip: Clip) -> Clip:
    """As where a frame rate has been converted."""
    every, last = 2 + dice.below(4), None
    for number, shot in enumerate(clip):
        last = last._replace(time=shot.time) if last and number % every == 0 else shot
        yield last


def _compressed(dice: Dice, clip: Clip) -> Clip:
    """Some are encoded at twice the size, as a larger frame's blocks are small on the working grid."""
    factor = 1 + dice.chance(0.35)
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = factor * WIDTH, factor * HEIGHT, "yuv420p"
    encoder.time_base, encoder.gop_size = Fraction(1, 25), 8 + dice.below(40)
    encoder.thread_count = decoder.thread_count = 1
    quantiser = 14 + dice.below(20) + 4 * (factor - 1)
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "qp": str(quantiser), "deblock": "0:0"}
    for number, (time, picture, truth) in enumerate(clip):
        large = cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        planes: Array = cv2.cvtColor(large, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = number
        (decoded,) = (each for packet in encoder.encode(frame) for each in decoder.decode(packet))
        large = cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_YUV2BGR_I420)
        yield Shot(time, cv2.resize(large, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), truth)
