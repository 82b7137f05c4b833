"""A test of whether some theta could be draws from a prior."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from rgm_sdrl.rows import subsample

#: `draw(rows, seed)` gives `[rows, parameters]`.
Draw = Callable[[int, int], np.ndarray]

#: More rows would also find departures that are too small to matter, such as a file's rounding.
_TESTED_ROWS = 5000
_REFERENCE_ROWS = 20_000
#: The chance that true draws are taken for others.
_FALSE_ALARM = 1e-6


def _p_values_of_pairs(given: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`[parameters, parameters]`: whether each pair's ranks have the same mean product in both."""
    given, reference = np.split(stats.rankdata(np.vstack([given, reference]), axis=0), [len(given)])
    middle = (len(given) + len(reference) + 1) / 2
    given, reference = given / middle - 1, reference / middle - 1
    expected = reference.T @ reference / len(reference)
    gaps = np.abs(given.T @ given / len(given) - expected)
    variances = (reference**2).T @ reference**2 / len(reference) - expected**2
    # Bernstein's bound, which holds for few rows too.
    rows = 1 / (1 / len(given) + 1 / len(reference))
    return 2 * np.exp(-rows * gaps**2 / (2 * variances + 4 * gaps / 3 + np.finfo(float).tiny))


def departure(theta: np.ndarray, draw: Draw) -> list[int] | None:
    """The place of a parameter, or those of a pair, that cannot have come from `draw`. None if all could."""
    distinct = np.unique(theta, axis=0)  # each may have been simulated several times
    given = distinct[subsample(len(distinct), _TESTED_ROWS)]
    reference = draw(_REFERENCE_ROWS, 0)
    # Dvoretzky, Kiefer and Wolfowitz's bound on Kolmogorov's distance.
    distances = stats.ks_2samp(given, reference, axis=0, method="asymp").statistic
    singly = 2 * np.exp(-2 * distances**2 / (1 / len(given) + 1 / len(reference)))
    for p_values in (singly, _p_values_of_pairs(given, reference)):
        if p_values.min() < _FALSE_ALARM / p_values.size:
            return sorted({int(place) for place in np.unravel_index(p_values.argmin(), p_values.shape)})
    return None
