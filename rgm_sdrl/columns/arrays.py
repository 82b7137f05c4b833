"""Whatever holds a user's numbers, as a checked array."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from sklearn.utils import check_array

from rgm_sdrl.errors import InputError

#: An array, a tensor, a DataFrame, a Series or nested lists. No union can name all that NumPy converts.
Data: TypeAlias = Any


def to_host(data: Any) -> Any:
    if isinstance(data, torch.Tensor):
        data = data.detach().cpu()
        return (data.float() if data.dtype == torch.bfloat16 else data).numpy()
    return data


def holds_images(data: Data) -> bool:
    return (data if hasattr(data, "ndim") else np.asarray(data)).ndim > 2


def as_images(array: np.ndarray) -> np.ndarray:
    """`[n, channels, height, width]`, also from `[n, height, width]` and from channels that come last."""
    if array.ndim == 3:
        return array[:, None]
    return array.transpose(0, 3, 1, 2) if array.shape[3] in (1, 3, 4) and array.shape[1] > 4 else array


def numeric_array(data: Any, name: str, images: bool = False, labels: list[str] | None = None) -> np.ndarray:
    """Finite numbers, as rows or images, in their own dtype."""
    if isinstance(data, pd.DataFrame):
        for label, column in data.items():
            if column.dtype.kind in "mM" or pd.api.types.infer_dtype(column) in ("date", "datetime", "time", "period"):
                raise InputError(f"column {label!r} of {name} holds dates or times; turn them into numbers")
        if (data.dtypes == "object").any():
            data = data.mask(data.isna(), np.nan)  # None and pd.NA are then reported as NaN is
    try:
        array = check_array(to_host(data), dtype="numeric", ensure_all_finite=False, allow_nd=images, input_name=name)
    except ValueError as error:
        if "Expected 2D array" in str(error) or "2-dimensional" in str(error):
            raise InputError(f"{name} must be a table of rows. Reshape your data to (rows, columns)") from error
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from error
    if array.ndim > 4 or array.dtype.kind not in "biufO":
        raise InputError(f"{name} must hold numbers, as rows or images, not {array.dtype} of shape {array.shape}")
    if array.dtype.kind == "O":
        array = array.astype(float)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0][:2]
        where = repr(labels[column]) if labels else column
        raise InputError(f"{name} has NaN or inf at row {row}, column {where} (from 0); drop or fill such rows")
    return as_images(array) if array.ndim > 2 else array


def normalized_weights(weights: Any, rows: int, name: str) -> np.ndarray | None:
    if weights is None:
        return None
    array = np.asarray(to_host(weights), dtype=float)
    if array.shape != (rows,) or not np.isfinite(array).all() or array.min() < 0 or np.count_nonzero(array) < 2:
        raise InputError(f"{name} must be {rows} finite numbers of at least 0, one a row, two or more above 0")
    return array / array.sum()
