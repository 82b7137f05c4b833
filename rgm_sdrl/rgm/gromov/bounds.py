"""The Gromov-Wasserstein distance by POT, and its first and second lower bounds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError, UnusedOptionError, check_choice, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.measures import Cost
from rgm_sdrl.measures.names import CostLike, as_costs
from rgm_sdrl.rgm.clouds import fit_cloud
from rgm_sdrl.rgm.gromov.solver import GromovProblem
from rgm_sdrl.rgm.gromov.tiles import summarize
from rgm_sdrl.training.seeds import RandomState, Seeds

MAX_GW_ROWS = 2000
AUTO_GW_ROWS = 500
MAX_BOUND_ROWS = 100_000
# Above this, costs are summed in tiles and binned, rather than sorted.
_SORTED_ROWS = 5000
_STARTS = 20


@dataclass(frozen=True)
class GromovBounds:
    """Squared values. `gw2` is the best local minimum found, so an upper bound; None if it was not computed."""

    gw2: float | None
    flb2: float
    slb2: float
    #: The rows of each cloud that were used.
    rows: tuple[int, int]


def _squared_wasserstein(a: np.ndarray, b: np.ndarray) -> float:
    """Between two uniform samples on the line."""
    import ot

    if a.size == b.size:  # sorting alone is ten times faster than POT's general function
        return float(np.mean((np.sort(a, axis=None) - np.sort(b, axis=None)) ** 2))
    return float(ot.wasserstein_1d(a.ravel(), b.ravel(), p=2))


def _tiled_bounds(cost_x: Cost, x: Tensor, cost_y: Cost, y: Tensor) -> GromovBounds:
    import ot

    of_x = summarize(cost_x, x)
    of_y = summarize(cost_y, y)
    flb2 = _squared_wasserstein(of_x.eccentricities, of_y.eccentricities)
    slb2 = float(ot.wasserstein_1d(of_x.costs, of_y.costs, of_x.shares, of_y.shares, p=2))
    return GromovBounds(None, flb2, slb2, (len(x), len(y)))


def _best_local_minimum(costs_x: np.ndarray, costs_y: np.ndarray, starts: int, seed: int) -> float:
    p, q = (np.full(len(costs), 1 / len(costs)) for costs in (costs_x, costs_y))
    problem = GromovProblem(costs_x, costs_y, p, q)
    return min(problem.descend(start)[0] for start in problem.starts(starts, np.random.default_rng(seed)))


@dataclass(repr=False, eq=False)
class GromovWasserstein(Estimator):
    """`gromov_bounds` as an estimator, for runs. The result is `bounds_`."""

    cost: CostLike = "rbf"
    cost_y: CostLike | None = None
    solver: str = "auto"
    n_init: int = _STARTS
    max_rows: int = 2000
    scale: bool = True
    random_state: RandomState = None

    saved_attributes = ("bounds_",)

    def _check_options(self) -> None:
        check_choice("solver", self.solver, ("auto", "pot", "bounds"))
        if check_count("n_init", self.n_init) != _STARTS and self.solver == "bounds":
            raise UnusedOptionError("solver=bounds does not search, so it has no use for n_init; leave it out")
        if check_count("max_rows", self.max_rows, 2) > MAX_BOUND_ROWS:
            raise InputError(f"max_rows is above the limit of {MAX_BOUND_ROWS}, as the bounds visit every pair")

    def fit(self, X: Data, Y: Data) -> Self:
        self._check_options()
        seeds = Seeds(self.random_state)
        cloud_x = fit_cloud(X, "X", self.scale, dtype=float)[1]
        cloud_y = fit_cloud(Y, "Y", self.scale, dtype=float)[1]
        rows = max(len(cloud_x), len(cloud_y))
        if self.solver == "pot" and rows > MAX_GW_ROWS:
            raise InputError(f"GW by POT is limited to {MAX_GW_ROWS} rows, not {rows}; use solver=bounds")

        cost_x, cost_y = as_costs(self.cost, self.cost_y)
        cost_x = cost_x.fit(cloud_x.typical_points())
        cost_y = cost_y.fit(cloud_y.typical_points())
        x = cloud_x.at_most(self.max_rows, seeds["X"]).points
        y = cloud_y.at_most(self.max_rows, seeds["Y"]).points
        if min(rows, self.max_rows) > _SORTED_ROWS:
            self.bounds_ = _tiled_bounds(cost_x, x, cost_y, y)
            return self

        costs_x = cost_x(x).numpy()
        costs_y = cost_y(y).numpy()
        gw2 = None
        if self.solver == "pot" or (self.solver == "auto" and rows <= AUTO_GW_ROWS):
            gw2 = _best_local_minimum(costs_x, costs_y, self.n_init, seeds["starts"])
        eccentricities = [np.sqrt(np.mean(costs**2, 1)) for costs in (costs_x, costs_y)]
        flb2 = _squared_wasserstein(*eccentricities)
        self.bounds_ = GromovBounds(gw2, flb2, _squared_wasserstein(costs_x, costs_y), (len(x), len(y)))
        return self


def gromov_bounds(
    X: Data,
    Y: Data,
    *,
    cost: CostLike = "rbf",
    cost_y: CostLike | None = None,
    solver: str = "auto",
    n_init: int = _STARTS,
    max_rows: int = 2000,
    scale: bool = True,
    random_state: RandomState = 0,
) -> GromovBounds:
    """The squared Gromov-Wasserstein distance between two clouds, with two lower bounds.

        GW^2 = min over couplings of mean (c_X(x, x') - c_Y(y, y'))^2

    Parameters:
        X: One cloud.
        Y: The other.
        cost: c_X, the cost between two points of X.
        cost_y: c_Y, the cost between two points of Y, if it differs.
        solver: "pot", "bounds" (which skips GW) or "auto", which is "pot" up to 500 rows.
        n_init: The number of starts, since POT finds a local minimum.
        max_rows: A larger cloud is subsampled.
        scale: Whether each cloud is first centred and scaled, as `RGMAligner` does.
        random_state: The seed.

    Returns:
        `gw2`, and the bounds `flb2` and `slb2`.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(20, 2))
        >>> round(gromov_bounds(X, 5 * X[::-1, ::-1]).gw2, 6)
        0.0
    """
    return GromovWasserstein(cost, cost_y, solver, n_init, max_rows, scale, random_state).fit(X, Y).bounds_
