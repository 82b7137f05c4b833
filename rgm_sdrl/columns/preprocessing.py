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
_GENES, _COMPONENTS, _FITTING_ROWS = 2000, 30, 10_000


def log_normalized(counts: Matrix, name: str = "X") -> Matrix:
    """log(1 + counts per 10,000 of the row's total), sparse."""
    values = sparse.csr_array(counts, dtype=np.float32, copy=True)
    if (values.data < 0).any():
        raise InputError(f"preprocess='counts' needs raw counts, but {name} has negative values; use 'rows'")
    values = normalize(values, "l1", copy=False)
    np.log1p(values.data * 1e4, out=values.data)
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
            schema, some[:1000] if sparse.issparse(some) else numbers, "none", name, complete=True
        )
        if kind == "rows":
            return cls(encoding)
        values = log_normalized(some, name)
        variances = values.multiply(values).mean(0) - values.mean(0) ** 2
        genes = np.sort(np.argsort(-variances)[:_GENES])
        rows = dense(values[:, genes])
        rows -= (centre := rows.mean(0))
        axes = randomized_svd(rows, min(_COMPONENTS, *rows.shape), random_state=0)[2].T
        return cls(encoding, genes, axes, centre @ axes)

    def __call__(self, data: Data, name: str) -> Data:
        numbers = self.encoding.numbers(data, name)
        if self.genes is None:
            rows = normalize(numbers.astype(np.promote_types(numbers.dtype, np.float32)))
            return rows if sparse.issparse(rows) else self.encoding.schema.table(rows, data)
        parts = [
            log_normalized(numbers[rows], name)[:, self.genes] @ self.axes
            for rows in tracked(blocks(numbers.shape[0], 5000), "normalizing")
        ]
        return normalize(np.concatenate(parts) - self.offset)
