"""The whole distribution of a numeric y, given the features.

Each column is mapped to its normal scores, which handles skew, heavy tails and repeated values alike. Three ridge
regressions then give the scores' location, their scale, and the probabilities of the scaled residual's quantile bins.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.ridge import ridge

BINS = 8
#: The normal scores at which quantiles are stored.
_SCORES = np.linspace(-4, 4, 161)
# The scale is fitted to log(|residual| + this share of the last estimate), so that no tiny residual drags it down.
_SCALE_OFFSET = 0.25
_SCALE_ROUNDS = 2
_TINY = 1e-6


def _regression(basis: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, of which the last row is the intercept; and the held-out predictions."""
    fit = ridge(basis - basis.mean(0), y - y.mean(0), groups)
    return np.vstack([fit.coefficients, y.mean(0) - basis.mean(0) @ fit.coefficients]), fit.held_out + y.mean(0)


def _applied(basis: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return basis @ coefficients[:-1] + coefficients[-1]


def _knots(values: np.ndarray) -> np.ndarray:
    """`[columns, scores]`. Beyond the extremes of the rows, they go on as a Gaussian's would."""
    reach = ndtri(len(values) / (len(values) + 1))
    beyond = _SCORES - _SCORES.clip(-reach, reach)
    return np.quantile(values, ndtr(_SCORES), axis=0, method="weibull").T + values.std(0)[:, None] * beyond


def _normal_scores(y: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The inverse of the knots' map. Rows that share a value are spread at random over the scores that give it."""
    low, high = (ndtr(np.interp(y + nudge, knots, _SCORES)) for nudge in np.array([-1, 1]) * _TINY * y.std())
    return ndtri(np.random.default_rng(0).uniform(low, high))


def _extended(points: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Piecewise linear, with slope 1 beyond the knots."""
    return np.interp(points, knots, values) + (points - points.clip(knots[0], knots[-1]))


def _with_means(basis: np.ndarray, means: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The normal scores of the predicted means join the basis, so that a precise prediction stays precise."""
    return np.column_stack([basis, *(_extended(mean, own, _SCORES) for mean, own in zip(means.T, knots))])


@dataclass(eq=False)
class Distribution:
    #: The quantiles of y and of the scaled residuals.
    knots: np.ndarray
    residual_knots: np.ndarray
    #: The regressions' coefficients.
    location: np.ndarray
    log_scale: np.ndarray
    shape: np.ndarray
    #: `[2, columns]`: the least and the greatest log scale that was seen.
    log_scale_range: np.ndarray

    @classmethod
    def fit(cls, basis: np.ndarray, means: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> "Distribution":
        """The features behind `basis` must have been learnt without these rows."""
        knots = _knots(y)
        basis = _with_means(basis, means, knots)
        scores = np.column_stack([_normal_scores(column, own) for column, own in zip(y.T, knots)])
        location, held_out = _regression(basis, scores, groups)
        residuals = scores - held_out

        scales = np.abs(residuals).mean(0) + _TINY
        for _ in range(_SCALE_ROUNDS):
            sizes = np.log(np.abs(residuals) + _SCALE_OFFSET * scales)
            log_scale, held_out = _regression(basis, sizes, groups)
            fitted = _applied(basis, log_scale)
            log_scale_range = np.array([fitted.min(0), fitted.max(0)])
            scales = np.exp(held_out.clip(*log_scale_range))
        scaled = residuals / scales

        bins = scaled.argsort(0).argsort(0) * BINS // len(y)
        indicators = np.eye(BINS)[bins].reshape(len(y), -1)
        shape = _regression(basis * in_use("the residuals' shape"), indicators, groups)[0]
        return cls(knots, _knots(scaled), location, log_scale, shape, log_scale_range)

    def quantiles(self, basis: np.ndarray, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """`[rows, columns of y, levels]`"""
        basis = _with_means(basis, means, self.knots)
        locations = _applied(basis, self.location)
        scales = np.exp(_applied(basis, self.log_scale).clip(*self.log_scale_range))
        shapes = _applied(basis, self.shape).reshape(len(basis), -1, BINS, 1).clip(_TINY)
        quantiles = np.empty((*means.shape, len(levels)))
        for column, (knots, residual_knots) in enumerate(zip(self.knots, self.residual_knots)):
            chances = shapes[:, column] / shapes[:, column].sum(1, keepdims=True)
            # A row's level becomes a level among all residuals: the mean share of the bins that it fills.
            filled = ((levels - chances.cumsum(1)) / chances + 1).clip(0, 1).mean(1)
            residuals = np.interp(ndtri(filled), _SCORES, residual_knots)
            scores = locations[:, column, None] + scales[:, column, None] * residuals
            quantiles[:, column] = _extended(scores, _SCORES, knots)
        return quantiles
