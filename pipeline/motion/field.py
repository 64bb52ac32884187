"""The default method's motion field: cues to log-odds, log-odds to a Markov field of movers."""

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field, Labels
from kinefuse.pipeline.filters import blurred, excess, log_odds, peak_nearby, probability, quantile, sampled
from kinefuse.pipeline.flow.pair import FramePair
from kinefuse.pipeline.markov.icm import icm
from kinefuse.pipeline.motion.appearance import Appearance, colour_bins
from kinefuse.pipeline.motion.background import Background
from kinefuse.pipeline.motion.movement import Movement
from kinefuse.pipeline.motion.paths import Edges
from kinefuse.pipeline.motion.regime import Regime
from kinefuse.pipeline.motion.weights import CONTEXT, EVIDENCE, Weights
from kinefuse.pipeline.spatial.working import WorkingFrame, doubled, halved

BETA = 0.3  # log-odds for each neighbour that agrees

Cues = dict[str, Field]


class MotionField:
    def __init__(self, first: WorkingFrame, weights: tuple[Weights, Weights] = (EVIDENCE, CONTEXT)) -> None:
        shape = first.coarse.shape[1:]
        self._weights = weights
        self.belief = np.zeros(shape, np.float32)
        self.confidence = np.ones(first.fine.shape[1:], np.float32)
        self._movement, self._appearance, self._background = (
            Movement(shape),
            Appearance(shape),
            Background(first),
        )
        self._regime = Regime()
        self._border = np.pad(np.zeros((shape[0] - 2, shape[1] - 2), bool), 1, constant_values=True)

    def relight(self, frame: WorkingFrame) -> None:
        self._background.relight(frame, self.belief)

    def update(self, pair: FramePair) -> Labels:
        outskirts = self._border & (pair.was_mover < 0.5)
        outskirts[0, 0] = True
        self.colour_bins = bins = colour_bins(pair.now)
        coarse, fine = self._background.cues(pair)
        coarse |= self._movement.cues(pair, outskirts) | self._appearance.cues(pair, bins, outskirts)
        coarse["both"] = np.sqrt(abs(coarse["contrast"] * coarse["step"]))
        coarse["bothr"] = np.maximum(coarse["rare"] + 1, 0) * np.minimum(coarse["drift"], 1)
        coarse["zmot"] = np.sqrt(abs(coarse["change"] * coarse["drift"]))
        coarse["one"] = np.ones_like(self.belief)
        self.shares = self._regime.shares(pair, self._background.misfit)
        e1 = self._weighed(coarse | fine, self._weights[0])
        p1 = probability(e1)
        ec, pc = halved(e1), halved(p1)
        eb = blurred(ec, 3)
        lo, hi = quantile(sampled(eb), 0.4), quantile(sampled(eb), 0.8)
        edges, ce = Edges(pair.now.fine), Edges(pair.now.coarse)
        pb = blurred((pc + pair.was_mover) / 2, 3)
        context = {
            "two": coarse["one"],
            "en": ((eb - lo) / (hi - lo + 1)).clip(0, 6),
            "peak": blurred(cv2.dilate(eb, np.ones((9, 9), "u1")), 5).clip(-4, 4),
            "peakw": peak_nearby(eb, 40).clip(-4, 6),
            "eb": eb.clip(-6, 6),
            "pw": pair.was_mover,
            "pwok": (pair.was_mover - 0.5) * np.exp(-pair.flow_error / (4 + pair.texture * 0.5)),
            "w20": log_odds(
                cv2.resize(
                    blurred(blurred(cv2.resize(pc, None, fx=0.25, fy=0.25, interpolation=3), 7), 5),
                    pc.shape[::-1],
                )
            ),
            "cdt": log_odds(ce.smoothed(pc, 6, 0.25)),
            "cdte": ce.smoothed(ec.clip(-6, 6), 6, 0.25),
            "cgeob": excess(ce.distance(blurred(pb, 7) < 0.05, 0)),
            "cgeof": excess(ce.distance(pb > 0.8, 0.3)),
            "e1": e1.clip(-6, 6),
            "col": self._appearance.likeness(bins, p1, pair.elapsed),
            "dt": log_odds(edges.smoothed(p1, 12, 0.15)),
            "dte": edges.smoothed(e1.clip(-6, 6), 12, 0.15),
            "geob": excess(edges.distance(doubled(blurred(pb, 7)) < 0.05, 0)),
            "geof": excess(edges.distance(doubled(pb) > 0.8, 0.15)),
        }
        self.cues = (coarse | fine, context)
        odds = blurred(self._weighed(context, self._weights[1]), 3)
        movers = icm(np.array([np.zeros_like(odds), -odds]), BETA, 1)
        self.belief, self.confidence = halved(probability(1.5 * odds)), abs(odds) + np.float32(0.1)
        self._background.learn(pair, movers)
        return movers

    def _weighed(self, cues: Cues, weights: Weights) -> Field:
        totals = {shape: np.zeros(shape, np.float32) for shape in (self.belief.shape, self.confidence.shape)}
        for name, weight in zip(weights, np.array(list(weights.values())) @ self.shares, strict=True):
            cv2.scaleAdd(cues[name], weight, totals[cues[name].shape], totals[cues[name].shape])
        coarse, fine = totals.values()
        return doubled(coarse) + fine
