"""One cloud: a sampler and its embedding."""

import json
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.ndimage import median_filter
from sklearn.neighbors import KNeighborsClassifier

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.privacy.blurring import blurred_table
from rgm_sdrl.columns.privacy.extremes import table_without_lone_extremes
from rgm_sdrl.columns.privacy.people import people_counts
from rgm_sdrl.columns.privacy.pooling import POOLED_LABEL
from rgm_sdrl.columns.response import holds_classes
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.datasets.records import Labelled
from rgm_sdrl.drawing.views import DRAWN_ROWS
from rgm_sdrl.experiments.messages import optional
from rgm_sdrl.experiments.tasks.base import Outcome, as_rows
from rgm_sdrl.measures.discrepancies import Energy
from rgm_sdrl.metrics import scores
from rgm_sdrl.rgm.objective import EVALUATION_ROWS
from rgm_sdrl.rows import subsample, take
from rgm_sdrl.sample.grouping import protection_for, sampler_groups, starts_histories
from rgm_sdrl.sample.report import TOTAL
from rgm_sdrl.sample.sampler import PLOTTED_COLUMNS, RGMSampler
from rgm_sdrl.validation.copies import COMMON

_GRID_IMAGES = 64
_DRAWN_PER_CLASS = 125
_ROWS_OF_PAIRED_COSTS = 50
_SHOWN_RULES = 20
_SHOWN_TOTALS = 8
# The model maps a whole embedding back to the real row, so a run stores only the coordinates that it draws.
_DRAWN_COORDINATES = 2


def _remarks(sampler: RGMSampler) -> Iterator[str]:
    """What was replaced, pooled and kept."""
    columns = sampler.columns_
    for name, kind in columns["replaced"][columns["replaced"] != ""].items():
        yield f"replaced: {name}, by a made-up {kind}"
    if sampler.people_:
        names = ", ".join(map(str, sampler.people_))
        yield f"people: told apart by {names}; what fewer than {COMMON} of them have is pooled or blurred"
    for name, count in columns["pooled"][columns["pooled"] > 0].items():
        yield f"pooled: {count:,} rare value(s) of {name}"
    for words in sampler.rules_[:_SHOWN_RULES]:
        yield f"rule: {words}"
    if len(sampler.rules_) > _SHOWN_RULES:
        yield f"rule: and {len(sampler.rules_) - _SHOWN_RULES} more, which the model's rules_ lists"


def _totals_in_words(totals: pd.Series) -> list[str]:
    """Those that are furthest off."""
    worst = totals[(totals - 1).abs().nlargest(_SHOWN_TOTALS).index]
    words = ", ".join(f"{name.removeprefix(TOTAL)} {share:.0%}" for name, share in worst.items())
    return [f"totals, as shares of the real ones: {words}"] if words else []


def _groups(sampler: RGMSampler, data: Labelled) -> Any:
    """The option of `fit`: the data set's column of groups if the sampler can be shown it, and else their numbers."""
    if data.groups is None:
        return False
    column = data.group_column
    table = data.x if data.with_ids is None else data.with_ids[0]
    if column is None or column not in table:
        return data.training_groups()[0]
    return column if column in data.named_ids or starts_histories(table[column], sampler.protect) else False


