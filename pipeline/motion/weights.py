"""The weight of each cue in the log-odds of a mover, for still, travelling and churning footage.

`python -m bench.fit` fits them, and prints these tables.
"""

from collections.abc import Mapping, Sequence

Weights = Mapping[str, Sequence[float]]

EVIDENCE: Weights = {
    "prior": (-12.05, -10.39, -9.5),
    "change": (1.15, 0.53, 0.0),
    "change nearby": (1.85, 0.57, 1.0),
    "difference": (1.36, 0.76, 0.0),
    "relief": (1.2, 0.0, 0.0),
    "unrest": (0.0, -1.32, -0.37),
    "motion": (0.3, 2.51, 0.35),
    "step": (0.51, 1.51, 0.0),
    "odd motion": (0.0, 1.25, 0.0),
    "rigidity": (0.22, 1.57, 1.81),
    "texture": (-0.46, -0.57, 0.34),
    "anchored": (-0.82, -1.59, 0.0),
    "looming": (-0.48, -1.14, -1.07),
    "rarity": (0.0, 0.0, 2.31),
    "prominence": (1.32, 2.54, 0.86),
    "enclosure": (2.09, 1.57, 2.73),
    "sharpness": (1.74, 0.0, 1.66),
    "shade": (-2.25, -2.25, -0.77),
}
CONTEXT: Weights = {
    "prior": (-3.53, 0.84, 4.67),
    "evidence": (0.48, 0.22, 0.0),
    "region": (0.0, 0.46, 0.94),
    "likeness": (0.51, 1.47, 0.0),
    "likeness nearby": (0.0, 0.0, 1.09),
    "best": (0.0, 0.0, -1.12),
    "standing": (1.46, 0.5, 0.0),
    "rival": (-0.18, -0.15, 0.0),
    "inside": (1.93, 0.91, 0.9),
    "shade nearby": (-1.37, -1.68, -0.52),
}
