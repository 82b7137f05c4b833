"""Two clouds: maps between them, and the bounds on their distance."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from rgm_sdrl.align.aligner import RGMAligner
from rgm_sdrl.columns.arrays import dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.drawing.views import DRAWN_ROWS, in_plane
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.tasks.base import Outcome, as_rows
from rgm_sdrl.graphs import Graph
from rgm_sdrl.metrics import scores
from rgm_sdrl.rgm.clouds import gaussian_cloud
from rgm_sdrl.rgm.convex import ConvexRGM
from rgm_sdrl.rgm.gromov import GromovWasserstein
from rgm_sdrl.rgm.objective import EVALUATION_ROWS
from rgm_sdrl.rows import subsample


def _paired_costs(aligner: RGMAligner, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """c_X and c_Y between corresponding points, which agree under an isomorphism."""
    objective = aligner.objective_
    sides = ("x", objective.cost_x, aligner.encoding_x_, x), ("y", objective.cost_y, aligner.encoding_y_, y)
    return {
        f"cost_{name}": cost(torch.from_numpy(encoding.encode(rows))).numpy().ravel()
        for name, cost, encoding, rows in sides
    }


def _refuse_graphs(data: Clouds, method: str) -> None:
    if isinstance(data.x, Graph) or isinstance(data.y, Graph):
        raise InputError(f"{method} takes points, and no graphs or meshes; use method=rgm")


def _in_aligned_space(model: RGMAligner | ConvexRGM, X: Any, Y: Any) -> list[np.ndarray]:
    """x, y, F x and B y, after any preprocessing: where `match` looks, but in the clouds' own scale."""
    of_x = model.encoding_x_
    of_y = model.encoding_y_
    if isinstance(model, ConvexRGM):
        images = np.asarray(model.transform(X)), np.asarray(model.inverse_transform(Y))
    else:
        from_x, from_y = model.embed(X, Y)
        width = of_x.shape[0]
        images = np.asarray(of_y.decode(from_x[:, width:])), np.asarray(of_x.decode(from_y[:, :width]))
        X = model.views_[0].transform(X, "X")
        Y = model.views_[1].transform(Y, "Y")
    return [dense(of_x.numbers(X)).astype(float), dense(of_y.numbers(Y)).astype(float), *images]


