"""From a user's rows to a network's inputs, and back."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rgm_sdrl.columns import statistics
from rgm_sdrl.columns.arrays import Data, Matrix, dense
from rgm_sdrl.columns.codecs import Number, Text
from rgm_sdrl.columns.ramps import Ramps
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.rows import MAX_DENSE_VALUES, Inputs, LazyRows

#: "cloud" gives all columns one scale, and is the aligner's. "tempered" spares columns that rarely vary,
#: and adds ramps.
Scaling = Literal["none", "cloud", "columns", "tempered", "range"]


@dataclass(eq=False)
class Encoding:
    """Caps stray values, turns text and gaps into indicators, centres and scales. A gap stands at the centre."""

    schema: Schema
    shape: tuple[int, ...]
    centre: np.ndarray
    #: Zero for a constant column, which is then ignored on the way in and exact on the way out.
    scale: np.ndarray
    #: How many gaps each column had, if any had one. Those that did have an indicator, after all other inputs.
    gaps: np.ndarray | None = None
    #: `[2, columns]`, if any column had a stray value.
    bounds: np.ndarray | None = None
    #: The last inputs, if there are any.
    ramps: Ramps | None = None
    #: Set for a cloud, which has neither text nor gaps.
    complete: bool = field(default=False, kw_only=True)

    @classmethod
    def fit(
        cls, data: Data, scaling: Scaling, name: str = "X", mixed: bool = False, weights: np.ndarray | None = None
    ) -> "Encoding":
        return cls.fit_numbers(*Schema.fit(data, name, images=mixed), scaling, name, not mixed, weights)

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
        """Images are always scaled, by channel."""
        encoding = cls(schema, matrix.shape[1:], np.zeros(()), np.ones(()), complete=complete)
        for index, codec in enumerate(schema.codecs or () if complete else ()):
            if codec.kind in ("text", "date"):
                kind = "is text" if codec.kind == "text" else "holds dates"
                raise InputError(
                    f"column {schema.label(index)!r} of {name} {kind}, but RGM needs numbers; leave it out"
                )
        if matrix.shape[0] < 2:
            raise InputError(f"{name} has 1 sample; more rows are needed")
        if weights is not None and weights.shape != matrix.shape[:1]:
            raise InputError(f"weights_{name.lower()} must be {matrix.shape[0]} numbers, one a row")
        low, high, gaps = statistics.extremes(matrix)
        if gaps.any():
            encoding._check_gaps(matrix, name)
            encoding.gaps = gaps
        elif statistics.constant(low, high, matrix.dtype).all():
            raise InputError(f"every row of {name} is the same, so there is nothing to learn; check the data")
        if matrix.ndim == 2:
            encoding.shape = (len(encoding.layout[0]),)
        if matrix.ndim == 2 and scaling not in ("none", "range"):
            low, high = encoding._fit_bounds(matrix, low, high, name, shared=scaling == "cloud")
        if scaling == "range":
            encoding.centre, encoding.scale = (
                np.array((high.max() + low.min()) / 2),
                np.array((high.max() - low.min()) / 2),
            )
        elif scaling != "none" or matrix.ndim > 2:
            encoding._fit_scale(matrix, low, high, scaling, weights)
        if matrix.ndim == 2 and (indicators := ~np.isnan(encoding.layout[1])).any() and scaling == "range":
            encoding.centre, encoding.scale = (np.where(indicators, 0.5, v) for v in (encoding.centre, encoding.scale))
        if matrix.ndim == 2 and scaling == "tempered":
            columns, levels = encoding.layout
            encoding.ramps = Ramps.fit(matrix, columns[np.isnan(levels) & (encoding.scale > 0)])
            encoding.shape = (len(columns) + (len(encoding.ramps.columns) if encoding.ramps else 0),)
        return encoding

    @classmethod
    def dividing(cls, width: int, scale: float) -> "Encoding":
        return cls(Schema(width), (width,), np.zeros(()), np.array(scale), complete=True)

    @property
    def width(self) -> int:
        return self.schema.width

    @property
    def names(self) -> list[Any] | None:
        return self.schema.names

    @property
    def categories(self) -> list[list[Any] | None]:
        """For each column its levels, or None if it is no text; empty if none is."""
        levels = [codec.levels if isinstance(codec, Text) else None for codec in self.schema.codecs or ()]
        return levels if any(levels) else []

    @cached_property
    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """For each input of the network, its column and what it indicates: a level, infinity for a gap, or NaN."""
        inputs: list[tuple[int, float]] = []
        for column, codec in enumerate(self.schema.codecs or [Number()] * self.width):
            levels = codec.indicated or range(len(codec.levels)) if isinstance(codec, Text) else [np.nan]
            inputs += [(column, level) for level in levels]
        inputs += [(int(column), np.inf) for column in np.flatnonzero(0 if self.gaps is None else self.gaps)]
        return np.array([column for column, _ in inputs], int), np.array([level for _, level in inputs], float)

    @property
    def plain_inputs(self) -> int:
        """How many come before the ramps."""
        return len(self.layout[0])

    def _check_gaps(self, matrix: Matrix, name: str) -> None:
        suspect = (self.complete or matrix.ndim > 2) and np.isnan(matrix.sum())
        for rows, block in statistics.row_blocks(matrix) if suspect else ():
            if (gaps := np.isnan(block)).any():
                row, column = np.argwhere(gaps)[0][:2]
                where = f"row {rows.start + row}, column {self.schema.label(column)!r} (from 0)"
                raise InputError(f"{name} has NaN or inf at {where}; drop or fill such rows")

    def _fit_bounds(self, matrix: Matrix, low: np.ndarray, high: np.ndarray, name: str, shared: bool) -> np.ndarray:
        """Returns the columns' extremes within the bounds."""
        bounds = statistics.stray_bounds(matrix, low, high, shared)
        bounds[:, [index for index, levels in enumerate(self.categories) if levels]] = [[-np.inf], [np.inf]]
        if (capped := np.isfinite(bounds).any(0)).any():
            self.bounds, others = bounds, f" (and {capped.sum() - 1} more)" * int(capped.sum() > 1)
            column = self.schema.label(int(capped.argmax()))
            warnings.warn(
                f"column {column!r} of {name}{others} has a value far from all others, which is capped", stacklevel=2
            )
        return np.clip([low, high], *bounds)

    def _fit_scale(
        self, matrix: Matrix, low: np.ndarray, high: np.ndarray, scaling: Scaling, weights: np.ndarray | None
    ) -> None:
        indicators = np.zeros(self.shape, bool)
        if matrix.ndim == 2:
            columns, indicators = self.layout[0], ~np.isnan(self.layout[1])
            low, high = np.where(indicators, 0, low[columns]), np.where(indicators, 1, high[columns])
        masses = np.ones(matrix.shape[0]) if weights is None else weights
        parts = ((masses[rows], self._expanded(block)) for rows, block in statistics.row_blocks(matrix, self.shape[0]))
        centre, spread = statistics.moments(parts, low, np.where(high > low, high - low, 1))
        if matrix.ndim > 2:
            self.centre = centre.mean((1, 2), keepdims=True)
            variances = np.mean(spread**2 + (centre - self.centre) ** 2, (1, 2), keepdims=True)
            self.scale = np.where(np.all(low == high, (1, 2), keepdims=True), 0, np.sqrt(variances))
            return
        constant = statistics.constant(low, high, matrix.dtype) | (spread == 0)
        spread[constant] = 0
        if scaling == "cloud":
            spread = np.hypot.reduce(spread)
        elif scaling == "tempered":
            spread = np.clip((high - low) / 6, spread, 5 * spread)
        # Standardizing an indicator would make a rare category an outlier.
        self.centre, self.scale = centre, np.where(constant, 0, np.where(indicators, 0.5, spread))

    def _expanded(self, block: np.ndarray) -> np.ndarray:
        if self.bounds is not None:
            block = block.clip(*self.bounds)
        if block.ndim > 2 or (indicators := ~np.isnan(self.layout[1])).sum() == 0:
            return block
        block = block[:, self.layout[0]]
        return np.where(indicators, np.where(np.isnan(block), np.inf, block) == self.layout[1], block)

    def _encoded(self, matrix: Matrix, dtype: Any) -> np.ndarray:
        factor = np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale > 0)
        encoded = np.empty((matrix.shape[0], *self.shape), dtype)
        for rows, block in statistics.row_blocks(matrix, self.shape[0]):
            values = (self._expanded(block) - self.centre) * factor
            values[np.isnan(values)] = 0
            encoded[rows] = np.hstack([values, self.ramps(block)]) if self.ramps else values
        return encoded

    def numbers(self, data: Data, name: str = "X", owner: str = "the model") -> Matrix:
        images = len(self.shape) > 1
        matrix = self.schema.numbers(data, name, owner, images)
        if images and matrix.shape[1:] != tuple(self.shape):
            found, needed = (" x ".join(map(str, shape)) for shape in (matrix.shape[1:], self.shape))
            raise InputError(f"{name} has {found} features, but {owner} is expecting {needed} features as input")
        if matrix.dtype.kind == "f":
            self._check_gaps(matrix, name)
        return matrix

    def rows(self, matrix: Matrix, dtype: Any = np.float32) -> Inputs:
        """The inputs for `numbers`: made on demand, if they are sparse or would be far larger than the data."""
        small = self.shape[0] <= 2 * self.width or matrix.shape[0] * self.shape[0] <= MAX_DENSE_VALUES
        if isinstance(matrix, np.ndarray) and small:
            return self._encoded(matrix, dtype)
        return LazyRows(lambda rows: self._encoded(dense(matrix[rows]), dtype), np.arange(matrix.shape[0]), self.shape)

    def inputs(self, data: Data, name: str = "X", owner: str = "the model", dtype: Any = np.float32) -> Inputs:
        return self.rows(self.numbers(data, name, owner), dtype)

    def encode(self, data: Data, name: str = "X", owner: str = "the model", dtype: Any = np.float32) -> np.ndarray:
        return self.inputs(data, name, owner, dtype)[:]

    def decode(self, encoded: np.ndarray, like: Data = None) -> Data:
        """Rows in the user's units. Unless they are a cloud, whose coordinates are free, also in the user's dtypes."""
        values, (columns, levels) = encoded[:, : self.plain_inputs] * self.scale + self.centre, self.layout
        matrix = np.full((len(values), self.width), np.nan)
        matrix[:, columns[np.isnan(levels)]] = values[:, np.isnan(levels)]
        for column in np.unique(columns[np.isfinite(levels)]):
            own = np.isfinite(levels) & (columns == column)
            matrix[:, column] = levels[own][values[:, own].argmax(1)]
        gaps = np.isinf(levels)
        matrix[:, columns[gaps]] = np.where(values[:, gaps] > 0.5, np.nan, matrix[:, columns[gaps]])
        return self.schema.table(matrix, like, typed=not self.complete)

    def describe(self) -> pd.DataFrame:
        """How each column was read."""
        codecs = self.schema.codecs or [Number()] * self.width
        facts = {
            "kind": [codec.description for codec in codecs] if len(self.shape) == 1 else "channel",
            "levels": [len(codec.levels) if isinstance(codec, Text) else 0 for codec in codecs],
            "gaps": 0 if self.gaps is None else self.gaps,
            "capped": self.bounds is not None and np.isfinite(self.bounds).any(0),
        }
        return pd.DataFrame(facts, pd.Index(self.names or range(self.width), name="column", tupleize_cols=False))
