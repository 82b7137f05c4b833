"""How far features are from being independent of each other: the SDRL paper's "disentangled"."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.metrics.scores import standardized
from rgm_sdrl.rows import NEIGHBOURS, ROWS_FOR_ALL_PAIRS, subsample

_MAX_FEATURES = 16


def redundancy(features: np.ndarray) -> tuple[float, float]:
    """The mean R² with which the other features predict each one; and that of the same features, each shuffled alone.

    Independent features score 0, and features that determine each other score 1.
    """
    features = features[subsample(len(features), ROWS_FOR_ALL_PAIRS)]
    features = features[:, np.ptp(features, axis=0) > 0]
    if features.shape[1] < 2:
        return 0.0, 0.0
    features = standardized(features, features)[0]
    return _mean_r2(features), _mean_r2(np.random.default_rng(0).permuted(features, axis=0))


def _mean_r2(features: np.ndarray) -> float:
    judged = subsample(features.shape[1], _MAX_FEATURES)
    mean = np.mean([_r2(np.delete(features, place, axis=1), features[:, place]) for place in judged])
    return max(float(mean), 0.0)  # below it lies only chance


def _r2(others: np.ndarray, feature: np.ndarray) -> float:
    """By nearest neighbours, with each row left out of its own."""
    count = min(NEIGHBOURS, len(feature) - 1)
    # In up to 15 dimensions scikit-learn would build a tree, which for so few rows is many times slower.
    neighbours = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(others).kneighbors(return_distance=False)
    error = np.mean((feature - feature[neighbours].mean(1)) ** 2)
    # A mean of k neighbours carries noise of its own, which adds a k-th to the error.
    return float(1 - error / (1 + 1 / count) / feature.var(ddof=1))
