"""A table's columns by name and kind: from the user's data to one number a cell, and back."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, Matrix, numeric_array, row_names
from rgm_sdrl.columns.codecs import Codec, LongWhole, Number, Text, codec_for, has_long_integers, number_codec
from rgm_sdrl.columns.ids import id_role, named_like_an_id
from rgm_sdrl.columns.names import column_names, places_by_name
from rgm_sdrl.columns.numerals import EXACT_LIMIT
from rgm_sdrl.columns.privacy.people import People
from rgm_sdrl.columns.privacy.policy import Protection
from rgm_sdrl.columns.privacy.pooling import codes_of_pooled
from rgm_sdrl.columns.privacy.stand_ins import Identifier
from rgm_sdrl.errors import InputError
from rgm_sdrl.rows import MAX_OUTPUT_COLUMNS

#: On a plot's axis: the most levels to mark, the quantiles at which dates are marked, and a mark's characters.
_MOST_TICKS = 8
_DATE_TICKS = (0.02, 0.5, 0.98)
_TICK_LENGTH = 10
SHOWN_NAMES = 15


def as_pandas(data: Data) -> Data:
    """An Arrow or Polars table as a DataFrame, since as an array it would lose its names."""
    return data.to_pandas() if hasattr(type(data), "schema") and hasattr(type(data), "to_pandas") else data


def _sparse_as_matrix(data: Data) -> Data:
    """A DataFrame whose columns are all sparse as a sparse matrix, and anything else as it is."""
    if not isinstance(data, pd.DataFrame) or not data.shape[1]:
        return data
    all_sparse = all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in data.dtypes)
    return data.sparse.to_coo() if all_sparse else data


def _plain(frame: pd.DataFrame) -> np.ndarray:
    """The columns that NumPy already holds as numbers. They are handled as one block, however many they are."""
    return np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes], bool)


def _need_own_codec(frame: pd.DataFrame) -> np.ndarray:
    """All but the plain columns, and among those the ones of long integers and the empty ones."""
    needed = ~_plain(frame)
    plain = np.flatnonzero(~needed)
    if len(plain) and len(frame):
        block = frame.iloc[:, plain] if needed.any() else frame
        values = block.to_numpy()
        largest = np.fmax(np.abs(np.fmax.reduce(values).astype(float)), np.abs(np.fmin.reduce(values).astype(float)))
        for index in plain[~(largest < EXACT_LIMIT)]:
            column = frame.iloc[:, index]
            needed[index] = has_long_integers(column) or column.isna().all()
    return needed


def _warn_of_ids(frame: pd.DataFrame, codecs: list[Codec], name: str) -> None:
    for index, (label, codec) in enumerate(zip(frame.columns, codecs)):
        is_text = isinstance(codec, Text)
        if isinstance(codec, Identifier):
            if codec.stand_in is None:
                message = f"column {label!r} of {name} looks like an identifier ({codec.holds}), and is left out"
                warnings.warn(message, stacklevel=3)
        elif (is_text or named_like_an_id(label)) and id_role(frame.iloc[:, index], is_text) == "row":
            warnings.warn(f"column {label!r} of {name} looks like an id; drop it, or make it the index", stacklevel=3)


@dataclass(eq=False)
class Schema:
    width: int
    names: list[Any] | None = None
    #: One for each column of a DataFrame; None for an array.
    codecs: list[Codec] | None = None
    #: The places of the columns that told people apart in training, if a person had several rows.
    person_columns: list[int] = field(default_factory=list)

    @classmethod
    def fit(
        cls, data: Data, name: str, images: bool = False, protection: Protection | None = None
    ) -> tuple["Schema", Matrix]:
        """The schema, and `numbers(data)`."""
        return cls.fit_with_people(data, name, images, protection)[:2]

    @classmethod
    def fit_with_people(
        cls, data: Data, name: str, images: bool = False, protection: Protection | None = None
    ) -> tuple["Schema", Matrix, People]:
        """As `fit`, and whose rows they are. That is no part of the schema, which is saved."""
        data = as_pandas(data)
        rows = _sparse_as_matrix(data)
        if not isinstance(rows, pd.DataFrame):
            matrix = numeric_array(rows, name, images)
            if protection and any(protection.choices.values()):
                raise InputError(f"protect can replace only a DataFrame's columns; make {name} one")
            people = People()
            if protection and isinstance(matrix, np.ndarray) and matrix.ndim == 2:
                people = protection.people(pd.DataFrame(matrix, copy=False), [Number()] * matrix.shape[1], matrix)
            return cls(matrix.shape[1], column_names(data), None, people.found_by), matrix, people
        names = column_names(data)
        if protection:
            protection.check_names(data.columns)
        own_codec = _need_own_codec(data)
        identifiers = protection.identifiers(data) if protection else {}
        own_codec[list(identifiers)] = True
        codecs: list[Codec] = [Number()] * data.shape[1]
        for index in np.flatnonzero(own_codec).tolist():
            codecs[index] = identifiers.get(index) or codec_for(data.iloc[:, index])
        schema = cls(data.shape[1], names, codecs)
        matrix = schema.numbers(data, name)
        fractional = ((np.trunc(matrix) != matrix) & ~np.isnan(matrix)).any(0)
        for index, dtype in enumerate(data.dtypes):
            if not own_codec[index]:
                codecs[index] = number_codec(dtype, whole=not fractional[index])
        people = schema._protect(data, matrix, protection) if protection else People()
        _warn_of_ids(data, codecs, name)
        return schema, matrix, people

    def _protect(self, frame: pd.DataFrame, matrix: np.ndarray, protection: Protection) -> People:
        """Takes the rare values out of the codecs, and out of `matrix`, in place."""
        assert self.codecs is not None
        people = protection.people(frame, self.codecs, matrix)
        self.person_columns = people.found_by
        for place, codec in protection.without_rare_values(frame, self.codecs, matrix, people).items():
            self.codecs[place] = codec
            matrix[:, place] = codec.encode(frame.iloc[:, place])
        if not protection.gives_rows or people.of_rows is not None:
            return people
        rows = np.arange(len(matrix))
        return replace(people, of_columns=dict.fromkeys(codes_of_pooled(self.codecs, matrix), rows) | people.of_columns)

    @property
    def text(self) -> np.ndarray:
        """Which columns are text."""
        return np.array([codec.kind == "text" for codec in self.codecs or [Number()] * self.width])

    @property
    def identifiers(self) -> list[int]:
        return [place for place, codec in enumerate(self.codecs or ()) if isinstance(codec, Identifier)]

    def places(self, names: list[Any], option: str) -> list[int]:
        """Of the columns that `option` names, each once."""
        if not names:
            return []
        places = {str(self.label(place)): place for place in range(self.width)}
        for name in names:
            if str(name) not in places:
                shown = ", ".join(list(places)[:SHOWN_NAMES])
                raise InputError(f"{option} names {name!r}, which is not among the columns: {shown}")
        return list(dict.fromkeys(places[str(name)] for name in names))

    def check_output_width(self, name: str) -> None:
        """For a model that answers with dense rows of these columns."""
        if self.width > MAX_OUTPUT_COLUMNS:
            raise InputError(
                f"{name} has {self.width:,} columns, above the limit of {MAX_OUTPUT_COLUMNS:,} for rows that are "
                "sampled or mapped; drop the empty columns, or reduce them first"
            )

    def codec(self, index: int) -> Codec:
        """Data without codecs hold plain numbers."""
        return self.codecs[index] if self.codecs else Number()

    def label(self, index: int) -> Any:
        return self.names[index] if self.names else int(index)

    @property
    def labels(self) -> list[Any]:
        return self.names or list(range(self.width))

    def ticks(self, numbers: np.ndarray) -> list[list[tuple[float, str]]]:
        """For each leading column of `numbers`, the places to mark on an axis and their words, if it has any."""
        found = []
        for codec, values in zip(self.codecs or (), numbers.T):
            values = values[~np.isnan(values)]
            places = np.zeros(0)
            if isinstance(codec, Text):
                commonest = pd.Series(values[values >= 0]).value_counts().index[:_MOST_TICKS]
                places = np.sort(commonest.to_numpy(float))
            elif codec.kind == "date" and len(values):
                places = np.quantile(values, _DATE_TICKS)
            words = codec.decode(places) if len(places) else ()
            found.append([(float(place), str(word)[:_TICK_LENGTH]) for place, word in zip(places, words)])
        return found

    def _in_training_order(self, data: Data, name: str) -> Data:
        if isinstance(data, pd.DataFrame) and self.names:  # new rows need not say who they are about
            given = set(map(str, data.columns))
            absent = [self.names[place] for place in self.identifiers if str(self.names[place]) not in given]
            if absent and not given.isdisjoint(map(str, self.names)):
                data = pd.concat([data, pd.DataFrame("x", data.index, absent)], axis=1)
        places = places_by_name(data, self.names, self.width, name)
        if places is None:
            return data
        return data.iloc[:, places] if isinstance(data, pd.DataFrame) else numeric_array(data, name)[:, places]

    def numbers(self, data: Data, name: str, owner: str = "the model", images: bool = False) -> Matrix:
        """One number a cell, NaN for a missing value. Sparse data stay sparse, and images keep their dtype."""
        data = _sparse_as_matrix(self._in_training_order(as_pandas(data), name))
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
        as_floats = [codec.kind == "number" and not isinstance(codec, LongWhole) for codec in codecs]
        plain = _plain(data) & np.array(as_floats, bool)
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
        fit_in_floats = all(
            codec.kind in ("number", "empty") and not isinstance(codec, LongWhole) for codec in self.codecs or ()
        )
        if not named and (fit_in_floats or not typed):
            return matrix
        if not typed or self.codecs is None:
            return pd.DataFrame(matrix, columns=self.names, index=index)
        columns = {}
        for place, codec in enumerate(self.codecs):
            cells = codec.decode(matrix[:, place])
            columns[self.label(place)] = pd.Series(cells, dtype=cells.dtype)  # or pandas 3 takes objects for its text
        return pd.DataFrame(columns) if index is None else pd.DataFrame(columns).set_axis(index)