class Alignment:
    def __init__(self, estimator: RGMAligner | ConvexRGM, data: Clouds) -> None:
        self.model = estimator
        self.data = data
        self.training_rows = max(data.rows)

    def fit(self) -> Any:
        data = self.data
        if isinstance(self.model, RGMAligner):
            known: dict[str, Any] = {"labels_x": data.labels_x, "labels_y": data.labels_y} if data.use_labels else {}
            return self.model.fit(
                data.x, data.y, data.pairs, data.weights_x, data.weights_y, shared=data.shared, **known
            )
        supervision = (data.pairs, data.weights_x, data.weights_y, data.shared)
        _refuse_graphs(data, "the convex relaxation")
        if data.use_labels or any(part is not None for part in supervision):
            raise InputError("the convex relaxation takes neither pairs nor weights; use method=rgm")
        return self.model.fit(data.x, data.y)

    def evaluate(self) -> Outcome:
        data, model = self.data, self.model
        x, y = (data.x, data.y) if data.x_test is None else (data.x_test, data.y_test)
        x, y, fx, by = _in_aligned_space(model, x, y)
        outcome = self._terms(model, x, fx) if isinstance(model, RGMAligner) else Outcome(dict(model.terms_))
        if data.partners is not None:
            i, j = data.partners.T
            outcome.metrics["foscttm"] = scores.foscttm(x[i], y[j], fx[i], by[j])
        rows_x = subsample(len(x), DRAWN_ROWS)
        rows_y = subsample(len(y), DRAWN_ROWS)
        for name, labels, rows in (("labels_x", data.labels_x, rows_x), ("labels_y", data.labels_y, rows_y)):
            outcome.arrays |= {} if labels is None else {name: labels[rows].astype(str)}
        if data.labels_x is not None and data.labels_y is not None and not data.use_labels:
            i, j = (np.flatnonzero(labels.astype(str) != "") for labels in (data.labels_x, data.labels_y))
            both = (
                scores.knn_accuracy(y[j], data.labels_y[j], fx[i], data.labels_x[i]),
                scores.knn_accuracy(x[i], data.labels_x[i], by[j], data.labels_y[j]),
            )
            outcome.metrics["label_transfer_accuracy"] = sum(both) / 2
        if data.covariance is not None:
            self._add_isomorphism_error(outcome, data.covariance)
        outcome.arrays |= dict(
            zip(
                ("x", "mapped_to_x", "y", "mapped_to_y"),
                in_plane(x[rows_x], by[rows_y]) + in_plane(y[rows_y], fx[rows_x]),
            )
        )
        outcome.arrays["widths"] = np.array([x.shape[1], y.shape[1]])
        return outcome

    def _terms(self, model: RGMAligner, x: np.ndarray, fx: np.ndarray) -> Outcome:
        data = self.data
        outcome = Outcome(
            model.evaluate(data.x, data.y, data.weights_x, data.weights_y), _paired_costs(model, x[:40], fx[:40])
        )
        if self.training_rows > (limit := min(EVALUATION_ROWS, model.objective_.discrepancy.max_rows)):
            outcome.caveats.append(f"the four terms are measured on {limit:,} rows a side")
        evidence = model.diagnosis_.evidence
        outcome.metrics |= {name: evidence[name] for name in ("agreement", "null_agreement") if name in evidence}
        if model.preprocess == "auto" and model.preprocess_ != "none":
            outcome.remarks.append(f"preprocess: {model.preprocess_}")
        # The paper's simulated clouds are symmetric, and any one map is the answer, so no doubt qualifies its tables.
        is_caveat = model.ambiguous_ and data.source != "simulated"
        diagnosis = f"diagnosis {model.diagnosis_}: {model.diagnosis_.reason}"
        (outcome.caveats if is_caveat else outcome.remarks).append(diagnosis)
        if model.n_diverged_:
            outcome.caveats.append(f"{model.n_diverged_} of {model.n_init} restarts diverged, and were dropped")
        return outcome

    def _add_isomorphism_error(self, outcome: Outcome, covariance: np.ndarray) -> None:
        identity = np.eye(len(covariance))
        # The central difference is exact for linear maps, and the linear part of others.
        forward, backward = (
            np.asarray(f(identity) - f(-identity)).T / 2 for f in (self.model.transform, self.model.inverse_transform)
        )
        products = np.stack([forward @ forward.T, backward @ covariance @ backward.T, forward @ backward])
        outcome.metrics["isomorphism_error"] = np.abs(products - [covariance, identity, identity]).max()
        outcome.arrays["products"] = products


class Bounds:
    """A lone cloud is compared with a Gaussian in the plane, as in the paper's MNIST experiment."""

    def __init__(self, estimator: GromovWasserstein, data: Clouds | Labelled, seed: int) -> None:
        self.model = estimator
        self.data = data
        self.seed = seed
        self.training_rows = max(data.rows)

    def fit(self) -> Any:
        if isinstance(self.data, Clouds):
            _refuse_graphs(self.data, "method=gw")
            return self.model.fit(self.data.x, self.data.y)
        rows = as_rows(self.data.x)
        y = Encoding.fit(rows, "columns" if rows is self.data.x else "range").encode(rows)
        return self.model.fit(gaussian_cloud(len(y), 2, self.seed), y)

    def evaluate(self) -> Outcome:
        values = asdict(self.model.bounds_)
        used = max(values.pop("rows"))
        caveats = [f"the bounds are measured on {used:,} rows a side"] if used < self.training_rows else []
        return Outcome({name: value for name, value in values.items() if value is not None}, caveats=caveats)
