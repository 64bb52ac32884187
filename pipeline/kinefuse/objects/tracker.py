"""Gives the moving pixels of each frame to objects whose identities last."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from kinefuse.arrays import Array, Labels
from kinefuse.flow.camera import shifts_at
from kinefuse.objects.blobs import MOST_BLOBS, Blobs, Features, find_blobs, measure
from kinefuse.objects.matching import affinities, neighbours
from kinefuse.objects.sharing import LEAST_PARTING_SPEED, divide, parting
from kinefuse.objects.track import ESTABLISHED_AFTER, Track

REMEMBERED_FOR = 2.0  # seconds that an established object may be out of sight
INDEPENDENT_AFTER = 1.0  # seconds apart, after which two objects stay two even if they move as one
PARTING_AFTER = 0.25  # seconds that the parts of a blob must disagree before it is two objects


class Tracker:
    def __init__(self, ids: Iterator[int], least_area: int) -> None:
        self._ids, self._least_area = ids, least_area
        self.tracks: list[Track] = []  # oldest first

    def update(self, movers: Labels, features: Features, camera: Array, elapsed: float) -> Labels:
        """Label a 0/1 mask on the fine grid, in whose pixels the `camera` is."""
        self._elapsed, (height, width) = elapsed, movers.shape
        self._predict(camera, height, width)
        numbered, places, count = find_blobs(movers, self._least_area)
        blobs = measure(numbered, places, count, features)
        owners = self._associate(blobs)
        table = np.zeros(256, np.uint8)
        table[1 : count + 1] = [tracks[0].label if tracks else 0 for tracks in owners]
        labels = cv2.LUT(numbered, table)
        for blob, tracks in enumerate(owners):
            if len(tracks) > 1 or (tracks and _is_torn(tracks[0], blobs, blob)):
                left, top, right, bottom = map(int, blobs.boxes[blob].tolist())
                inside = numbered[top:bottom, left:right] == blob + 1
                if len(tracks) == 1:
                    tracks += self._parted(tracks[0], inside, top, left, features)
                if len(tracks) > 1:
                    divided = divide(inside, top, left, tracks, features)
                    np.copyto(labels[top:bottom, left:right], divided, where=inside)
        seen = measure(labels, places, max((track.label for track in self.tracks), default=0), features)
        in_company = {track for tracks in owners if len(tracks) > 1 for track in tracks}
        self._correct(seen, in_company, (width, height))
        return labels

    def _predict(self, camera: Array, height: int, width: int) -> None:
        self.tracks = [t for t in self.tracks if _is_remembered(t) and t.overlaps(width, height)]
        centres = np.array([track.centre for track in self.tracks]).reshape(-1, 2)
        for track, shift in zip(self.tracks, shifts_at(centres, camera, height, width).tolist(), strict=True):
            track.predict(shift, self._elapsed)

    def _correct(self, seen: Blobs, in_company: set[Track], size: tuple[int, int]) -> None:
        areas, boxes = seen.areas.tolist(), seen.boxes.tolist()
        for track in self.tracks:
            row = track.label - 1
            track.seen_box = boxes[row]
            if not areas[row]:
                track.lost_for = track.lost_for or self._elapsed
                if track in in_company and track.alone_for > INDEPENDENT_AFTER:  # hidden, not gone
                    track.lost_for = min(track.lost_for, REMEMBERED_FOR / 2)
            elif track.lost_for:  # all but those that began in this frame
                track.observe(seen, row, size, self._elapsed, alone=track not in in_company)

    def _associate(self, blobs: Blobs) -> list[list[Track]]:
        """The tracks in each blob. A track may have several blobs, where something thin cuts it in two."""
        owners = [self._distinct(company) for company in self._matched(blobs)]
        for blob, company in enumerate(owners):
            if company and (len(company) > 1 or company[0].established):
                continue
            if host := _host(blob, owners, blobs):
                owners[blob] = [host]
            elif not company and (track := self._begin(blobs, blob)):
                owners[blob] = [track]
        kept = set(self.tracks)
        return [[track for track in company if track in kept] for company in owners]

    def _matched(self, blobs: Blobs) -> list[list[Track]]:
        """Each blob takes its best track. An established one left over joins the blob that covers it."""
        owners: list[list[Track]] = [[] for _ in range(len(blobs.areas))]
        if not self.tracks or not owners:
            return owners
        homeless = dict(enumerate(self.tracks))
        affinity, covered = affinities(self.tracks, blobs, self._elapsed)
        rows, columns = affinity.nonzero()
        order = np.argsort(-affinity[rows, columns], kind="stable")
        for row, blob in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            if row in homeless and not owners[blob]:
                owners[blob].append(homeless.pop(row))
        for row, track in homeless.items():
            if track.established and covered[row, blob := covered[row].argmax()] > 0.4:
                owners[blob].append(track)
        return owners

    def _distinct(self, company: list[Track]) -> list[Track]:
        """Of tracks in one blob, drop those that were only ever a piece of another."""
        if len(company) < 2:
            return company
        kept: list[Track] = []
        for track in sorted(company, key=_seniority):
            if kept and (not track.established or _is_piece(track, kept)):
                self.tracks.remove(track)
            else:
                kept.append(track)
        return kept

    def _begin(self, blobs: Blobs, row: int) -> Track | None:
        area = float(blobs.areas[row])
        if len(self.tracks) == MOST_BLOBS:
            smallest = min(self.tracks, key=lambda track: track.area * (track.lost_for <= self._elapsed))
            if smallest.area >= area and smallest.lost_for <= self._elapsed:
                return None
            self.tracks.remove(smallest)
        label = min(set(range(1, len(self.tracks) + 2)) - {track.label for track in self.tracks})
        box, velocity = blobs.boxes[row].tolist(), blobs.velocities[row].tolist()
        track = Track(next(self._ids), label, box, velocity, area, blobs.colours[row])
        self.tracks.append(track)
        return track

    def _parted(self, first: Track, inside: Array, top: int, left: int, features: Features) -> list[Track]:
        """A second track, for a blob whose halves keep going different ways."""
        part = parting(inside, top, left, features)
        first.torn_for = 0 if part is None else first.torn_for + self._elapsed
        if part is None or first.torn_for < PARTING_AFTER or len(self.tracks) == MOST_BLOBS:
            return []
        numbered = np.zeros(features.bins.shape, np.uint8)
        numbered[top : top + inside.shape[0], left : left + inside.shape[1]] = inside.view(np.uint8) + part
        halves = measure(numbered, np.flatnonzero(numbered), 2, features)
        first.box, first.velocity = halves.boxes[0].tolist(), halves.velocities[0].tolist()
        first.area, first.colours, first.torn_for = float(halves.areas[0]), halves.colours[0], 0
        second = self._begin(halves, 1)
        assert second  # there is room
        second.seen_for = ESTABLISHED_AFTER
        return [second]


def _is_remembered(track: Track) -> bool:
    return track.lost_for <= (min(REMEMBERED_FOR, 3 * track.seen_for) if track.established else 0.1)


def _seniority(track: Track) -> tuple[bool, float]:
    return not track.established, -track.area * min(track.seen_for, INDEPENDENT_AFTER)


def _is_piece(track: Track, seniors: list[Track]) -> bool:
    slight = track.alone_for < INDEPENDENT_AFTER or track.area < 0.25 * seniors[0].area
    return slight and any(_alike(track.velocity, senior.velocity) for senior in seniors)


def _host(blob: int, owners: list[list[Track]], blobs: Blobs) -> Track | None:
    """The object that a new blob is a piece of: one close by that moves the same way."""
    for other in neighbours(blobs, blob):
        for track in owners[other]:
            senior = track.established or other < blob
            if (
                senior
                and track not in owners[blob]
                and _alike(blobs.velocities[blob], blobs.velocities[other])
            ):
                return track
    return None


def _is_torn(track: Track, blobs: Blobs, blob: int) -> bool:
    """Whether the flow in a track's blob is scattered enough to look for two objects."""
    speed = math.hypot(*blobs.velocities[blob].tolist())
    torn = bool(blobs.spreads[blob] > max(0.6 * speed, LEAST_PARTING_SPEED / 2))
    track.torn_for *= torn
    return torn


def _alike(a: Array | list[float], b: Array | list[float]) -> bool:
    return math.dist(a, b) < LEAST_PARTING_SPEED + 0.6 * max(math.hypot(*a), math.hypot(*b))
