"""From a user's rows to a network's inputs, and back."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import numeric_array
from rgm_sdrl.columns.codecs import Number, Text, codec_for
from rgm_sdrl.errors import InputError

_BLOCK_VALUES = 4_000_000
Scaling = Literal["none", "cloud", "columns", "tempered", "range"]


def _column_names(data: Any) -> list[str] | None:
    if not isinstance(data, pd.DataFrame) or not all(isinstance(column, str) for column in data.columns):
        return None
    if data.columns.has_duplicates:
        raise InputError(f"two columns are named {data.columns[data.columns.duplicated()][0]!r}; rename one")
    return list(data.columns)


def _row_blocks(array: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Float64 keeps the digits of a column with a large offset; blocks keep the copy small."""
    size = max(1, _BLOCK_VALUES // array[0].size)
    for start in range(0, len(array), size):
        yield slice(start, start + size), array[start : start + size].astype(float)


@dataclass(eq=False)
class Encoding:
    """Matches columns by name, turns categories into indicators, centres and scales."""

    width: int
    names: list[str] | None
    #: For each input column its categories, or None if it is numeric; empty if all are.
    categories: list[list[str] | None]
    shape: tuple[int, ...]
    centre: np.ndarray
    #: Zero for a constant column, which is then ignored on the way in and exact on the way out.
    scale: np.ndarray

    @classmethod
    def fit(
        cls, data: Any, scaling: Scaling, name: str = "X", mixed: bool = False, weights: np.ndarray | None = None
    ) -> "Encoding":
        """`mixed` admits text columns and images, which are always scaled by channel."""
        categories = []
        if isinstance(data, pd.DataFrame):
            categories = [getattr(codec_for(column), "levels", None) for _, column in data.items()]
        text = [index for index, levels in enumerate(categories) if levels is not None]
        if text and not mixed:
            raise InputError(f"column {data.columns[text[0]]!r} of {name} is text, but RGM needs numbers; leave it out")
        encoding = cls(0, _column_names(data), categories if text else [], (), np.zeros(()), np.ones(()))
        array = encoding._expand(data, name, mixed)
        encoding.shape = array.shape[1:]
        encoding.width = len(categories) or array.shape[1]
        if len(array) < 2:
            raise InputError(f"{name} has 1 sample; more rows are needed")
        if (array.min(0) == array.max(0)).all():
            raise InputError(f"every row of {name} is the same, so there is nothing to learn; check the data")
        if scaling == "range":
            low, high = float(array.min()), float(array.max())
            encoding.centre, encoding.scale = np.array((high + low) / 2), np.array((high - low) / 2)
        elif scaling != "none" or array.ndim > 2:
            encoding._fit_scale(array, scaling, weights)
        return encoding

    @classmethod
    def dividing(cls, width: int, scale: float) -> "Encoding":
        return cls(width, None, [], (width,), np.zeros(()), np.array(scale))

    def _fit_scale(self, array: np.ndarray, scaling: Scaling, weights: np.ndarray | None) -> None:
        masses = np.full(len(array), 1 / len(array)) if weights is None else weights
        pixels = (1, 2) if array.ndim > 2 else ()
        sums = (np.tensordot(masses[rows], block, 1) for rows, block in _row_blocks(array))
        self.centre = np.mean(sum(sums), pixels, keepdims=True)
        squares = (np.tensordot(masses[rows], (block - self.centre) ** 2, 1) for rows, block in _row_blocks(array))
        variances = np.mean(sum(squares), pixels, keepdims=True)
        constant = np.all(array.min(0) == array.max(0), pixels, keepdims=True)
        if not pixels:
            self.centre = np.where(constant, array[0], self.centre)
        self.scale = np.where(constant, 0.0, np.sqrt(variances.sum() if scaling == "cloud" else variances))
        if scaling == "tempered" and not pixels:  # a column that is nearly always the same would be blown up
            spans = array.max(0).astype(float) - array.min(0)
            self.scale = np.clip(spans / 6, self.scale, 5 * self.scale)
        if self.categories:  # standardizing an indicator would make a rare category an outlier
            indicators = np.concatenate([[False] if c is None else [True] * len(c) for c in self.categories])
            self.scale[indicators & ~constant] = 0.5

    def _expand(self, data: Any, name: str, images: bool) -> np.ndarray:
        if not self.categories:
            for _, column in data.select_dtypes(["object", "string"]).items() if isinstance(data, pd.DataFrame) else ():
                Number().encode(column)  # names any stray cell
            return numeric_array(data, name, images, _column_names(data))
        if not isinstance(data, pd.DataFrame) or data.shape[1] != len(self.categories):
            raise InputError(f"{name} must be a DataFrame with the {len(self.categories)} columns used in training")
        codecs = (Number() if levels is None else Text(levels) for levels in self.categories)
        return numeric_array(
            np.hstack([codec.encode(column) for codec, (_, column) in zip(codecs, data.items())]), name
        )

    def encode(self, data: Any, name: str = "X", owner: str = "the model", dtype: Any = np.float32) -> np.ndarray:
        if self.names and isinstance(data, pd.DataFrame) and any(isinstance(label, str) for label in data.columns):
            if missing := [column for column in self.names if column not in data.columns]:
                raise InputError(f"{name} lacks the column {missing[0]!r}, which was used in training")
            data = data[self.names]
        array = self._expand(data, name, len(self.shape) > 1)
        if array.shape[1:] != tuple(self.shape):
            found, needed = (" x ".join(map(str, shape)) for shape in (array.shape[1:], self.shape))
            raise InputError(f"{name} has {found} features, but {owner} is expecting {needed} features as input")
        factor = np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale > 0)
        encoded = np.empty(array.shape, dtype)
        for rows, block in _row_blocks(array):
            encoded[rows] = (block - self.centre) * factor
        return encoded

    def decode(self, encoded: np.ndarray, like: Any = None) -> Any:
        """Rows in the user's units: a DataFrame if the training data were one, with the index of `like`."""
        array = encoded * self.scale + self.centre
        index = like.index if isinstance(like, pd.DataFrame) else None
        return array if self.names is None else pd.DataFrame(array, columns=self.names, index=index)
