"""For a small table, the choice between ranks and Box-Cox transforms."""

import numpy as np

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.powers import PowerTransform
from rgm_sdrl.columns.quantiles import Marginal
from rgm_sdrl.flows.linear_start import is_small, regressions, seen_scores
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice, choose

_FEWEST_ROWS = 20
#: In nats a cell. Ranks give each column's own distribution exactly, so a tie goes to them.
_LEAST_GAIN = 0.02


def _losses(
    columns: list[Marginal], order: list[int], y: np.ndarray, people: np.ndarray | None, judged: list[int]
) -> np.ndarray:
    """Of each row's `judged` cells under the linear start, with held-out spreads: nats a cell, up to a constant."""
    scores = seen_scores(columns, y, seed=0)
    spreads = regressions(scores[:, order], people)[1][np.argsort(order)]
    log_slopes = [columns[place].log_marginal(y[:, place]) + scores[:, place] ** 2 / 2 for place in judged]
    return np.log(spreads[judged]).mean() - np.mean(log_slopes, axis=0)


def smoothed_if_likelier(
    columns: list[Marginal], order: list[int], y: Matrix, people: np.ndarray | None
) -> tuple[list[Marginal], dict[str, Choice]]:
    if not isinstance(y, np.ndarray) or not is_small(*y.shape) or len(y) < _FEWEST_ROWS:
        return columns, {}
    y = y.astype(float)
    changed = [place for place, cells in enumerate(y.T) if not columns[place].levels and PowerTransform.suits(cells)]
    if not changed or not in_use("Box-Cox transforms"):
        return columns, {}
    smooth = list(columns)
    for place in changed:
        smooth[place] = PowerTransform.fit(y[:, place])
    candidates = {"ranks": columns, "Box-Cox": smooth}
    losses = {name: _losses(each, order, y, people, changed) for name, each in candidates.items()}
    choice = choose(losses, "nats a cell", margin=_LEAST_GAIN, groups=people)
    return candidates[choice.winner], {"marginals": choice}
