"""The response y: classes, one number or several."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns import statistics
from rgm_sdrl.columns.arrays import Data, numeric_array
from rgm_sdrl.columns.codecs import Codec, Text, codec_for
from rgm_sdrl.columns.dtypes import standard_column
from rgm_sdrl.columns.kinds import as_labels, is_missing, parse
from rgm_sdrl.columns.outliers import Tails
from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.host import to_host
from rgm_sdrl.rows import MAX_DENSE_VALUES, Inputs, LazyRows

MAX_CLASSES = 1000
_MAX_NUMBERED_CLASSES = 20
# Standardizing a value and undoing that keeps this many digits, and a few more.
_EXACT_DIGITS = 10


def _as_column(y: Data) -> pd.Series | np.ndarray:
    """A Series, or an array of numbers if there are several columns."""
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return standard_column(pd.Series(y, name="y").infer_objects())
    array = np.asarray(to_host(y), dtype=object if isinstance(y, list) else None)
    if array.ndim not in (1, 2):
        raise InputError(f"y must be one column or several, not of shape {array.shape}")
    if array.ndim == 2 and array.shape[1] > 1:
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array)
        return numeric_array(array, "y")
    if array.dtype.kind == "S":
        array = array.astype(str)
    return standard_column(pd.Series(array.ravel(), name="y").infer_objects())


def _is_missing(column: pd.Series | np.ndarray) -> np.ndarray:
    """Among words, only an empty cell is missing: ? or NA may be a class."""
    if isinstance(column, np.ndarray):
        return np.isnan(column).sum(1) > 0
    if column.dtype.kind != "O" or column.dtype == "category":
        return column.isna().to_numpy()
    labels = as_labels(column)
    missing = is_missing(labels)
    if missing.any() and parse(column).kind == "text":
        return (labels == "").to_numpy(bool)
    return missing


def _present(y: Data) -> pd.Series | np.ndarray:
    """The rows that have a response."""
    column = _as_column(y)
    missing = _is_missing(column)
    if not missing.any():
        return column
    return column[~missing] if isinstance(column, np.ndarray) else column[~missing].infer_objects()


def labelled_rows(y: Data, rows: int) -> np.ndarray | None:
    """The numbers of the rows that have a response, or None if all do."""
    missing = _is_missing(_as_column(y))
    if len(missing) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(missing)}; give one response for each row")
    if missing.all():
        raise InputError("y is empty or NaN in every row; check the target column")
    if not missing.any():
        return None
    warnings.warn(f"{missing.sum():,} row(s) without a target are left out", stacklevel=2)
    return np.flatnonzero(~missing)


def filled(y: Data) -> np.ndarray:
    """Numbers, flags or labels, for the rows that have a response."""
    values = np.asarray(_present(y))
    if values.dtype.kind == "O":
        values = pd.Series(values).infer_objects().to_numpy()
    return values.astype(str) if values.dtype.kind == "O" else values


def _time_codec(y: Data) -> Codec | None:
    """The codec of a column of dates or durations; None for any other y."""
    column = _present(y)
    if isinstance(column, np.ndarray) or column.dtype.kind in "biuf" or parse(column).kind != "date":
        return None
    return codec_for(column)


def count_classes(y: Data) -> int:
    """The number of distinct labels."""
    return len(pd.unique(filled(y).ravel()))


def holds_classes(y: Data, kind: str = "auto") -> bool:
    """Text is classes, and so is a column of at most 20 whole numbers that mostly repeat."""
    check_choice("response", kind, ("auto", "classes", "numbers"))
    if kind != "auto":
        return kind == "classes"
    column = _present(y)
    if column.dtype == "category":
        return True
    if isinstance(column, np.ndarray) or _time_codec(column) is not None:
        return False
    values = filled(column)
    distinct = np.unique(values)
    if values.dtype.kind == "b":
        return True
    if values.dtype.kind == "U":
        with warnings.catch_warnings(action="ignore"):
            return len(distinct) <= _MAX_NUMBERED_CLASSES or isinstance(codec_for(column), Text)
    whole = values.dtype.kind in "iu" or bool((distinct == np.round(distinct)).all())
    return whole and len(distinct) <= min(_MAX_NUMBERED_CLASSES, len(values) // 2)


def response_numbers(y: Data, time_codec: Codec | None = None) -> np.ndarray:
    """`[n, q]`, in y's own units, for the rows that have a response. A date or a duration is in seconds."""
    time_codec = time_codec or _time_codec(y)
    if time_codec is not None:
        return time_codec.encode(pd.Series(_present(y)))[:, None]
    values = filled(y)
    if values.dtype.kind == "U":
        column = pd.Series(values, name="y")
        if isinstance(codec_for(column), Text):
            raise InputError(f"y holds text such as {str(values[0])!r}, not numbers; set response='classes'")
        values = codec_for(column).encode(column)
    return numeric_array(values.reshape(len(values), -1), "y").astype(float)


