"""A picture of the empty scene, kept in register with the camera, and cues from how the frame differs."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Cues, Field, Labels
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.filters import (
    blurred,
    excess,
    fetched,
    gradient,
    halved,
    mean_nearby,
    pixel_grid,
    quantile,
    sampled,
    slope,
)
from kinefuse.pipeline.flow.camera import field_of
from kinefuse.pipeline.flow.pair import FramePair, in_view
from kinefuse.pipeline.motion.paths import Edges
from kinefuse.pipeline.motion.registration import register
from kinefuse.pipeline.spatial.working import WorkingFrame

MEMORY = 3.0  # seconds that the scene is averaged over; a quarter of it while the camera moves
PARKED_AFTER = 8.0  # seconds at rest before a mover becomes scene
SETTLED_AFTER = 0.4  # seconds at rest before any other change does
STUCK_AFTER = 60.0  # seconds; the memory under a mover, so that no mistake lasts for ever
LEAST_SHIFT = 0.1  # fine pixels; resampling blurs the picture, so less is left to add up
MISREGISTRATION = (0.1, 0.3)  # coarse pixels that an edge may always be off by, and in a new model
YOUNG = 3  # frames, within which a pixel's model may well be a mover's
BRIGHTEST = 1024  # grey levels, after the exposure's gain
DARK = 8  # grey levels added before taking ratios
GHOSTLY = 3  # times as much of an outline must be the model's as is the frame's
GHOSTS_EVERY = 0.095  # seconds; looking for them is costly
GHOST_REACH = 6  # coarse pixels of outline that are judged together
UNCHANGED, CHANGED = 0.8, 1.2  # the `change` cue at about 2 and 3 standard deviations
OUTLIER = 2  # standard deviations
_RED, _BLUE, _LUMA_VARIANCE, _CHROMA_VARIANCE, _SEEN, _REST = range(6)


class Background:
    def __init__(self, frame: WorkingFrame) -> None:
        self._luma = frame.luma.copy()
        self._state = np.zeros(
            (6, *frame.coarse.shape[1:]), np.float32
        )  # _SEEN is in frames, _REST in seconds
        self._since_ghosts = 0.0
        self.misfit = 0.0  # the typical difference from the frame, as a displacement in coarse pixels

    def cues(self, pair: FramePair, edges: Edges) -> Cues:
        self._follow_camera(pair)
        luma, state = pair.now.coarse[0], self._state
        fine_difference = pair.now.luma - self._luma
        difference = halved(fine_difference)
        self._model = model = luma - difference
        light = (luma + DARK) / (model + DARK)
        self._squares = np.array(
            [halved(fine_difference * fine_difference), _chroma_squares(pair.now.coarse, state, light)]
        )
        luma_noise = 1.5 * pair.typical(self._squares[0]) ** 0.5 + 1
        chroma_noise = pair.typical(self._squares[1]) ** 0.5 + 0.7
        model_slope = slope(model)
        # Until a pixel has a history of its own, the whole frame's noise stands in for it.
        always, at_first = ((error * model_slope) ** 2 for error in MISREGISTRATION)
        expected, guess = luma_noise**2 + at_first, YOUNG / (YOUNG + state[_SEEN])
        luma_variance, chroma_variance = state[_LUMA_VARIANCE], state[_CHROMA_VARIANCE]
        self._spreads = np.array(
            [
                luma_variance + guess * (expected - luma_variance) + always + 2,
                chroma_variance + guess * (chroma_noise**2 - chroma_variance) + 1,
            ]
        )
        surprise = self._squares / self._spreads
        self._change = excess((surprise[0] + surprise[1]).clip(0, 100) / 4)
        self.misfit = quantile(abs(sampled(blurred(difference, 3))) / (0.8 * sampled(pair.texture) + 1), 0.4)
        return {
            "change": blurred(self._change, 3),
            "change nearby": edges.smoothed(self._change),
            "difference": np.sqrt(abs(fine_difference) / 20),
            # A shadow scales the scene by a smooth factor; a mover replaces its texture.
            "relief": excess(blurred(slope(cv2.log(light)), 3) / (0.01 + 0.5 * luma_noise / (luma + DARK))),
            "shade": _same_texture(luma, model, luma_noise) * self._change,
            "unrest": excess(mean_nearby(luma_variance / expected, 10)),
        }

    def learn(self, pair: FramePair, movers: Labels) -> None:
        """Take in the frame last compared, except under `movers`, a mask on the fine grid."""
        mask = halved(movers * np.uint8(255))
        guarded, seen, rest = _grown(mask, 1), self._state[_SEEN], self._state[_REST]
        rest[:] = (rest + pair.elapsed) * (
            pair.camera_error < 2.5 * pair.noise + MISREGISTRATION[0] * pair.texture
        )
        resting = (self._change > CHANGED) & (rest > SETTLED_AFTER)
        settled = resting & ((rest > PARKED_AFTER) | ~_grown(mask, 4))
        self._since_ghosts += pair.elapsed
        if self._since_ghosts >= GHOSTS_EVERY and (resting & guarded).any():
            self._since_ghosts = 0
            settled |= resting & self._ghosts(pair, guarded & _grown(~mask >> 7, 1))
        seen *= ~(settled | (guarded & (seen < YOUNG)))
        # What matches the model is learnt even under a mover, or a false one would keep its place stale.
        free = (~guarded | ((self._change < UNCHANGED) & (seen >= YOUNG))).astype(np.float32)
        rate = np.maximum(1 / (seen + 1), min(pair.elapsed / MEMORY, 1)) * free + min(
            pair.elapsed / STUCK_AFTER, 1
        ) * (1 - free)
        # Outliers count for little, or movers that were missed would teach the model to miss more.
        variances = self._state[_LUMA_VARIANCE:_SEEN]
        variances += rate * (np.minimum(self._squares, OUTLIER**2 * self._spreads) - variances)
        rate = np.maximum(rate, free * min(self._haste * pair.elapsed / MEMORY, 1))
        rate *= np.sqrt(OUTLIER**2 * self._spreads[0] / (self._squares[0] + 1e-3)).clip(0, 1)
        _blend(self._luma, self._state, pair.now.luma, pair.now.coarse, np.maximum(rate, seen < 0.5))
        seen[:] = np.minimum(seen + free, 200)

    def _ghosts(self, pair: FramePair, rims: Array) -> Array:
        """Where a mover has left, the change takes its outline from the model and not from the frame."""
        in_frame = in_model = np.zeros_like(self._change)
        for plane, model in zip(pair.now.coarse, (self._model, *self._state[:2]), strict=True):
            for now, then in zip(gradient(plane), gradient(model), strict=True):
                in_frame, in_model = in_frame + (now - then) * now, in_model + (then - now) * then
        in_frame, in_model = (mean_nearby(part * rims, GHOST_REACH) for part in (in_frame, in_model))
        ghosts: Array = in_model > GHOSTLY * in_frame + 1
        return ghosts

    def relight(self, frame: WorkingFrame, belief: Field) -> None:
        """After a sudden change of light: adopt the frame, and estimate what the movers hide."""
        for model, plane in zip((self._luma, *self._state[:2]), (frame.luma, *frame.coarse[1:]), strict=True):
            scene = cv2.resize(belief, plane.shape[::-1]) < 0.1
            old_mean, old_spread, new_mean, new_spread = np.ravel(
                [cv2.meanStdDev(p, mask=scene.view(np.uint8)) for p in (model, plane)]
            )
            model[:] = np.where(
                scene, plane, (model - old_mean) * (new_spread / (old_spread + 1e-3)) + new_mean
            )
        self._luma = self._luma.clip(0, BRIGHTEST)
        self._state[_SEEN] = np.minimum(self._state[_SEEN], np.where(belief < 0.1, 1, YOUNG))

    def _follow_camera(self, pair: FramePair) -> None:
        motion, gain, shift = register(self._luma, pair)
        fine, coarse = self._luma.shape, pair.texture.shape
        self._haste = 1 + 3 * min(shift, 1)
        if shift > LEAST_SHIFT:
            x, y = pixel_grid(*fine) - field_of(motion, *fine)
            self._luma = cv2.remap(self._luma, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE).clip(
                0, BRIGHTEST
            )
            origins = pixel_grid(*coarse) - field_of(motion / 2, *coarse)
            self._state = fetched(self._state, origins)
            self._state[_SEEN] *= in_view(origins, slack=0)  # or a slow pan would smear the border inwards
        _rescale(self._luma, (1 + field_of(gain, *coarse)).clip(0.5, 2))
        _blend(
            self._luma,
            self._state,
            pair.now.luma,
            pair.now.coarse,
            (self._state[_SEEN] < 0.5).astype(np.float32),
        )


def _same_texture(luma: Field, model: Field, noise: float) -> Field:
    """From 0 to 1: how surely the fine detail is the scene's own, under another light."""
    now, then = (plane - blurred(plane, 3) for plane in (luma, model))
    shared, ours, theirs = (blurred(product, 5) for product in (now * then, now * now, then * then))
    sureness: Field = shared.clip(0, None) ** 2 / ((ours + 0.01 * noise**2) * (theirs + 0.01 * noise**2))
    return sureness


