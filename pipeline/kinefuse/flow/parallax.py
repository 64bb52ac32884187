"""Tells parallax from motion: what is left of a still scene's flow points along lines through the epipole.

This is the plane + parallax constraint of Irani and Anandan, "A Unified Approach to Moving Object
Detection in 2D and 3D Scenes" (PAMI 1998).
"""

import numpy as np

from kinefuse.arrays import Field
from kinefuse.flow.camera import TERMS, field_of
from kinefuse.flow.robust import robust_fit
from kinefuse.kernels.compiled import f32, inlined
from kinefuse.kernels.formulas import formula
from kinefuse.kernels.maths import length
from kinefuse.kernels.sampling import sampled

LEAST_NOISE = 0.01  # coarse pixels


@inlined
def epipolar_residual(u: Field, v: Field, weights: Field, terms: Field) -> tuple[Field, Field]:
    """The part of each residual flow vector that no depth could explain.

    With the epipole (a, b, c), a still point obeys a v - b u - c (x v - y u) = q(x, y), where the quadratic q
    stands for the rotation and for the error in the camera's fit. Each of a, b and c is tried as 1.
    """
    (height, width), us, vs = u.shape, sampled(u), sampled(v)
    features = vs, _negated(us), _moment(us, vs, terms[1], terms[2])
    design, values = np.empty((TERMS + 2, *us.shape), np.float32), np.empty_like(terms[:1])
    for i in range(terms.size):
        design.flat[i] = terms.flat[i]
    epipole, surface, least = np.zeros(3), np.zeros(TERMS), np.inf
    for unit in range(3):
        for i in range(us.size):
            values.flat[i] = features[unit].flat[i]
            design.flat[terms.size + i] = features[(unit + 1) % 3].flat[i]
            design.flat[terms.size + us.size + i] = features[(unit + 2) % 3].flat[i]
        fit = np.zeros((1, TERMS + 2))
        cost = robust_fit(design, values, weights, fit, LEAST_NOISE, 2)
        first, second = fit[0, TERMS], fit[0, TERMS + 1]
        # The errors grow with the lines' normals, whose mean square has c at about 0.4.
        norm = (0.4 if unit == 2 else 1.0) + first**2 * (0.4 if unit == 1 else 1.0)
        cost -= 0.5 * np.log(norm + second**2 * (0.4 if unit == 0 else 1.0))
        if cost < least:
            least, surface = cost, fit[0, :TERMS].copy()
            epipole[unit], epipole[(unit + 1) % 3], epipole[(unit + 2) % 3] = 1, -first, -second
    across, down = np.zeros(TERMS), np.zeros(TERMS)
    across[0], across[1], down[0], down[2] = epipole[0], -epipole[2], epipole[1], -epipole[2]
    towards = field_of(across, height, width), field_of(down, height, width)
    return _across_line(u, v, towards[0], towards[1], field_of(surface, height, width), f32(abs(epipole[2])))


@formula
def _negated(value: float) -> float:
    return -value


@formula
def _moment(u: float, v: float, x: float, y: float) -> float:
    return y * u - x * v


@formula
def _across_line(
    u: float, v: float, across: float, down: float, surface: float, c: float
) -> tuple[float, float]:
    """At the epipole itself the lines have no direction."""
    share = (across * v - down * u - surface) / (length(across, down) + 0.05 * c + 1e-6) ** 2
    return -share * down, share * across
