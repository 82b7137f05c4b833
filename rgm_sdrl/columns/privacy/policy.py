"""The option `protect`: which of a table's columns are replaced, pooled, or left as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Codec, LongWhole, Text, Whole
from rgm_sdrl.columns.privacy.identifiers import could_be_named_identifier, identifier_kind, spellings
from rgm_sdrl.columns.privacy.pooling import pooled
from rgm_sdrl.columns.privacy.stand_ins import Identifier, MadeUpNames, stand_in_for
from rgm_sdrl.errors import InputError

#: True, False, or for some columns whether each is an identifier (True) or public (False).
ProtectLike: TypeAlias = bool | Mapping[Any, bool]

#: A column of numbers below this is an identifier only if its name says so.
_LEAST_LONG_NUMBER = 1e8
#: A model that gives no rows pools only columns with more levels than this, which may be unrecognized names.
_FEW_LEVELS = 100


def distinct_spellings(column: pd.Series) -> pd.Series:
    """With the categories that no row has: they are those of the rows that were held out."""
    distinct = column.cat.categories.to_series() if column.dtype == "category" else column.drop_duplicates()
    values = spellings(distinct).drop_duplicates()
    return values[values != ""].reset_index(drop=True)


def _candidates(frame: pd.DataFrame) -> list[int]:
    is_plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    is_candidate = ~is_plain
    if is_plain.any() and len(frame):
        numbers = frame if is_plain.all() else frame.loc[:, is_plain]
        is_candidate[is_plain] = np.fmax.reduce(numbers.to_numpy()) >= _LEAST_LONG_NUMBER
    return [place for place, name in enumerate(frame.columns) if is_candidate[place] or could_be_named_identifier(name)]


@dataclass(frozen=True)
class Protection:
    #: By the text of a column's name.
    choices: dict[str, bool]
    #: Whether the model gives rows, and so needs stand-ins.
    gives_rows: bool

    @classmethod
    def of(cls, protect: ProtectLike, gives_rows: bool) -> "Protection | None":
        if isinstance(protect, bool):
            return cls({}, gives_rows) if protect else None
        if not isinstance(protect, Mapping) or not all(isinstance(choice, bool) for choice in protect.values()):
            raise InputError(f"protect must be True, False, or a dict from columns to either, not {protect!r}")
        return cls({str(name): choice for name, choice in protect.items()}, gives_rows)

    def is_public(self, name: Any) -> bool:
        return self.choices.get(str(name)) is False

    def private_columns(self, names: list[Any]) -> np.ndarray:
        return np.array([not self.is_public(name) for name in names])

    def check_names(self, names: Any) -> None:
        for name in self.choices.keys() - set(map(str, names)):
            raise InputError(f"protect names {name!r}, which is not among the columns; check its spelling")

    def identifier_kinds(self, frame: pd.DataFrame) -> dict[int, str]:
        """What each column of identifiers holds, by its place."""
        named = [place for place, name in enumerate(frame.columns) if self.choices.get(str(name))]
        kinds = {}
        for place in sorted({*_candidates(frame), *named}):
            column = frame.iloc[:, place]
            kind = None if self.is_public(column.name) else identifier_kind(column)
            if kind or (place in named and column.notna().any()):
                kinds[place] = kind or "id"
        return kinds

    def identifiers(self, frame: pd.DataFrame) -> dict[int, Codec]:
        kinds = self.identifier_kinds(frame)
        if not self.gives_rows:
            return {place: Identifier.of(frame.iloc[:, place], kind, None) for place, kind in kinds.items()}
        real = {place: distinct_spellings(frame.iloc[:, place]) for place in kinds}
        names = MadeUpNames(list(real.values()))
        codecs: dict[int, Codec] = {}
        for place, kind in kinds.items():
            person = sum(kinds[earlier] == kind for earlier in codecs)
            codecs[place] = Identifier.of(frame.iloc[:, place], kind, stand_in_for(real[place], kind, names), person)
        return codecs

    def without_rare_values(self, codec: Codec, column: pd.Series) -> Codec:
        if self.is_public(column.name):
            return codec
        if isinstance(codec, LongWhole) and self.gives_rows:  # it would store every value, the extremes too
            return Whole(codec.dtype, original=codec.original)
        if isinstance(codec, Text) and (self.gives_rows or len(codec.levels) > _FEW_LEVELS):
            return pooled(codec, column)
        return codec
