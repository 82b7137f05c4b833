"""Neighbours between two clouds that lie in one space."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.align.geometry import assignment
from rgm_sdrl.errors import InputError
from rgm_sdrl.measures.transport import gibbs_kernel
from rgm_sdrl.rows import subsample

_NEIGHBOURS = 15
# The farthest of those neighbours gets exp(-this) times the weight of the nearest.
_WEIGHT_DECAY = 2
# Densities are estimated from at most this many rows a side, around a 25th of them within these limits.
_DENSITY_ROWS = 10_000
_ROWS_A_NEIGHBOUR = 25
_NEIGHBOURHOOD_LIMITS = (5, 100)
# Density ratios are noisy, so one above this counts as even.
_EVEN_RATIO = 0.65
_LEAST_WEIGHT = 0.01
_FEWEST_ROWS_FOR_SUPPORT = 50
# A row further than this many of the cloud's standard deviations from every row of it has no counterpart.
_FAR = 2
# A matching that respects both sides needs the distances of all pairs of rows.
_MOST_PAIRS_OF_ROWS = 10_000**2


def _nearest(points: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances, and row numbers."""
    return NearestNeighbors(n_neighbors=min(count, len(among))).fit(among).kneighbors(points)


def nearest_rows(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _nearest(x, y, 1)[1][:, 0]


def soft_matching(x: np.ndarray, y: np.ndarray) -> sparse.csr_array:
    """Each row of x shares a mass of 1 among its nearest rows of y, the more the nearer."""
    distances, columns = _nearest(x, y, _NEIGHBOURS)
    beyond_nearest = distances**2 - distances[:, :1] ** 2
    weights = np.exp(-_WEIGHT_DECAY * beyond_nearest / beyond_nearest[:, -1:].clip(1e-300))
    weights /= weights.sum(1, keepdims=True)
    rows = np.arange(len(x)).repeat(columns.shape[1])
    return sparse.csr_array((weights.ravel(), (rows, columns.ravel())), (len(x), len(y)))


def _squared_distances(x: np.ndarray, y: np.ndarray, option: str) -> torch.Tensor:
    if len(x) * len(y) > _MOST_PAIRS_OF_ROWS:
        raise InputError(f"{option} takes up to 10,000 x 10,000 rows, not {len(x):,} x {len(y):,}; give fewer")
    return torch.cdist(torch.from_numpy(x), torch.from_numpy(y)).square_()


def one_to_one(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The matching with the least sum of squared distances. If x has more rows, those left over get -1."""
    costs = _squared_distances(x, y, "one_to_one")
    if len(x) == len(y):
        costs = costs.float()  # which frees the doubles
        return assignment(costs).numpy()
    return cheapest_partners(costs.numpy())


def distinct_pairs(partners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a partner, and their partners. Of rows that share one, only the first."""
    taken, rows = np.unique(partners, return_index=True)
    return rows[taken >= 0], taken[taken >= 0]


def without_repeats(partners: np.ndarray) -> np.ndarray:
    """Of the rows that share a partner, all but the first get -1."""
    rows, taken = distinct_pairs(partners)
    result = np.full(len(partners), -1)
    result[rows] = taken
    return result


def completed(partners: np.ndarray, columns: int, match: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """A one-to-one matching that keeps these partners. `match` pairs off the rows and the columns that are left."""
    result = without_repeats(partners)
    free_rows = np.flatnonzero(result < 0)
    free_columns = np.setdiff1d(np.arange(columns), result)
    if len(free_rows) and len(free_columns):
        places = match(free_rows, free_columns)
        result[free_rows] = np.where(places < 0, -1, free_columns[places])
    return result


def cheapest_partners(costs: np.ndarray) -> np.ndarray:
    """For each row its column in the cheapest one-to-one matching, or -1 if there are too few columns."""
    partners = np.full(len(costs), -1)
    rows, columns = linear_sum_assignment(costs)
    partners[rows] = columns
    return partners


def transport_plan(x: np.ndarray, y: np.ndarray) -> sparse.csr_array:
    """The optimal one in which each row of x gives a mass of 1, and all rows of y get the same."""
    import ot

    costs = _squared_distances(x, y, "balanced").numpy()
    return sparse.csr_array(ot.emd(np.ones(len(x)), np.full(len(y), len(x) / len(y)), costs, numItermax=10**9))


def label_masses(x: np.ndarray, y: np.ndarray, codes: np.ndarray) -> sparse.csr_array:
    """`[rows of x, labels]`, from the soft matching to the rows of y that have a label. The others have the code -1."""
    labelled = np.flatnonzero(codes >= 0)
    indicators = sparse.csr_array((np.ones(len(labelled)), (range(len(labelled)), codes[labelled])))
    return soft_matching(x, y[labelled]) @ indicators


def density_ratio(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Around each row of x, the density of y over that of x. Every row votes for its nearest rows of x."""
    own = x[subsample(len(x), _DENSITY_ROWS)]
    other = y[subsample(len(y), _DENSITY_ROWS)]
    neighbourhoods = _nearest(x, own, int(np.clip(len(own) // _ROWS_A_NEIGHBOUR, *_NEIGHBOURHOOD_LIMITS)))[1]

    def density(voters: np.ndarray) -> np.ndarray:
        votes = np.bincount(_nearest(voters, own, _NEIGHBOURS)[1].ravel(), minlength=len(own))
        return votes[neighbourhoods].sum(1) / len(voters)

    return density(other) / density(own).clip(1e-12)


def evening_weights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row of x a weight of at most 1, which is low where y has too few rows to match x's."""
    return ((density_ratio(x, y) / _EVEN_RATIO) ** 2).clip(_LEAST_WEIGHT, 1)


def common_share(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row of x, the share of the rows around it that y has too. Under these weights the two are alike."""
    return density_ratio(x, y).clip(_LEAST_WEIGHT, 1)


def flattening_weights(x: np.ndarray) -> np.ndarray:
    """One over the density around each row, under a kernel as wide as a group. Outliers count as a tiny group."""
    points = torch.from_numpy(x - x.mean(0)).float()
    squares = torch.cdist(points, points).square_()
    densities = gibbs_kernel(-squares, squares.mean().clamp_min(1e-30) / 8).mean(1)
    return 1 / (densities.double().numpy() + _LEAST_WEIGHT / 2)


def support(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The density ratio, from 0 to 1. It compares the rows of x with each other, so those far from y are set to 0."""
    if len(x) < _FEWEST_ROWS_FOR_SUPPORT:
        warnings.warn(f"support needs {_FEWEST_ROWS_FOR_SUPPORT} rows of X or more, and is left empty", stacklevel=3)
        return np.full(len(x), np.nan)
    some_y = y[subsample(len(y), _DENSITY_ROWS)]
    is_near = _nearest(x, some_y, 1)[0][:, 0] <= _FAR * some_y.var(0).sum() ** 0.5
    return np.where(is_near, density_ratio(x, y).clip(0, 1), 0)
