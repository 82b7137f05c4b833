"""Local minima of the Gromov-Wasserstein problem, by POT."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

_MOST_SIMPLEX_ITERATIONS = 10**7
_ANCHORS = 3


class GromovProblem:
    """Two symmetric cost matrices, with the weights `p` and `q` of their points."""

    def __init__(self, cost_x: np.ndarray, cost_y: np.ndarray, p: np.ndarray, q: np.ndarray) -> None:
        # POT is silently wrong on very small costs, so they are measured in units of the largest.
        self.unit = max(np.abs(cost_x).max(), np.abs(cost_y).max()) or 1.0
        self.cost_x = cost_x / self.unit
        self.cost_y = cost_y / self.unit
        self.p = p
        self.q = q

    def value(self, coupling: np.ndarray) -> float:
        """The mean of (c_X(x, x') - c_Y(y, y'))^2 over pairs of coupled points."""
        squares = self.p @ self.cost_x**2 @ self.p + self.q @ self.cost_y**2 @ self.q
        products = np.sum(self.cost_x @ coupling @ self.cost_y * coupling)
        return max(float((squares - 2 * products) * self.unit**2), 0.0)

    def coupling_for(self, mismatch: np.ndarray) -> np.ndarray:
        """The optimal transport plan under the linear cost `mismatch`."""
        import ot

        return ot.emd(self.p, self.q, mismatch / (mismatch.max() or 1.0), numItermax=_MOST_SIMPLEX_ITERATIONS)

    def starts(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The independent coupling, one that matches eccentricities, then some that match three random points."""
        yield np.outer(self.p, self.q)
        if count > 1:
            eccentricities = np.sqrt(self.cost_x**2 @ self.p), np.sqrt(self.cost_y**2 @ self.q)
            yield self.coupling_for(np.subtract.outer(*eccentricities) ** 2)
        anchors = min(_ANCHORS, len(self.p), len(self.q))
        for _ in range(count - 2):
            anchors_x = rng.choice(len(self.p), anchors, replace=False)
            anchors_y = rng.choice(len(self.q), anchors, replace=False)
            yield self.coupling_for(cdist(self.cost_x[:, anchors_x], self.cost_y[:, anchors_y], "sqeuclidean"))

    def descend(
        self, start: np.ndarray, mismatch: np.ndarray | None = None, tolerance: float = 1e-9
    ) -> tuple[float, np.ndarray]:
        """The local minimum below `start`, of GW plus the linear cost `mismatch`, and its coupling."""
        import ot

        problem = self.cost_x, self.cost_y, self.p, self.q
        options = {"G0": start, "symmetric": True, "tol_rel": tolerance}
        with warnings.catch_warnings(action="ignore"):
            if mismatch is None:
                coupling = ot.gromov.gromov_wasserstein(*problem, numItermaxEmd=_MOST_SIMPLEX_ITERATIONS, **options)
            else:
                coupling = ot.gromov.fused_gromov_wasserstein(mismatch / self.unit**2, *problem, alpha=0.5, **options)
        if not (np.allclose(coupling.sum(1), self.p) and np.allclose(coupling.sum(0), self.q)):
            coupling = start  # POT gave up without raising; the start is at least a coupling
        linear_part = 0.0 if mismatch is None else float(np.sum(mismatch * coupling))
        return self.value(coupling) + linear_part, coupling