@dataclass(eq=False)
class Response:
    """Turns classes into indicators, and standardizes numbers. Rows without a response are skipped."""

    classes: np.ndarray | None
    centre: np.ndarray
    scale: np.ndarray
    #: Set where y has outliers.
    tails: Tails | None = None
    #: Set where y holds dates or durations, to give predictions their type and zone.
    time_codec: Codec | None = None
    #: Marks the columns of y that are never negative, such as counts and costs.
    non_negative: np.ndarray | None = None

    @classmethod
    def fit(cls, y: Data, kind: str = "auto", standardize: bool = True) -> "Response":
        if holds_classes(y, kind):
            return cls._of_classes(filled(y))
        return cls._of_numbers(response_numbers(y), standardize, _time_codec(y))

    @classmethod
    def _of_classes(cls, labels: np.ndarray) -> "Response":
        if labels.ndim == 2:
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
    def _of_numbers(cls, numbers: np.ndarray, standardize: bool, time_codec: Codec | None) -> "Response":
        constant = statistics.constant(numbers.min(0), numbers.max(0), numbers.dtype)
        if constant.all():
            raise InputError("y is constant, so there is nothing to learn; check the target column")
        non_negative = numbers.min(0) >= 0
        if not standardize:
            return cls(None, numbers.mean(0), np.ones(()), None, time_codec, non_negative)

        tails = Tails.fit(numbers)
        if tails is not None:
            lone = numbers[tails.capped(numbers) != numbers]
            if len(lone):
                message = f"one value of y, {lone[0]:g}, is far from all others; it is taken for an error, and capped"
                warnings.warn(message, stacklevel=2)
            numbers = tails.compressed(numbers)
        unit = np.where(constant, 1, np.ptp(numbers, axis=0))
        centre, spread = statistics.moments([(np.ones(len(numbers)), numbers)], numbers.min(0), unit)
        return cls(None, centre, np.where(constant, 1.0, spread), tails, time_codec, non_negative)

    def decode(self, encoded: np.ndarray) -> Any:
        """The likeliest classes, or numbers, dates or durations in y's own units."""
        if self.classes is not None:
            return self.classes[encoded.argmax(1)]
        values = self._in_units(encoded)
        return values if values.shape[1] > 1 else self._typed(values[:, 0])

    def _typed(self, values: np.ndarray) -> Any:
        if self.time_codec is None:
            return values
        times = pd.Series(self.time_codec.decode(values))
        # NumPy has no time zones or periods, so those stay in pandas' own array.
        return times.to_numpy() if isinstance(times.dtype, np.dtype) else times.array

    def decode_quantiles(self, encoded: np.ndarray) -> np.ndarray:
        """Of `[rows, columns, levels]`. A single column loses its axis, and times with a zone become objects."""
        values = self._in_units(encoded.swapaxes(1, 2)).swapaxes(1, 2)
        # A quantile that is one of y's repeated values, such as 0, must be so exactly, or its interval misses it.
        for column, scale in enumerate(np.broadcast_to(self.scale, values.shape[1])):
            values[:, column] = values[:, column].round(_EXACT_DIGITS - int(np.log10(scale)))
        if values.shape[1] > 1:
            return values
        return np.asarray(self._typed(values.ravel())).reshape(len(values), -1)

    def _in_units(self, encoded: np.ndarray) -> np.ndarray:
        values = encoded * self.scale + self.centre
        return values if self.non_negative is None else np.maximum(values, np.where(self.non_negative, 0, -np.inf))

    def codes(self, y: Data) -> np.ndarray:
        """The number of each row's class, or -1 for one that training did not see."""
        assert self.classes is not None
        return pd.Index(self.classes).get_indexer(filled(y))

    def _standardized(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - self.centre) / self.scale

    @property
    def floors(self) -> np.ndarray:
        """For each column, the standardized 0 if it is never negative, and otherwise -inf."""
        assert self.non_negative is not None
        return self._standardized(np.where(self.non_negative, 0, -np.inf))

    def targets(self, y: Data) -> np.ndarray:
        """What predictions are scored against: the classes' numbers, or the standardized values as they are."""
        if self.classes is not None:
            return self.codes(y)
        return self._standardized(response_numbers(y, self.time_codec))

    def to_predict(self, y: Data) -> np.ndarray:
        """What a predictor is fitted to: `targets`, with a lone outlier capped."""
        if self.tails is None:
            return self.targets(y)
        return self._standardized(self.tails.capped(response_numbers(y, self.time_codec)))

    def encode(self, y: Data, dtype: Any = float) -> Inputs:
        """`[n, q]`: what features are learnt from. Heavy tails are compressed, or a few rows would shape them."""
        if self.classes is None:
            numbers = response_numbers(y, self.time_codec)
            return self._standardized(self.tails.compressed(numbers) if self.tails else numbers).astype(dtype)
        codes = self.codes(y)
        known = np.arange(len(self.classes))
        lazy = LazyRows(lambda rows: (codes[rows, None] == known).astype(dtype), np.arange(len(codes)), known.shape)
        return lazy if len(codes) * len(known) > MAX_DENSE_VALUES else lazy[:]
