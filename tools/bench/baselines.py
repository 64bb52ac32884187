"""The methods that the paper compares itself with, and the fusion as one would write it with OpenCV."""

import cv2
import numpy as np

from kinefuse.arrays import Array, Field, Labels
from kinefuse.markov.icm import icm

ROUNDS = 5


def box_filter_sweep(regions: Labels, labels: Labels, window: int) -> Labels:
    """One fusion sweep, with one box filter for each pair of classes."""
    most, fused = np.zeros(labels.shape, np.uint16), labels.copy()
    region_masks = [(regions == region).view(np.uint8) for region in range(int(regions.max()) + 1)]
    for label in range(int(labels.max()) + 1):
        own, votes = (labels == label).view(np.uint8), np.zeros_like(most)
        for region in region_masks:
            counts = cv2.boxFilter(
                own & region, cv2.CV_16U, (window, window), normalize=False, borderType=cv2.BORDER_CONSTANT
            )
            cv2.copyTo(counts, region, votes)
        votes = 2 * votes + own  # the current label keeps a tie
        cv2.copyTo(np.full_like(fused, label), (votes > most).view(np.uint8), fused)
        most = np.maximum(most, votes)
    return fused


def _affine_errors(flow: Field, labels: Labels, count: int) -> Field:
    """(count, H, W): the squared distance from the flow to each class's least-squares affine model."""
    design = np.stack([*np.indices(labels.shape)[::-1], np.ones(labels.shape)], axis=-1)
    vectors, errors = np.moveaxis(flow, 0, -1), np.full((count, *labels.shape), 1e6, np.float32)
    for k in np.unique(labels):
        model = np.linalg.lstsq(design[labels == k], vectors[labels == k])[0]
        errors[k] = ((vectors - design @ model) ** 2).sum(axis=-1)
    return errors


def affine_map(flow: Field, start: Labels, count: int) -> Labels:
    """Tekalp's MAP: affine classes and a Potts prior, by turns."""
    labels = start
    for _ in range(ROUNDS):
        errors = _affine_errors(flow, labels, count)
        variance = np.take_along_axis(errors, labels[None], 0).mean() / 2
        labels = icm(errors / (2 * variance), 1, 5)
    return labels


def region_vote(flow: Field, regions: Labels, start: Labels, count: int) -> Labels:
    """Altunbasak, Eren and Tekalp: each connected region of r takes the affine class that fits it best."""
    pieces: Array = np.zeros(regions.shape, np.int32)
    for region in np.unique(regions):
        numbered = cv2.connectedComponents((regions == region).view(np.uint8), connectivity=4)[1]
        pieces = np.where(numbered, numbered + pieces.max(), pieces)
    labels = start
    for _ in range(ROUNDS):
        totals = [
            np.bincount(pieces.ravel(), errors.ravel()) for errors in _affine_errors(flow, labels, count)
        ]
        labels = np.argmin(totals, axis=0).astype(np.uint8)[pieces]
    return labels
