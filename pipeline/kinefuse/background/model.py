"""What is remembered of the empty scene, and how it follows the camera and the light."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.flow.camera import scene_origins
from kinefuse.kernels.compiled import f32, helper, kernel
from kinefuse.kernels.maths import TINY, blended, clipped, times
from kinefuse.kernels.sampling import in_view, remap
from kinefuse.spatial.working import WorkingFrame

YOUNG = 3  # frames, within which a pixel's model may well be a mover's
BRIGHTEST = 1024.0  # grey levels, after the exposure's gain


class Model(NamedTuple):
    """A Gaussian for each pixel (Wren et al., "Pfinder", 1997), and how that pixel has been changing."""

    luma: Field  # fine; the rest are coarse
    red: Field
    blue: Field
    variance: Field  # of the luma
    chroma_variance: Field  # its own, since water and leaves vary far less in colour than in light
    age: Field  # frames that each pixel has had
    recent: Field  # the luma's mean over the last moment, movers and all
    activity: Field  # the mean departure from that, over some seconds
    rest: Field  # seconds since it last changed
    habit: Field  # the part of the last minute in which it was changing

    @classmethod
    def of(cls, frame: WorkingFrame) -> Self:
        variance, chroma, activity, rest, habit = np.zeros((5, *frame.soft.shape), np.float32)
        luma, red, blue = (plane.copy() for plane in frame.coarse)
        return cls(
            frame.luma.copy(), red, blue, variance, chroma, np.ones_like(luma), luma, activity, rest, habit
        )


def moved(model: Model, motion: Array) -> Model:
    """By a (2, TERMS) motion in fine pixels."""
    xs, ys = scene_origins(motion, *model.luma.shape)
    luma = cv2.remap(model.luma, xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    xs, ys = scene_origins(motion / 2, *model.age.shape)
    model = Model(luma, *(remap(plane, xs, ys) for plane in model[1:]))
    return model._replace(age=_new_at_the_border(model.age, xs, ys))


@kernel
def _new_at_the_border(age: Field, xs: Field, ys: Field) -> Field:
    """Or a slow pan would smear the border inwards."""
    return times(age, in_view(xs, ys, *age.shape, 0.0))


def relit(model: Model, frame: WorkingFrame, belief: Field) -> Model:
    """After a sudden change of light: adopt the frame, and estimate what the movers hide."""
    return model._replace(
        luma=_relit(model.luma, frame.luma, belief),
        red=_relit(model.red, frame.coarse[1], belief),
        blue=_relit(model.blue, frame.coarse[2], belief),
        recent=frame.coarse[0].copy(),
        age=np.minimum(model.age, np.where(belief < 0.1, 1, YOUNG).astype(np.float32)),
    )


def _relit(old: Field, new: Field, belief: Field) -> Field:
    scene = cv2.resize(belief, new.shape[::-1]) < 0.1
    (old_mean, old_spread), (new_mean, new_spread) = (
        np.ravel(cv2.meanStdDev(plane, mask=scene.view(np.uint8))).tolist() for plane in (old, new)
    )
    estimate = (old - old_mean) * (new_spread / (old_spread + 1e-3)) + new_mean
    return np.where(scene, new, estimate.clip(-BRIGHTEST, BRIGHTEST))


@helper
def take_in(model: Model, frame: WorkingFrame, gain: Field, share: Field) -> None:
    """Scale the model's luma by the coarse `gain`, and replace a `share` of each pixel with the frame's."""
    old, new = model.luma, frame.luma
    for y in range(len(old)):
        for x in range(gain.shape[1]):
            take = share[y // 2, x]
            keep = gain[y // 2, x] * (f32(1) - take)
            left = keep * old[y, 2 * x] + take * new[y, 2 * x]
            right = keep * old[y, 2 * x + 1] + take * new[y, 2 * x + 1]
            old[y, 2 * x], old[y, 2 * x + 1] = clipped(left, TINY, BRIGHTEST), clipped(right, TINY, BRIGHTEST)
    for old, new in ((model.red, frame.coarse[1]), (model.blue, frame.coarse[2])):
        for i in range(share.size):
            old.flat[i] = blended(old.flat[i], new.flat[i], share.flat[i])
