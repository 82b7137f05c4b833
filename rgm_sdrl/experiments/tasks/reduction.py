"""Features of x, judged on held-out rows after standardizing them on the training rows."""

import logging
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from rgm_sdrl.baselines.linear import PCA
from rgm_sdrl.baselines.sliced import SIR
from rgm_sdrl.columns.arrays import dense
from rgm_sdrl.columns.response import Response, holds_classes, response_numbers
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.datasets.records import Labelled
from rgm_sdrl.drawing.views import DRAWN_ROWS
from rgm_sdrl.estimators.reducer import Reducer
from rgm_sdrl.experiments.messages import optional
from rgm_sdrl.experiments.tasks.base import Outcome
from rgm_sdrl.metrics import scores
from rgm_sdrl.metrics.independence import redundancy
from rgm_sdrl.metrics.prediction import boosted_trees, prediction_scores, trivial_guess
from rgm_sdrl.metrics.sufficiency import Rows, information
from rgm_sdrl.rows import MAX_DENSE_VALUES, subsample, take
from rgm_sdrl.sample.report import MOST_CLASSES, MOST_COLUMNS
from rgm_sdrl.sdrl.estimator import SDRL

log = logging.getLogger(__name__)
_JUDGED = ("knn_accuracy", "rmse", "knn_rmse")
#: The quantiles that bound the interval whose `coverage` is reported.
_INTERVAL = np.array([0.05, 0.95])
# With fewer held-out rows, neither sufficiency nor independence can be told from chance.
_FEWEST_ROWS_FOR_CLAIMS = 40


