"""Predicts y from the features alone: a penalized linear model on them and on radial bumps among them."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from rgm_sdrl.rows import blocks, subsample
from rgm_sdrl.sdrl.ridge import ridge

# The features themselves weigh more than the bumps, so they are penalized less.
_BUMPS, _LINEAR_WEIGHT = 48, 3.0


@dataclass(eq=False)
class Predictor:
    centre: np.ndarray
    scale: np.ndarray
    landmarks: np.ndarray
    bandwidth: float
    coefficients: np.ndarray
    intercept: np.ndarray
    classes: bool

    @classmethod
    def fit(cls, features: np.ndarray, y: np.ndarray, classes: bool) -> "Predictor":
        """`y` is encoded: indicators, or standardized numbers."""
        centre, scale = features.mean(0), np.where(np.ptp(features, axis=0) > 0, features.std(0), 1)
        landmarks = _spread_out(
            (features[subsample(len(features), 2000)] - centre) / scale, min(_BUMPS, len(y) // 10 + 2)
        )
        nearest = np.sort(cdist(landmarks, landmarks, "sqeuclidean"), axis=1)[:, 1]
        model = cls(centre, scale, landmarks, 2 * float(np.median(nearest)) or 1.0, np.zeros(0), np.zeros(0), classes)
        basis = model._basis(features)
        if not classes:
            model.coefficients = ridge(basis - basis.mean(0), y - y.mean(0))[0]
            model.intercept = y.mean(0) - basis.mean(0) @ model.coefficients
            return model
        seen = np.flatnonzero(y.any(0))
        model.coefficients, model.intercept = np.zeros((basis.shape[1], y.shape[1])), np.where(y.any(0), 0.0, -30.0)
        if len(seen) > 1:
            with warnings.catch_warnings(action="ignore"):  # stopping short only shrinks it
                fitted = LogisticRegression(max_iter=100 if len(seen) < 100 else 25).fit(basis, y.argmax(1))
            seen = seen[-len(fitted.coef_) :]  # of two classes, only the second has coefficients
            model.coefficients[:, seen], model.intercept[seen] = fitted.coef_.T, fitted.intercept_
        return model

    def _basis(self, features: np.ndarray) -> np.ndarray:
        points = (features - self.centre) / self.scale
        return np.hstack(
            [_LINEAR_WEIGHT * points, np.exp(-cdist(points, self.landmarks, "sqeuclidean") / self.bandwidth)]
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The expected encoded y, which for classes is their probabilities."""
        parts = [
            self._basis(features[rows]) @ self.coefficients + self.intercept for rows in blocks(len(features), 50_000)
        ]
        return softmax(np.concatenate(parts), 1) if self.classes else np.concatenate(parts)


def _spread_out(points: np.ndarray, count: int) -> np.ndarray:
    """Some of the points, each drawn in proportion to its squared distance from those before it."""
    rng, chosen = np.random.default_rng(0), [0]
    distances = np.sum((points - points[0]) ** 2, 1) + 1e-12
    for _ in range(count - 1):
        chosen.append(int(np.searchsorted(distances.cumsum(), rng.random() * distances.sum())))
        distances = np.minimum(distances, np.sum((points - points[chosen[-1]]) ** 2, 1) + 1e-12)
    return points[chosen]
