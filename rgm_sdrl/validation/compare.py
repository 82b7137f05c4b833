"""The one test of whether a difference on held-out rows is more than noise."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def standard_error(values: ArrayLike, groups: np.ndarray | None = None, weights: np.ndarray | None = None) -> float:
    """Of the mean of `values`. The rows of a group need not be independent; one row or one group gives infinity.

    Examples:
        >>> standard_error([0, 2])
        1.0
        >>> standard_error([0, 0, 0, 2, 2, 2], groups=np.array([0, 0, 0, 1, 1, 1]))
        1.0
    """
    numbers = np.asarray(values, float)
    shares = np.full(len(numbers), 1 / max(len(numbers), 1)) if weights is None else weights / weights.sum()
    deviations = shares * (numbers - shares @ numbers)
    if groups is not None:
        deviations = np.bincount(pd.factorize(groups)[0], deviations)
    count = len(deviations)
    return float(np.sqrt(deviations @ deviations * count / (count - 1))) if count > 1 else np.inf


def clearly_better(
    losses: ArrayLike,
    rival_losses: ArrayLike,
    *,
    errors: float = 2,
    margin: float = 0,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> bool:
    """Whether `losses` are lower than a rival's on the same rows, by `errors` standard errors and by `margin`."""
    gains = np.asarray(rival_losses, float) - np.asarray(losses, float)
    needed = errors * standard_error(gains, groups, weights) if errors else 0
    return bool(np.average(gains, weights=weights) > max(margin, needed))
