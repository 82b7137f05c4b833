"""A table's columns by name and kind: from the user's data to one number a cell, and back."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, Matrix, numeric_array, row_names, to_host
from rgm_sdrl.columns.codecs import Codec, Number, Text, codec_for, number_codec
from rgm_sdrl.columns.ids import named_like_an_id, never_repeats
from rgm_sdrl.errors import InputError


def _names(data: Data) -> list[Any] | None:
    """None where the columns are only numbered from 0, as pandas does when it is given no names."""
    if hasattr(data, "var_names"):  # AnnData, whose genes may share a name
        return list(data.var_names) if data.var_names.is_unique else None
    if not isinstance(data, pd.DataFrame) or list(data.columns) == list(range(data.shape[1])):
        return None
    if data.columns.has_duplicates:
        raise InputError(f"two columns are named {data.columns[data.columns.duplicated()][0]!r}; rename one")
    return [name if isinstance(name, str | int | float | tuple) else str(name) for name in data.columns.tolist()]


def _unpacked(data: Data) -> Data:
    sparse = (
        isinstance(data, pd.DataFrame)
        and data.shape[1]
        and all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in data.dtypes)
    )
    return data.sparse.to_coo() if sparse else data


def _plain(frame: pd.DataFrame) -> np.ndarray:
    """The columns that NumPy already holds as numbers. They are handled as one block, however many they are."""
    return np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes], bool)


@dataclass(eq=False)
class Schema:
    width: int
    names: list[Any] | None = None
    #: One for each column of a DataFrame; None for an array.
    codecs: list[Codec] | None = None

    @classmethod
    def fit(cls, data: Data, name: str, images: bool = False) -> tuple["Schema", Matrix]:
        """The schema, and `numbers(data)`."""
        if not isinstance(rows := _unpacked(data), pd.DataFrame):
            matrix = numeric_array(rows, name, images)
            return cls(matrix.shape[1], _names(data)), matrix
        plain, schema = _plain(data), cls(data.shape[1], _names(data))
        codecs = [Number() if is_plain else codec_for(data.iloc[:, index]) for index, is_plain in enumerate(plain)]
        schema.codecs = codecs
        matrix = schema.numbers(data, name)
        fractions = (np.trunc(matrix) != matrix) & ~np.isnan(matrix)
        for index, dtype, fractional in zip(range(schema.width), data.dtypes, fractions.any(0)):
            if plain[index]:
                codecs[index] = number_codec(dtype, not fractional)
            suspect = isinstance(codecs[index], Text) or named_like_an_id(data.columns[index])
            if suspect and len(data) > 9 and never_repeats(data.iloc[:, index]):
                message = f"column {data.columns[index]!r} of {name} looks like an id; drop it, or make it the index"
                warnings.warn(message, stacklevel=2)
        return schema, matrix

    @property
    def text(self) -> np.ndarray:
        """Which columns are text."""
        return np.array([codec.kind == "text" for codec in self.codecs or [Number()] * self.width])

    def label(self, index: int) -> Any:
        return self.names[index] if self.names else int(index)

    def ticks(self, numbers: np.ndarray) -> list[list[tuple[float, str]]]:
        """For each leading column of `numbers`, the places to mark on an axis and their words, if it has any."""
        found = []
        for codec, values in zip(self.codecs or (), numbers.T):
            values = values[~np.isnan(values) & ((values >= 0) | (codec.kind != "text"))]
            if codec.kind == "text":
                places = np.sort(pd.Series(values).value_counts().index[:8].to_numpy(float))
            else:
                places = np.quantile(values, [0.02, 0.5, 0.98]) if codec.kind == "date" and len(values) else values[:0]
            words = codec.decode(places) if len(places) else ()
            found.append([(float(place), str(word)[:10]) for place, word in zip(places, words)])
        return found

    def _ordered(self, frame: pd.DataFrame, name: str) -> pd.DataFrame:
        """By name, where both sides have names; otherwise by position."""
        given, wanted = (pd.Index(list(map(str, names))) for names in (frame.columns, self.names or range(self.width)))
        if given.equals(wanted):
            return frame
        if (repeated := given[given.duplicated()].intersection(wanted)).size:
            raise InputError(f"two columns are named {repeated[0]!r}; rename one")
        if not (missing := ~wanted.isin(given)).any() and (self.names or len(given) == self.width):
            kept = np.flatnonzero(~given.duplicated())
            return frame.iloc[:, kept[given[kept].get_indexer(wanted)]]
        comparable = _names(frame) and (
            not missing.all() or isinstance(frame.columns[0], str) == isinstance(self.label(0), str)
        )
        if self.names and comparable:
            raise InputError(f"{name} lacks the column {self.label(missing.argmax())!r}, which was used in training")
        return frame

    def numbers(self, data: Data, name: str, owner: str = "the model", images: bool = False) -> Matrix:
        """One number a cell, NaN for a gap. Sparse data stay sparse, and images keep their dtype."""
        if hasattr(data, "var_names") and self.names and (names := _names(data)) and names != self.names:
            data = to_host(data)[:, self._ordered(pd.DataFrame([range(len(names))], columns=names), name).to_numpy()[0]]
        data = _unpacked(self._ordered(data, name) if isinstance(data, pd.DataFrame) else data)
        if not isinstance(data, pd.DataFrame):
            if any(codec.kind in ("text", "date") for codec in self.codecs or ()):
                raise InputError(f"{name} must be a DataFrame with the {self.width} columns used in training")
            data = numeric_array(data, name, images)
        if data.shape[1] != self.width and not images:
            raise InputError(
                f"{name} has {data.shape[1]} features, but {owner} is expecting {self.width} features as input"
            )
        if not isinstance(data, pd.DataFrame):
            return data
        codecs = self.codecs or [Number()] * self.width
        plain = _plain(data) & np.array([codec.kind == "number" for codec in codecs], bool)
        if plain.all():
            return numeric_array(data.to_numpy(), name, labels=self.names)
        matrix = np.empty(data.shape)
        matrix[:, plain] = data.loc[:, plain].to_numpy(float)
        for index in np.flatnonzero(~plain):
            matrix[:, index] = codecs[index].encode(data.iloc[:, index])
        return numeric_array(matrix, name, labels=self.names)

    def table(self, matrix: np.ndarray, like: Data = None, typed: bool = False) -> Data:
        """A DataFrame, with the index of `like`, if the training data were one. With `typed`, in their dtypes."""
        index = row_names(like)
        named = self.names is not None and all(isinstance(name, str) for name in self.names)
        if not named and not (typed and any(codec.kind != "number" for codec in self.codecs or ())):
            return matrix
        if not typed or self.codecs is None:
            return pd.DataFrame(matrix, columns=self.names, index=index)
        columns = {
            self.label(n): pd.Series(codec.decode(values), dtype=object if codec.dtype == "object" else None)
            for n, (codec, values) in enumerate(zip(self.codecs, matrix.T))
        }
        return pd.DataFrame(columns) if index is None else pd.DataFrame(columns).set_axis(index)
