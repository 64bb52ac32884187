"""Gives the moving pixels of each frame to objects whose identities last."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from kinefuse.arrays import Array, Labels
from kinefuse.flow.camera import shifts_at
from kinefuse.markov.gaussians import nearest
from kinefuse.objects.appearance import align, learn
from kinefuse.objects.blobs import MOST_BLOBS, Blobs, Features, find_blobs, likeness, measure
from kinefuse.objects.matching import affinities, assignment, neighbours
from kinefuse.objects.parting import LEAST_PARTING_SPEED, abreast, are_abreast, going_apart
from kinefuse.objects.track import ESTABLISHED_AFTER, Track

REMEMBERED_FOR = 2.0  # seconds that an established object may be out of sight
DISTINCT_AFTER = 0.2  # seconds apart, after which two objects that touch are two until they move as one
INDEPENDENT_AFTER = 1.5  # and even then
PARTING_AFTER = 0.25  # seconds that a blob must look like two objects before it is
LEAST_VISIBLE = 0.12  # of its area; an object that wins less of a blob is taken to be hidden
PEER_SIZE, LEAST_PEER = 0.4, 30  # of the other's area, and fine pixels
PEER_LOOKS = 0.35  # the Bhattacharyya coefficient of their colours
IN_STEP = 0.3  # of the usual leeway between velocities that are alike
COVERED = 0.4  # of an object's box, by a blob's, for it to be in that blob


class Tracker:
    def __init__(self, ids: Iterator[int], least_area: int) -> None:
        self._ids, self._least_area = ids, least_area
        self.tracks: list[Track] = []  # oldest first

    def update(
        self, movers: Labels, features: Features, camera: Array, elapsed: float
    ) -> tuple[Labels, Blobs]:
        """Label and measure a 0/1 mask on the fine grid, in whose pixels the `camera` is."""
        self._elapsed, self._features, (height, width) = elapsed, features, movers.shape
        self._predict(camera, height, width)
        numbered, places, count = find_blobs(movers, self._least_area)
        blobs = measure(numbered, places, count, features)
        owners, table = self._associate(blobs), np.zeros(256, np.uint8)
        table[1 : count + 1] = [tracks[0].label if tracks else 0 for tracks in owners]
        labels, aligned = cv2.LUT(numbered, table), dict[Track, list[float]]()
        for blob, tracks in enumerate(owners):
            left, top, right, bottom = map(int, blobs.boxes[blob].tolist())
            window, inside = labels[top:bottom, left:right], numbered[top:bottom, left:right] == blob + 1
            if len(tracks) > 1:
                aligned |= self._divide(window, inside, top, left, tracks)
            elif tracks and blobs.areas[blob] > tracks[0].area / 2:
                self._part(tracks[0], window, inside, top, left, _is_scattered(blobs, blob))
        seen = measure(labels, places, max((track.label for track in self.tracks), default=0), features)
        self._correct(labels, seen, aligned)
        for track in self.tracks:
            table[track.label] = track.label * bool(track.id)
        return cv2.LUT(labels, table), seen

    def _predict(self, camera: Array, height: int, width: int) -> None:
        self.tracks = [t for t in self.tracks if _is_remembered(t) and t.overlaps(width, height)]
        centres = np.array([track.centre for track in self.tracks]).reshape(-1, 2)
        for track, shift in zip(self.tracks, shifts_at(centres, camera, height, width).tolist(), strict=True):
            track.predict(shift, self._elapsed)

    def _correct(self, labels: Labels, seen: Blobs, aligned: dict[Track, list[float]]) -> None:
        (height, width), elapsed = labels.shape, self._elapsed
        for track in self.tracks:
            row = track.label - 1
            if not seen.areas[row]:
                track.lost_for = track.lost_for or elapsed
                if track in aligned and track.alone_for > DISTINCT_AFTER:  # hidden, not gone
                    track.lost_for = min(track.lost_for, REMEMBERED_FOR / 2)
                continue
            if track in aligned:
                track.observe_in_company(seen, row, aligned[track], elapsed)
            elif track.lost_for:  # all but those that began in this frame
                track.observe_alone(seen, row, (width, height), elapsed)
            learn(track.template, np.array(track.box), track.label, labels, self._features, track.learning)
            if not track.id and track.has_passed_probation(
                seen.sureness[row] * (seen.stirring[row] > 0), elapsed
            ):
                track.id = next(self._ids)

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
        """One track to a blob, for the greatest total affinity. Any other joins the blob that covers it."""
        owners: list[list[Track]] = [[] for _ in range(len(blobs.areas))]
        if not self.tracks or not owners:
            return owners
        affinity, covered = affinities(self.tracks, blobs, self._elapsed)
        for track, blob, cover in zip(self.tracks, assignment(affinity), covered, strict=True):
            if blob >= 0:
                owners[blob].insert(0, track)
            elif (track.established or track.id) and cover.max() > COVERED:
                owners[cover.argmax()].append(track)
        return owners

    def _distinct(self, company: list[Track]) -> list[Track]:
        """Of tracks in one blob, drop those that were only ever a piece of another."""
        if len(company) < 2:
            return company
        kept: list[Track] = []
        for track in sorted(company, key=_seniority):
            if kept and self._is_piece(track, kept):
                self.tracks.remove(track)
            else:
                kept.append(track)
        return kept

    def _is_piece(self, track: Track, seniors: list[Track]) -> bool:
        is_named_newcomer = track.id and track.alone_for < ESTABLISHED_AFTER
        if is_named_newcomer and all(_are_strangers(track, senior) for senior in seniors):
            return False
        if not track.established:
            return True
        if track.alone_for >= INDEPENDENT_AFTER or any(are_abreast(track.box, each.box) for each in seniors):
            track.alone_for += self._elapsed
            return False
        if track.alone_for < DISTINCT_AFTER or track.area < 0.25 * seniors[0].area:
            return any(_alike(track.velocity, senior.velocity) for senior in seniors)
        in_step = any(_alike(track.velocity, senior.velocity, IN_STEP) for senior in seniors)
        track.in_step_for = in_step * (track.in_step_for + self._elapsed)
        return track.in_step_for > track.alone_for

    def _begin(self, blobs: Blobs, row: int) -> Track | None:
        if len(self.tracks) == MOST_BLOBS:
            smallest = min(self.tracks, key=lambda track: track.area * (track.lost_for <= self._elapsed))
            if smallest.area >= blobs.areas[row] and smallest.lost_for <= self._elapsed:
                return None
            self.tracks.remove(smallest)
        label = min(set(range(1, len(self.tracks) + 2)) - {track.label for track in self.tracks})
        self.tracks.append(Track(label, blobs, row))
        return self.tracks[-1]

    def _divide(
        self, window: Labels, inside: Array, top: int, left: int, tracks: list[Track]
    ) -> dict[Track, list[float]]:
        """Label each pixel of a blob with the track that best explains it. Returns where each was found."""
        boxes, templates = np.array([t.box for t in tracks]), np.array([t.template for t in tracks])
        reaches = np.array([_reach(track, self._elapsed) for track in tracks])
        explained = align(templates, boxes, reaches, inside, top, left, self._features)
        costs = -np.array([cv2.blur(plane, (3, 3)).ravel() for plane in explained])
        winners = nearest(costs)
        shares = np.bincount(winners[inside.ravel()], minlength=len(tracks)) / [
            track.area for track in tracks
        ]
        if (hidden := shares < min(LEAST_VISIBLE, shares.max())).any():
            costs[hidden] = 1
            winners = nearest(costs)
        np.copyto(
            window, np.array([t.label for t in tracks], np.uint8)[winners].reshape(inside.shape), where=inside
        )
        return dict(zip(tracks, boxes.tolist(), strict=True))

    def _part(
        self, first: Track, window: Labels, inside: Array, top: int, left: int, scattered: bool
    ) -> None:
        """Give a second track to a blob that keeps looking like two objects."""
        part = abreast(inside)
        if part is None and scattered:
            part = going_apart(inside, top, left, self._features)
        first.torn_for = max(first.torn_for + self._elapsed * (-1 if part is None else 1), 0)
        if part is None or first.torn_for < PARTING_AFTER or len(self.tracks) == MOST_BLOBS:
            return
        numbered = np.zeros(self._features.bins.shape, np.uint8)
        numbered[top : top + inside.shape[0], left : left + inside.shape[1]] = inside.view(np.uint8) + part
        halves = measure(numbered, np.flatnonzero(numbered), 2, self._features)
        first.restart(halves, 0)
        second = self._begin(halves, 1)
        assert second  # there is room
        first.torn_for = first.lost_for = 0
        first.alone_for = second.alone_for = INDEPENDENT_AFTER
        second.seen_for, window[part] = max(first.seen_for, ESTABLISHED_AFTER), second.label


def _is_remembered(track: Track) -> bool:
    return track.lost_for <= (min(REMEMBERED_FOR, 3 * track.seen_for) if track.established else 0.1)


def _reach(track: Track, elapsed: float) -> float:
    """How far from its prediction it may be."""
    return 1 + (0.5 * math.hypot(*track.velocity) + math.sqrt(track.area)) * (
        elapsed + 0.3 * min(track.unsure_for, 1)
    )


def _seniority(track: Track) -> tuple[bool, float]:
    return not track.established, -track.area * min(track.seen_for, 1)


def _host(blob: int, owners: list[list[Track]], blobs: Blobs) -> Track | None:
    """The object that a new blob is a piece of: one close by that moves the same way."""
    for other in map(int, neighbours(blobs.boxes, blobs.areas, blob)):
        if _are_peers(blobs.areas[[blob, other]].tolist(), (blobs.colours[blob], blobs.colours[other])):
            continue
        for track in owners[other]:
            senior = track.established or other < blob
            alike = _alike(blobs.velocities[blob], blobs.velocities[other])
            whole = blobs.areas[blob] + blobs.areas[other]
            fits = not track.established or whole < 1.4 * max(track.area, blobs.areas[other])
            if senior and alike and fits and track not in owners[blob]:
                return track
    return None


def _are_peers(areas: Sequence[float], colours: Sequence[Array]) -> bool:
    """Whether two things are of like size and unlike colours, as neighbours are, and pieces seldom."""
    return min(areas) > max(PEER_SIZE * max(areas), LEAST_PEER) and likeness(*colours) < PEER_LOOKS


def _are_strangers(one: Track, other: Track) -> bool:
    """Peers that do not move as one. However briefly they have been seen apart, they are two."""
    are_peers = _are_peers((one.area, other.area), (one.colours, other.colours))
    return are_peers and not _alike(one.velocity, other.velocity, IN_STEP)


def _is_scattered(blobs: Blobs, blob: int) -> bool:
    """Whether its flow varies enough to look for two objects in it."""
    return bool(
        blobs.spreads[blob] > max(0.6 * math.hypot(*blobs.velocities[blob].tolist()), LEAST_PARTING_SPEED / 2)
    )


def _alike(a: Array | list[float], b: Array | list[float], leeway: float = 1) -> bool:
    return math.dist(a, b) < leeway * (LEAST_PARTING_SPEED + 0.6 * max(math.hypot(*a), math.hypot(*b)))
