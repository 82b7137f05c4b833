"""From a user's rows to a network's inputs, and back: the schema, then a few small transformers."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl.columns import scaling as scalers
from rgm_sdrl.columns import statistics
from rgm_sdrl.columns.arrays import Data, Matrix, dense
from rgm_sdrl.columns.codecs import Text
from rgm_sdrl.columns.indicators import Indicators
from rgm_sdrl.columns.outliers import Caps
from rgm_sdrl.columns.piecewise import PiecewiseLinear
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.rows import MAX_DENSE_VALUES, Inputs, LazyRows


@dataclass(eq=False)
class Encoding:
    """Drops empty sparse columns, caps outliers, adds indicators, centres and scales, and may add bins.

    "Numbers" are what the schema gives: one a cell, and NaN for a missing value, which is then put at the centre.
    """

    schema: Schema
    #: Of one row of inputs.
    shape: tuple[int, ...]
    centre: np.ndarray
    #: Zero for a constant input, which is then ignored on the way in and exact on the way out.
    scale: np.ndarray
    #: The columns of sparse data that hold anything, if some do not. The fields below count only these.
    used: np.ndarray | None = None
    #: How many missing values each column had, if any had one.
    missing: np.ndarray | None = None
    caps: Caps | None = None
    #: They give the last inputs.
    bins: PiecewiseLinear | None = None
    #: Set for a cloud, which has neither text nor missing values.
    complete: bool = field(default=False, kw_only=True)

    @classmethod
    def fit(
        cls, data: Data, scaling: Scaling, name: str = "X", mixed: bool = False, weights: np.ndarray | None = None
    ) -> "Encoding":
        """With `mixed`, the data may be images, or hold text, dates and missing values."""
        schema, numbers = Schema.fit(data, name, images=mixed)
        return cls.fit_numbers(schema, numbers, scaling, name, not mixed, weights)

    @classmethod
    def fit_numbers(
        cls,
        schema: Schema,
        matrix: Matrix,
        scaling: Scaling,
        name: str,
        complete: bool,
        weights: np.ndarray | None = None,
    ) -> "Encoding":
        """Images are always scaled, by channel. The scaling "tempered" also adds bins."""
        if complete:
            _refuse_text_and_dates(schema, name)
        if matrix.shape[0] < 2:
            raise InputError(f"{name} has 1 sample; more rows are needed")
        encoding = cls(schema, matrix.shape[1:], np.zeros(()), np.ones(()), _used_columns(matrix), complete=complete)
        encoding._check_complete(matrix, name)
        matrix = encoding.narrowed(matrix)

        extremes = statistics.extremes(matrix)
        missing = statistics.missing_counts(matrix)
        if missing.any():
            encoding.missing = missing
        elif statistics.constant(extremes[0], extremes[1], matrix.dtype).all():
            raise InputError(f"every row of {name} is the same, so there is nothing to learn; check the data")

        if matrix.ndim > 2:
            encoding._fit_images(matrix, extremes, scaling)
        else:
            encoding._fit_table(matrix, extremes, scaling, name, weights)
        return encoding

    @classmethod
    def dividing(cls, width: int, scale: float) -> "Encoding":
        """One that only divides by `scale`."""
        return cls(Schema(width), (width,), np.zeros(()), np.array(scale), complete=True)

    def _fit_images(self, images: np.ndarray, extremes: np.ndarray, scaling: Scaling) -> None:
        no_indicators = np.zeros(self.shape, bool)
        if scaling == "range":
            self.centre, self.scale = scalers.by_range(extremes, no_indicators)
            return
        parts = ((np.ones(len(block)), block) for _, block in statistics.row_blocks(images))
        self.centre, self.scale = scalers.by_channel(scalers.Summary.of(parts, extremes, no_indicators, images.dtype))

    def _fit_table(
        self, matrix: Matrix, extremes: np.ndarray, scaling: Scaling, name: str, weights: np.ndarray | None
    ) -> None:
        indicators = self.indicators
        self.shape = (len(indicators),)
        if scaling == "none":
            return
        if scaling == "range":
            self.centre, self.scale = scalers.by_range(extremes, indicators.is_indicator)
            return

        self.caps = Caps.fit(matrix, extremes, self.is_text, same_unit=scaling == "cloud")
        if self.caps.capped.any():
            self._warn_of_outliers(self.caps.capped, name)
        extremes = self.caps(extremes)[:, indicators.columns]

        masses = np.ones(matrix.shape[0]) if weights is None else weights
        blocks = statistics.row_blocks(matrix, len(indicators))
        parts = ((masses[rows], self._unscaled(block)) for rows, block in blocks)
        summary = scalers.Summary.of(parts, extremes, indicators.is_indicator, matrix.dtype)
        self.centre, self.scale = scalers.BY_MOMENTS[scaling](summary)

        if scaling == "tempered":
            varying = ~indicators.is_indicator & (self.scale > 0)
            self.bins = PiecewiseLinear.fit(matrix, indicators.columns[varying])
            self.shape = (len(indicators) + len(self.bins or ()),)

    @property
    def width(self) -> int:
        """The number of the user's columns."""
        return self.schema.width

    @property
    def used_width(self) -> int:
        return self.width if self.used is None else len(self.used)

    @property
    def names(self) -> list[Any] | None:
        return self.schema.names

    @property
    def is_text(self) -> np.ndarray:
        """For each used column."""
        return self.schema.text if self.used is None else np.zeros(len(self.used), bool)

    @cached_property
    def indicators(self) -> Indicators:
        return Indicators.of(self.used_width, self.schema.codecs if self.used is None else None, self.missing)

    @property
    def plain_inputs(self) -> int:
        """How many inputs come before the bins."""
        return len(self.indicators)

    @property
    def input_columns(self) -> np.ndarray:
        """For each input, the used column that it comes from."""
        return np.concatenate([self.indicators.columns, self.bins.columns if self.bins else []]).astype(int)

    def narrowed(self, matrix: Matrix) -> Matrix:
        """The used columns alone."""
        return matrix if self.used is None else matrix[:, self.used]

    def widened(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `narrowed`, along the last axis: the empty columns get zeros."""
        if self.used is None:
            return values
        widened = np.zeros((*values.shape[:-1], self.width), values.dtype)
        widened[..., self.used] = values
        return widened

    def _check_complete(self, matrix: Matrix, name: str) -> None:
        if not (self.complete or matrix.ndim > 2) or matrix.dtype.kind != "f" or not np.isnan(matrix.sum()):
            return
        row, column = (places[0] for places in (matrix != matrix).nonzero()[:2])
        where = f"row {row}, column {self.schema.label(column)!r} (from 0)"
        raise InputError(f"{name} has NaN or inf at {where}; drop or fill such rows")

    def _warn_of_outliers(self, has_outlier: np.ndarray, name: str) -> None:
        first, *others = np.flatnonzero(self.widened(has_outlier)).tolist()
        more = f" (and {len(others)} more)" if others else ""
        message = f"column {self.schema.label(first)!r} of {name}{more} has a value far from all others in training"
        warnings.warn(f"{message}, which is capped", stacklevel=2)

    def _unscaled(self, block: np.ndarray) -> np.ndarray:
        if block.ndim > 2:
            return block
        return self.indicators(self.caps(block) if self.caps else block)

    def _encoded(self, matrix: Matrix, dtype: Any) -> np.ndarray:
        factor = np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale > 0)
        encoded = np.empty((matrix.shape[0], *self.shape), dtype)
        for rows, block in statistics.row_blocks(matrix, self.shape[0]):
            values = (self._unscaled(block) - self.centre) * factor
            values[np.isnan(values)] = 0
            encoded[rows, : values.shape[1]] = values
            if self.bins:
                encoded[rows, values.shape[1] :] = self.bins(block)
        return encoded

    def numbers(self, data: Data, name: str = "X", owner: str = "the model") -> Matrix:
        """New rows, checked and in the training columns' order."""
        images = len(self.shape) > 1
        matrix = self.schema.numbers(data, name, owner, images)
        if images and matrix.shape[1:] != tuple(self.shape):
            found, needed = (" x ".join(map(str, shape)) for shape in (matrix.shape[1:], self.shape))
            raise InputError(f"{name} has {found} features, but {owner} is expecting {needed} features as input")
        self._check_complete(matrix, name)
        return matrix

    def rows(self, matrix: Matrix, dtype: Any = np.float32) -> Inputs:
        """The inputs for `numbers`: made on demand, if they are sparse or would be far larger than the data."""
        matrix = self.narrowed(matrix)
        small = self.shape[0] <= 2 * self.width or matrix.shape[0] * self.shape[0] <= MAX_DENSE_VALUES
        if isinstance(matrix, np.ndarray) and small:
            return self._encoded(matrix, dtype)
        return LazyRows(lambda rows: self._encoded(dense(matrix[rows]), dtype), np.arange(matrix.shape[0]), self.shape)

    def inputs(self, data: Data, name: str = "X", owner: str = "the model", dtype: Any = np.float32) -> Inputs:
        matrix = self.numbers(data, name, owner)
        if self.caps:
            too_low, too_high = self.caps.outliers(statistics.extremes(self.narrowed(matrix)))
            has_outlier = too_low | too_high
            if has_outlier.any():
                self._warn_of_outliers(has_outlier, name)
        return self.rows(matrix, dtype)

    def encode(self, data: Data, name: str = "X", owner: str = "the model", dtype: Any = np.float32) -> np.ndarray:
        return self.inputs(data, name, owner, dtype)[:]

    def decoded_numbers(self, encoded: np.ndarray) -> np.ndarray:
        """Of the used columns."""
        values = encoded[:, : self.plain_inputs] * self.scale + self.centre
        return self.indicators.inverse(values, self.used_width)

    def decode(self, encoded: np.ndarray, like: Data = None) -> Data:
        """Rows in the user's units. Unless they are a cloud, whose coordinates are free, also in the user's dtypes."""
        return self.schema.table(self.widened(self.decoded_numbers(encoded)), like, typed=not self.complete)

    def describe(self) -> pd.DataFrame:
        """How each column was read."""
        facts: dict[str, Any] = {"kind": "number" if len(self.shape) == 1 else "channel", "levels": 0}
        if self.schema.codecs:
            facts["kind"] = [codec.description for codec in self.schema.codecs]
            facts["levels"] = [len(codec.levels) if isinstance(codec, Text) else 0 for codec in self.schema.codecs]
        facts["gaps"] = 0 if self.missing is None else self.widened(self.missing)
        facts["capped"] = False if self.caps is None else self.widened(self.caps.capped)
        codecs = self.schema.codecs
        facts["replaced"] = [getattr(codec, "holds", "") for codec in codecs] if codecs else ""
        facts["pooled"] = [getattr(codec, "pooled", 0) for codec in codecs] if codecs else 0
        return pd.DataFrame(facts, pd.Index(self.names or range(self.width), name="column", tupleize_cols=False))


def _refuse_text_and_dates(schema: Schema, name: str) -> None:
    for index, codec in enumerate(schema.codecs or ()):
        if codec.kind in ("text", "date"):
            fault = "is text" if codec.kind == "text" else "holds dates"
            raise InputError(f"column {schema.label(index)!r} of {name} {fault}, but RGM needs numbers; leave it out")


def _used_columns(matrix: Matrix) -> np.ndarray | None:
    if not sparse.issparse(matrix):
        return None
    used = np.unique(matrix.indices[matrix.data != 0]).astype(int)
    return used if 0 < len(used) < matrix.shape[1] else None