class Sampling:
    def __init__(
        self,
        estimator: RGMSampler,
        data: Labelled,
        report: bool = False,
        target: Any = None,
        statistic_rows: int | None = None,
    ) -> None:
        self.report = report
        self.statistic_rows = statistic_rows or EVALUATION_ROWS
        self.target = target
        is_open = estimator.model == "auto" and estimator.network is None and estimator.discrepancy is None
        if is_open and len(np.shape(data.x)) > 2:  # the sampler sees flat rows, and its flow is for tables
            estimator.set_params(model="networks")
        x, self.y, x_test, self.y_test = data.splits()[0]
        if data.with_ids is not None and estimator.protect is not False:
            x, x_test = data.with_ids
            chosen = estimator.protect if isinstance(estimator.protect, Mapping) else {}
            estimator.set_params(protect={**dict.fromkeys(data.named_ids, True), **chosen} or estimator.protect)
        self.groups = False if len(np.shape(x)) > 2 else _groups(estimator, data)
        if isinstance(self.groups, str) and self.groups not in x and data.with_ids:  # a public table has no other ids
            kept = [name for name in data.with_ids[0] if name == self.groups or name in x]
            x, x_test = (part[kept] for part in data.with_ids)
        self.model = estimator
        self.image_shape = np.shape(x)[1:] if len(np.shape(x)) > 2 else None
        self.training_rows = np.shape(x)[0]
        self.x, self.x_test = as_rows(x), as_rows(x_test)

    def fit(self) -> Any:
        return self.model.fit(self.x, groups=self.groups)

    def _shown_test_rows(self) -> tuple[Matrix, np.ndarray | None]:
        """The test rows' numbers as a run's files may hold them, and the person of each training row.

        Even in sorted columns, one person's values would be tied together by how often they repeat.
        """
        numbers = self.model.encoding_.numbers(self.x_test)
        if self.model.protect is False or self.image_shape or not isinstance(numbers, np.ndarray):
            return numbers, None
        stack = pd.concat if isinstance(self.x, pd.DataFrame) else np.vstack
        rows = stack([self.x, self.x_test])
        groups = sampler_groups(rows, self.groups, self.model.protect) if np.ndim(self.groups) == 0 else None
        protection = protection_for(rows, self.model.protect, groups)
        assert protection is not None
        with warnings.catch_warnings(action="ignore"):  # the fit has given them
            schema, _, people = Schema.fit_with_people(rows, "X", protection=protection)
        owners = people.of_each(~schema.text & protection.private_columns(schema.labels))
        shown = blurred_table(self.model.encoding_.numbers(rows), owners, seed=0)[self.training_rows :]
        return shown, take(people.of_rows, slice(self.training_rows))

    def evaluate(self) -> Outcome:
        model = self.model
        outcome = Outcome(model.evaluate(self.x, self.statistic_rows), remarks=list(_remarks(model)))
        if self.training_rows > (limit := model.evaluated_rows(self.statistic_rows)):
            outcome.caveats.append(f"the four terms are measured on {limit:,} rows a side")
        samples = model.sample(DRAWN_ROWS, random_state=0)
        test = self.x_test
        shown, people = self._shown_test_rows()
        drawn = subsample(test.shape[0], DRAWN_ROWS)
        training = take(self.x, subsample(self.training_rows, DRAWN_ROWS))
        for name, rows in (("sample_energy", samples), ("sample_energy_reference", training)):
            clouds = (torch.from_numpy(model.encoding_.encode(part)) for part in (rows, take(test, drawn)))
            outcome.metrics[name] = Energy()(*clouds).item()
        costs = model.model_.paired_costs(shown[drawn[:_ROWS_OF_PAIRED_COSTS]])
        outcome.arrays |= {"cost_x": costs[0].ravel(), "cost_y": costs[1].ravel()}
        if self.y is not None and holds_classes(self.y):
            labels = np.asarray(self.y).astype(str)
            test_labels = np.asarray(self.y_test).astype(str)
            outcome.metrics["knn_accuracy"] = scores.knn_accuracy(
                model.transform(self.x), labels, model.transform(test), test_labels
            )
            outcome.metrics["min_class_share"] = self._least_share(samples, labels)
            drawn = np.concatenate(
                [np.flatnonzero(test_labels == label)[:_DRAWN_PER_CLASS] for label in np.unique(labels)]
            )
            classes, codes = np.unique(labels, return_inverse=True)
            is_common = people_counts(codes.ravel(), people) >= COMMON
            is_shown = np.isin(test_labels, classes[is_common]) | (model.protect is False)
            outcome.arrays["labels"] = np.where(is_shown, test_labels, POOLED_LABEL)[drawn]
        outcome.arrays["embedding"] = model.model_.transform(shown[drawn])[:, :_DRAWN_COORDINATES]
        outcome.arrays |= self._images(test) if self.image_shape else self._columns(samples, shown)
        if self.image_shape:
            outcome.metrics |= {"speckle": self._speckle(samples), "speckle_reference": self._speckle(training)}
        elif self.report:
            with optional("The sampler's report"):
                report = model.report(test, self.target)
                is_total = report.index.str.startswith(TOTAL)
                outcome.remarks += _totals_in_words(report["sampler"][is_total])
                report = report[~is_total]
                copula = report["copula"].dropna().filter(regex="(?<!_among_real)$").add_prefix("copula_")
                outcome.metrics |= report["sampler"].to_dict() | copula.to_dict()
                outcome.arrays["report"] = report.to_numpy()
        if "round_trip" in outcome.metrics:
            outcome.caveats.append("our departure: the loss has a round-trip term")
        return outcome

    def _speckle(self, rows: np.ndarray) -> float:
        """The mean gap between a pixel and the median of its 3 x 3 block, as a share of the data's range."""
        images = rows[:500].reshape(-1, *self.image_shape or ()).astype(float)
        return float(np.abs(images - median_filter(images, (1, 1, 3, 3))).mean() / np.ptp(self.x_test))

    def _least_share(self, samples: Any, labels: np.ndarray) -> float:
        """The rarest class's share of the samples, each judged by its nearest real row."""
        rows = subsample(len(labels), self.statistic_rows)
        encode = self.model.encoding_.encode
        judged = KNeighborsClassifier(1).fit(encode(take(self.x, rows)), labels[rows]).predict(encode(samples))
        return min(np.mean(judged == label) for label in np.unique(labels))

    def _images(self, test: np.ndarray) -> dict[str, np.ndarray]:
        def pictures(rows: np.ndarray) -> np.ndarray:
            shades = (rows - test.min().item()) / np.ptp(test).item()
            return (255 * shades.clip(0, 1)).astype(np.uint8).reshape(-1, *self.image_shape or ())

        arrays = {
            "sample_images": pictures(self.model.sample(_GRID_IMAGES, 0)),
            "real_images": pictures(test[subsample(len(test), _GRID_IMAGES)]),
        }
        if snapshots := self.model.snapshots_:
            arrays["snapshot_steps"] = np.array(list(snapshots))
            arrays["snapshot_images"] = np.stack(
                [pictures(model.sample(_GRID_IMAGES, 0)) for model in snapshots.values()]
            )
        return arrays

    def _columns(self, samples: Any, shown: Matrix) -> dict[str, np.ndarray]:
        encoding = self.model.encoding_
        names = encoding.names or [f"column{index + 1}" for index in range(encoding.width)]
        parts = {"sample_rows": encoding.numbers(samples), "real_rows": shown[subsample(shown.shape[0], DRAWN_ROWS)]}
        arrays = {key: dense(part[:, :PLOTTED_COLUMNS]) for key, part in parts.items()}
        if self.model.protect is not False:  # histograms need neither whole rows nor their extremes
            real = arrays["real_rows"].astype(float)
            real = table_without_lone_extremes(real, encoding.schema.text[:PLOTTED_COLUMNS])
            arrays["real_rows"] = np.sort(real, axis=0)
        ticks = json.dumps(encoding.schema.ticks(arrays["real_rows"]))
        return arrays | {"columns": np.array(names[:PLOTTED_COLUMNS], str), "ticks": np.array([ticks])}
