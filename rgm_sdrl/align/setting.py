"""Two clouds under one choice of views, with all that the user knows of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rgm_sdrl.align.labels import by_labels, labels_of
from rgm_sdrl.align.listed_pairs import listed_pairs
from rgm_sdrl.align.shared_columns import shared_pairs
from rgm_sdrl.align.views import View
from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.errors import listed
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
        inferred = [np.zeros((0, 2), int)]
        if listed(inputs.shared):
            inferred.append(shared_pairs(inputs.shared, X, Y, views))
        if inputs.labels_x is not None:
            labels = labels_of(inputs.labels_x, X, len(x), "X"), labels_of(inputs.labels_y, Y, len(y), "Y")
            from_labels = by_labels(x, y, *labels)
            inferred.append(from_labels.pairs)
            x = x.reweighted(from_labels.factors_x)
            y = y.reweighted(from_labels.factors_y)
        pairs = np.concatenate([given, *inferred])
        problem = Problem(x, y, as_costs(aligner.cost, aligner.cost_y), pairs if len(pairs) else None, seed=seed)
        encodings = encoding_x, encoding_y
        return cls(inputs, views, encodings, problem, given, np.concatenate(inferred), aligner.unbalanced)

    @property
    def view_name(self) -> str:
        return " and ".join(dict.fromkeys(view.name for view in self.views))

    def known_partners(self) -> np.ndarray:
        """For each row of X its partner in the first pair that lists it, or -1."""
        rows, places = np.unique(self.listed_pairs[:, 0], return_index=True)
        known = np.full(len(self.problem.x), -1)
        known[rows] = self.listed_pairs[places, 1]
        return known
