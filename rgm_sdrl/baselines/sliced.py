"""Sliced inverse regression (Li 1991) and the sliced average variance estimate (Cook and Weisberg 1991)."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.extmath import randomized_svd

from rgm_sdrl.baselines.linear import LinearReducer
from rgm_sdrl.errors import UnusedOptionError, check_count
from rgm_sdrl.estimators.fold import Fold

_DEFAULT_SLICES = 10
# A table with more columns than rows keeps one principal axis for this many rows, up to a limit.
_ROWS_PER_AXIS = 4
_MAX_AXES = 100
# A direction with less than this share of the largest variance holds only rounding.
_VARIANCE_FLOOR = 1e-10


def whitening(x: np.ndarray) -> np.ndarray:
    """W such that x W has identity covariance. It has as many columns as x has rank.

    With more columns than rows any slices could be told apart, so only the leading axes are kept.
    """
    if x.shape[1] > len(x):
        _, spreads, axes = randomized_svd(x - x.mean(0), min(len(x) // _ROWS_PER_AXIS + 1, _MAX_AXES), random_state=0)
        values = spreads**2 / len(x)
        vectors = axes.T
    else:
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(x.T, bias=True)))
    kept = values > _VARIANCE_FLOOR * values.max()
    return vectors[:, kept] / np.sqrt(values[kept])


def slice_numbers(values: np.ndarray, count: int) -> np.ndarray:
    """Slices of near-equal size. Tied values share a slice, so the order of the rows cannot matter."""
    distinct, numbers = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return numbers
    return ((rankdata(values) - 0.5) * count / len(values)).astype(int)


@dataclass(repr=False, eq=False)
class _Sliced(LinearReducer):
    n_components: int = 2
    n_slices: int = _DEFAULT_SLICES
    response: str = "auto"

    @abstractmethod
    def _slice_matrix(self, whitened: np.ndarray) -> np.ndarray: ...

    def _slicings(self, y: np.ndarray, fold: Fold) -> list[np.ndarray]:
        """Each row's slice. Several responses are sliced one at a time, and their matrices added."""
        slices = check_count("n_slices", self.n_slices, 2)
        if fold.response.classes is None:
            return [slice_numbers(column, slices) for column in y.T]
        if slices != _DEFAULT_SLICES:
            raise UnusedOptionError(
                f"{type(self).__name__} does not use n_slices, since y holds classes and each is a slice; "
                "leave it out, or set response='numbers'"
            )
        return [y.argmax(1)]

    def _directions(self, x: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray:
        count = fold.check_components(self.n_components)
        slicings = self._slicings(y, fold)
        whiten = whitening(x)
        whitened = (x - x.mean(0)) @ whiten
        matrix = sum(
            np.mean(numbers == number) * self._slice_matrix(whitened[numbers == number])
            for numbers in slicings
            for number in np.unique(numbers)
        )
        directions = whiten @ np.linalg.eigh(matrix)[1][:, ::-1][:, :count]
        directions *= np.sign(directions[np.abs(directions).argmax(0), np.arange(directions.shape[1])])
        return np.pad(directions, ((0, 0), (0, count - directions.shape[1])))  # beyond the data's rank


class SIR(_Sliced):
    """Sliced inverse regression (Li 1991): the directions along which the mean of x moves most with y.

    For whitened x, they are the leading eigenvectors of

        sum over slices of share * mean(x | slice) mean(x | slice)'

    Parameters:
        n_components (int): The number of directions.
        n_slices (int): The number of slices of a numeric y. For classes leave it out, since each is a slice.
        response (str): "classes", "numbers" or "auto".

    Attributes:
        directions_ (ndarray): A column for each feature, and a row for each standardized input.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(500, 3))
        >>> np.abs(SIR(n_components=1).fit(X, X[:, 1] ** 3).directions_).argmax().item()
        1
    """

    def _slice_matrix(self, whitened: np.ndarray) -> np.ndarray:
        mean = whitened.mean(0)
        return np.outer(mean, mean)


class SAVE(_Sliced):
    """Sliced average variance estimation (Cook and Weisberg 1991): it sees a symmetric dependence, as SIR cannot.

    For whitened x, its directions are the leading eigenvectors of

        sum over slices of share * (I - cov(x | slice))^2

    Parameters:
        n_components (int): The number of directions.
        n_slices (int): The number of slices of a numeric y. For classes leave it out, since each is a slice.
        response (str): "classes", "numbers" or "auto".

    Attributes:
        directions_ (ndarray): A column for each feature, and a row for each standardized input.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(500, 3))
        >>> np.abs(SAVE(n_components=1).fit(X, X[:, 1] ** 2).directions_).argmax().item()
        1
    """

    def _slice_matrix(self, whitened: np.ndarray) -> np.ndarray:
        identity = np.eye(whitened.shape[1])
        change = identity - np.atleast_2d(np.cov(whitened.T)) if len(whitened) > 1 else 0 * identity
        return change @ change
