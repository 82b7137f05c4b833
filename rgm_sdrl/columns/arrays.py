"""Whatever holds a user's numbers, as a checked array."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host

BRIGHTEST_BYTE = 255
#: An array, a tensor, a DataFrame, a sparse matrix or nested lists. No union can name all that NumPy converts.
Data: TypeAlias = Any
#: An array, or a sparse matrix in rows.
Matrix: TypeAlias = Any


def row_names(data: Data) -> pd.Index | None:
    """Of a DataFrame, an AnnData or a Graph."""
    if isinstance(data, pd.DataFrame):
        return data.index
    return getattr(data, "obs_names", getattr(data, "node_names", None))


def holds_images(data: Data) -> bool:
    return len(data.shape if hasattr(data, "shape") else np.asarray(data).shape) > 2


def as_images(array: np.ndarray) -> np.ndarray:
    """`[n, channels, height, width]`, also from `[n, height, width]` and from channels that come last."""
    if array.ndim == 3:
        return array[:, None]
    return array.transpose(0, 3, 1, 2) if array.shape[3] in (1, 3, 4) and array.shape[1] > 4 else array


def dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def unmasked(data: Data) -> Data:
    """As `to_host`, but a masked array of numbers has NaN in its masked cells."""
    if not isinstance(data, np.ma.MaskedArray) or not data.mask.any() or data.dtype.kind not in "biuf":
        return to_host(data)
    return np.where(data.mask, np.nan, data.data)


def numeric_array(data: Data, name: str, images: bool = False, labels: list[Any] | None = None) -> Matrix:
    """Numbers or NaN, as rows or images, in their own dtype."""
    try:
        array = check_array(
            unmasked(data), "csr", dtype="numeric", ensure_all_finite=False, allow_nd=images, input_name=name
        )
    except ValueError as error:
        if "Expected 2D" in str(error) or "2-dimensional" in str(error):
            raise InputError(f"{name} must be a table of rows. Reshape your data to (rows, columns)") from error
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from error
    if array.ndim > 4 or array.dtype.kind not in "biufO":
        raise InputError(f"{name} must hold numbers, as rows or images, not {array.dtype} of shape {array.shape}")
    if array.dtype.kind == "O":
        array = array.astype(float)
    if array.dtype.kind == "f" and np.isinf(array.data if sparse.issparse(array) else array).any():
        row, column = (int(places[0]) for places in (abs(array) == np.inf).nonzero()[:2])
        where = repr(labels[column]) if labels else column
        raise InputError(f"{name} has inf at row {row}, column {where} (from 0); correct it, or make it NaN")
    return as_images(array) if array.ndim > 2 else array


def normalized_weights(weights: Any, rows: int, name: str) -> np.ndarray | None:
    if weights is None:
        return None
    array = np.asarray(to_host(weights), dtype=float)
    if array.shape != (rows,) or not np.isfinite(array).all() or array.min() < 0 or np.count_nonzero(array) < 2:
        raise InputError(f"{name} must be {rows} finite numbers of at least 0, one a row, two or more not zero")
    return array / array.sum()
