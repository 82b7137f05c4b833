"""Linear projections of the standardized columns: the base, and those that come from scikit-learn."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn import decomposition
from sklearn.linear_model import LinearRegression

from rgm_sdrl.errors import check_number
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.reducer import Reducer, TrainingSet
from rgm_sdrl.rows import BLOCK_VALUES, Inputs, LazyRows, blocks, dense_sample, subsample
from rgm_sdrl.training.seeds import RandomState


class LinearReducer(Reducer):
    """`directions_` has a column for each feature, and a row for each standardized input."""

    response = "auto"
    saved_attributes = (*Reducer.saved_attributes, "directions_")

    @abstractmethod
    def _directions(self, x: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray: ...

    def _fit_each(self, models: Sequence[Self], data: Sequence[TrainingSet]) -> None:
        for model, (X, y, groups) in zip(models, data):
            fold = Fold.of(X, y, self.response, "columns", dtype=float, groups=groups)
            x = fold.x
            values = fold.y
            if isinstance(x, LazyRows) or isinstance(values, LazyRows):
                x, values = dense_sample(x, values, limit=len(x))
            if len(x) < len(fold.x):
                warnings.warn(
                    f"{type(self).__name__} is fitted on {len(x):,} of {len(fold.x):,} rows, to save memory",
                    stacklevel=2,
                )
            directions = self._directions(x.reshape(len(x), -1), values, fold)
            model.directions_ = fold.encoding.widened(directions.T).T
            model._keep_encoding(fold, model.directions_.shape[1])

    directions_: np.ndarray

    def _features(self, x: Inputs) -> np.ndarray:
        directions = self.encoding_.narrowed(self.directions_.T).T
        width = len(directions)
        parts = [x[rows].reshape(-1, width) @ directions for rows in blocks(len(x), BLOCK_VALUES // width + 1)]
        return np.concatenate(parts)


@dataclass(repr=False, eq=False)
class PCA(LinearReducer):
    n_components: int = 2

    def _directions(self, x: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray:
        count = min(fold.check_components(self.n_components), len(x))
        return decomposition.PCA(count, random_state=0).fit(x).components_.T


@dataclass(repr=False, eq=False)
class SparsePCA(LinearReducer):
    """scikit-learn's sparse PCA, whose directions are fitted on at most `max_rows` rows."""

    n_components: int = 2
    alpha: float = 1.0
    max_rows: int = 5000
    random_state: RandomState = 0

    def _directions(self, x: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray:
        count = fold.check_components(self.n_components)
        alpha = check_number("alpha", self.alpha)
        if x.shape[1] == 1:  # which scikit-learn's solver cannot take
            return np.ones((1, 1))
        model = decomposition.SparsePCA(count, alpha=alpha, method="cd", tol=1e-5, random_state=self.random_state)
        model.fit(x[subsample(len(x), self.max_rows)])
        return np.asarray(model.transform(np.eye(x.shape[1]) + model.mean_))


@dataclass(repr=False, eq=False)
class OLS(LinearReducer):
    """The least-squares prediction from all columns, as the feature."""

    response: str = "auto"

    def _directions(self, x: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray:
        return LinearRegression().fit(x, y).coef_.T
