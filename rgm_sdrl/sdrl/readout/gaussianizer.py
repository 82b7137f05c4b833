"""An invertible last step that brings learnt features nearer to N(0, I).

A network trades its fit to the Gaussian against its dependence on y, and so leaves classes in tight
clumps. An invertible map loses nothing that the features say about y, so it can spread them.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special, stats

from rgm_sdrl.metrics.scores import gaussian_ks
from rgm_sdrl.rows import subsample

# Each layer and knot fits the Gaussian better, but pushes classes against each other.
_MAX_LAYERS = 8
_MIN_KNOTS = 6
_MAX_KNOTS = 40
_ROWS_PER_KNOT = 100
# From this many features on, each gets fewer knots.
_MANY_FEATURES = 5
_MAX_KNOTS_FOR_MANY = 10
# Each layer takes the least Gaussian of this many rotations, judged on at most this many rows.
_ROTATIONS = 16
_MISFIT_ROWS = 5000
# A direction with less than this share of the largest variance holds only rounding, and is not blown up.
_VARIANCE_FLOOR = 1e-8
# Keeps the knots of duplicate rows apart, and so the map continuous.
_KNOT_SPREAD = 0.01


def _misfit(features: np.ndarray, basis: np.ndarray) -> float:
    """The largest difference between the features' CDF and the Gaussian's, along an axis of `basis`."""
    shares = special.ndtr(np.sort(features @ basis, 0))
    return np.abs(shares - np.linspace(0, 1, len(shares))[:, None]).max()


def _layer(features: np.ndarray, basis: np.ndarray, knots: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Along each axis of `basis`, a piecewise linear map of `knots` to `targets`, with slope 1 beyond them."""
    moves = [np.interp(values, points, targets - points) for values, points in zip((features @ basis).T, knots.T)]
    return features + np.column_stack(moves) @ basis.T


def _whitening(features: np.ndarray) -> np.ndarray:
    """The inverse square root of the features' covariance."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(features.T)))
    floor = _VARIANCE_FLOOR * variances[-1] or 1.0
    return axes / np.sqrt(variances.clip(floor)) @ axes.T


@dataclass(eq=False)
class Gaussianizer:
    """Whitens, then matches quantiles along the axes of a few rotations, each time the least Gaussian one."""

    bases: np.ndarray
    knots: np.ndarray
    targets: np.ndarray
    centre: np.ndarray | None = None
    whitening: np.ndarray | None = None

    @classmethod
    def fit(cls, features: np.ndarray, close_enough: float = 0.03, slack: float = 3.0) -> "Gaussianizer":
        """It stops at a KS of `close_enough`, or of `slack` over the root of the rows; chance alone gives about 1.2."""
        rows, width = features.shape
        centre = features.mean(0)
        whitening = _whitening(features)
        features = (features - centre) @ whitening
        close_enough = max(close_enough, slack / rows**0.5)
        most_knots = _MAX_KNOTS if width < _MANY_FEATURES else _MAX_KNOTS_FOR_MANY
        count = int(np.clip(rows // _ROWS_PER_KNOT, _MIN_KNOTS, most_knots))
        levels = (np.arange(count) + 0.5) / count
        targets = stats.norm.ppf(levels)
        rotations = np.linalg.qr(np.random.default_rng(0).standard_normal((_ROTATIONS, width, width)))[0]
        bases: list[np.ndarray] = []
        knots = []
        while len(bases) < _MAX_LAYERS and gaussian_ks(features) > close_enough:
            basis = max(rotations, key=partial(_misfit, features[subsample(rows, _MISFIT_ROWS)]))
            bases.append(basis)
            knots.append(np.quantile(features @ basis, levels, axis=0) + _KNOT_SPREAD * targets[:, None])
            features = _layer(features, basis, knots[-1], targets)
        return cls(
            np.reshape(bases, (-1, width, width)), np.reshape(knots, (-1, count, width)), targets, centre, whitening
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.whitening is not None:
            features = (features - self.centre) @ self.whitening
        for basis, knots in zip(self.bases, self.knots):
            features = _layer(features, basis, knots, self.targets)
        return features
