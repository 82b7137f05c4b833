"""The sampler's report: its samples beside a Gaussian copula's, judged on held-out rows."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, dense
from rgm_sdrl.columns.privacy.policy import Protection
from rgm_sdrl.columns.quantiles import fit_quantile_transforms, normal_scores
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.columns.statistics import row_blocks
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows.linear_start import covariance
from rgm_sdrl.metrics.samples import SAMPLES, detector_auc, nearer_to_training, trained_on
from rgm_sdrl.rows import ROWS_FOR_A_FIT, subsample, take
from rgm_sdrl.sample import leaks
from rgm_sdrl.sample.calendars import calendar_field
from rgm_sdrl.sample.flow_model import FlowModel
from rgm_sdrl.sample.histories.model import HistoryModel
from rgm_sdrl.sample.model import SamplerModel
from rgm_sdrl.sample.people_report import history_features, match_rates
from rgm_sdrl.sample.rules.facts import Facts, as_written
from rgm_sdrl.sample.rules.kinds import Bounded, any_broken
from rgm_sdrl.sample.rules.search import Relations, find_relations

MOST_COLUMNS = 2000
MOST_CLASSES = 50
FEWEST_HELD_OUT = 6
_MOST_HELD_OUT = 10_000
# The copula and the distances use at most this many cells of the training rows.
_MOST_TRAINING_CELLS = 10_000_000
_MOST_DIFFERENCES = 30
#: A column whose mean is a smaller share of its deviation adds up to little but noise.
_LEAST_MEAN = 0.1
TOTAL = "total of "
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
    if len(text) == 1 or distinct == 1 or (classes and distinct > MOST_CLASSES):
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


class Rows(NamedTuple):
    """A user's table, or its numbers; and each row's person, if people have several."""

    data: Data
    people: np.ndarray | None

    def part(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(take(self.data, rows), take(self.people, rows))

    def at_most(self, count: float) -> "Rows":
        """In a random order, and dense."""
        rows = self.part(np.random.default_rng(0).permutation(self.data.shape[0])[: int(count)])
        return rows._replace(data=dense(rows.data).astype(float))


def _totals(samples: Rows, real: Rows, schema: Schema, by_person: bool) -> dict[str, float]:
    """Of each column of numbers, as a share of what as many real rows, or people, add up to."""

    def per_head(rows: Rows) -> np.ndarray:
        heads = len(np.unique(rows.people)) if by_person and rows.people is not None else rows.data.shape[0]
        return np.sum([np.nansum(block, axis=0) for _, block in row_blocks(rows.data)], axis=0) / heads

    sampled, expected = per_head(samples), per_head(real)
    some = np.nan_to_num(real.at_most(SAMPLES).data)
    has_total = np.abs(some.mean(0)) > _LEAST_MEAN * some.std(0)
    places = [place for place in np.flatnonzero(has_total).tolist() if schema.codec(place).kind == "number"]
    return {f"{TOTAL}{schema.label(place)}": sampled[place] / expected[place] for place in places}


def _history_auc(samples: Rows, real: Rows, text: np.ndarray, time: int | None) -> float:
    assert samples.people is not None and real.people is not None
    sampled, is_text = history_features(samples.data, samples.people, text, time)
    held_out, _ = history_features(real.data, real.people, text, time)
    return detector_auc(sampled, held_out, is_text) if min(len(sampled), len(held_out)) >= FEWEST_HELD_OUT else np.nan


def report(
    model: SamplerModel,
    samples: Rows,
    held_out: Rows,
    training: Rows | None,
    target: Any,
    protection: Protection | None,
) -> pd.DataFrame:
    """Without the `training` rows there is no copula, and no check for copies.

    The rules are the model's. For one that keeps none, they are searched for here.
    """
    encoding = model.encoding
    schema = encoding.schema

    def numbers(rows: Rows) -> Rows:
        return rows._replace(data=encoding.numbers(rows.data, "X", "RGMSampler"))

    all_held_out = numbers(held_out)
    real = all_held_out.at_most(_MOST_HELD_OUT)
    if len(real.data) < FEWEST_HELD_OUT:
        raise InputError(f"a report needs at least {FEWEST_HELD_OUT} held-out rows, not {len(real.data)}")
    (place,) = [encoding.width - 1] if target is None else schema.places([target], "the target")
    text = schema.text

    sampled = numbers(samples)
    judged = {"sampler": sampled._replace(data=dense(sampled.data).astype(float))}
    all_known = all_held_out if training is None else numbers(training)
    known = all_known.at_most(min(ROWS_FOR_A_FIT, _MOST_TRAINING_CELLS // encoding.width)).data
    if training is not None:
        people = None if sampled.people is None else np.resize(np.sort(sampled.people), SAMPLES)
        judged["copula"] = Rows(copula_samples(known, text), people)
    facts = Facts.of(schema, known)
    relations = Relations([], [])
    if isinstance(model, FlowModel):
        relations = Relations(model.rules, list(model.parts.formulas.values()))
    if not any(rule.words for rule in relations.rules):
        relations = find_relations(facts, Relations([], []), [])
    real = real._replace(data=as_written(real.data, facts.decimals))
    real_features = _telling_features(real.data[:SAMPLES], facts, relations)
    is_text = np.pad(text, (0, real_features.shape[1] - len(text)))
    by_person = sampled.people is not None and real.people is not None

    found: dict[str, dict[str, float]] = {name: dict.fromkeys(_ROWS, np.nan) for name in ("sampler", "copula")}
    for name, rows in judged.items():
        scores = found[name]
        rows = rows._replace(data=as_written(rows.data, facts.decimals))
        some = rows.part(subsample(len(rows.data), SAMPLES))
        features = _telling_features(some.data, facts, relations)
        people_of_sides = some.people, take(real.people, slice(SAMPLES))
        scores["detector_auc"] = detector_auc(features, real_features, is_text, people_of_sides)
        scores["trained_on_samples"] = _trained_on_samples(some.data, real.data, text, place)
        scores["broken_rules"] = any_broken([rule for rule in relations.rules if rule.words], rows.data).mean()
        if isinstance(model, HistoryModel) and by_person:
            scores["row_detector_auc"] = scores["detector_auc"]
            scores["detector_auc"] = _history_auc(rows, all_held_out, text, model.time)
        if training is not None:
            encoded = (encoding.rows(part)[:] for part in (some.data, known, real.data))
            scores["nearer_to_training"] = nearer_to_training(*encoded)
            scores["excess_copied_rows"] = leaks.excess_copied_rows(rows.data, facts.table, real.data)
        if training is not None and all_known.people is not None:
            scores |= match_rates(*rows, all_known.data, all_known.people, schema)
        scores |= _totals(rows, all_known, schema, by_person and all_known.people is not None)
    if training is not None and protection is not None:
        found["sampler"]["copied_values"] = leaks.copied_values(
            samples.data, training.data, encoding, protection
        ).mean()
    return pd.DataFrame(found, list(found["sampler"]))
