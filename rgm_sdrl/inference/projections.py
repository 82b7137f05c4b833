"""Linear maps from many values to one estimate of each parameter. Both take standardized `[rows, columns]`."""

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import RidgeCV

_PENALTIES = np.logspace(-2, 5, 15)
_MOST_ROWS = 20_000
#: A value's mean is a polynomial of this degree in its squashed linear prediction.
_DEGREE = 5
#: A value that the parameters fix exactly is taken to have this much noise.
_LEAST_NOISE = 1e-3


def regression(values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """`[values, parameters]`: the ridge regression of theta on the values."""
    return RidgeCV(_PENALTIES).fit(values, theta).coef_.reshape(theta.shape[1], -1).T


def _noise(cells: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """What is left of a value beside a smooth curve in its linear prediction."""
    squashed = np.tanh(predicted / (2 * predicted.std() + _LEAST_NOISE))
    curves = np.column_stack([np.vander(squashed, _DEGREE + 1), predicted])
    return cells - curves @ np.linalg.lstsq(curves, cells)[0]


def score_compression(values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """`[values, parameters]`: each value's slope in theta, weighted by the inverse covariance of the noise.

    That is the score of a Gaussian likelihood (Heavens, Jimenez and Lahav 2000), averaged over the prior. For a
    generalized linear model it gives the sufficient statistics, which a regression of theta on the values misses.
    """
    values = values[:_MOST_ROWS] - values[:_MOST_ROWS].mean(0)
    theta = theta[:_MOST_ROWS] - theta[:_MOST_ROWS].mean(0)
    slopes = np.linalg.lstsq(theta, values)[0].T
    noise = np.column_stack([_noise(cells, theta @ slope) for cells, slope in zip(values.T, slopes)])
    spreads = noise.std(0).clip(_LEAST_NOISE)[:, None]
    correlations = ledoit_wolf(noise / spreads.T)[0] + _LEAST_NOISE**2 * np.eye(len(spreads))
    weights = np.linalg.solve(correlations, slopes / spreads) / spreads
    # The scores can be nearly collinear, and the network learns better from estimates of theta.
    return weights @ regression(values @ weights, theta)
