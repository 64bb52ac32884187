"""The weight of each cue in the log-odds of a mover, for still, travelling and churning footage.

`python -m bench.fit` fits them, and prints these tables.
"""

from collections.abc import Mapping, Sequence

Weights = Mapping[str, Sequence[float]]

EVIDENCE: Weights = {
    "prior": (-12.39, -10.58, -9.35),
    "change": (1.21, 0.52, 0.0),
    "change nearby": (1.62, 0.58, 0.96),
    "difference": (1.66, 0.63, 0.0),
    "relief": (1.36, 0.0, 0.0),
    "unrest": (0.0, -1.15, -0.57),
    "motion": (0.4, 2.61, 0.32),
    "step": (0.5, 1.55, 0.0),
    "odd motion": (0.0, 1.19, 0.0),
    "rigidity": (0.13, 1.65, 1.77),
    "texture": (-0.63, -0.7, 0.34),
    "anchored": (-0.76, -1.54, 0.0),
    "looming": (-0.53, -1.23, -1.21),
    "rarity": (0.0, 0.0, 2.32),
    "prominence": (1.21, 2.71, 0.8),
    "enclosure": (2.06, 1.55, 2.65),
    "sharpness": (1.68, 0.0, 1.8),
}
CONTEXT: Weights = {
    "prior": (-4.37, 0.85, 5.2),
    "evidence": (0.61, 0.22, 0.01),
    "region": (0.0, 0.59, 0.95),
    "likeness": (0.17, 1.38, 0.0),
    "likeness nearby": (0.0, 0.0, 1.21),
    "memory": (0.01, 0.07, 0.06),
    "best": (0.0, 0.0, -1.16),
    "standing": (1.43, 0.34, 0.0),
    "rival": (-0.21, -0.2, 0.0),
    "inside": (1.98, 0.93, 0.67),
}
