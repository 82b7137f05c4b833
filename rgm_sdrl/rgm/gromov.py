"""The Gromov-Wasserstein distance by POT, and its first and second lower bounds."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError, check_choice, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.measures.names import CostLike, as_costs
from rgm_sdrl.rgm.clouds import fit_cloud
from rgm_sdrl.rgm.tiled_bounds import summarize
from rgm_sdrl.training.seeds import RandomState, Seeds

MAX_GW_ROWS = 2000
AUTO_GW_ROWS = 500
MAX_BOUND_ROWS = 100_000
# Above this, costs are summed in tiles and binned, rather than sorted.
_SORTED_ROWS = 5000


@dataclass(frozen=True)
class GromovBounds:
    """Squared values. `gw2` is the best local minimum found, so an upper bound; None if it was not computed."""

    gw2: float | None
    flb2: float
    slb2: float
    #: The rows of each cloud that were used.
    rows: tuple[int, int]


class GromovProblem:
    """Two symmetric cost matrices with their weights."""

    def __init__(self, cost_x: np.ndarray, cost_y: np.ndarray, p: np.ndarray, q: np.ndarray) -> None:
        # POT is silently wrong on very small costs.
        self.unit = max(np.abs(cost_x).max(), np.abs(cost_y).max()) or 1.0
        self.cost_x, self.cost_y, self.p, self.q = cost_x / self.unit, cost_y / self.unit, p, q

    def value(self, coupling: np.ndarray) -> float:
        squares = self.p @ self.cost_x**2 @ self.p + self.q @ self.cost_y**2 @ self.q
        return max(float((squares - 2 * np.sum(self.cost_x @ coupling @ self.cost_y * coupling)) * self.unit**2), 0.0)

    def coupling_for(self, mismatch: np.ndarray) -> np.ndarray:
        import ot

        return ot.emd(self.p, self.q, mismatch / (mismatch.max() or 1.0), numItermax=10**7)

    def starts(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The independent coupling, one that matches eccentricities, then some that match three random points."""
        yield np.outer(self.p, self.q)
        if count > 1:
            eccentricities = np.sqrt(self.cost_x**2 @ self.p), np.sqrt(self.cost_y**2 @ self.q)
            yield self.coupling_for(np.subtract.outer(*eccentricities) ** 2)
        for _ in range(count - 2):
            anchors = min(3, len(self.p), len(self.q))
            rows, columns = (rng.choice(len(side), anchors, replace=False) for side in (self.p, self.q))
            yield self.coupling_for(cdist(self.cost_x[:, rows], self.cost_y[:, columns], "sqeuclidean"))

    def descend(
        self, start: np.ndarray, mismatch: np.ndarray | None = None, tolerance: float = 1e-9
    ) -> tuple[float, np.ndarray]:
        """The local minimum below `start`, of GW plus the linear cost `mismatch`, and its coupling."""
        import ot

        costs, options = (
            (self.cost_x, self.cost_y, self.p, self.q),
            {"G0": start, "symmetric": True, "tol_rel": tolerance},
        )
        with warnings.catch_warnings(action="ignore"):
            if mismatch is None:
                coupling = ot.gromov.gromov_wasserstein(*costs, numItermaxEmd=10**7, **options)
            else:
                coupling = ot.gromov.fused_gromov_wasserstein(mismatch / self.unit**2, *costs, alpha=0.5, **options)
        if not (np.allclose(coupling.sum(1), self.p) and np.allclose(coupling.sum(0), self.q)):
            coupling = start  # POT gave up without raising; the start is at least a coupling
        return self.value(coupling) + (0.0 if mismatch is None else float(np.sum(mismatch * coupling))), coupling


def _squared_wasserstein(a: np.ndarray, b: np.ndarray) -> float:
    """Between two uniform samples on the line: the integral of their quantile functions' squared gap."""
    a, b = np.sort(a, axis=None), np.sort(b, axis=None)
    if len(a) == len(b):
        return float(np.mean((a - b) ** 2))
    edges = np.union1d(np.arange(len(a) + 1) * len(b), np.arange(len(b) + 1) * len(a))
    return float(np.diff(edges) @ (a[edges[:-1] // len(b)] - b[edges[:-1] // len(a)]) ** 2 / edges[-1])


@dataclass(repr=False, eq=False)
class GromovWasserstein(Estimator):
    """`gromov_bounds` as an estimator, for runs. The result is `bounds_`."""

    cost: CostLike = "rbf"
    cost_y: CostLike | None = None
    solver: str = "auto"
    n_init: int = 20
    max_rows: int = 2000
    scale: bool = True
    random_state: RandomState = None

    def fit(self, X: Data, Y: Data) -> Self:
        check_choice("solver", self.solver, ("auto", "pot", "bounds"))
        check_count("n_init", self.n_init)
        if check_count("max_rows", self.max_rows, 2) > MAX_BOUND_ROWS:
            raise InputError(f"max_rows is above the limit of {MAX_BOUND_ROWS}, as the bounds visit every pair")
        seeds = Seeds(self.random_state, "X", "Y", "starts")
        clouds = [fit_cloud(data, name, self.scale, dtype=float)[1] for data, name in ((X, "X"), (Y, "Y"))]
        largest = max(map(len, clouds))
        if self.solver == "pot" and largest > MAX_GW_ROWS:
            raise InputError(f"GW by POT is limited to {MAX_GW_ROWS} rows, not {largest}; use solver=bounds")
        sides = [
            (cost.fit(cloud.typical_points()), cloud.at_most(self.max_rows, seeds[name]).points)
            for cost, cloud, name in zip(as_costs(self.cost, self.cost_y), clouds, "XY")
        ]
        if min(largest, self.max_rows) > _SORTED_ROWS:
            import ot

            (radii_x, costs_x, shares_x), (radii_y, costs_y, shares_y) = (summarize(*side) for side in sides)
            slb2 = float(ot.wasserstein_1d(costs_x, costs_y, shares_x, shares_y, p=2))
            self.bounds_ = GromovBounds(
                None, _squared_wasserstein(radii_x, radii_y), slb2, (len(radii_x), len(radii_y))
            )
            return self
        cost_x, cost_y = (cost(points).numpy() for cost, points in sides)
        gw2 = None
        if self.solver == "pot" or (self.solver == "auto" and largest <= AUTO_GW_ROWS):
            problem = GromovProblem(cost_x, cost_y, *(np.full(len(c), 1 / len(c)) for c in (cost_x, cost_y)))
            gw2 = min(
                problem.descend(start)[0]
                for start in problem.starts(self.n_init, np.random.default_rng(seeds["starts"]))
            )
        flb2 = _squared_wasserstein(*(np.sqrt(np.mean(cost**2, 1)) for cost in (cost_x, cost_y)))
        self.bounds_ = GromovBounds(gw2, flb2, _squared_wasserstein(cost_x, cost_y), (len(cost_x), len(cost_y)))
        return self


def gromov_bounds(
    X: Data,
    Y: Data,
    *,
    cost: CostLike = "rbf",
    cost_y: CostLike | None = None,
    solver: str = "auto",
    n_init: int = 20,
    max_rows: int = 2000,
    scale: bool = True,
    random_state: RandomState = 0,
) -> GromovBounds:
    """The squared Gromov-Wasserstein distance between two clouds, with two lower bounds.

        GW^2 = min over couplings of mean (c_X(x, x') - c_Y(y, y'))^2

    Parameters:
        X: One cloud.
        Y: The other.
        cost: c_X.
        cost_y: c_Y, if it differs.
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
