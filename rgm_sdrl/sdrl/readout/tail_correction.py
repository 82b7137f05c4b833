"""Puts back into predictions what compressing the tails of y took out.

Least squares on a heavy-tailed y would follow its few largest rows, and spoil the prediction of all others. So the
compressed y is predicted first, and the excess of the true y over it is then a monotone function of that prediction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.isotonic import IsotonicRegression

from rgm_sdrl.validation.splits import FOLDS, Split, folds


@dataclass(eq=False)
class TailCorrection:
    """A piecewise-linear function from one column's compressed prediction to its expected excess."""

    knots: np.ndarray
    excesses: np.ndarray

    @classmethod
    def fit(
        cls,
        predicted: np.ndarray,
        compressed: np.ndarray,
        true: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray | None,
    ) -> "TailCorrection":
        """In proportion where the tail is mostly chance, or isotonic where it can be foreseen. Both keep the total."""
        excess = true - compressed
        far_end = compressed.min() if weights @ excess > 0 else compressed.max()
        fits: list[Fit] = [partial(_proportional, origin=far_end), _isotonic]
        splits = [split for split in folds(np.arange(len(excess)), FOLDS, 0, groups=groups) if len(split.training)]
        best = min(fits, key=lambda fit: _held_out_error(fit, predicted, excess, weights, splits))
        return best(predicted, excess, weights)

    def __call__(self, predicted: np.ndarray) -> np.ndarray:
        return np.interp(predicted, self.knots, self.excesses)


Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], TailCorrection]


def _proportional(predicted: np.ndarray, excess: np.ndarray, weights: np.ndarray, origin: float) -> TailCorrection:
    """It grows from nothing at `origin`, such as the 0 of a row without a claim."""
    knots = np.array([predicted.min(), predicted.max()])
    mean_distance = np.average(predicted, weights=weights) - origin
    shares = (knots - origin) / mean_distance if mean_distance else np.ones(2)
    return TailCorrection(knots, np.average(excess, weights=weights) * shares)


def _isotonic(predicted: np.ndarray, excess: np.ndarray, weights: np.ndarray) -> TailCorrection:
    steps = IsotonicRegression().fit(predicted, excess, weights)
    return TailCorrection(steps.X_thresholds_, steps.y_thresholds_)


def _held_out_error(
    fit: Fit, predicted: np.ndarray, excess: np.ndarray, weights: np.ndarray, splits: list[Split]
) -> float:
    error = 0.0
    for known, new in splits:
        correction = fit(predicted[known], excess[known], weights[known])
        error += weights[new] @ (correction(predicted[new]) - excess[new]) ** 2
    return error
