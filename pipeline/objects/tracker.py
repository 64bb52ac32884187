"""Gives the moving pixels of each frame to objects whose identities last."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from kinefuse.pipeline.arrays import Array, Field, Labels
from kinefuse.pipeline.flow.camera import terms_at
from kinefuse.pipeline.objects.blobs import MOST_BLOBS, Patches, find_blobs, measure
from kinefuse.pipeline.objects.sharing import LEAST_PARTING_SPEED, Window, divide, parting
from kinefuse.pipeline.objects.track import ESTABLISHED_AFTER, Track

REMEMBERED_FOR = 2.0  # seconds that an established object may be out of sight
INDEPENDENT_AFTER = 1.0  # seconds apart, after which two objects stay two even if they move as one
PARTING_AFTER = 0.25  # seconds that the parts of a blob must disagree before it is two objects
SAME_LOOKS = 0.55  # the Bhattacharyya coefficient of colours from which a lost object is recognised


class Tracker:
    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self.tracks: list[Track] = []  # oldest first

    def update(self, movers: Labels, velocity: Field, bins: Array, camera: Array, elapsed: float) -> Labels:
        """Label a 0/1 mask on the fine grid. The coarse `velocity` and the `camera` are in fine pixels."""
        self._predict(camera, movers.shape, elapsed)
        numbered, count = find_blobs(movers)
        blobs = measure(numbered, count, velocity, bins)
        owners = self._associate(blobs)
        table = np.zeros(256, np.uint8)
        table[1 : count + 1] = [tracks[0].label if tracks else 0 for tracks in owners]
        labels = cv2.LUT(numbered, table)
        for blob, tracks in enumerate(owners):
            left, top, right, bottom = map(int, blobs.boxes[blob])
            window = (slice(top, bottom), slice(left, right))
            if len(tracks) == 1 and self._is_torn(tracks[0], blobs, blob):
                self._part(tracks, numbered[window] == blob + 1, window, velocity, bins, elapsed)
            if len(tracks) > 1:
                inside = numbered[window] == blob + 1
                np.copyto(labels[window], divide(inside, window, tracks, velocity, bins), where=inside)
        in_company = {track for tracks in owners if len(tracks) > 1 for track in tracks}
        seen = measure(labels, max((track.label for track in self.tracks), default=0), velocity, bins)
        for track in self.tracks:
            track.seen_box = seen.boxes[track.label - 1]
            if not seen.areas[track.label - 1]:
                track.lost_for = track.lost_for or elapsed
            if seen.areas[track.label - 1] and track.lost_for:
                track.observe(
                    seen, track.label - 1, movers.shape[::-1], elapsed, alone=track not in in_company
                )
            elif track in in_company:  # hidden behind another, not gone
                track.lost_for = (
                    min(track.lost_for, REMEMBERED_FOR / 2)
                    if track.alone_for > INDEPENDENT_AFTER
                    else track.lost_for
                )
        return labels

    def _predict(self, camera: Array, shape: tuple[int, ...], elapsed: float) -> None:
        height, width = shape
        self.tracks = [
            track
            for track in self.tracks
            if track.lost_for <= (min(REMEMBERED_FOR, 3 * track.seen_for) if track.established else 0.1)
            and track.box[2] > 0 and track.box[3] > 0 and track.box[0] < width and track.box[1] < height
        ]  # fmt: skip
        x, y = np.array([track.centre for track in self.tracks]).reshape(-1, 2).T
        for track, shift in zip(
            self.tracks, (camera @ terms_at(x, y, height, width)).T.tolist(), strict=True
        ):
            track.predict(shift, elapsed)
        self._elapsed = elapsed

    def _associate(self, blobs: Patches) -> list[list[Track]]:
        """The tracks in each blob. A track may have several blobs, where something thin cuts it in two."""
        owners: list[list[Track]] = [[] for _ in blobs.areas]
        homes: dict[Track, int] = {}
        tracks = self.tracks
        if tracks and owners:
            affinity, covered = self._affinities(blobs)
            pairs = np.argwhere(affinity > 0)
            for row, blob in pairs[np.argsort(-affinity[affinity > 0], kind="stable")].tolist():
                if tracks[row] not in homes and not owners[blob]:
                    homes[tracks[row]] = blob
                    owners[blob].append(tracks[row])
            for row, blob in enumerate(covered.argmax(axis=1).tolist()):
                if tracks[row] not in homes and covered[row, blob] > 0.4 and tracks[row].established:
                    homes[tracks[row]] = blob
                    owners[blob].append(tracks[row])
        for blob, company in enumerate(owners):
            owners[blob] = self._distinct(company) if len(company) > 1 else company
        near = _gaps(blobs.boxes) < 2 + 0.2 * np.sqrt(blobs.areas)[None, :]
        for blob, company in enumerate(owners):
            if company and (len(company) > 1 or company[0].established):
                continue
            if host := self._host(blob, np.flatnonzero(near[blob]).tolist(), owners, blobs):
                owners[blob] = [host]
            elif not company and (track := self._begin(blobs, blob)):
                owners[blob] = [track]
        return [[track for track in company if track in self.tracks] for company in owners]

    def _affinities(self, blobs: Patches) -> tuple[Array, Array]:
        """For each track and blob: how well they match, and how much of the track's box the blob's covers."""
        boxes = np.array([track.box for track in self.tracks])
        lost, speed, established = np.array(
            [(t.lost_for, math.hypot(*t.velocity), t.established) for t in self.tracks]
        ).T
        slack = 2 + speed * (0.3 * lost + self._elapsed) + 0.1 * np.sqrt(_areas(boxes))
        widened = boxes + slack[:, None] * [-1, -1, 1, 1]
        shared = _overlaps(widened, blobs.boxes)
        overlap = shared / (_areas(widened)[:, None] + _areas(blobs.boxes) - shared)
        looks = np.einsum(
            "tb,nb->tn", np.sqrt([track.colours for track in self.tracks]), np.sqrt(blobs.colours)
        )
        plausible = (lost < self._elapsed + 0.1)[:, None] | (looks > SAME_LOOKS)
        affinity = np.sqrt(overlap) * looks**2 * plausible * (1 + established)[:, None]
        return affinity * (overlap > 0.01), _overlaps(boxes, blobs.boxes) / _areas(boxes)[:, None]

    def _distinct(self, company: list[Track]) -> list[Track]:
        """Of tracks in one blob, drop those that were only ever a piece of another."""
        kept: list[Track] = []
        for track in sorted(
            company, key=lambda t: (not t.established, -t.area * min(t.seen_for, INDEPENDENT_AFTER))
        ):
            slight = kept and (track.alone_for < INDEPENDENT_AFTER or track.area < 0.25 * kept[0].area)
            if kept and (
                not track.established or (slight and any(_alike(track.velocity, t.velocity) for t in kept))
            ):
                self.tracks.remove(track)
            else:
                kept.append(track)
        return kept

    def _host(
        self, blob: int, neighbours: list[int], owners: list[list[Track]], blobs: Patches
    ) -> Track | None:
        """The object that a new blob is a piece of: one close by that moves the same way."""
        for other in neighbours:
            for track in owners[other] if other != blob else ():
                senior = track.established or other < blob
                if (
                    senior
                    and track not in owners[blob]
                    and _alike(blobs.velocities[blob], blobs.velocities[other])
                ):
                    return track
        return None

    def _begin(self, patches: Patches, row: int) -> Track | None:
        area = float(patches.areas[row])
        if len(self.tracks) == MOST_BLOBS:
            smallest = min(self.tracks, key=lambda track: track.area * (track.lost_for <= self._elapsed))
            if smallest.area >= area and smallest.lost_for <= self._elapsed:
                return None
            self.tracks.remove(smallest)
        label = min(set(range(1, len(self.tracks) + 2)) - {track.label for track in self.tracks})
        track = Track(
            next(self._ids),
            label,
            patches.boxes[row].tolist(),
            patches.velocities[row].tolist(),
            area,
            patches.colours[row],
        )
        self.tracks.append(track)
        return track

    @staticmethod
    def _is_torn(track: Track, blobs: Patches, blob: int) -> bool:
        torn = bool(
            blobs.spreads[blob] > max(0.6 * math.hypot(*blobs.velocities[blob]), LEAST_PARTING_SPEED / 2)
        )
        track.torn_for *= torn
        return torn

    def _part(
        self, tracks: list[Track], inside: Array, window: Window, velocity: Field, bins: Array, elapsed: float
    ) -> None:
        """Add a second track to a blob whose halves keep going different ways."""
        (first,) = tracks
        part = parting(inside, window, velocity)
        first.torn_for = 0 if part is None else first.torn_for + elapsed
        if part is None or first.torn_for < PARTING_AFTER or len(self.tracks) == MOST_BLOBS:
            return
        numbered = np.zeros(bins.shape, np.uint8)
        numbered[window] = inside.view(np.uint8) + part
        halves = measure(numbered, 2, velocity, bins)
        first.box, first.velocity = halves.boxes[0].tolist(), halves.velocities[0].tolist()
        first.area, first.colours, first.torn_for = float(halves.areas[0]), halves.colours[0], 0
        if second := self._begin(halves, 1):
            second.seen_for = ESTABLISHED_AFTER
            tracks.append(second)


def _alike(a: Array | list[float], b: Array | list[float]) -> bool:
    return math.dist(a, b) < LEAST_PARTING_SPEED + 0.6 * max(math.hypot(*a), math.hypot(*b))


def _areas(boxes: Array) -> Array:
    areas: Array = np.maximum(boxes[:, 2] - boxes[:, 0], 1) * np.maximum(boxes[:, 3] - boxes[:, 1], 1)
    return areas


def _extents(a: Array, b: Array) -> Array:
    """(len(a), len(b), 2): the width and height that boxes share; negative where they are apart."""
    extents: Array = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return extents


def _overlaps(a: Array, b: Array) -> Array:
    extents = np.maximum(_extents(a, b), 0)
    overlaps: Array = extents[..., 0] * extents[..., 1]
    return overlaps


def _gaps(boxes: Array) -> Array:
    extents = _extents(boxes, boxes)
    gaps: Array = -np.minimum(extents[..., 0], extents[..., 1])
    return gaps
