"""The sampler's report: its samples beside a Gaussian copula's, judged on held-out rows."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.privacy.policy import Protection
from rgm_sdrl.columns.quantiles import fit_quantile_transforms, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows.linear_start import covariance
from rgm_sdrl.metrics.samples import SAMPLES, detector_auc, nearer_to_training, trained_on
from rgm_sdrl.rows import subsample
from rgm_sdrl.sample import leaks
from rgm_sdrl.sample.calendars import calendar_field
from rgm_sdrl.sample.rules.facts import Facts, as_written
from rgm_sdrl.sample.rules.kinds import Bounded, any_broken
from rgm_sdrl.sample.rules.search import Relations, find_relations

MOST_COLUMNS = 2000
_MOST_CLASSES = 50
_FEWEST_HELD_OUT = 6
_MOST_HELD_OUT = 10_000
# The copula and the distances use at most this many training rows, and cells.
_MOST_TRAINING_ROWS = 20_000
_MOST_TRAINING_CELLS = 10_000_000
_MOST_DIFFERENCES = 30
#: The first three are, in the field's words: a classifier two-sample test (C2ST), train on synthetic and test on real
#: (TSTR), and the share by distance to the closest record (DCR).
_ROWS = [
    *("detector_auc", "trained_on_samples", "nearer_to_training"),
    *("copied_values", "excess_copied_rows", "broken_rules"),
]


def copula_samples(rows: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Each column's own distribution, tied together by one correlation matrix."""
    rng = np.random.default_rng(0)
    columns = fit_quantile_transforms(rows, text)
    root = np.linalg.cholesky(covariance(normal_scores(columns, rows, rng)))
    scores = rng.standard_normal((SAMPLES, len(root))) @ root.T / np.linalg.norm(root, axis=1)
    return np.column_stack([column.cells(values) for column, values in zip(columns, scores.T)])


def _trained_on_samples(samples: np.ndarray, real: np.ndarray, text: np.ndarray, target: int) -> float:
    """NaN where the target cannot be predicted."""
    distinct = len(np.unique(real[:, target]))
    classes = bool(text[target]) or distinct == 2
    if len(text) == 1 or distinct == 1 or (classes and distinct > _MOST_CLASSES):
        return np.nan
    return trained_on(samples, real, text, target, classes)


def _telling_features(table: np.ndarray, facts: Facts, relations: Relations) -> np.ndarray:
    """What trees cannot work out from the columns: remainders, differences, and the weekday and hour of a date."""
    dates = [place for place in facts.quantities if facts.calendar(place)]
    ordered = [tuple(rule.columns) for rule in relations.rules if isinstance(rule, Bounded) and len(rule.columns) == 2]
    pairs = list(dict.fromkeys(tuple(sorted(pair)) for pair in [*combinations(dates, 2), *ordered]))
    features = [formula.remainders(table) for formula in relations.formulas]
    features += [table[:, first] - table[:, second] for first, second in pairs[:_MOST_DIFFERENCES]]
    for place in dates:
        wall = facts.calendar(place).wall_seconds(table[:, place])  # type: ignore[union-attr]
        features += [calendar_field(wall, field) for field in ("weekday", "hour")]
    # To six digits, or trees would tell rows apart by the last bit of a sum.
    return np.column_stack([table, *np.round(features, 6)])


def report(
    encoding: Encoding,
    samples: Data,
    held_out: Data,
    training: Data,
    target: Any,
    kept: Relations,
    protection: Protection | None,
) -> pd.DataFrame:
    """Without the `training` rows there is no copula, and no check for copies.

    The rules are the `kept` ones. For a model that keeps none, they are searched for here.
    """

    def numbers(data: Data, most: float) -> np.ndarray:
        matrix = encoding.numbers(data, "X", "RGMSampler")
        rows = np.random.default_rng(0).permutation(matrix.shape[0])[: int(min(most, matrix.shape[0]))]
        return dense(matrix[np.sort(rows) if most == np.inf else rows]).astype(float)

    real = numbers(held_out, _MOST_HELD_OUT)
    if len(real) < _FEWEST_HELD_OUT:
        raise InputError(f"a report needs at least {_FEWEST_HELD_OUT} held-out rows, not {len(real)}")
    (place,) = [encoding.width - 1] if target is None else encoding.schema.places([target], "the target")
    text = encoding.schema.text

    judged = {"sampler": numbers(samples, np.inf)}
    known = real
    if training is not None:
        known = numbers(training, min(_MOST_TRAINING_ROWS, _MOST_TRAINING_CELLS // encoding.width))
        judged["copula"] = copula_samples(known, text)
    facts = Facts.of(encoding.schema, known)
    relations = kept if any(rule.words for rule in kept.rules) else find_relations(facts, Relations([], []), [])
    real = as_written(real, facts.decimals)
    real_features = _telling_features(real[:SAMPLES], facts, relations)
    is_text = np.pad(text, (0, real_features.shape[1] - len(text)))

    found = pd.DataFrame(np.nan, _ROWS, ["sampler", "copula"])
    for name, rows in judged.items():
        rows = as_written(rows, facts.decimals)
        some = rows[subsample(len(rows), SAMPLES)]
        found.at["detector_auc", name] = detector_auc(_telling_features(some, facts, relations), real_features, is_text)
        found.at["trained_on_samples", name] = _trained_on_samples(some, real, text, place)
        found.at["broken_rules", name] = any_broken([rule for rule in relations.rules if rule.words], rows).mean()
        if training is not None:
            encoded = (encoding.rows(part)[:] for part in (some, known, real))
            found.at["nearer_to_training", name] = nearer_to_training(*encoded)
            found.at["excess_copied_rows", name] = leaks.excess_copied_rows(rows, facts.table, real)
    if training is not None and protection is not None:
        found.at["copied_values", "sampler"] = leaks.copied_values(samples, training, encoding, protection).mean()
    return found
