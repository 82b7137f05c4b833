"""The response y: classes, one number or several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import numeric_array, to_host
from rgm_sdrl.columns.codecs import Number
from rgm_sdrl.columns.kinds import is_text
from rgm_sdrl.errors import InputError, check_choice

MAX_CLASSES = 1000
_MAX_NUMBERED_CLASSES = 20


def _as_array(y: Any) -> np.ndarray:
    array = np.asarray(to_host(y))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2):
        raise InputError(f"y must be one column or several, not of shape {array.shape}")
    if (missing := pd.isna(array)).any():
        raise InputError(f"y is empty or NaN at row {np.argwhere(missing)[0][0]} (from 0); drop such rows")
    if array.dtype.kind == "O" and array.ndim == 1:
        array = pd.Series(array).infer_objects().to_numpy()
    return array.astype(str) if array.dtype.kind in "OSMm" and array.ndim == 1 else array


def holds_classes(y: Any, kind: str = "auto") -> bool:
    """Text is classes, and so is a column of at most 20 whole numbers that mostly repeat."""
    check_choice("response", kind, ("auto", "classes", "numbers"))
    if kind != "auto":
        return kind == "classes"
    array = _as_array(y)
    if array.ndim == 2 or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return array.ndim == 1
    if array.dtype.kind == "U" and len(set(array)) > _MAX_NUMBERED_CLASSES and not is_text(pd.Series(array, name="y")):
        Number().encode(pd.Series(array, name="y"))
        raise InputError("y holds numbers as text; convert them, or set response='classes'")
    if array.dtype.kind not in "iuf":
        return True
    values = np.unique(array)
    return bool((values == np.round(values)).all()) and len(values) <= min(_MAX_NUMBERED_CLASSES, len(array) // 2)


@dataclass(eq=False)
class Response:
    """Turns classes into indicators, and standardizes numbers."""

    classes: np.ndarray | None
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, y: Any, rows: int, kind: str = "auto", standardize: bool = True) -> "Response":
        if y is None:
            raise InputError("this estimator requires y to be passed, but the target y is None")
        array = _as_array(y)
        if len(array) != rows:
            raise InputError(f"X has {rows} rows, but y has {len(array)}; give one response for each row")
        if not holds_classes(y, kind):
            numbers = numeric_array(array.reshape(rows, -1), "y").astype(float)
            if not np.ptp(numbers, axis=0).any():
                raise InputError("y is constant, so there is nothing to learn; check the target column")
            if not standardize:
                return cls(None, numbers.mean(0), np.ones(()))
            return cls(None, numbers.mean(0), np.where(np.ptp(numbers, axis=0) > 0, numbers.std(0), 1.0))
        if array.ndim == 2:
            raise InputError("classes must be a single column of y")
        classes = np.unique(array)
        if len(classes) == 1:
            raise InputError("y is constant, with one class, so there is nothing to learn; check the target column")
        if len(classes) > MAX_CLASSES or len(classes) == rows:
            raise InputError(
                f"y has {len(classes)} classes in {rows} rows; classes must repeat, and number at most {MAX_CLASSES}"
            )
        return cls(classes, np.zeros(()), np.ones(()))

    def encode(self, y: Any) -> np.ndarray:
        """`[n, q]`. A class that training did not see has no indicator."""
        array = _as_array(y)
        if self.classes is not None:
            return (pd.Index(self.classes).get_indexer(array)[:, None] == np.arange(len(self.classes))).astype(
                np.float32
            )
        return (numeric_array(array.reshape(len(array), -1), "y") - self.centre) / self.scale
