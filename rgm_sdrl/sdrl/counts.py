"""Tells small counts, such as 0 to 5 visits, from class labels that happen to be numbers."""

import math
import warnings

import numpy as np
import pandas as pd
from scipy.stats import nbinom
from sklearn.ensemble import RandomForestClassifier

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.response import filled
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.sdrl.selection import NEGLIGIBLE_NATS, clearly_better

# Of two values, the mean is a class's probability, so classes lose nothing.
_MIN_LEVELS = 3
# Counts thin out: the largest has at most this share of the rows of the commonest.
_MAX_TAIL = 0.2
# Their variance is at least this share of their mean, which it equals for a Poisson.
_MIN_DISPERSION = 0.5
_MAX_ROWS = 2000
_MAX_VALUES = 5_000_000
_TREES = 40
_ROWS_A_LEAF = 5
# Each model gets its best weight on the forest, beside the plain frequencies; and the counts their best dispersion.
_FOREST_WEIGHTS = np.linspace(0, 0.99, 12)
_SHAPES = np.geomspace(0.05, 1000, 20)


def _is_spread_like_counts(y: Data) -> bool:
    numbers = filled(y)
    if numbers.dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return False
    values, rows = np.unique(numbers, return_counts=True)
    if len(values) < _MIN_LEVELS or values[0] < 0:
        return False
    return bool(rows[-1] <= _MAX_TAIL * rows.max() and numbers.var() >= _MIN_DISPERSION * (numbers.mean() - values[0]))


def _out_of_bag_probabilities(x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    forest = RandomForestClassifier(_TREES, min_samples_leaf=_ROWS_A_LEAF, oob_score=True, random_state=0)
    return forest.fit(x, codes).oob_decision_function_


def _log_losses_of_counts(counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Each row's, under the best negative binomial with these means. A large shape makes it a Poisson."""
    shapes = _SHAPES[:, None]
    return min(-nbinom.logpmf(counts, shapes, shapes / (shapes + means)), key=np.mean)


def is_a_count(X: Data, y: Data) -> bool:
    """Whether y is spread as counts are, and held-out rows are about as likely under a count's mean alone.

    A forest gives each row the probability of each value. For counts, the mean of those says all. For labels it
    does not, since a row can be surely of class 2, or of class 1 or 3 but not 2.
    """
    if not _is_spread_like_counts(y):
        return False
    with warnings.catch_warnings(action="ignore"):  # the fit itself gives them
        fold = Fold.of(X, y, "classes", "columns")
        # Zeros often have a cause of their own, and where they are most of the rows they would drown out the rest.
        fold = fold.part(np.flatnonzero(fold.outcomes > 0))
        fold = fold.at_most(min(_MAX_ROWS, _MAX_VALUES // math.prod(fold.encoding.shape)))
        present, codes = np.unique(fold.outcomes, return_inverse=True)
        by_forest = _out_of_bag_probabilities(fold.x[:], codes)
    assert fold.response.classes is not None
    levels = (fold.response.classes[present] - fold.response.classes[1]).astype(float)
    frequencies = np.bincount(codes) / len(codes)
    forecasts = [weight * by_forest + (1 - weight) * frequencies for weight in _FOREST_WEIGHTS]
    as_classes = min((-np.log(forecast[np.arange(len(codes)), codes]) for forecast in forecasts), key=np.mean)
    as_counts = min((_log_losses_of_counts(levels[codes], forecast @ levels) for forecast in forecasts), key=np.mean)
    return not clearly_better(as_classes, as_counts, NEGLIGIBLE_NATS)
