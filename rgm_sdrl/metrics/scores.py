"""Scores of features and alignments, in memory that is linear in the rows."""

import math

import numpy as np
import torch
from scipy import special, stats
from scipy.spatial.distance import pdist
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from rgm_sdrl.measures.dependence import distance_correlation
from rgm_sdrl.rows import blocks, subsample
from rgm_sdrl.shortcuts.distances import plain_squared_distances

#: Neighbour scores and `dcor` use a fixed random subsample of this many query rows.
MAX_QUERIES = 10_000


def _neighbours(rows: int) -> int:
    return min(5, rows)


def knn_accuracy(train: np.ndarray, labels: np.ndarray, test: np.ndarray, test_labels: np.ndarray) -> float:
    queries = subsample(len(test), MAX_QUERIES)
    predicted = KNeighborsClassifier(_neighbours(len(train))).fit(train, labels).predict(test[queries])
    return float(np.mean(predicted == test_labels[queries]))


def _rmse(predicted: np.ndarray, actual: np.ndarray) -> float:
    return float(np.hypot.reduce(predicted - actual, axis=None) / math.sqrt(actual.size))


def knn_rmse(train: np.ndarray, y: np.ndarray, test: np.ndarray, test_y: np.ndarray) -> float:
    queries = subsample(len(test), MAX_QUERIES)
    return _rmse(KNeighborsRegressor(_neighbours(len(train))).fit(train, y).predict(test[queries]), test_y[queries])


def linear_rmse(train: np.ndarray, y: np.ndarray, test: np.ndarray, test_y: np.ndarray) -> float:
    return _rmse(LinearRegression().fit(train, y).predict(test), test_y)


def standardized(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaler = StandardScaler().set_output(transform="default").fit(train)
    return scaler.transform(train), scaler.transform(test)


def dcor(features: np.ndarray, response: np.ndarray) -> float:
    rows = subsample(len(features), MAX_QUERIES)
    return distance_correlation(*(torch.from_numpy(part[rows]).double() for part in (features, response))).item()


def gaussian_ks(features: np.ndarray) -> float:
    """The largest Kolmogorov-Smirnov statistic against N(0, 1) over 16 fixed random directions."""
    directions = np.random.default_rng(0).standard_normal((features.shape[1], 16))
    projections = features @ (directions / np.linalg.norm(directions, axis=0))
    return float(stats.ks_1samp(projections, stats.norm.cdf, axis=0, method="asymp").statistic.max())


def gaussian_ks_reference(rows: int, width: int) -> float:
    """What a true Gaussian sample of this shape scores: the median of 9."""
    rng = np.random.default_rng(1)
    return float(np.median([gaussian_ks(rng.standard_normal((rows, width))) for _ in range(9)]))


def gaussian_energy(features: np.ndarray) -> tuple[float, float]:
    """The energy distance from at most 2,000 rows to N(0, I), and its mean for a true Gaussian sample.

    Unlike KS along a few directions, it sees clusters in any dimension (Szekely and Rizzo 2005).
    """
    rows = features[subsample(len(features), 2000)].astype(float)
    count, width = rows.shape
    length = math.sqrt(2) * math.exp(math.lgamma((width + 1) / 2) - math.lgamma(width / 2))  # E|Z|
    across = length * special.hyp1f1(-0.5, width / 2, -np.sum(rows**2, 1) / 2).mean()
    return float(2 * across - math.sqrt(2) * length - 2 * pdist(rows).sum() / count**2), math.sqrt(2) * length / count


def shares_closer(images: np.ndarray, cloud: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """For each image, the share of the cloud's other rows that lie nearer to it than the row numbered in `partners`.

    A tie counts as half, so a collapsed map scores 0.5.
    """
    centre = cloud.mean(0)
    points = torch.from_numpy(images - centre)
    candidates = torch.from_numpy(cloud - centre)
    balances = []  # of the rows that lie farther, less those that lie nearer
    for block in blocks(len(images), max(16, 1_000_000 // len(cloud))):
        distances = plain_squared_distances(points[block], candidates)
        own = distances.gather(1, torch.from_numpy(partners[block, None]))
        balances.append(distances.sub_(own).sign_().sum(1).double().numpy())
    return (1 - np.concatenate(balances) / (len(cloud) - 1)) / 2


def foscttm_one_way(mapped: np.ndarray, partners: np.ndarray) -> float:
    """The mean of `shares_closer`, where the rows of `mapped` and `partners` belong together."""
    queries = subsample(len(mapped), MAX_QUERIES)
    return float(shares_closer(mapped[queries], partners, queries).mean())


def foscttm(x: np.ndarray, y: np.ndarray, images_of_x: np.ndarray, images_of_y: np.ndarray) -> float:
    """The fraction of samples closer than the true match, over both directions. 0 is perfect, and 0.5 is chance."""
    return (foscttm_one_way(images_of_x, y) + foscttm_one_way(images_of_y, x)) / 2
