"""Tells a score, such as a grade from 3 to 8, from class labels that happen to be numbers."""

import math
import warnings

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.response import MAX_CLASSES, filled, response_numbers
from rgm_sdrl.estimators.fold import Fold

_MIN_LEVELS = 4
# Levels count as consecutive if their mean spacing is at most this, which lets a few go unused.
_MAX_SPACING = 1.25
# Labels also start at 0 or 1, so there the rows decide: a score's levels lie as far apart as the means of their rows.
_MAX_ROWS = 2000
_MIN_ROWS_PER_LEVEL = 10
_MIN_LEVELS_TO_CORRELATE = 5
_MIN_CORRELATION = 0.8

_MAX_VALUES = 5_000_000
_MIN_ROWS_FOR_A_VARIANCE = 3
_MIN_NEIGHBOURS = 15
# Among labels, the mean rows of consecutive ones differ by this many times their sampling noise, in squared distance;
# and by this share of what those a few apart do. Labels further apart may lie in other groups, and differ more.
_MIN_SEPARATION = 3
_FEW_APART = 3
_MIN_SHARE_OF_FEW_APART = 0.6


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


def _are_numbered_from_the_start(y: Data) -> bool:
    """Whether y holds consecutive whole numbers from 0 or 1, which repeat."""
    numbers = response_numbers(y)
    values = np.unique(numbers)
    most = min(MAX_CLASSES, len(numbers) // _MIN_ROWS_FOR_A_VARIANCE)
    if numbers.shape[1] > 1 or not _MIN_NEIGHBOURS < len(values) <= most:
        return False
    return bool(values[0] in (0, 1) and not (values % 1).any() and np.ptp(values) <= _MAX_SPACING * (len(values) - 1))


def are_many_labels(X: Data, y: Data) -> bool:
    """Whether many whole numbers, such as 0 to 99, name classes.

    They do if x tells consecutive ones apart as well as those a few apart. Counts and ages change x gradually.
    """
    if not _are_numbered_from_the_start(y):
        return False
    with warnings.catch_warnings(action="ignore"):  # the fit itself gives them
        fold = Fold.of(X, y, "classes", "columns")
    fold = fold.at_most(max(_MAX_VALUES // math.prod(fold.encoding.shape), _MAX_ROWS))
    assert fold.response.classes is not None
    levels = response_numbers(fold.response.classes)[fold.outcomes.ravel().astype(int), 0]
    rows = fold.x[:].reshape(len(fold), -1)
    groups = [rows[levels == level] for level in np.unique(levels)]
    groups = [group for group in groups if len(group) >= _MIN_ROWS_FOR_A_VARIANCE]
    if len(groups) <= _MIN_NEIGHBOURS:
        return False
    means = np.array([group.mean(0) for group in groups])
    noise = 2 * np.mean([group.var(0, ddof=1).sum() / len(group) for group in groups])
    of_neighbours = np.square(np.diff(means, axis=0)).sum(1).mean()
    of_few_apart = np.square(means[_FEW_APART:] - means[:-_FEW_APART]).sum(1).mean()
    is_separated = of_neighbours > _MIN_SEPARATION * noise
    return bool(is_separated and of_neighbours - noise > _MIN_SHARE_OF_FEW_APART * (of_few_apart - noise))
