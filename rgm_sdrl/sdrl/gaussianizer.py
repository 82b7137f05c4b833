"""An invertible last step that brings learnt features nearer to N(0, I).

A network trades its fit to the Gaussian against its dependence on y, and so leaves classes in tight
clumps. An invertible map loses nothing that the features say about y, so it can spread them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from rgm_sdrl.metrics.scores import gaussian_ks

# Each layer and knot fits the Gaussian better, but pushes classes against each other.
_MIN_LAYERS, _MAX_LAYERS, _MAX_KNOTS, _CLOSE_ENOUGH = 4, 8, 10, 0.08


def _layer(features: np.ndarray, basis: np.ndarray, knots: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Along each axis of `basis`, a piecewise linear map of `knots` to `targets`, with slope 1 beyond them."""
    moves = [np.interp(values, points, targets - points) for values, points in zip((features @ basis).T, knots.T)]
    return features + np.column_stack(moves) @ basis.T


@dataclass(eq=False)
class Gaussianizer:
    """Matches quantiles along the axes of a few random rotations, one after another."""

    bases: np.ndarray
    knots: np.ndarray
    targets: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "Gaussianizer":
        rows, width = features.shape
        count = int(np.clip(rows // 30, 2, _MAX_KNOTS))
        levels = (np.arange(count) + 0.5) / count
        bases = np.linalg.qr(np.random.default_rng(0).standard_normal((_MAX_LAYERS, width, width)))[0]
        knots, targets = [], stats.norm.ppf(levels)
        for basis in bases:
            # The nudge keeps the knots of duplicate rows apart, and so the map continuous.
            knots.append(np.quantile(features @ basis, levels, axis=0) + 0.01 * targets[:, None])
            features = _layer(features, basis, knots[-1], targets)
            if len(knots) >= _MIN_LAYERS and gaussian_ks(features) <= _CLOSE_ENOUGH:
                break
        return cls(bases[: len(knots)], np.stack(knots), targets)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        for basis, knots in zip(self.bases, self.knots):
            features = _layer(features, basis, knots, self.targets)
        return features
