"""Tells a score, such as a grade from 3 to 8, from class labels that happen to be numbers."""

import warnings

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.response import filled
from rgm_sdrl.estimators.fold import Fold

_MIN_LEVELS = 4
# Levels count as consecutive if their mean spacing is at most this, which lets a few go unused.
_MAX_SPACING = 1.25
# Labels also start at 0 or 1, so there the rows decide: a score's levels lie as far apart as the means of their rows.
_MAX_ROWS = 2000
_MIN_ROWS_PER_LEVEL = 10
_MIN_LEVELS_TO_CORRELATE = 5
_MIN_CORRELATION = 0.8


def is_a_score(X: Data, y: Data) -> bool:
    """Whether y is four or more consecutive numbers that start above 1, or five or more whose rows lie in order."""
    values = np.unique(filled(y))
    if values.dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return False
    if len(values) < _MIN_LEVELS or np.ptp(values) > _MAX_SPACING * (len(values) - 1):
        return False
    if values[0] > 1:
        return True
    if len(values) < _MIN_LEVELS_TO_CORRELATE:
        return False
    with warnings.catch_warnings(action="ignore"):  # the fit itself gives them
        fold = Fold.of(X, y, "classes", "columns").at_most(_MAX_ROWS)
    indicators = fold.y[:]
    common = indicators.sum(0) >= _MIN_ROWS_PER_LEVEL
    if common.sum() < _MIN_LEVELS_TO_CORRELATE:
        return False
    means = (indicators[:, common] / indicators[:, common].sum(0)).T @ fold.x[:]
    correlation = np.corrcoef(pdist(means), pdist(values[common, None].astype(float)))[0, 1]
    return bool(correlation > _MIN_CORRELATION)
