"""Slow, obvious versions of the kernels."""

import itertools

import numpy as np


def fuse(regions, labels, window, sweeps):
    reach = window // 2
    for _ in range(sweeps):
        before, labels = labels, labels.copy()
        for y, x in np.ndindex(labels.shape):
            around = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
            votes = np.bincount(before[around][regions[around] == regions[y, x]])
            if votes[before[y, x]] < votes.max():
                labels[y, x] = votes.argmax()
    return labels


def icm(costs, beta, sweeps):
    labels = costs.argmin(axis=0)
    height, width = labels.shape
    for _, first_row, first_column in itertools.product(range(sweeps), (0, 1), (0, 1)):
        for y, x in itertools.product(range(first_row, height, 2), range(first_column, width, 2)):
            around = labels[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            alike = np.bincount(around.ravel(), minlength=len(costs))
            alike[labels[y, x]] -= 1
            labels[y, x] = (costs[:, y, x] - beta * alike).argmin()
    return labels


def gaussian_costs(samples, means, covariances):
    return [
        [(x - mean) @ np.linalg.solve(cov, x - mean) / 2 + np.log(np.linalg.det(cov)) / 2 for x in samples.T]
        for mean, cov in zip(means, covariances, strict=True)
    ]


def bilinear(plane, x, y):
    height, width = plane.shape
    x, y = np.clip(x, 0, width - 1), np.clip(y, 0, height - 1)
    left, up = int(x), int(y)
    right, down, a, b = min(left + 1, width - 1), min(up + 1, height - 1), x - left, y - up
    return np.array([1 - b, b]) @ plane[np.ix_([up, down], [left, right])] @ np.array([1 - a, a])


def simoncelli_step(now, before, flow, window, s1, s2, prior):
    height, width = now.shape
    matrices, vectors = np.zeros((height, width, 2, 2)), np.zeros((height, width, 2))
    for y, x in np.ndindex(now.shape):
        across = (now[y, x + 1] - now[y, x - 1]) / 2 if 0 < x < width - 1 else 0
        slope = np.array([across, (now[min(y + 1, height - 1), x] - now[max(y - 1, 0), x]) / 2])
        here = flow[:, y, x]
        from_x, from_y = x - here[0], y - here[1]
        weight = (0 <= from_x <= width - 1 and 0 <= from_y <= height - 1) / (s1 * slope @ slope + s2)
        change = now[y, x] - bilinear(before, from_x, from_y)
        matrices[y, x] = weight * np.outer(slope, slope) + prior / window**2 * np.eye(2)
        vectors[y, x] = matrices[y, x] @ here - weight * slope * change
    better, reach = np.empty_like(flow), window // 2
    for y, x in np.ndindex(now.shape):
        around = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        better[:, y, x] = np.linalg.solve(matrices[around].sum(axis=(0, 1)), vectors[around].sum(axis=(0, 1)))
    return better


def block_means(picture, factor):
    height, width = (side // factor for side in picture.shape[:2])
    blocks = picture[: height * factor, : width * factor].reshape(height, factor, width, factor, -1)
    return blocks.mean(axis=(1, 3)).reshape(height, width, *picture.shape[2:])


def upsampled_votes(labels, confidence, factor, height, width):
    votes = np.where(labels, confidence, -confidence)
    return np.array(
        [
            [bilinear(votes, (x + 0.5) / factor - 0.5, (y + 0.5) / factor - 0.5) for x in range(width)]
            for y in range(height)
        ]
    )
