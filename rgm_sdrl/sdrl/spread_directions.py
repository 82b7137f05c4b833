"""Directions of x along which y's spread changes: by a slope, or by a curve, as in y = x1 * noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from rgm_sdrl.rows import subsample
from rgm_sdrl.validation.ridge import ridge

# Curvature is looked for among this many principal components, since it has a coefficient for each pair.
_CURVED_AXES = 30
# A direction is confirmed on at most this many rows, if its correlation there is this many standard errors.
_CONFIRMING_ROWS = 4000
_STANDARD_ERRORS = 3.0
_FEWEST_ROWS = 20


def _slope(x: np.ndarray, target: np.ndarray) -> np.ndarray:
    return ridge(x, target[:, None])[0][:, 0]


def _curvature(x: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The leading principal Hessian direction (Li 1992)."""
    left, sizes, axes = np.linalg.svd(x, full_matrices=False)
    kept = np.flatnonzero(sizes > sizes[0] * 1e-6)[:_CURVED_AXES]
    if not len(kept):
        return np.zeros(x.shape[1])
    whitened = left[:, kept]
    values, vectors = np.linalg.eigh(whitened.T * target @ whitened)
    return axes[kept].T @ (vectors[:, np.abs(values).argmax()] / sizes[kept])


@dataclass(frozen=True)
class Trend:
    """A way in which a target may follow one direction of x: as that direction's `power`."""

    estimate: Callable[[np.ndarray, np.ndarray], np.ndarray]
    power: int

    def direction(self, x: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Of length 1, or 0 if there is none."""
        found = self.estimate(x - x.mean(0), target - target.mean())
        return found / (np.linalg.norm(found) or 1.0)

    def is_confirmed(self, x: np.ndarray, target: np.ndarray) -> bool:
        """Whether the direction that each half of the rows gives holds on the other half."""
        if len(x) < _FEWEST_ROWS:
            return False
        rows = np.random.default_rng(0).permutation(subsample(len(x), _CONFIRMING_ROWS))
        halves = np.array_split(rows, 2)
        products = []
        for known, new in (halves, halves[::-1]):
            index = (x @ self.direction(x[known], target[known])) ** self.power
            index = (index - index.mean()) / (index.std() or 1.0)
            sign = np.sign(index[known] @ (target[known] - target.mean()))
            products.append(sign * index[new] * (target[new] - target.mean()))
        pooled = np.concatenate(products)
        return bool(pooled.mean() * np.sqrt(len(pooled)) > _STANDARD_ERRORS * pooled.std())


SLOPE = Trend(_slope, power=1)
CURVE = Trend(_curvature, power=2)


def spread_directions(x: np.ndarray, residuals: np.ndarray) -> list[np.ndarray]:
    """Those along which the size of one column of residuals is confirmed to change."""
    sizes = rankdata(np.abs(residuals))  # ranks blunt the largest ones
    return [trend.direction(x, sizes) for trend in (SLOPE, CURVE) if trend.is_confirmed(x, sizes)]
