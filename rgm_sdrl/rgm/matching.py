"""Neighbours between two clouds that lie in one space."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.rows import subsample

_NEIGHBOURS, _VOTERS, _ROWS_FOR_A_DENSITY = 15, 10_000, 50


def _nearest(points: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    return NearestNeighbors(n_neighbors=min(count, len(among))).fit(among).kneighbors(points)


def soft_matching(x: np.ndarray, y: np.ndarray) -> sparse.csr_array:
    """Each row of x shares a mass of 1 among its nearest rows of y, the more the nearer."""
    distances, columns = _nearest(x, y, _NEIGHBOURS)
    gaps = distances**2 - distances[:, :1] ** 2
    weights = np.exp(-2 * gaps / gaps[:, -1:].clip(1e-300))
    rows = np.arange(len(x)).repeat(columns.shape[1])
    return sparse.csr_array(
        ((weights / weights.sum(1, keepdims=True)).ravel(), (rows, columns.ravel())), (len(x), len(y))
    )


def density_ratio(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Around each row of x, the density of y over that of x: the votes of y's rows, over those of x's own."""
    own, other = x[subsample(len(x), _VOTERS)], y[subsample(len(y), _VOTERS)]
    around = _nearest(x, own, int(np.clip(len(own) // 25, 5, 100)))[1]
    votes = [
        np.bincount(_nearest(side, own, _NEIGHBOURS)[1].ravel(), minlength=len(own)) / len(side)
        for side in (other, own)
    ]
    return votes[0][around].sum(1) / votes[1][around].sum(1).clip(1e-12)


def support(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The density ratio, from 0 to 1. It compares the rows of x with each other, so those far from y are set to 0."""
    if len(x) < _ROWS_FOR_A_DENSITY:
        warnings.warn(f"support needs {_ROWS_FOR_A_DENSITY} rows of X or more, and is left empty", stacklevel=3)
        return np.full(len(x), np.nan)
    some = y[subsample(len(y), _VOTERS)]
    return density_ratio(x, y).clip(0, 1) * (_nearest(x, some, 1)[0][:, 0] <= 2 * some.var(0).sum() ** 0.5)
