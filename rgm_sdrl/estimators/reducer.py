"""The base of the estimators that turn x into a few features, guided by y."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data, normalized_weights
from rgm_sdrl.columns.response import labelled_rows
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.metrics import scores
from rgm_sdrl.rows import Inputs, subsample, systematic_sample


class TrainingSet(NamedTuple):
    """The arguments of `fit`."""

    X: Data
    y: Data
    groups: Data = None


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, ABC):
    saved_attributes: ClassVar[tuple[str, ...]] = ("encoding_", "response_", "n_components_")

    @abstractmethod
    def _fit_each(self, models: Sequence[Self], data: Sequence[TrainingSet]) -> None:
        """Fit each of `models`, which share this one's parameters, to its own data."""

    @abstractmethod
    def _features(self, x: Inputs) -> np.ndarray: ...

    def fit(self, X: Data, y: Data = None, *, groups: Data = None) -> Self:
        """X holds images, or rows (sparse, or with text, dates and missing values); y holds classes or numbers.

        `groups` is as in `SDRL.fit`. This method holds no rows out, but a column that it names is no feature.
        """
        self._fit_each([self], [TrainingSet(X, y, groups)])
        return self

    def _fit_folds(self, data: Sequence[tuple[Data, ...]]) -> list[Self]:
        models = [clone(self) for _ in data]
        self._fit_each(models, [TrainingSet(*each) for each in data])
        return models

    def _keep_encoding(self, fold: Fold, components: int) -> None:
        self.encoding_ = fold.encoding
        self.response_ = fold.response
        self.n_components_ = components

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _inputs(self, X: Data) -> Inputs:
        check_is_fitted(self)
        dtype = np.float32 if len(self.encoding_.shape) > 1 else float
        return self.encoding_.inputs(X, "X", type(self).__name__, dtype)

    def transform(self, X: Data) -> np.ndarray:
        return self._features(self._inputs(X))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The bias-corrected squared distance correlation between the features and y.

        With `sample_weight`, that of a resample which follows the weights.
        """
        features = np.asarray(self.transform(X))
        y = in_order_of(X, y, "y")
        weights = normalized_weights(in_order_of(X, sample_weight, "sample_weight"), len(features), "sample_weight")
        labelled = labelled_rows(y, len(features))
        if labelled is None:
            labelled = np.arange(len(features))
        if weights is None:
            rows = subsample(len(labelled), scores.MAX_QUERIES)
        else:
            weights = weights[labelled] / weights[labelled].sum()
            rows = systematic_sample(weights, min(int(np.count_nonzero(weights)), scores.MAX_QUERIES))
        return scores.dcor(features[labelled][rows], self.response_.encode(y)[rows])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
