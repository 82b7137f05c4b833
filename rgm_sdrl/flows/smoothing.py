"""For a small table, the choice between ranks and Box-Cox transforms."""

import numpy as np

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.powers import PowerTransform
from rgm_sdrl.columns.quantiles import Marginal
from rgm_sdrl.flows.linear_start import is_small, regressions, seen_scores

_FEWEST_ROWS = 20
#: In nats a cell. Ranks give each column's own distribution exactly, so a tie goes to them.
_LEAST_GAIN = 0.02


def _log_likelihood(columns: list[Marginal], order: list[int], y: np.ndarray, judged: list[int]) -> float:
    """Of a row's `judged` cells under the linear start, with leave-one-out spreads, and up to a constant."""
    scores = seen_scores(columns, y, seed=0)
    spreads = regressions(scores[:, order])[1][np.argsort(order)]
    total = 0.0
    for place in judged:
        log_slopes = columns[place].log_marginal(y[:, place]) + scores[:, place] ** 2 / 2
        total += log_slopes.mean() - np.log(spreads[place])
    return total


def smoothed_if_likelier(columns: list[Marginal], order: list[int], y: Matrix) -> list[Marginal]:
    if not isinstance(y, np.ndarray) or not is_small(*y.shape) or len(y) < _FEWEST_ROWS:
        return columns
    y = y.astype(float)
    smooth = list(columns)
    changed = [place for place, cells in enumerate(y.T) if not columns[place].levels and PowerTransform.suits(cells)]
    for place in changed:
        smooth[place] = PowerTransform.fit(y[:, place])
    if not changed:
        return columns
    gain = _log_likelihood(smooth, order, y, changed) - _log_likelihood(columns, order, y, changed)
    return smooth if gain > _LEAST_GAIN * len(changed) else columns
