"""Tells counts and scores from class labels that happen to be whole numbers.

From one value of y to the next, the mean of x takes a step. Along a number, each step tends to go on in the direction
of the last. Among labels it turns back, since each class lies away from all the others.
"""

import math
import warnings

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.response import MAX_CLASSES, filled, holds_classes, response_numbers
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.rows import MAX_DENSE_VALUES
from rgm_sdrl.validation.choices import Choice
from rgm_sdrl.validation.compare import standard_error

# Values count as consecutive if their mean spacing is at most this, which lets a few go unused.
_MAX_SPACING = 1.25
# Counts thin out: the largest has at most this share of the rows of the commonest.
_MAX_TAIL = 0.2
# Fewer values than this are often classes even if they lie in order, as the three kinds of iris do.
_FEWEST_SCORES = 5
#: The rows of a mean are cut into this many parts, whose differences give its error.
_PARTS = 16
# Values lie apart if this share of the rows is nearer to its own value's mean than to the next.
_APART = 0.9
#: In standard errors.
_CLEAR = 3


def _in_standard_errors(products: np.ndarray) -> float:
    """The mean of all products of one step's parts with the next's. It is capped, so that no few values decide."""
    error = math.hypot(standard_error(products.mean(0)), standard_error(products.mean(1)))
    if not 0 < error < np.inf:
        return float(np.sign(products.mean()))
    return float(np.clip(products.mean() / error, -_CLEAR - 1, _CLEAR + 1))


def _turns(fold: Fold) -> tuple[float, bool]:
    """How far steps go on in the direction of the last, in standard errors; and whether the values lie apart.

    Each of a product's four means comes from another fold, so that their noise cancels.
    """
    assert fold.response.classes is not None
    fold = fold.at_most(MAX_DENSE_VALUES // fold.widest)
    x = fold.x[:].reshape(len(fold), -1)
    order = response_numbers(fold.response.classes)[:, 0].argsort()
    quarters = [np.random.default_rng(0).permutation(rows) for _, rows in fold.folds(4, seed=0)]
    turns = []
    are_nearer_own: list[bool] = []
    for low, middle, high in zip(order, order[1:], order[2:]) if len(quarters) == 4 else ():
        parts = [rows[fold.outcomes[rows] == code] for rows, code in zip(quarters, (low, middle, middle, high))]
        count = min(_PARTS, *map(len, parts))
        if count:
            a, b, c, d = (np.array([x[rows].mean(0) for rows in np.array_split(part, count)]) for part in parts)
            turns.append(_in_standard_errors((b - a) @ (d - c).T))
            for rows, own, other in ((parts[1], c, d), (parts[2], b, a)):
                are_nearer_own += list((x[rows] - (own + other).mean(0) / 2) @ (own - other).mean(0) > 0)
    return sum(turns) / math.sqrt(len(turns) or 1), sum(are_nearer_own) > _APART * len(are_nearer_own)


def response_kind(X: Data, y: Data, kind: str, groups: Data, few_are_classes: bool) -> Choice:
    """Whether y holds "classes" or "numbers". With `few_are_classes`, up to 20 repeating values always are."""
    if kind != "auto":
        return Choice("classes" if holds_classes(y, kind) else "numbers", "as given")
    are_few = holds_classes(y)
    by_type = Choice("classes" if are_few else "numbers", "by y's type and its number of values")
    is_text = filled(y).dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if are_few and (few_are_classes or is_text):
        return by_type
    numbers = response_numbers(y)
    values, rows = np.unique(numbers, return_counts=True)
    are_consecutive = np.ptp(values) <= _MAX_SPACING * (len(values) - 1) and not (values % 1).any()
    may_be_labels = are_consecutive and values[0] in (0, 1) and len(values) <= min(MAX_CLASSES, len(numbers) / 2)
    if numbers.shape[1] > 1 or len(values) < 3 or not (are_few or may_be_labels):
        return by_type
    if are_consecutive and values[0] > 1 and len(values) >= _FEWEST_SCORES - 1:
        return Choice("numbers", "its values start above 1, as a score's do")

    with warnings.catch_warnings(action="ignore"):  # the fit itself gives them
        turn, are_apart = _turns(Fold.of(X, y, "classes", "columns", groups=groups))
    evidence = f"the evidence that x follows the order of y's values is {turn:+.1f} standard errors"
    if turn < -_CLEAR:
        return Choice("classes", evidence)
    if not are_few or (turn > _CLEAR and len(values) >= _FEWEST_SCORES):
        return Choice("numbers", evidence)
    # A count's variance is at least about its mean.
    is_spread_out = values[0] >= 0 and 2 * numbers.var() >= numbers.mean() - values[0]
    if is_spread_out and rows[-1] <= _MAX_TAIL * rows.max() and not are_apart:
        return Choice("numbers", f"{evidence}; they thin out, as a count's do")
    return Choice("classes", f"they look like no count or score; {evidence}")
