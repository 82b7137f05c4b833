"""Views of a cloud: small transformers from a user's rows to the points whose shape is aligned."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from rgm_sdrl.columns.arrays import Data, Matrix, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_choice, listed
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import blocks, subsample

#: Counts are cut to this many of the most variable genes, and those to this many principal components.
_GENES = 2000
_COMPONENTS = 30
_FITTING_ROWS = 10_000
#: Of sparse data, this many rows are enough to check the columns.
_CHECKED_ROWS = 1000
_ROWS_A_BLOCK = 5000
_COUNTS_A_ROW = 10_000


def _check_counts(entries: np.ndarray, name: str) -> None:
    """Some fractions pass, as from reads that are shared among genes. Logged or normalized values are nearly all so."""
    needs = f"preprocess='counts' needs raw counts, but {name} has"
    if (entries < 0).any():
        raise InputError(f"{needs} negative values; use 'rows'")
    fractions = entries[~np.isclose(entries, entries.round(), atol=0)]
    if 2 * len(fractions) > np.count_nonzero(entries):
        raise InputError(
            f"{needs} mostly fractions, such as {fractions[0]:.4g}, as if logged or normalized; "
            "give the raw counts (rounded, if they are estimates), or use 'rows'"
        )


def log_normalized(counts: Matrix, name: str = "X") -> Matrix:
    """log(1 + counts per 10,000 of the row's total), sparse."""
    values = sparse.csr_array(counts, dtype=np.float32, copy=True)
    _check_counts(values.data, name)
    values = normalize(values, "l1", copy=False)
    np.log1p(values.data * _COUNTS_A_ROW, out=values.data)
    return values


def _checking_encoding(schema: Schema, numbers: Matrix, name: str) -> Encoding:
    """One that only matches and checks the columns of raw rows."""
    checked = numbers[subsample(numbers.shape[0], _CHECKED_ROWS)] if sparse.issparse(numbers) else numbers
    return Encoding.fit_numbers(schema, checked, "none", name, complete=True)


@dataclass(eq=False)
class View:
    """The rows as they are. A subclass transforms them, and gets its name in `VIEWS`."""

    #: Of the raw rows, where they are not the points themselves.
    encoding: Encoding | None = None

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        """`name` is "X" or "Y", for messages."""
        return cls()

    def transform(self, data: Data, name: str) -> Data:
        return data

    def comparable(self, numbers: Matrix, name: str) -> Matrix:
        """The raw columns, in units that can be compared with the other side's."""
        return numbers


@dataclass(eq=False)
class UnitRows(View):
    """Each row at length 1, as suits embeddings and principal components."""

    encoding: Encoding

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        return cls(_checking_encoding(*Schema.fit(data, name), name))

    def transform(self, data: Data, name: str) -> Data:
        numbers = self.encoding.numbers(data, name)
        rows = normalize(numbers.astype(np.promote_types(numbers.dtype, np.float32)))
        return rows if sparse.issparse(rows) else self.encoding.schema.table(rows, data)


@dataclass(eq=False, kw_only=True)
class CountComponents(View):
    """Counts, log-normalized and cut to principal components of the most variable genes, in rows of length 1."""

    encoding: Encoding
    genes: np.ndarray
    #: `[genes, components]`, and the mean of the components.
    axes: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        schema, numbers = Schema.fit(data, name)
        encoding = _checking_encoding(schema, numbers, name)
        values = log_normalized(numbers[np.sort(subsample(numbers.shape[0], _FITTING_ROWS))], name)
        variances = values.multiply(values).mean(0) - values.mean(0) ** 2
        genes = np.sort(np.argsort(-variances)[:_GENES])
        rows = dense(values[:, genes])
        centre = rows.mean(0)
        rows -= centre
        axes = randomized_svd(rows, min(_COMPONENTS, *rows.shape), random_state=0)[2].T
        return cls(encoding=encoding, genes=genes, axes=axes, offset=centre @ axes)

    def transform(self, data: Data, name: str) -> Data:
        numbers = self.encoding.numbers(data, name)
        parts = [
            log_normalized(numbers[rows], name)[:, self.genes] @ self.axes
            for rows in tracked(blocks(numbers.shape[0], _ROWS_A_BLOCK), "normalizing")
        ]
        return normalize(np.concatenate(parts) - self.offset)

    def comparable(self, numbers: Matrix, name: str) -> Matrix:
        return log_normalized(numbers, name)


VIEWS: dict[str, type[View]] = {"none": View, "rows": UnitRows, "counts": CountComponents}


def views_named(preprocess: Any) -> tuple[type[View], type[View]]:
    """Those of X and of Y, from one name or a pair."""
    names = listed(preprocess)
    if len(names) not in (1, 2):
        raise InputError(f"preprocess must be one of {', '.join(VIEWS)}, or a pair of them")
    for name in names:
        check_choice("preprocess", name, VIEWS)
    return VIEWS[names[0]], VIEWS[names[-1]]