def _grown(mask: Labels, reach: int) -> Array:
    grown: Array = cv2.dilate(mask, np.ones((2 * reach + 1,) * 2, np.uint8)) > 0
    return grown


def _chroma_squares(frame: Field, state: Field, light: Field) -> Field:
    """Chroma may stay as it was, or fade with the light."""
    plain, faded = ((frame[1:] - scale * state[:2]) ** 2 for scale in (1, light.clip(0.2, 1.2)))
    squares: Field = np.minimum(plain[0] + plain[1], faded[0] + faded[1])
    return squares


@kernel
def _rescale(luma: Field, gain: Field) -> None:
    """Each fine pixel by its coarse `gain`."""
    for y in range(len(luma)):
        model, gains = luma[y], gain[y // 2]
        for x in range(len(gains)):
            model[2 * x] = min(model[2 * x] * gains[x], np.float32(BRIGHTEST))
            model[2 * x + 1] = min(model[2 * x + 1] * gains[x], np.float32(BRIGHTEST))


@kernel
def _blend(luma: Field, state: Field, new_luma: Field, new_coarse: Field, rate: Array) -> None:
    """Move the model towards the frame, each pixel by its coarse `rate`."""
    height, width = rate.shape
    for y in range(2 * height):
        model, frame, rates = luma[y], new_luma[y], rate[y // 2]
        for x in range(width):
            model[2 * x] += rates[x] * (frame[2 * x] - model[2 * x])
            model[2 * x + 1] += rates[x] * (frame[2 * x + 1] - model[2 * x + 1])
    for channel in (_RED, _BLUE):
        for y in range(height):
            for x in range(width):
                state[channel, y, x] += rate[y, x] * (new_coarse[channel + 1, y, x] - state[channel, y, x])
