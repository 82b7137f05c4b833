"""Two clouds under one choice of views, with all that the user knows of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rgm_sdrl.align import supervision
from rgm_sdrl.align.null import Null
from rgm_sdrl.align.scoring import Scorer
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
    pairs: Data
    weights_x: Data
    weights_y: Data
    labels_x: Data
    labels_y: Data
    shared: Any


@dataclass
class Setting:
    views: list[View]
    encodings: tuple[Encoding, Encoding]
    problem: Problem
    #: The pairs that the user listed. They come first among the problem's, which may have more from labels or columns.
    listed_pairs: np.ndarray

    @classmethod
    def of(cls, aligner: Any, inputs: FitInputs, views: list[View], seed: int) -> "Setting":
        X = inputs.X
        Y = inputs.Y
        weights_x = in_order_of(X, inputs.weights_x, "weights_x", "X")
        weights_y = in_order_of(Y, inputs.weights_y, "weights_y", "Y")
        encoding_x, x = fit_cloud(views[0].transform(X, "X"), "X", aligner.scale, views[0].weights(X, weights_x))
        encoding_y, y = fit_cloud(views[1].transform(Y, "Y"), "Y", aligner.scale, views[1].weights(Y, weights_y))

        known = [supervision.listed_pairs(inputs.pairs, X, Y, len(x), len(y))]
        if listed(inputs.shared):
            known.append(supervision.shared_pairs(inputs.shared, X, Y, views))
        if inputs.labels_x is not None:
            labels_x = supervision.labels_of(inputs.labels_x, X, len(x), "X")
            labels_y = supervision.labels_of(inputs.labels_y, Y, len(y), "Y")
            from_labels = supervision.by_labels(x, y, labels_x, labels_y)
            known.append(from_labels.pairs)
            x = x.reweighted(from_labels.factors_x)
            y = y.reweighted(from_labels.factors_y)
        found = [part for part in known if part is not None]
        pairs = np.concatenate(found) if found else None
        problem = Problem(x, y, as_costs(aligner.cost, aligner.cost_y), pairs, seed=seed)
        return cls(views, (encoding_x, encoding_y), problem, np.zeros((0, 2), int) if known[0] is None else known[0])

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.problem)

    @cached_property
    def null(self) -> Null:
        return Null(self.scorer)
