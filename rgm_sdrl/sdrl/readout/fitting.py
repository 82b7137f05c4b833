"""Fits the Gaussianizer and the predictor: to a network's training rows, or to out-of-fold features."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.rows import ROWS_FOR_A_FIT, Inputs
from rgm_sdrl.sdrl.readout.calibration import held_out_confidence
from rgm_sdrl.sdrl.readout.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.readout.predictor import Predictor, blind_logits
from rgm_sdrl.validation.compare import standard_error

_MAX_IMAGES = 10_000
# The Gaussianizer stops at this Kolmogorov-Smirnov statistic, or at a slack over the root of the number of rows.
_TARGET_KS_ON_ROWS = 0.03
_TARGET_KS_ON_IMAGES = 0.06
# The slack is doubled where the features have gaps, which a closer fit would fill.
_SLACK = 1.5
#: The least bandwidth of a predictor on out-of-fold features, which a small head has already made y smooth in.
_BANDWIDTH = 1.0
#: Under a smaller penalty, wide basis functions cancel among the rows, and swing far beyond the outermost ones.
_LEAST_PENALTY = 0.1


def fit_gaussianizer(features: np.ndarray, fold: Fold, has_gaps: bool = True) -> Gaussianizer:
    """The features of a network's training rows have gaps between the classes, into which new rows fall."""
    images = fold.x.ndim > 2
    if has_gaps and not images and fold.widest >= len(fold):
        # Each class's training rows lie on one point. Quantiles that were matched on those would scramble new rows.
        return Gaussianizer.fit(features, close_enough=1)
    target = _TARGET_KS_ON_IMAGES if images else _TARGET_KS_ON_ROWS
    return Gaussianizer.fit(features, target, 2 * _SLACK if has_gaps else _SLACK)


def _rows_a_draw(fold: Fold) -> float:
    """The design effect: how many rows say as much about the commonest class as one independent row does."""
    is_commonest = fold.outcomes == np.bincount(fold.outcomes).argmax()
    if fold.groups is None or is_commonest.all():
        return 1.0
    ratio = standard_error(is_commonest, fold.groups) / standard_error(is_commonest)
    return float(np.clip(ratio**2, 1, len(fold)))


def predictor_of_new_rows(features_of: Callable[[Fold], np.ndarray], fold: Fold) -> Predictor:
    """From features that were learnt without their rows, and so are no better than those of new rows."""
    sample = fold.with_tails(ROWS_FOR_A_FIT)
    if fold.response.classes is None:
        predictor = Predictor.of_numbers(features_of(sample), sample, _BANDWIDTH, _LEAST_PENALTY)
        sample = fold.unweighted(ROWS_FOR_A_FIT)
        return predictor.with_distribution(features_of(sample), sample)
    predictor = Predictor.of_classes(features_of(sample), sample, _rows_a_draw(sample), _BANDWIDTH)
    # With this chance a new row is unlike all of these, so that no class is ever impossible.
    classes = len(fold.response.classes)
    return replace(predictor, by_chance=np.full(classes, 1 / (len(sample) + 1) / classes))


def fit_readout(
    network: Callable[[Inputs], np.ndarray], fold: Fold, gaussianize: bool, sides: tuple[Fold, Fold] | None = None
) -> tuple[Gaussianizer | None, Predictor]:
    """For one network, whose predictor reads the Gaussianized features of its training rows.

    `sides` are the rows that it was trained on and those that it held out. They tell how sure the predictor may be.
    """

    def features_of(part: Fold, gaussianizer: Gaussianizer | None) -> np.ndarray:
        return network(part.x) if gaussianizer is None else gaussianizer(network(part.x))

    rows = _MAX_IMAGES if fold.x.ndim > 2 else ROWS_FOR_A_FIT
    sample = fold.unweighted(rows)
    features = network(sample.x)
    gaussianizer = fit_gaussianizer(features, fold if sides is None else sides[0]) if gaussianize else None
    classes = fold.response.classes
    if classes is None:
        sample = fold.with_tails(rows)
        predictor = Predictor.of_numbers(features_of(sample, gaussianizer), sample)
        if sides is not None:
            predictor = predictor.with_distribution(features_of(sides[1], gaussianizer), sides[1])
        return gaussianizer, predictor

    features = features if gaussianizer is None else gaussianizer(features)
    predictor = Predictor.of_classes(features, sample)
    if sides is not None:
        training, held_out = sides
        unaware_gaussianizer, unaware = fit_readout(network, training, gaussianize)
        logits = unaware.linear_part(features_of(held_out, unaware_gaussianizer))
        blind = blind_logits(training.unweighted(ROWS_FOR_A_FIT).outcomes, len(classes))
        confidence = held_out_confidence(logits, blind, held_out.outcomes)
        predictor = predictor.with_confidence(confidence, features, sample.outcomes)
    return gaussianizer, predictor
