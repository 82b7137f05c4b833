"""The response y: classes, one number or several."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns import statistics
from rgm_sdrl.columns.arrays import Data, numeric_array, to_host
from rgm_sdrl.columns.codecs import Date, Text, codec_for
from rgm_sdrl.columns.kinds import as_labels, is_gap, parse
from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.rows import MAX_DENSE_VALUES, Inputs, LazyRows

MAX_CLASSES = 1000
_MAX_NUMBERED_CLASSES = 20


def _as_column(y: Data) -> pd.Series | np.ndarray:
    """A Series, or an array if there are several columns."""
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series | pd.Categorical):
        return pd.Series(y, name="y").infer_objects()
    array = np.asarray(to_host(y), dtype=object if isinstance(y, list) else None)
    if array.ndim not in (1, 2):
        raise InputError(f"y must be one column or several, not of shape {array.shape}")
    if array.ndim == 2 and array.shape[1] > 1:
        return numeric_array(np.where(pd.isna(array), np.nan, array) if array.dtype == object else array, "y")
    return pd.Series(array.ravel().astype(str) if array.dtype.kind == "S" else array.ravel(), name="y").infer_objects()


def _values(y: Data) -> np.ndarray:
    """Numbers, flags or labels. A date is a number of seconds, and a gap is NaN. Among words, ? may be a class."""
    column = _as_column(y)
    if isinstance(column, np.ndarray):
        return column
    if column.dtype.kind in "mM":
        return Date().encode(column)
    if column.dtype.kind == "O" and column.dtype != "category":
        gaps = is_gap(labels := as_labels(column))
        if gaps.any() and parse(column).kind == "text":
            gaps = (labels == "").to_numpy(bool)
        return column.mask(gaps).to_numpy(object, na_value=np.nan)
    if column.hasnans:
        return column.to_numpy(float if column.dtype.kind in "iuf" else object, na_value=np.nan)
    return np.asarray(column)


def labelled_rows(y: Data, rows: int) -> np.ndarray | None:
    """The rows that have a response, or None if all do."""
    values = _values(y)
    if len(values) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(values)}; give one response for each row")
    missing = pd.isna(values).reshape(rows, -1).any(1)
    if missing.all():
        raise InputError("y is empty or NaN in every row; check the target column")
    if missing.any():
        warnings.warn(f"{missing.sum():,} row(s) without a target are left out", stacklevel=2)
    return np.flatnonzero(~missing) if missing.any() else None


def filled(y: Data) -> np.ndarray:
    values = _values(y)
    values = values[~pd.isna(values).reshape(len(values), -1).any(1)]
    if values.dtype.kind == "O":
        values = pd.Series(values).infer_objects().to_numpy()
    return values.astype(str) if values.dtype.kind == "O" else values


def holds_classes(y: Data, kind: str = "auto") -> bool:
    """Text is classes, and so is a column of at most 20 whole numbers that mostly repeat."""
    check_choice("response", kind, ("auto", "classes", "numbers"))
    if kind != "auto":
        return kind == "classes"
    column = _as_column(y)
    if isinstance(column, np.ndarray) or column.dtype.kind in "mM" or column.dtype == "category":
        return column.dtype == "category"
    values = filled(column)
    distinct = np.unique(values)
    if values.dtype.kind == "U":
        with warnings.catch_warnings(action="ignore"):
            few = len(distinct) <= _MAX_NUMBERED_CLASSES and parse(column).kind != "date"
            return few or isinstance(codec_for(column), Text)
    whole = values.dtype.kind == "b" or bool((distinct == np.round(distinct)).all())
    return whole and len(distinct) <= min(_MAX_NUMBERED_CLASSES, max(len(values) // 2, 2 * (values.dtype.kind == "b")))


def response_numbers(y: Data) -> np.ndarray:
    """`[n, q]`, in y's own units, for the rows that have a response."""
    values = filled(y)
    if values.dtype.kind == "U":
        if isinstance(codec := codec_for(column := pd.Series(values, name="y")), Text):
            raise InputError(f"y holds text such as {str(values[0])!r}, not numbers; set response='classes'")
        values = codec.encode(column)
    return numeric_array(values.reshape(len(values), -1), "y").astype(float)


@dataclass(eq=False)
class Response:
    """Turns classes into indicators, and standardizes numbers. Rows without a response are skipped."""

    classes: np.ndarray | None
    centre: np.ndarray
    scale: np.ndarray
    #: Where stray values are capped.
    bounds: np.ndarray | None = None
    dates: bool = False

    @classmethod
    def fit(cls, y: Data, kind: str = "auto", standardize: bool = True) -> "Response":
        if not holds_classes(y, kind):
            column = _as_column(y)
            dates = column.ndim == 1 and column.dtype.kind != "m" and parse(column).kind == "date"
            return replace(cls._of_numbers(response_numbers(y), standardize), dates=dates)
        if (labels := filled(y)).ndim == 2:
            raise InputError("classes must be a single column of y")
        classes = np.unique(labels)
        if len(classes) == 1:
            raise InputError("y is constant, with one class, so there is nothing to learn; check the target column")
        if len(classes) > MAX_CLASSES or len(classes) == len(labels):
            raise InputError(
                f"y has {len(classes)} classes in {len(labels)} rows; they must repeat, and be {MAX_CLASSES} at most"
            )
        return cls(classes, np.zeros(()), np.ones(()))

    @classmethod
    def _of_numbers(cls, numbers: np.ndarray, standardize: bool) -> "Response":
        low, high = numbers.min(0), numbers.max(0)
        if (constant := statistics.constant(low, high, numbers.dtype)).all():
            raise InputError("y is constant, so there is nothing to learn; check the target column")
        if not standardize:
            return cls(None, numbers.mean(0), np.ones(()))
        if np.isfinite(bounds := statistics.stray_bounds(numbers, low, high)).any():
            warnings.warn("y has a value far from all others, which is capped in training", stacklevel=2)
        low, high = np.clip([low, high], *bounds)
        parts = [(np.ones(len(numbers)), numbers.clip(*bounds))]
        centre, spread = statistics.moments(parts, low, np.where(constant, 1, high - low))
        return cls(None, centre, np.where(constant, 1.0, spread), bounds)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """The likeliest classes, or numbers or dates in y's own units."""
        if self.classes is not None:
            return self.classes[encoded.argmax(1)]
        values = (
            (encoded * self.scale + self.centre).squeeze(1)
            if encoded.shape[1] == 1
            else encoded * self.scale + self.centre
        )
        return values.round().astype("M8[s]") if self.dates else values

    def codes(self, y: Data) -> np.ndarray:
        """The number of each row's class, or -1 for one that training did not see."""
        assert self.classes is not None
        return pd.Index(self.classes).get_indexer(filled(y))

    def targets(self, y: Data) -> np.ndarray:
        """What `prediction_scores` takes: the classes' numbers, or standardized values, uncapped."""
        return (response_numbers(y) - self.centre) / self.scale if self.classes is None else self.codes(y)

    def encode(self, y: Data, dtype: Any = float) -> Inputs:
        """`[n, q]`."""
        if self.classes is None:
            numbers = response_numbers(y)
            numbers = numbers if self.bounds is None else numbers.clip(*self.bounds)
            return ((numbers - self.centre) / self.scale).astype(dtype)
        codes, known = self.codes(y), np.arange(len(self.classes))
        lazy = LazyRows(lambda rows: (codes[rows, None] == known).astype(dtype), np.arange(len(codes)), known.shape)
        return lazy if len(codes) * len(known) > MAX_DENSE_VALUES else lazy[:]
