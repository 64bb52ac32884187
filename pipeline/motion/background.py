"""A picture of the empty scene, kept in register with the camera, and cues from how the frame differs."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.compiled import kernel
from kinefuse.pipeline.filters import (
    SAMPLE_STEP,
    blurred,
    excess,
    gradient,
    length,
    pixel_grid,
    quantile,
    sampled,
    slope,
)
from kinefuse.pipeline.flow.camera import TERMS, basis, field_of
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.flow.robust import robust_fit
from kinefuse.pipeline.spatial.working import WorkingFrame, doubled, halved

MEMORY = 3.0  # seconds that the scene is averaged over; a quarter of it while the camera moves
PARKED_AFTER = 8.0  # seconds at rest before a mover becomes scene
SETTLED_AFTER = 0.4  # seconds at rest before any other change does
STUCK_AFTER = 60.0  # seconds; the memory under a mover, so that no mistake lasts for ever
LEAST_SHIFT = 0.1  # fine pixels; resampling blurs the picture, so less is left to add up
MISREGISTRATION = 0.15  # fine pixels that an edge may always be off by
DARK = 8  # grey levels added before taking ratios


class Background:
    def __init__(self, frame: WorkingFrame) -> None:
        self._mean = frame.fine.copy()
        # On the coarse grid: luma and chroma variance, frames seen, and seconds at rest.
        self._state = np.zeros((4, *frame.coarse.shape[1:]), np.float32)
        self.misfit = 0.0  # the typical difference from the frame, as a displacement in coarse pixels

    def cues(self, pair: FramePair) -> tuple[dict[str, Field], dict[str, Field]]:
        """Cues on the coarse grid, and on the fine one."""
        self._register(pair)
        luma_variance, chroma_variance, seen, rest = self._state
        unseen = doubled(seen) < 0.5
        np.copyto(self._mean, pair.now.fine, where=unseen)
        squares, ratio = np.empty((2, *unseen.shape), np.float32), np.empty(unseen.shape, np.float32)
        _compare(pair.now.fine, self._mean, squares, ratio)
        self._squares = luma_square, chroma_square = halved(squares[0]), halved(squares[1])
        model = halved(self._mean[0])
        model_slope, difference = slope(model), pair.now.coarse[0] - model
        luma_noise, chroma_noise = (
            1.5 * pair.typical(luma_square) ** 0.5 + 1,
            pair.typical(chroma_square) ** 0.5 + 0.7,
        )
        # Until a pixel has a history of its own, the whole frame's noise stands in for it.
        guess = 3 / (3 + seen)
        self._luma_spread = luma_spread = (
            luma_variance
            + guess * (luma_noise**2 + (0.3 * model_slope) ** 2 - luma_variance)
            + 2
            + (MISREGISTRATION / 2 * 1.3 * model_slope) ** 2
        )
        self._chroma_spread = chroma_spread = (
            chroma_variance + guess * (chroma_noise**2 - chroma_variance) + 1
        )
        luma_z, chroma_z = squares[0] / doubled(luma_spread), squares[1] / doubled(chroma_spread)
        change = excess(np.minimum(luma_z + chroma_z, 100) / 4)
        self._change = coarse_change = halved(change)
        self.misfit = quantile(
            sampled(abs(blurred(difference, 3)) / (blurred(slope(blurred(pair.now.coarse[0], 3)), 3) + 1)),
            0.4,
        )
        # A shadow scales the scene by a smooth factor; a mover replaces its texture.
        relief = halved(slope(np.log(ratio)))
        outline, frame_slope = slope(difference), slope(pair.now.coarse[0])
        self._ghost = blurred(outline * (frame_slope - model_slope), 7) / (
            blurred(outline * (frame_slope + model_slope), 7) + 4 * luma_noise**2
        )
        cz = excess(np.minimum(chroma_square / chroma_spread, 144) / 4)
        coarse = {
            "change": blurred(coarse_change, 3),
            "relief": excess(blurred(relief, 3) / (0.01 + 0.5 * luma_noise / (pair.now.coarse[0] + DARK))),
            "ghost": self._ghost,
            "rest": np.minimum(rest, 1) * np.minimum(coarse_change, 1.5),
            "shadow": excess(np.minimum(luma_square / luma_spread, 144) / 4)
            * (difference < 0)
            * np.exp(-30 * blurred(cv2.erode(relief, None), 3) - cz),
            "hue": cz,
            "ampc": excess(abs(blurred(difference, 3)) / (2 * pair.typical(abs(blurred(difference, 3))) + 3)),
        }
        return coarse, {"pixel": change, "amp": excess(np.sqrt(squares[0]) / 20)}

    def learn(self, pair: FramePair, movers: Array) -> None:
        """Take in the frame last compared, except under `movers`, a uint8 mask on the fine grid."""
        luma_variance, chroma_variance, seen, rest = self._state
        guarded = cv2.dilate(halved(movers * np.uint8(255)), None) > 0
        at_rest = pair.camera_error < 2.5 * (0.5 + pair.typical(pair.camera_error))
        rest[:] = (rest + pair.elapsed) * at_rest
        # A ghost is the place that a mover has left: its outline is in the model, not in the frame.
        patience = np.where(guarded & (self._ghost > -0.6), PARKED_AFTER, SETTLED_AFTER)
        seen[(self._change > 1.2) & (rest > patience)] = 0
        seen[guarded & (seen < 3)] = 0
        rate = (
            np.maximum(1 / (seen + 1), min(pair.elapsed / MEMORY, 1)) * ~guarded
            + min(pair.elapsed / STUCK_AFTER, 1) * guarded
        )
        rate = rate.astype(np.float32)
        luma_variance += rate * (np.minimum(self._squares[0], 9 * self._luma_spread) - luma_variance)
        chroma_variance += rate * (np.minimum(self._squares[1], 9 * self._chroma_spread) - chroma_variance)
        rate = np.maximum(
            rate, np.maximum(seen < 0.5, ~guarded * np.float32(min(self._haste * pair.elapsed / MEMORY, 1)))
        )
        self._mean += cv2.resize(rate, movers.shape[::-1], interpolation=cv2.INTER_NEAREST) * (
            pair.now.fine - self._mean
        )
        seen[:] = np.minimum(seen + ~guarded, 200)

    def relight(self, frame: WorkingFrame, belief: Field) -> None:
        """After a sudden change of light: adopt the frame, and estimate what the movers hide."""
        scene = doubled(belief) < 0.1
        for model, plane in zip(self._mean, frame.fine, strict=True):
            (old_mean, old_spread), (new_mean, new_spread) = (
                (float(value[0, 0]) for value in cv2.meanStdDev(picture, mask=scene.view(np.uint8)))
                for picture in (model, plane)
            )
            model[:] = np.where(
                scene, plane, (model - old_mean) * (new_spread / (old_spread + 1e-3)) + new_mean
            )
        np.minimum(self._state[2], 1, out=self._state[2])

    def _register(self, pair: FramePair) -> None:
        """Follow the camera and the light. The flow's estimate is refined on the model itself, so errors don't add up."""
        height, width = self._mean.shape[1:]
        step = 2 * SAMPLE_STEP
        luma, terms = pair.now.fine[0], sampled(basis(height, width), step, 3)
        places, observed = sampled(pixel_grid(height, width), step, 3), sampled(luma, step, 3)
        gx, gy = gradient(luma)
        slopes = np.concatenate([sampled(g, step, 3) * terms[:3] for g in (gx, gy)])
        weights = 1.02 - sampled(doubled(pair.was_mover), step, 3)
        motion, gain = 2 * pair.camera, np.zeros(TERMS)
        for _ in range(2):
            x, y = (places - motion.astype(np.float32) @ terms)[:, None]
            expected = cv2.remap(self._mean[0], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            fit = np.concatenate([np.zeros(6), gain])[None]
            robust_fit(
                np.concatenate([slopes, expected / 100 * terms]), observed - expected, weights, fit, 1.5, 3
            )
            motion[:, :3] -= fit[0, :6].reshape(2, 3)
            gain = fit[0, 6:]
        shift = float(abs(motion.astype(np.float32) @ terms).mean())
        self._haste = 1 + 3 * min(shift, 1)
        if shift > LEAST_SHIFT:
            self._move(motion)
        self._mean[0] *= doubled((1 + field_of(gain / 100, height // 2, width // 2)).clip(0.5, 2))

    def _move(self, motion: Array) -> None:
        height, width = self._mean.shape[1:]
        x, y = pixel_grid(height, width) - field_of(motion, height, width)
        for plane, kind in zip(
            self._mean, (cv2.INTER_CUBIC, cv2.INTER_LINEAR, cv2.INTER_LINEAR), strict=True
        ):
            plane[:] = cv2.remap(plane, x, y, kind, borderMode=cv2.BORDER_REPLICATE)
        x, y = pixel_grid(height // 2, width // 2) - field_of(motion / 2, height // 2, width // 2)
        for plane in self._state:
            plane[:] = cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        self._state[2] *= (x > -0.5) & (x < width // 2 - 0.5) & (y > -0.5) & (y < height // 2 - 0.5)


@kernel
def _compare(frame: Field, mean: Field, squares: Field, ratio: Field) -> None:
    """Squared luma and chroma differences, and the luma ratio. Chroma may fade with the light."""
    grey, dark = np.float32(128), np.float32(DARK)
    for y in range(frame.shape[1]):
        for x in range(frame.shape[2]):
            luma, model = frame[0, y, x], max(mean[0, y, x], np.float32(0))
            squares[0, y, x] = (luma - model) * (luma - model)
            ratio[y, x] = (luma + dark) / (model + dark)
        for x in range(frame.shape[2]):
            light = min(max(ratio[y, x], np.float32(0.2)), np.float32(1.2))
            red, blue, old_red, old_blue = (
                frame[1, y, x] - grey,
                frame[2, y, x] - grey,
                mean[1, y, x] - grey,
                mean[2, y, x] - grey,
            )
            plain = (red - old_red) ** 2 + (blue - old_blue) ** 2
            squares[1, y, x] = min(plain, (red - light * old_red) ** 2 + (blue - light * old_blue) ** 2)
