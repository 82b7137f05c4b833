"""The base of the estimators that turn x into a few features, guided by y."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data, Matrix, normalized_weights, row_groups, to_host
from rgm_sdrl.columns.encoding import Encoding, Scaling
from rgm_sdrl.columns.response import Response, labelled_rows
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.metrics import scores
from rgm_sdrl.rows import Inputs, blocks, subsample, take


@dataclass
class Fold:
    """One training set, encoded by what was fitted on it alone."""

    encoding: Encoding
    response: Response
    x: Inputs
    y: Inputs
    #: Shared by identical rows.
    groups: np.ndarray
    #: The user's rows, as `encoding.numbers` gives them, and the places there of this fold's.
    numbers: Matrix
    places: np.ndarray
    #: They sum to one.
    weights: np.ndarray | None = None

    @classmethod
    def of(
        cls, X: Data, y: Data, response: str, scaling: Scaling, dtype: Any = np.float32, weights: Data = None
    ) -> "Fold":
        schema, numbers = Schema.fit(X, "X", images=True)
        weights = normalized_weights(weights, numbers.shape[0], "sample_weight")
        rows = labelled_rows(y, numbers.shape[0])
        if weights is not None:
            rows = np.flatnonzero(weights) if rows is None else rows[weights[rows] > 0]
            y, weights = (
                take(y if hasattr(y, "iloc") else np.asarray(to_host(y)), rows),
                weights[rows] / weights[rows].sum(),
            )
        numbers = numbers if rows is None else numbers[rows]
        encoding = Encoding.fit_numbers(schema, numbers, scaling, "X", complete=False)
        if numbers.shape[0] < MIN_ROWS:
            raise InputError(f"X has {numbers.shape[0]} rows, but at least {MIN_ROWS} are needed")
        fitted = Response.fit(y, response, standardize=scaling != "none")
        inputs = encoding.rows(numbers, dtype), fitted.encode(y, dtype)
        return cls(encoding, fitted, *inputs, row_groups(numbers), numbers, np.arange(numbers.shape[0]), weights)

    def part(self, rows: np.ndarray) -> "Fold":
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].sum()
        x, y = take(self.x, rows), take(self.y, rows)
        return replace(self, x=x, y=y, groups=self.groups[rows], places=self.places[rows], weights=weights)

    def at_most(self, limit: int) -> "Fold":
        return self if len(self.x) <= limit else self.part(subsample(len(self.x), limit))

    def unweighted(self, limit: int) -> "Fold":
        """At most `limit` rows that follow the weights without needing them."""
        if self.weights is None:
            return self.at_most(limit)
        marks = (np.arange(count := min(limit, 4 * len(self.x))) + 0.5) / count
        rows = np.random.default_rng(0).permutation(np.searchsorted(self.weights.cumsum(), marks))
        return replace(self.part(rows), weights=None)

    def codes(self) -> np.ndarray:
        """The number of each row's class."""
        return np.concatenate([self.y[rows].argmax(1) for rows in blocks(len(self.y), 10_000)])

    @property
    def widest(self) -> int:
        return self.encoding.plain_inputs if self.x.ndim == 2 else math.prod(self.x.shape[1:])

    def check_components(self, count: Any) -> int:
        if check_count("n_components", count) > (width := self.widest):
            raise InputError(f"n_components={count} is above the input's {width} feature(s); use at most {width}")
        return int(count)


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, ABC):
    @abstractmethod
    def _fit_each(self, models: Sequence[Self], data: Sequence[tuple[Data, Data]]) -> None:
        """Fit each of `models`, which share this one's parameters, to its own (X, y)."""

    @abstractmethod
    def _features(self, x: Inputs) -> np.ndarray: ...

    def fit(self, X: Data, y: Data = None) -> Self:
        """X holds rows, which may have text, dates and gaps or be sparse, or images; y holds classes or numbers."""
        self._fit_each([self], [(X, y)])
        return self

    def _fit_folds(self, data: Sequence[tuple[Data, Data]]) -> list[Self]:
        models = [clone(self) for _ in data]
        self._fit_each(models, data)
        return models

    def _adopt(self, fold: Fold, components: int) -> None:
        self.encoding_, self.response_, self.n_components_ = fold.encoding, fold.response, components
        self._describe_input(fold.encoding)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def transform(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        dtype = np.float32 if len(self.encoding_.shape) > 1 else float
        return self._features(self.encoding_.inputs(X, "X", type(self).__name__, dtype))

    def score(self, X: Data, y: Data) -> float:
        """The bias-corrected squared distance correlation between the features and y."""
        features = np.asarray(self.transform(X))
        if (labelled := labelled_rows(y, len(features))) is not None:
            features = features[labelled]
        rows = subsample(len(features), scores.MAX_QUERIES)
        return scores.dcor(features[rows], self.response_.encode(y)[rows])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
