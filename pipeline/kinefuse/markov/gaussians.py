"""Gaussian classes: the likelihood term of the paper's Eq. 1."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import f32, kernel

RESEED_ADVANTAGE = 3  # how many times more a new class must explain than the one it replaces
_KMEANS_STARTS, _KMEANS_ROUNDS, _CANDIDATES = 3, 8, 8


@dataclass(frozen=True)
class Gaussians:
    means: Array  # (classes, channels)
    covariances: Array  # (classes, channels, channels)
    least_variance: float

    @classmethod
    def around(cls, means: Array, least_variance: float) -> Self:
        """Equal round classes, under which the likeliest class is the nearest."""
        return cls(means, least_variance * _identities(*means.shape), least_variance)

    @classmethod
    def by_kmeans(
        cls, samples: Field, count: int, least_variance: float, random: np.random.Generator
    ) -> Self:
        """The best of a few runs of k-means++ on (channels, N) samples."""
        runs = []
        for _ in range(_KMEANS_STARTS):
            means = samples[:, random.integers(samples.shape[1], size=1)].T.astype(float)
            while len(means) < count:
                far = squared_distances(samples, means).min(axis=0).astype(float) + 1e-9
                means = np.vstack([means, samples[:, random.choice(len(far), p=far / far.sum())]])
            classes = cls.around(means, least_variance)
            for _ in range(_KMEANS_ROUNDS):
                classes = classes.stepped(samples)
            runs.append(classes)
        return min(runs, key=lambda run: float(squared_distances(samples, run.means).min(axis=0).sum()))

    def carried_over(self, samples: Field, random: np.random.Generator) -> Self:
        """Move the least useful class to what is worst explained, if that pays. So newcomers find a class."""
        distances = squared_distances(samples, self.means)
        owners, least, sites = nearest(distances), distances.min(axis=0), np.arange(samples.shape[1])
        distances[owners, sites] = np.finfo(np.float32).max
        losses = np.bincount(owners, distances.min(axis=0) - least, len(distances))
        chances = least.astype(float) + 1e-9
        candidates = samples[:, random.choice(len(least), _CANDIDATES, p=chances / chances.sum())].T
        gains = np.maximum(least - squared_distances(samples, candidates), 0).sum(axis=1)
        if gains.max() <= RESEED_ADVANTAGE * losses.min():
            return self
        means = self.means.copy()
        means[losses.argmin()] = candidates[gains.argmax()]
        return self.around(means, self.least_variance).stepped(samples)

    def stepped(self, samples: Field) -> Self:
        """After a round of k-means."""
        return self.refitted(samples, nearest(squared_distances(samples, self.means)))

    def refitted(self, samples: Field, labels: Array) -> Self:
        """The maximum-likelihood classes for labelled samples. A class with no members stays as it is."""
        means, covariances = self.means.copy(), self.covariances.copy()
        _refit(samples, labels, self.least_variance, means, covariances)
        return type(self)(means, covariances, self.least_variance)

    def costs(self, observed: Field) -> Field:
        """The negative log-likelihood of (channels, ...) observations under each class, (classes, ...)."""
        whitening = np.linalg.inv(np.linalg.cholesky(2 * self.covariances))
        offsets = np.linalg.slogdet(self.covariances)[1] / 2
        flat = np.ascontiguousarray(observed).reshape(len(observed), -1)
        costs = np.empty((len(self.means), flat.shape[1]), np.float32)
        _costs(flat, self.means, whitening, offsets, costs)
        return costs.reshape(-1, *observed.shape[1:])


def squared_distances(samples: Field, means: Array) -> Field:
    """(classes, N), from (channels, N) samples to each mean."""
    costs = np.empty((len(means), samples.shape[1]), np.float32)
    means, whitening = np.ascontiguousarray(means, float), _identities(len(means), len(samples))
    _costs(np.ascontiguousarray(samples), means, whitening, np.zeros(len(means)), costs)
    return costs


@functools.cache
def _identities(count: int, channels: int) -> Array:
    return np.tile(np.eye(channels), (count, 1, 1))


@kernel
def nearest(costs: Field) -> Array:
    """uint8 `costs.argmin(axis=0)` for (classes, N) costs; numpy's is not vectorised along that axis."""
    least, best = costs[0].copy(), np.zeros(costs.shape[1], np.uint8)
    for k in range(1, len(costs)):
        for i in range(len(best)):
            cost, so_far, chosen = costs[k, i], least[i], best[i]
            least[i], best[i] = min(cost, so_far), np.uint8(k) if cost < so_far else chosen
    return best


@kernel
def _costs(observed: Field, means: Array, whitening: Array, offsets: Array, costs: Field) -> None:
    """For one, two or three channels; `whitening` is lower triangular."""
    channels = len(observed)
    first, second, third = observed[0], observed[min(1, channels - 1)], observed[channels - 1]
    mean, w = np.zeros(3, np.float32), np.zeros((3, 3), np.float32)
    for k in range(len(means)):
        for row in range(channels):
            mean[row] = means[k, row]
            for column in range(row + 1):
                w[row, column] = whitening[k, row, column]
        mean_a, mean_b, mean_c, offset, cost = mean[0], mean[1], mean[2], f32(offsets[k]), costs[k]
        w00, w10, w11, w20, w21, w22 = w[0, 0], w[1, 0], w[1, 1], w[2, 0], w[2, 1], w[2, 2]
        for i in range(len(cost)):
            a, b, c = first[i] - mean_a, second[i] - mean_b, third[i] - mean_c
            p, q, r = w00 * a, w10 * a + w11 * b, w20 * a + w21 * b + w22 * c
            cost[i] = p * p + q * q + r * r + offset


@kernel
def _refit(samples: Field, labels: Array, least_variance: float, means: Array, covariances: Array) -> None:
    channels = len(samples)
    counts, sums, products = np.zeros(len(means)), np.zeros(means.shape), np.zeros(covariances.shape)
    for i in range(len(labels)):
        k = labels[i]
        counts[k] += 1
        for row in range(channels):
            sums[k, row] += samples[row, i]
            for column in range(channels):
                products[k, row, column] += np.float64(samples[row, i]) * samples[column, i]
    for k in range(len(means)):
        for row in range(channels if counts[k] else 0):
            means[k, row] = sums[k, row] / counts[k]
            for column in range(channels):
                spread = (products[k, row, column] - sums[k, row] * sums[k, column] / counts[k]) / counts[k]
                covariances[k, row, column] = spread + least_variance * (row == column)
