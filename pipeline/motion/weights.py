"""The weight of each cue in the log-odds of a mover, for steady, starting, travelling and churning footage.

`python -m bench.fit` fits them, and prints these tables.
"""

from collections.abc import Mapping, Sequence

Weights = Mapping[str, Sequence[float]]

EVIDENCE: Weights = {
    "prior": (-11.16, -9.23, -9.82, -9.49),
    "change": (1.22, 0.32, 0.38, 0.0),
    "change nearby": (2.0, 0.89, 0.67, 0.95),
    "difference": (1.56, 0.51, 1.0, 0.0),
    "relief": (1.28, 1.12, 0.0, 0.07),
    "unrest": (0.0, 0.0, -1.38, -0.61),
    "motion": (0.03, 1.3, 2.58, 0.35),
    "step": (0.5, 1.74, 1.36, 0.0),
    "odd motion": (0.17, 1.69, 1.23, 0.0),
    "rigidity": (0.47, 1.47, 1.69, 1.81),
    "texture": (-1.24, -0.9, -1.06, 0.5),
    "anchored": (-0.55, -1.88, -1.55, 0.0),
    "looming": (-0.21, -0.28, -1.06, -1.13),
    "rarity": (0.0, 0.0, 0.15, 2.45),
    "prominence": (0.56, 0.0, 2.21, 0.53),
    "enclosure": (2.18, 2.07, 1.65, 2.9),
    "sharpness": (1.49, 1.45, 0.0, 1.6),
    "shade": (-2.29, -1.99, -2.23, -0.82),
}
CONTEXT: Weights = {
    "prior": (-1.36, 0.15, 1.54, 5.46),
    "evidence": (0.41, 0.56, 0.17, 0.04),
    "region": (0.0, 0.04, 0.57, 0.91),
    "likeness": (1.26, 0.77, 1.52, 0.0),
    "likeness nearby": (0.0, 0.0, 0.16, 1.04),
    "best": (0.0, -0.2, 0.0, -1.42),
    "standing": (1.02, 1.31, 0.33, 0.0),
    "rival": (-0.23, 0.0, -0.17, 0.0),
    "inside": (1.52, 0.94, 1.04, 0.98),
    "shade nearby": (-1.51, -1.09, -1.59, -0.53),
}
