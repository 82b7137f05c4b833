"""Tells a score, such as a grade from 3 to 8, from class labels that happen to be numbers."""

import warnings

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.response import filled
from rgm_sdrl.estimators.fold import Fold


def is_a_score(X: Data, y: Data) -> bool:
    """Whether y is four or more consecutive numbers that start above 1, or five or more whose rows lie in order."""
    values = np.unique(filled(y))
    if values.dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return False
    if len(values) < 4 or np.ptp(values) > 1.25 * (len(values) - 1):
        return False
    if values[0] > 1 or len(values) == 4:
        return bool(values[0] > 1)
    with warnings.catch_warnings(action="ignore"):  # the fit itself gives them
        fold = Fold.of(X, y, "classes", "columns").at_most(2000)
    x, indicators = fold.x[:], fold.y[:]
    if (common := indicators.sum(0) >= 10).sum() < 5:
        return False
    means = (indicators[:, common] / indicators[:, common].sum(0)).T @ x
    return bool(np.corrcoef(pdist(means), pdist(values[common, None].astype(float)))[0, 1] > 0.8)
