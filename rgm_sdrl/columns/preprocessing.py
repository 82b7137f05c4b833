"""What cells and embeddings need before they are aligned."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from rgm_sdrl.columns.arrays import Data, Matrix, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import blocks, subsample

KINDS = ("none", "rows", "counts")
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


@dataclass(eq=False)
class Preprocessing:
    """Scales rows to length 1. Counts are first log-normalized, and cut to principal components of variable genes."""

    #: Of the raw data; it only matches and checks columns.
    encoding: Encoding
    genes: np.ndarray | None = None
    axes: np.ndarray | None = None
    offset: np.ndarray | None = None

    @classmethod
    def fit(cls, data: Data, kind: str, name: str) -> "Preprocessing":
        schema, numbers = Schema.fit(data, name)
        some = numbers[np.sort(subsample(numbers.shape[0], _FITTING_ROWS))]
        encoding = Encoding.fit_numbers(
            schema, some[:_CHECKED_ROWS] if sparse.issparse(some) else numbers, "none", name, complete=True
        )
        if kind == "rows":
            return cls(encoding)
        values = log_normalized(some, name)
        variances = values.multiply(values).mean(0) - values.mean(0) ** 2
        genes = np.sort(np.argsort(-variances)[:_GENES])
        rows = dense(values[:, genes])
        centre = rows.mean(0)
        rows -= centre
        axes = randomized_svd(rows, min(_COMPONENTS, *rows.shape), random_state=0)[2].T
        return cls(encoding, genes, axes, centre @ axes)

    def __call__(self, data: Data, name: str) -> Data:
        numbers = self.encoding.numbers(data, name)
        if self.genes is None:
            rows = normalize(numbers.astype(np.promote_types(numbers.dtype, np.float32)))
            return rows if sparse.issparse(rows) else self.encoding.schema.table(rows, data)
        parts = [
            log_normalized(numbers[rows], name)[:, self.genes] @ self.axes
            for rows in tracked(blocks(numbers.shape[0], _ROWS_A_BLOCK), "normalizing")
        ]
        return normalize(np.concatenate(parts) - self.offset)
