"""The weight of each cue in the log-odds of a mover, for still, travelling and churning footage.

`python -m bench.fit` fits them, and prints these tables.
"""

from collections.abc import Mapping, Sequence

Weights = Mapping[str, Sequence[float]]

EVIDENCE: Weights = {
    "change": (0.6, 0.24, 0.26),
    "relief": (1.4, 0.65, 1.68),
    "ghost": (0.04, 0.0, 0.0),
    "rest": (0.0, 0.0, -0.4),
    "shadow": (0.0, 0.0, 0.0),
    "hue": (0.0, 0.18, 0.42),
    "ampc": (0.42, 0.04, 0.01),
    "speed": (0.0, 0.91, 0.0),
    "speedg": (0.09, 0.44, 0.0),
    "drift": (0.12, 0.08, 0.0),
    "rel": (0.06, 1.0, 0.0),
    "step": (0.02, 0.0, 0.0),
    "step2": (0.0, 0.0, 0.0),
    "relstep": (0.43, 0.04, 0.0),
    "relstep2": (0.0, 0.2, 0.0),
    "mem": (0.45, 0.0, 0.0),
    "anchored": (-0.62, -0.82, -0.32),
    "texture": (-1.07, -1.72, -0.74),
    "rigid": (0.21, 0.98, 0.76),
    "rare": (0.0, 0.31, 0.24),
    "rarity": (0.0, 0.26, 1.4),
    "contrast": (0.44, 0.0, 1.58),
    "relcontrast": (1.54, 2.73, 1.54),
    "sharp": (1.02, 0.0, 1.66),
    "both": (1.06, 1.25, 0.17),
    "bothr": (0.49, 0.36, 0.0),
    "zmot": (0.29, 0.5, 0.0),
    "one": (-7.24, -6.93, -5.32),
    "pixel": (0.12, 0.02, 0.0),
    "amp": (0.62, 0.84, 0.0),
}
CONTEXT: Weights = {
    "en": (0.67, 0.4, 0.12),
    "peak": (0.0, 0.01, 0.56),
    "peakw": (-0.3, -0.32, -0.44),
    "eb": (0.1, 0.0, 0.0),
    "pw": (0.0, 0.04, 0.04),
    "pwok": (0.07, 0.4, 0.16),
    "w20": (-0.86, 0.06, 0.12),
    "cdt": (0.12, 0.22, 0.15),
    "cdte": (0.26, 0.12, 0.37),
    "cgeob": (0.72, 0.04, 0.7),
    "cgeof": (-0.11, -0.02, -0.01),
    "e1": (0.03, 0.0, 0.0),
    "col": (0.49, 0.88, 0.08),
    "dt": (0.24, 0.4, 0.2),
    "dte": (0.37, 0.1, 0.28),
    "geob": (0.15, 0.13, 0.08),
    "geof": (-0.3, -0.11, -0.15),
    "two": (-0.08, 2.08, 0.7),
}
