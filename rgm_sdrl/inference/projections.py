"""Linear maps from many values to one estimate of each parameter. Both take standardized `[rows, columns]`."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from rgm_sdrl.flows.conjugate_gradients import stopped_regressions
from rgm_sdrl.flows.mixture_fitting import WIDEST_RIDGE
from rgm_sdrl.rows import ROWS_FOR_A_FIT
from rgm_sdrl.validation.ridge import ridge

#: A value's mean is a polynomial of this degree in its squashed linear prediction.
_DEGREE = 5
#: A value that the parameters fix exactly is taken to have this much noise.
_LEAST_NOISE = 1e-3


def regression(values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """`[values, parameters]`: the regression of theta on the values, shrunk as held-out rows advise."""
    values, theta = values - values.mean(0), theta - theta.mean(0)
    if min(values.shape) > WIDEST_RIDGE:
        is_seen = np.ones((values.shape[1], theta.shape[1]), bool)
        return stopped_regressions(values, theta, is_seen)[0]
    return ridge(values, theta).coefficients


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
    values = values[:ROWS_FOR_A_FIT] - values[:ROWS_FOR_A_FIT].mean(0)
    theta = theta[:ROWS_FOR_A_FIT] - theta[:ROWS_FOR_A_FIT].mean(0)
    slopes = np.linalg.lstsq(theta, values)[0].T
    noise = np.column_stack([_noise(cells, theta @ slope) for cells, slope in zip(values.T, slopes)])
    spreads = noise.std(0).clip(_LEAST_NOISE)[:, None]
    correlations = ledoit_wolf(noise / spreads.T)[0] + _LEAST_NOISE**2 * np.eye(len(spreads))
    weights = np.linalg.solve(correlations, slopes / spreads) / spreads
    # The scores can be nearly collinear, and the network learns better from estimates of theta.
    return weights @ regression(values @ weights, theta)