class _Features(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray


def _features_and_scores(model: Any, x_test: Any, y_test: Any) -> tuple[np.ndarray, dict[str, float]]:
    """The scores are those of the model's own predictions, if it makes any. Its network is applied only once."""
    if not isinstance(model, SDRL):
        return np.asarray(model.transform(x_test)), {}
    features, read = model._outputs(model._inputs(x_test))
    y = model.response_.targets(y_test)
    metrics = prediction_scores(model.predictor_(read), y)
    if model.predictor_.distribution is not None:
        low, high = model.predictor_.quantiles(read, _INTERVAL).transpose(2, 0, 1)
        metrics["coverage"] = float(np.mean((low <= y) & (y <= high)))
    return features, metrics


def _judge(model: Any, x: Any, y: Any, x_test: Any, y_test: Any, limit: int) -> tuple[dict[str, float], _Features]:
    """The scores of one fitted model, and its features. `dcor` takes at most `limit` rows."""
    features, metrics = _features_and_scores(model, x_test, y_test)
    both = _Features(np.asarray(model.transform(x)), features)
    known, new = scores.standardized(*both)
    response = getattr(model, "response_", None) or Response.fit(y)
    values = np.asarray(y)
    test_values = np.asarray(y_test)
    if response.classes is not None or (getattr(model, "response", "") == "auto" and holds_classes(y)):
        metrics["knn_accuracy"] = scores.knn_accuracy(
            known, values.ravel().astype(str), new, test_values.ravel().astype(str)
        )
    # In a table, classes that are numbers are often grades, for which an RMSE means something too.
    if response.classes is None or (values.dtype.kind == "f" and len(np.shape(x)) == 2):
        numbers = known, response_numbers(y), new, response_numbers(y_test)
        metrics["rmse"], metrics["knn_rmse"] = scores.linear_rmse(*numbers), scores.knn_rmse(*numbers)
    rows = subsample(len(features), limit)
    metrics["dcor"] = scores.dcor(features[rows], response.encode(y_test)[rows])
    metrics["gaussian_ks"] = scores.gaussian_ks(features)
    metrics["gaussian_energy"], metrics["gaussian_energy_reference"] = scores.gaussian_energy(features)
    return metrics, both


def _claims(model: Any, features: _Features, split: tuple[Any, Any, Any, Any], limit: int) -> dict[str, float]:
    """The SDRL paper's two claims, measured: that the features are independent, and that they are sufficient.

    Sufficiency is judged with at most `limit` training rows, and as many held-out ones.
    """
    x, y, x_test, y_test = split
    response = getattr(model, "response_", None) or Response.fit(y)
    sides = []
    with warnings.catch_warnings(action="ignore"):  # the fit and its scores have given them
        schema = model.encoding_.schema if isinstance(model, Reducer) else Schema.fit(x, "X", images=True)[0]
        for inputs, standard, outcomes in zip((x, x_test), scores.standardized(*features), (y, y_test)):
            rows = subsample(len(standard), limit)
            numbers = schema.numbers(take(inputs, rows), "X", images=np.ndim(x) > 2).reshape(len(rows), -1)
            sides.append(Rows(numbers, standard[rows], response.targets(outcomes)[rows]))
    found = information(*sides)
    metrics = dict(zip(("redundancy", "redundancy_reference"), redundancy(features.held_out)))
    return metrics | {
        "kept_information": found.kept,
        "residual_information": found.residual,
        "residual_information_reference": found.residual_reference,
    }


class Reduction:
    """With several folds, the metrics are means over them. The model and its `_claims` are the first fold's."""

    def __init__(self, estimator: Any, data: Labelled, compare: bool, statistic_rows: int | None = None) -> None:
        self.estimator = estimator
        self.data = data
        self.compare = compare
        self.statistic_rows = statistic_rows or scores.MAX_QUERIES
        self.splits = data.splits()
        self.training_rows = np.shape(self.splits[0][0])[0]

    def fit(self) -> Any:
        training = [split[:2] for split in self.splits]
        if isinstance(self.estimator, Reducer):
            # The loader has already looked for a person's id, unless it was told not to.
            groups = [False if own is None else own for own in self.data.training_groups()]
            self.models = self.estimator._fit_folds([(*part, own) for part, own in zip(training, groups)])
        else:
            self.models = [clone(self.estimator).fit(*part) for part in training]
        return self.models[0]

    def evaluate(self) -> Outcome:
        judged = [_judge(model, *split, self.statistic_rows) for model, split in zip(self.models, self.splits)]
        model = self.models[0]
        features = judged[0][1].held_out
        outcome = Outcome({})
        for name in judged[0][0]:
            values = [metrics.get(name, np.nan) for metrics, _ in judged]
            outcome.metrics[name] = float(np.mean(values))
            if len(values) > 1 and name in _JUDGED:
                outcome.metrics[f"{name}_sd"] = float(np.std(values, ddof=1))
        outcome.metrics["gaussian_ks_reference"] = scores.gaussian_ks_reference(*features.shape)
        if len(features) < _FEWEST_ROWS_FOR_CLAIMS:
            log.info("%d held-out rows are too few to measure independence and sufficiency.", len(features))
        else:
            with optional("The check of independence and sufficiency"):
                outcome.metrics |= _claims(model, judged[0][1], self.splits[0], self.statistic_rows)
        outcome.metrics["n_components"] = features.shape[1]
        if self.compare:
            with optional("The comparison"):
                outcome.metrics |= self._linear_scores(features.shape[1])
            with optional("The comparison with boosted trees"):
                outcome.metrics |= self._yardsticks(outcome.caveats) if isinstance(model, SDRL) else {}
        if getattr(model, "linear_", False):
            outcome.caveats.append("the features come from a linear map: on held-out rows the network did no better")
        rows = subsample(len(features), DRAWN_ROWS)
        y_test = np.asarray(self.splits[0][3])
        drawn = y_test.reshape(len(y_test), -1)[rows, 0]
        outcome.arrays["features"] = features[rows].astype(np.float32)
        outcome.arrays |= (
            {"labels": drawn.astype(str)}
            if "knn_accuracy" in outcome.metrics
            else {"response": response_numbers(self.splits[0][3])[rows, 0]}
        )
        self._add_evolution(outcome, rows)
        return outcome

    def _linear_scores(self, components: int) -> dict[str, float]:
        results: dict[str, float] = {}
        for name, baseline in (("pca", PCA(components)), ("sir", SIR(components))):
            baseline.response = getattr(self.estimator, "response", "auto")
            judged = [_judge(baseline.fit(*split[:2]), *split, self.statistic_rows)[0] for split in self.splits]
            results |= {
                f"{name}_{key}": float(np.mean([fold[key] for fold in judged])) for key in _JUDGED if key in judged[0]
            }
        return results

    def _yardsticks(self, caveats: list[str]) -> dict[str, float]:
        """The trivial guess, and boosted trees on all columns, on the first split."""
        (x, y, x_test, y_test) = self.splits[0]
        encoding = self.models[0].encoding_
        response = self.models[0].response_
        y = response.targets(y)
        y_test = response.targets(y_test)
        classes = len(getattr(self.models[0], "classes_", ()))
        expected = {"guess": trivial_guess(y, len(y_test), classes)}
        if len(encoding.shape) > 1 or encoding.width > MOST_COLUMNS or classes > MOST_CLASSES:
            caveats.append(f"no boosted trees: they take up to {MOST_COLUMNS:,} columns and {MOST_CLASSES} classes")
        else:
            rows = subsample(len(y), MAX_DENSE_VALUES // encoding.width)
            known, new = (dense(encoding.numbers(part)).astype(float) for part in (take(x, rows), x_test))
            expected["trees"] = boosted_trees(known, y[rows], new, classes, encoding.schema.text)
        scored = {name: prediction_scores(values, y_test) for name, values in expected.items()}
        return {f"{name}_{key}": value for name, found in scored.items() for key, value in found.items()}

    def _add_evolution(self, outcome: Outcome, rows: np.ndarray) -> None:
        x, y, x_test, y_test = self.splits[0]
        if self.data.raw is not None:
            raw, raw_test = np.split(self.data.raw, [len(x)])
            outcome.metrics["raw_knn_accuracy"] = scores.knn_accuracy(raw, y, raw_test, y_test)
            outcome.arrays["raw"] = raw_test[rows]
        if snapshots := getattr(self.models[0], "snapshots_", None):
            outcome.arrays["snapshot_steps"] = np.array(list(snapshots))
            outcome.arrays["snapshot_features"] = np.stack(
                [model.transform(take(x_test, rows)) for model in snapshots.values()]
            )
