"""What is fitted on top of a finished network: the Gaussianizer, and the predictor of y."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.rows import Inputs
from rgm_sdrl.sdrl.calibration import Confidence, held_out_confidence
from rgm_sdrl.sdrl.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.predictor import Predictor, blind_logits

# Both learn from at most this many rows.
_MAX_ROWS = 20_000
_MAX_IMAGES = 10_000
# The Gaussianizer stops at this Kolmogorov-Smirnov statistic, or at a slack over the root of the number of rows.
_TARGET_KS_ON_ROWS = 0.03
_TARGET_KS_ON_IMAGES = 0.06
# A network leaves gaps between classes, which a closer fit would fill. A linear map leaves none.
_NETWORK_SLACK = 3.0
_LINEAR_SLACK = 1.5


@dataclass(frozen=True)
class Readout:
    network: Callable[[Inputs], np.ndarray]
    gaussianize: bool
    #: Whether the network is the linear map.
    linear: bool
    #: Whether the table has so many columns that the features of its training rows are unlike those of new rows.
    wide: bool

    def fit(self, fold: Fold, confidence: Confidence | None = None) -> tuple[Gaussianizer | None, Predictor]:
        images = fold.x.ndim > 2
        rows = _MAX_IMAGES if images else _MAX_ROWS
        sample = fold.unweighted(rows)
        features = self.network(sample.x)
        gaussianizer = None
        if self.gaussianize:
            gaussianizer = self._gaussianizer(features, images)
            features = gaussianizer(features)
        classes = fold.response.classes
        if classes is not None:
            predictor = Predictor.of_classes(features, sample.outcomes, len(classes))
            if confidence is not None:
                predictor = predictor.with_confidence(confidence, features, sample.outcomes)
            return gaussianizer, predictor
        sample = fold.with_tails(rows)
        return gaussianizer, _predictor_of_numbers(self._features(sample, gaussianizer), sample)

    def confidence(self, training: Fold, held_out: Fold) -> Confidence:
        """How sure a predictor of classes should be, by how one fares on rows that it was not fitted to."""
        gaussianizer, predictor = self.fit(training)
        logits = predictor.linear_part(self._features(held_out, gaussianizer))
        blind = blind_logits(training.unweighted(_MAX_ROWS).outcomes, logits.shape[1])
        return held_out_confidence(logits, blind, held_out.outcomes)

    def _gaussianizer(self, features: np.ndarray, images: bool) -> Gaussianizer:
        if self.wide:
            # Each class's training rows lie on one point, and new rows fall between those points.
            # Quantiles that were matched on the first would scramble the second.
            return Gaussianizer.only_whitening(features)
        target = _TARGET_KS_ON_IMAGES if images else _TARGET_KS_ON_ROWS
        return Gaussianizer.fit(features, target, _LINEAR_SLACK if self.linear else _NETWORK_SLACK)

    def _features(self, fold: Fold, gaussianizer: Gaussianizer | None) -> np.ndarray:
        features = self.network(fold.x)
        return features if gaussianizer is None else gaussianizer(features)


def _predictor_of_numbers(features: np.ndarray, fold: Fold) -> Predictor:
    if fold.response.tails is None:
        predictor = Predictor.of_numbers(features, fold.outcomes, fold.weights)
    else:
        compressed = fold.y[:].astype(float)
        predictor = Predictor.of_numbers(features, compressed, fold.weights)
        predictor = predictor.with_tails(features, compressed, fold.outcomes, fold.weights)
    return predictor.with_floors(features, fold.response.floors, fold.weights)
