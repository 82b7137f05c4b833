"""Makes a flow's heavy-tailed columns add up to what the real ones do.

A few large values carry much of such a total. The likelihood hardly cares how often they come, and the very largest
are hidden from it. So each column's Gaussian point is shifted until the mean of its draws is right. That tilts it
by a share of its own uncertainty, and leaves alone whatever earlier columns fix.
"""

from collections.abc import Mapping

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import ndtri
from scipy.stats import qmc

from rgm_sdrl.columns.quantiles import Marginal
from rgm_sdrl.flows.table import TableFlow
from rgm_sdrl.flows.walk import Walk

#: In standard deviations. It costs a twentieth of a nat.
_LARGEST_TILT = 0.3
#: The draws' own error must be small beside that of the real mean.
_DRAWS_A_ROW = 16
_MOST_DRAWS = 2**15
#: In a wider table, the draws would take longer than training.
_MOST_COLUMNS = 100


def heavy_means(columns: list[Marginal], y: np.ndarray, people: np.ndarray | None) -> dict[int, float]:
    """Of the continuous columns that have a heavier tail than an exponential's.

    The person with the most extreme sum counts for at most twice the next, or the mean would give that sum away.
    """
    means: dict[int, float] = {}
    if len(columns) > _MOST_COLUMNS:
        return means
    for place, cells in enumerate(y.T.astype(float)):
        is_present = ~np.isnan(cells)
        values = cells[is_present]
        if columns[place].levels or len(values) < 2 or np.abs(values).std() <= np.abs(values).mean():
            continue
        sums = values if people is None else np.bincount(people[is_present], values, 2)
        limit = 2 * np.partition(np.abs(sums), -2)[-2]
        means[place] = float(sums.clip(-limit, limit).sum()) / len(values)
    return means


def _tilt(walk: Walk, points: torch.Tensor, column: Marginal, mean: float) -> float:
    def excess(tilt: float) -> float:
        walk.flow.tilts[walk.place] = tilt
        return float(np.nanmean(column.cells(walk.free(points).numpy()))) - mean

    least, most = excess(-_LARGEST_TILT), excess(_LARGEST_TILT)
    if least < 0 < most:
        return brentq(excess, -_LARGEST_TILT, _LARGEST_TILT, xtol=_LARGEST_TILT / 100)
    return _LARGEST_TILT * (int(most < 0) - int(least > 0))


def tilts_for(
    flow: TableFlow, means: Mapping[int, float], rows: int, context: torch.Tensor | None, seed: int
) -> np.ndarray:
    """Column by column, since a tilt moves the later columns too. `context` is that of the `rows` real rows."""
    rng = np.random.default_rng(seed)
    draws = min(2 ** (_DRAWS_A_ROW * rows).bit_length(), _MOST_DRAWS)
    network = flow.for_drawing()
    walk = Walk(network, draws, None if context is None else context[rng.permutation(max(draws, rows))[:draws] % rows])
    order = network.order.tolist()
    walked = order[: max(map(order.index, means)) + 1]
    gaussian = ndtri(qmc.Sobol(len(walked), seed=rng).random(draws).clip(1 / draws**2))  # more even than random points
    for step, (place, points) in enumerate(zip(walked, torch.from_numpy(gaussian.T.copy()))):
        if place in means:
            network.tilts[step] = _tilt(walk, points, flow.columns[place], means[place])
        walk.advance(walk.free(points))
    return network.tilts.numpy()
