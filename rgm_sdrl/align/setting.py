"""Two clouds under one choice of views, with all that the user knows of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rgm_sdrl.align.labels import Hints, by_labels, labels_of
from rgm_sdrl.align.listed_pairs import listed_pairs
from rgm_sdrl.align.shared_columns import by_shared_columns, by_shared_features
from rgm_sdrl.align.views import View
from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import listed
from rgm_sdrl.graphs import Graph
from rgm_sdrl.measures.names import as_costs
from rgm_sdrl.rgm import Problem
from rgm_sdrl.rgm.clouds import fit_cloud


@dataclass
class FitInputs:
    """The arguments of the aligner's `fit`."""

    X: Data
    Y: Data
    pairs: Data = None
    weights_x: Data = None
    weights_y: Data = None
    labels_x: Data = None
    labels_y: Data = None
    shared: Any = None


@dataclass
class Setting:
    inputs: FitInputs
    views: list[View]
    encodings: tuple[Encoding, Encoding]
    problem: Problem
    #: The pairs that the user listed, and those that labels or shared columns suggest. The problem has both.
    listed_pairs: np.ndarray
    inferred_pairs: np.ndarray
    #: Whether the groups differ in size, as the user says or as a judge has found.
    unbalanced: bool

    @classmethod
    def of(cls, aligner: Any, inputs: FitInputs, views: list[View], seed: int) -> "Setting":
        X = inputs.X
        Y = inputs.Y
        weights_x = in_order_of(X, inputs.weights_x, "weights_x", "X")
        weights_y = in_order_of(Y, inputs.weights_y, "weights_y", "Y")
        encoding_x, x = fit_cloud(views[0].transform(X, "X"), "X", aligner.scale, views[0].weights(X, weights_x))
        encoding_y, y = fit_cloud(views[1].transform(Y, "Y"), "Y", aligner.scale, views[1].weights(Y, weights_y))

        given = listed_pairs(inputs.pairs, X, Y, len(x), len(y))
        problem = Problem(x, y, as_costs(aligner.cost, aligner.cost_y), given if len(given) else None, seed=seed)
        setting = cls(inputs, views, (encoding_x, encoding_y), problem, given, given[:0], aligner.unbalanced)
        if inputs.shared is not False and listed(inputs.shared):
            setting = setting.sharing(inputs.shared)
        if inputs.labels_x is not None:
            labels = labels_of(inputs.labels_x, X, len(x), "X"), labels_of(inputs.labels_y, Y, len(y), "Y")
            setting = setting._with_hints(by_labels(x, y, *labels))
        if setting.has_graphs and (hints := by_shared_features(X, Y)):
            setting = setting._with_hints(hints)
        return setting

    def _with_hints(self, hints: Hints) -> "Setting":
        inferred = np.concatenate([self.inferred_pairs, hints.pairs])
        problem = replace(self.problem, pairs=np.concatenate([self.listed_pairs, inferred]))
        if hints.factors:
            problem = replace(
                problem, x=problem.x.reweighted(hints.factors[0]), y=problem.y.reweighted(hints.factors[1])
            )
        return replace(self, problem=problem, inferred_pairs=inferred)

    def sharing(self, columns: Any) -> "Setting":
        return self._with_hints(by_shared_columns(columns, self.inputs.X, self.inputs.Y, self.views))

    @property
    def has_graphs(self) -> bool:
        return isinstance(self.inputs.X, Graph) and isinstance(self.inputs.Y, Graph)

    @property
    def schemas(self) -> list[Schema]:
        """Of the raw columns."""
        return [(view.encoding or encoding).schema for view, encoding in zip(self.views, self.encodings)]

    @property
    def view_name(self) -> str:
        return " and ".join(dict.fromkeys(view.name for view in self.views))

    def known_partners(self) -> np.ndarray:
        """For each row of X its partner in the first pair that lists it, or -1."""
        rows, places = np.unique(self.listed_pairs[:, 0], return_index=True)
        known = np.full(len(self.problem.x), -1)
        known[rows] = self.listed_pairs[places, 1]
        return known
