"""Scores features by what they say of y's spread as well as its mean. Squared errors are blind to the spread."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestNeighbors

# Each row's scale is shrunk this far towards the common one, so that neighbours without error cannot make it zero.
_SHRINKAGE = 0.1
# It is a mean of noisy residuals, and so takes this many times the neighbours that y's mean does.
_MORE_NEIGHBOURS = 2
_SMALLEST_SCALE = 1e-6


def log_losses(known: np.ndarray, y: np.ndarray, new: np.ndarray, truth: np.ndarray, neighbours: int) -> np.ndarray:
    """Each new row's negative log-likelihood, as the mean over y's columns and up to a constant.

    Given the features, y is taken to be Laplace. Its centre is that of a regression on the `known` features, linear
    or by neighbours, and its scale is the mean absolute residual of the neighbours.
    """
    search = NearestNeighbors(n_neighbors=min(_MORE_NEIGHBOURS * neighbours, len(known) - 1)).fit(known)
    near_known = search.kneighbors(return_distance=False)  # without the row itself
    near_new = search.kneighbors(new, return_distance=False)

    linear = LinearRegression().fit(known, y)
    by_line = y - linear.predict(known), truth - linear.predict(new)
    by_neighbours = y - _means(y, near_known[:, :neighbours]), truth - _means(y, near_new[:, :neighbours])
    residuals, errors = min(by_line, by_neighbours, key=lambda both: np.abs(both[0]).mean())

    sizes = np.abs(residuals)
    scales = (1 - _SHRINKAGE) * _means(sizes, near_new) + _SHRINKAGE * sizes.mean(0) + _SMALLEST_SCALE
    return np.mean(np.log(scales) + np.abs(errors) / scales, axis=1)


def _means(values: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Summed a neighbour at a time, since y may be wide."""
    return sum(values[rows] for rows in neighbours.T) / neighbours.shape[1]  # type: ignore[return-value]
