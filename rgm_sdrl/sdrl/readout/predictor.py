"""Predicts y from the features alone: a penalized linear model on them and on radial basis functions of them."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import LogisticRegression

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.rows import blocks
from rgm_sdrl.sdrl.readout.calibration import Confidence, shift_to_frequencies
from rgm_sdrl.sdrl.readout.distribution import Distribution
from rgm_sdrl.sdrl.readout.tail_correction import TailCorrection
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.ridge import PENALTIES, ridge

_MOST_LANDMARKS = 48
_ROWS_A_LANDMARK = 10
# The features themselves are scaled up by this, so that they are penalized less than the basis functions.
_LINEAR_WEIGHT = 3.0
_LOGIT_OF_AN_ABSENT_CLASS = -30.0
_MANY_CLASSES = 100
_BLOCK_ROWS = 50_000


@dataclass(eq=False)
class Predictor:
    #: Of the leading features, which are all that it reads.
    centre: np.ndarray
    scale: np.ndarray
    #: The centres of the basis functions, among the standardized features.
    landmarks: np.ndarray
    bandwidth: float
    coefficients: np.ndarray
    intercept: np.ndarray
    classes: bool
    #: One for each column of y, where its tails were compressed.
    corrections: list[TailCorrection] | None = None
    #: For each column of y: the least prediction, or -inf; and what is taken off first, so that the total holds.
    floors: np.ndarray | None = None
    offsets: np.ndarray | None = None
    #: For each class, the probability that it has whatever the features say.
    by_chance: np.ndarray | None = None
    #: Of numbers, where there were held-out rows to learn it from.
    distribution: Distribution | None = None

    @classmethod
    def _without_coefficients(cls, features: np.ndarray, classes: bool, least_bandwidth: float) -> "Predictor":
        centre = features.mean(0)
        scale = np.where(np.ptp(features, axis=0) > 0, features.std(0), 1)
        count = min(_MOST_LANDMARKS, len(features) // _ROWS_A_LANDMARK + 2)
        landmarks = kmeans_plusplus((features - centre) / scale, count, random_state=0, n_local_trials=1)[0]
        to_nearest = np.sort(cdist(landmarks, landmarks, "sqeuclidean"), axis=1)[:, 1]
        bandwidth = max(2 * float(np.median(to_nearest)), least_bandwidth) or 1.0
        return cls(centre, scale, landmarks, bandwidth, np.zeros(0), np.zeros(0), classes)

    @classmethod
    def of_numbers(
        cls, features: np.ndarray, fold: Fold, least_bandwidth: float = 0, least_penalty: float = 0
    ) -> "Predictor":
        """Weighted least squares, so that the predictions add up to what y does. That holds with tails and floors."""
        has_tails = fold.response.tails is not None and in_use("the tail correction")
        y = fold.y[:].astype(float) if has_tails else fold.outcomes
        weights = fold.weights
        model = cls._without_coefficients(features, False, least_bandwidth)
        basis = model._basis(features)
        mean_basis = np.average(basis, 0, weights)
        mean_y = np.average(y, 0, weights)
        roots = 1.0 if weights is None else np.sqrt(weights / weights.mean())[:, None]
        penalties = PENALTIES[len(y) * PENALTIES >= least_penalty]
        model.coefficients = ridge(
            roots * (basis - mean_basis), roots * (y - mean_y), fold.groups, penalties
        ).coefficients
        model.intercept = mean_y - mean_basis @ model.coefficients
        if has_tails:
            columns = zip(model(features).T, y.T, fold.outcomes.T)
            model.corrections = [TailCorrection.fit(*column, fold.shares, fold.groups) for column in columns]
        floors = fold.response.floors
        offsets = [_offset(predicted, floor, weights) for predicted, floor in zip(model(features).T, floors)]
        return replace(model, floors=floors, offsets=np.array(offsets))

    @classmethod
    def of_classes(
        cls, features: np.ndarray, fold: Fold, penalty: float = 1, least_bandwidth: float = 0
    ) -> "Predictor":
        """Logistic regression."""
        codes = fold.outcomes
        count = fold.y.shape[1]
        weights = None if fold.weights is None else fold.weights * len(fold)
        model = cls._without_coefficients(features, True, least_bandwidth)
        basis = model._basis(features)
        present = np.unique(codes)
        model.coefficients = np.zeros((basis.shape[1], count))
        model.intercept = np.full(count, _LOGIT_OF_AN_ABSENT_CLASS)
        model.intercept[present] = 0
        if len(present) > 1:
            with warnings.catch_warnings(action="ignore"):  # stopping short only shrinks it
                steps = 100 if len(present) < _MANY_CLASSES else 25
                fitted = LogisticRegression(C=1 / penalty, max_iter=steps).fit(basis, codes, weights)
            present = present[-len(fitted.coef_) :]  # of two classes, only the second has coefficients
            model.coefficients[:, present] = fitted.coef_.T
            model.intercept[present] = fitted.intercept_
        return model

    def with_confidence(self, confidence: Confidence, features: np.ndarray, codes: np.ndarray) -> "Predictor":
        """A copy that is as sure as `confidence` says, and predicts each class of these rows as often as it occurs."""
        blind = blind_logits(codes, len(self.intercept))
        intercept = blind + confidence.factor * (self.intercept - blind)
        scaled = replace(self, coefficients=confidence.factor * self.coefficients, intercept=intercept)
        shift = shift_to_frequencies(scaled.linear_part(features), blind)
        return replace(scaled, intercept=intercept + shift, by_chance=confidence.noise * softmax(blind))

    def with_distribution(self, features: np.ndarray, fold: Fold) -> "Predictor":
        distribution = Distribution.fit(self._basis(features), self(features), fold.outcomes, fold.groups)
        return replace(self, distribution=distribution)

    def quantiles(self, features: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """`[rows, columns of y, levels]`, of the encoded y."""
        assert self.distribution is not None
        parts = (features[rows] for rows in blocks(len(features), _BLOCK_ROWS // len(levels) + 1))
        return np.concatenate([self.distribution.quantiles(self._basis(part), self(part), levels) for part in parts])

    def _basis(self, features: np.ndarray) -> np.ndarray:
        points = (features[:, : len(self.centre)] - self.centre) / self.scale
        radial = np.exp(-cdist(points, self.landmarks, "sqeuclidean") / self.bandwidth)
        return np.hstack([_LINEAR_WEIGHT * points, radial])

    def linear_part(self, features: np.ndarray) -> np.ndarray:
        """For classes, their logits."""
        parts = [self._basis(features[rows]) @ self.coefficients for rows in blocks(len(features), _BLOCK_ROWS)]
        return np.concatenate(parts) + self.intercept

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The expected encoded y, which for classes is their probabilities."""
        values = self.linear_part(features)
        for column, correction in zip(values.T, self.corrections or ()):
            column += correction(column)
        if self.floors is not None:
            values = np.maximum(values - self.offsets, self.floors)
        if self.by_chance is not None:
            return self.by_chance + (1 - self.by_chance.sum()) * softmax(values, 1)
        return softmax(values, 1) if self.classes else values


def blind_logits(codes: np.ndarray, count: int) -> np.ndarray:
    """Those of the classes' frequencies."""
    shares = np.bincount(codes, minlength=count) / len(codes)
    return np.log(shares, out=np.full(count, _LOGIT_OF_AN_ABSENT_CLASS), where=shares > 0)


def _offset(predicted: np.ndarray, floor: float, weights: np.ndarray | None) -> float:
    """What to take off all predictions, to make up for raising the low ones to `floor`."""

    def surplus(offset: float) -> float:
        return np.average(np.maximum(predicted - offset, floor) - predicted, weights=weights)

    largest = predicted.max() - floor
    if predicted.min() >= floor or surplus(largest) >= 0:
        return 0.0
    return brentq(surplus, 0, largest)
