"""The base of the estimators that turn x into a few features, guided by y."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding, Scaling
from rgm_sdrl.columns.response import Response
from rgm_sdrl.errors import InputError, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.metrics import scores


@dataclass
class Fold:
    """One training set, encoded by what was fitted on it alone."""

    encoding: Encoding
    response: Response
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, X: Data, y: Data, response: str, scaling: Scaling, dtype: Any = np.float32) -> "Fold":
        encoding = Encoding.fit(X, scaling, mixed=True)
        x = encoding.encode(X, dtype=dtype)
        if len(x) < MIN_ROWS:
            raise InputError(f"X has {len(x)} rows, but at least {MIN_ROWS} are needed")
        fitted = Response.fit(y, len(x), response, standardize=scaling != "none")
        return cls(encoding, fitted, x, fitted.encode(y).astype(dtype))

    def check_components(self, count: Any) -> int:
        if check_count("n_components", count) > (width := self.x[0].size):
            raise InputError(f"n_components={count} is above the input's {width} feature(s); use at most {width}")
        return int(count)


def row_groups(rows: Any) -> np.ndarray:
    """A number for each row, shared by identical rows: a split keeps them together, or its score would leak."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows.reshape(len(rows), -1))
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]


def whitening(x: np.ndarray) -> np.ndarray:
    """W such that x W has identity covariance. It has as many columns as x has rank."""
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(x.T, bias=True)))
    kept = values > 1e-10 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, ABC):
    @abstractmethod
    def _fit_each(self, models: Sequence[Self], data: Sequence[tuple[Data, Data]]) -> None:
        """Fit each of `models`, which share this one's parameters, to its own (X, y)."""

    @abstractmethod
    def _features(self, x: np.ndarray) -> np.ndarray: ...

    def fit(self, X: Data, y: Data = None) -> Self:
        """X holds rows, with text columns as categories, or images; y holds classes or numbers."""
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
        return self._features(self.encoding_.encode(X, "X", type(self).__name__, dtype))

    def score(self, X: Data, y: Data) -> float:
        """The bias-corrected squared distance correlation between the features and y."""
        features = np.asarray(self.transform(X))
        if len(response := self.response_.encode(y)) != len(features):
            raise InputError(f"X has {len(features)} rows, but y has {len(response)}; give one response for each row")
        return scores.dcor(features, response)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.input_tags.three_d_array = True
        return tags
