"""A training set for the estimators that reduce x, guided by y."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rgm_sdrl.columns.arrays import Data, Matrix, normalized_weights
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.privacy.policy import Protection, ProtectLike
from rgm_sdrl.columns.response import Response, labelled_rows
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_count
from rgm_sdrl.host import to_host
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.rows import Inputs, subsample, systematic_sample, take
from rgm_sdrl.validation.copies import row_codes
from rgm_sdrl.validation.splits import split

MOST_HELD_OUT = 3000
# A weighted fold is resampled to at most this many times its rows.
_MOST_REPEATS = 4


@dataclass
class Fold:
    """One training set, encoded by what was fitted on it alone."""

    encoding: Encoding
    response: Response
    x: Inputs
    y: Inputs
    #: What a predictor is fitted to: the classes' numbers, or y standardized with its tails intact.
    outcomes: np.ndarray
    #: The user's rows, as `encoding.numbers` gives them, and the places there of this fold's.
    numbers: Matrix
    places: np.ndarray
    #: They sum to one.
    weights: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        X: Data,
        y: Data,
        response: str,
        scaling: Scaling,
        dtype: Any = np.float32,
        weights: Data = None,
        protect: ProtectLike = True,
    ) -> "Fold":
        """Rows without a response, or with a weight of zero, are left out."""
        schema, numbers = Schema.fit(X, "X", images=True, protection=Protection.of(protect, gives_rows=False))
        y = in_order_of(X, y, "y")
        weights = normalized_weights(in_order_of(X, weights, "sample_weight"), numbers.shape[0], "sample_weight")
        rows = labelled_rows(y, numbers.shape[0])
        if weights is not None:
            rows = np.flatnonzero(weights) if rows is None else rows[weights[rows] > 0]
            y = take(y if hasattr(y, "iloc") else np.asarray(to_host(y)), rows)
            weights = weights[rows] / weights[rows].sum()
        if rows is not None:
            numbers = numbers[rows]

        encoding = Encoding.fit_numbers(schema, numbers, scaling, "X", complete=False)
        if numbers.shape[0] < MIN_ROWS:
            raise InputError(f"X has {numbers.shape[0]} rows, but at least {MIN_ROWS} are needed")
        fitted = Response.fit(y, response, standardize=scaling != "none")
        x = encoding.rows(numbers, dtype)
        places = np.arange(numbers.shape[0])
        return cls(encoding, fitted, x, fitted.encode(y, dtype), fitted.to_predict(y), numbers, places, weights)

    def __len__(self) -> int:
        return len(self.places)

    def part(self, rows: np.ndarray) -> "Fold":
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].sum()
        return replace(
            self,
            x=take(self.x, rows),
            y=take(self.y, rows),
            outcomes=self.outcomes[rows],
            places=self.places[rows],
            weights=weights,
        )

    def at_most(self, limit: int) -> "Fold":
        return self if len(self) <= limit else self.part(subsample(len(self), limit))

    def unweighted(self, limit: int) -> "Fold":
        """At most `limit` rows that follow the weights without needing them."""
        if self.weights is None:
            return self.at_most(limit)
        rows = systematic_sample(self.weights, min(limit, _MOST_REPEATS * len(self)))
        return replace(self.part(rows), weights=None)

    def with_tails(self, limit: int) -> "Fold":
        """About `limit` rows, weighted to stand for all. The further out its numeric y, the likelier a row is kept."""
        if len(self) <= limit:
            return self
        weights = np.full(len(self), 1 / len(self)) if self.weights is None else self.weights
        deviations = np.abs(self.outcomes - weights @ self.outcomes).sum(1)
        importance = weights * (1 + deviations / (weights @ deviations))
        chances = np.minimum(limit * importance / importance.sum(), 1)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chances)
        return replace(self, weights=weights / chances).part(rows)

    def split(self, fraction: float, seed: int) -> tuple["Fold", "Fold"] | None:
        """A training part and a held-out part in random order, or None if there are too few rows for both."""
        if fraction == 0:
            return None
        numbers = self.numbers if len(self) == self.numbers.shape[0] else self.numbers[self.places]
        text_columns = np.flatnonzero(self.encoding.schema.text) if self.encoding.schema.codecs else ()
        sides = split(
            row_codes(numbers, self.outcomes),
            fraction,
            seed,
            at_least=MIN_ROWS,
            at_most=MOST_HELD_OUT,
            categories=[numbers[:, column] for column in text_columns],
            classes=None if self.response.classes is None else self.outcomes,
        )
        if sides is None:
            return None
        training, held_out = sides
        held_out = np.random.default_rng(seed).permutation(held_out)[:MOST_HELD_OUT]
        return self.part(training), self.part(held_out).unweighted(MOST_HELD_OUT)

    @property
    def minority_rows(self) -> int:
        """Of a fold of classes: the number of rows outside the largest one."""
        return len(self) - int(np.bincount(self.outcomes).max())

    @property
    def widest(self) -> int:
        """The number of inputs, without any bins."""
        return self.encoding.plain_inputs if self.x.ndim == 2 else math.prod(self.x.shape[1:])

    def check_components(self, count: Any) -> int:
        if check_count("n_components", count) > self.widest:
            raise InputError(
                f"n_components={count} is above the input's {self.widest} feature(s); use at most {self.widest}"
            )
        return int(count)
