"""The weight of each cue in the log-odds of a mover, for steady, starting, travelling and churning footage.

`python -m bench fit` fits them, and prints these tables.
"""

from collections.abc import Mapping, Sequence

Weights = Mapping[str, Sequence[float]]

EVIDENCE: Weights = {
    "prior": (-11.51, -9.89, -10.33, -9.12),
    "change": (1.42, 0.44, 0.45, 0.0),
    "change_nearby": (1.82, 0.67, 0.74, 0.98),
    "difference": (1.41, 0.02, 0.87, 0.0),
    "relief": (1.47, 1.14, 0.0, 0.06),
    "unrest": (0.0, 0.0, -1.18, -0.76),
    "motion": (0.16, 1.74, 2.78, 0.45),
    "step": (0.41, 1.81, 1.47, 0.0),
    "odd_motion": (0.13, 1.19, 1.35, 0.0),
    "rigidity": (0.27, 1.27, 1.75, 1.78),
    "texture": (-1.3, -0.98, -1.09, 0.52),
    "anchored": (-0.32, -1.54, -1.22, 0.0),
    "looming": (-0.06, -0.01, -0.91, -1.05),
    "rarity": (0.0, 0.0, 0.09, 2.49),
    "prominence": (0.6, 0.0, 1.77, 0.37),
    "enclosure": (2.34, 2.19, 1.43, 2.68),
    "sharpness": (1.75, 2.07, 0.0, 1.66),
    "shade": (-2.63, -3.0, -2.3, -0.98),
}
CONTEXT: Weights = {
    "prior": (-0.25, 0.07, 1.1, 5.76),
    "evidence": (0.29, 0.71, 0.13, 0.0),
    "region": (0.0, 0.59, 0.57, 0.94),
    "likeness": (1.66, 0.29, 1.56, 0.0),
    "likeness_nearby": (0.0, 0.0, 0.1, 1.13),
    "best": (0.0, -0.01, 0.0, -1.41),
    "standing": (1.01, 0.21, 0.33, 0.0),
    "rival": (-0.22, 0.0, -0.11, 0.0),
    "inside": (1.34, 1.14, 1.05, 0.93),
    "shade_nearby": (-1.37, -2.03, -1.67, -0.71),
    "difference": (1.65, 0.0, 0.0, 0.0),
    "difference_nearby": (-1.39, 0.0, 0.0, 0.0),
}
