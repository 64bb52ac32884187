"""The weight of each cue in the log-odds of a mover, for still, travelling and churning footage.

`python -m bench.fit` fits them, and prints these tables.
"""

from collections.abc import Mapping, Sequence

Weights = Mapping[str, Sequence[float]]

EVIDENCE: Weights = {
    "prior": (-12.79, -9.88, -9.45),
    "change": (1.37, 0.65, 0.0),
    "change nearby": (1.67, 0.4, 0.71),
    "difference": (1.71, 0.66, 0.0),
    "relief": (0.99, 0.0, 0.0),
    "unrest": (0.0, -1.31, -0.96),
    "motion": (0.58, 2.86, 1.21),
    "step": (0.58, 1.4, 0.0),
    "odd motion": (0.0, 1.24, 0.0),
    "rigidity": (0.0, 1.66, 1.73),
    "texture": (-0.21, -0.88, 0.42),
    "anchored": (-0.98, -1.96, 0.0),
    "looming": (-0.45, -0.94, -1.12),
    "rarity": (0.0, 0.0, 2.17),
    "prominence": (1.2, 2.94, 1.09),
    "enclosure": (1.93, 1.46, 2.79),
    "sharpness": (1.43, 0.0, 2.07),
}
CONTEXT: Weights = {
    "prior": (-4.29, 1.25, 5.22),
    "evidence": (0.64, 0.18, 0.0),
    "region": (0.0, 0.63, 0.98),
    "likeness": (0.19, 1.4, 0.0),
    "likeness nearby": (0.0, 0.0, 1.18),
    "memory": (0.09, 0.2, 0.24),
    "best": (0.0, -0.01, -1.26),
    "standing": (1.38, 0.41, 0.0),
    "rival": (-0.19, -0.26, 0.0),
    "inside": (1.72, 0.99, 0.86),
}
