"""Ridge regression for any number of responses, whose penalty is chosen on held-out rows.

scikit-learn's RidgeCV gives the same coefficients. It is several times slower, since it scores each penalty on every
row, and it returns neither the principal axes nor the held-out predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rgm_sdrl import rounding
from rgm_sdrl.rows import subsample
from rgm_sdrl.validation.splits import FOLDS, folds

#: The penalties that are tried, for each row of x.
PENALTIES = np.logspace(-6, 2, 17)
# The held-out error is summed over at most this many rows.
_SCORED_ROWS = 2000

#: From a penalty and some row numbers to the predictions for those rows, by fits that did not see them.
_HeldOut = Callable[[float, np.ndarray], np.ndarray]


class Ridge(NamedTuple):
    #: `[columns of x, columns of y]`
    coefficients: np.ndarray
    #: The principal axes of x, as columns, in falling order of variance.
    axes: np.ndarray
    #: Like y: each row's prediction by a fit without that row, or without its group.
    held_out: np.ndarray


class _Path:
    """The regression at every penalty, from one thin SVD x = U S V', by the smaller of the two Gram matrices."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        is_wide = x.shape[1] > len(x)
        values, vectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
        kept = np.flatnonzero(values > rounding.DOUBLE * values.max(initial=0))[::-1]
        self.values = values[kept]
        vectors = vectors[:, kept]
        self.scores = vectors if is_wide else x @ (vectors / np.sqrt(self.values))
        self.axes = x.T @ (vectors / np.sqrt(self.values)) if is_wide else vectors
        self.y = y
        self.projected = self.scores.T @ y

    def _shrinkage(self, penalty: float) -> np.ndarray:
        return self.values / (self.values + len(self.y) * penalty)

    def coefficients(self, penalty: float) -> np.ndarray:
        return self.axes @ (self.projected * (self._shrinkage(penalty) / np.sqrt(self.values))[:, None])

    def leave_one_out(self, penalty: float, rows: np.ndarray) -> np.ndarray:
        shrinkage = self._shrinkage(penalty)
        scores = self.scores[rows]
        residuals = self.y[rows] - scores * shrinkage @ self.projected
        leverages = 1 / len(self.y) + scores**2 @ shrinkage  # the first part is the intercept's
        return self.y[rows] - residuals / (1 - leverages).clip(rounding.DOUBLE)[:, None]


def _out_of_fold(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> _HeldOut:
    fits = []
    for training, held_out in folds(np.arange(len(x)), FOLDS, 0, groups=groups):
        centre_x, centre_y = x[training].mean(0), y[training].mean(0)
        fits.append((held_out, centre_x, centre_y, _Path(x[training] - centre_x, y[training] - centre_y)))

    def predict(penalty: float, rows: np.ndarray) -> np.ndarray:
        predictions = np.empty((len(rows), y.shape[1]))
        for held_out, centre_x, centre_y, path in fits:
            is_own = np.isin(rows, held_out)
            predictions[is_own] = (x[rows[is_own]] - centre_x) @ path.coefficients(penalty) + centre_y
        return predictions

    return predict


def ridge(x: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None, penalties: np.ndarray = PENALTIES) -> Ridge:
    """For centred `[rows, columns]`, at the penalty of least error on rows, or `groups`, that a fit has not seen."""
    path = _Path(x, y)
    has_groups = groups is not None and (groups != groups[0]).any()
    held_out = _out_of_fold(x, y, np.asarray(groups)) if has_groups else path.leave_one_out
    scored = subsample(len(x), _SCORED_ROWS)
    best = min(penalties, key=lambda penalty: np.sum((y[scored] - held_out(penalty, scored)) ** 2))
    return Ridge(path.coefficients(best), path.axes, held_out(best, np.arange(len(x))))
