"""The option `protect`: which of a table's columns are replaced, pooled, or left as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Codec, LongWhole, Text, Whole
from rgm_sdrl.columns.dtypes import standard_column
from rgm_sdrl.columns.privacy.entities import entity_keys, text_keys
from rgm_sdrl.columns.privacy.identifiers import (
    are_handles,
    could_be_named_identifier,
    identifier_kind,
    is_personal,
    may_identify,
    names_a_thing,
    spellings,
)
from rgm_sdrl.columns.privacy.owners import Grouping, find_people, person_id
from rgm_sdrl.columns.privacy.people import People, people_counts
from rgm_sdrl.columns.privacy.pooling import phrase_of, pooled
from rgm_sdrl.columns.privacy.stand_ins import Identifier, MadeUpNames, Phrase, stand_in_for
from rgm_sdrl.errors import InputError
from rgm_sdrl.validation.copies import COMMON

#: True, False, or for some columns whether each is an identifier (True) or public (False).
ProtectLike: TypeAlias = bool | Mapping[Any, bool]

#: A column of numbers below this is an identifier only if its name says so.
_LEAST_LONG_NUMBER = 1e8
#: A model that gives no rows pools only columns with more levels than this, which may be unrecognized names.
_FEW_LEVELS = 100
_KINDS = ("number", "date", "text")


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


def _is_shared_key(frame: pd.DataFrame, place: int, kind: str, persons: Grouping | None) -> bool:
    """Such as a product's or an insurer's."""
    column = frame.iloc[:, place]
    if kind not in ("id", "account number") or is_personal(column, kind):
        return False
    key = Grouping.by_text(frame, place)
    return key.is_common(persons) if names_a_thing(column.name) else key.is_shared_by(persons)


def _quotable(frame: pd.DataFrame, codecs: list[Codec]) -> set[tuple[str, ...]]:
    """The real identifiers that no other text has by chance, as it may have May or 1001."""
    if not any(isinstance(codec, Text) for codec in codecs):
        return set()
    places = [place for place, codec in enumerate(codecs) if getattr(codec, "holds", None) in ("name", "address")]
    phrases = (phrase_of(text) for place in places for text in distinct_spellings(frame.iloc[:, place]))
    return {phrase for phrase in phrases if len(phrase) > 1}


def _with_common_codes(codec: LongWhole, cells: np.ndarray, people: np.ndarray | None) -> Whole:
    """A `LongWhole` stores every value. It keeps the common ones if they are the rule, as lot numbers are."""
    codes = pd.factorize(cells, sort=True)[0]
    is_common = people_counts(codes, people) >= COMMON
    if is_common[codes[codes >= 0]].mean() > 0.5:
        return replace(codec, values=codec.values[is_common])
    return Whole(codec.dtype, original=codec.original)


@dataclass(frozen=True)
class Protection:
    #: By the text of a column's name.
    choices: dict[str, bool]
    #: Whether the model gives rows, and so needs stand-ins.
    gives_rows: bool
    #: Whose the rows are, if that is known already.
    persons: Grouping | None = None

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
        """What each column of identifiers holds, by its place. A key that many people share is none."""
        named = [place for place, name in enumerate(frame.columns) if self.choices.get(str(name))]
        kinds = {}
        for place in sorted({*_candidates(frame), *named}):
            column = frame.iloc[:, place]
            kind = None if self.is_public(column.name) else identifier_kind(column)
            if kind or (place in named and column.notna().any()):
                kinds[place] = kind or "id"
        if not self.gives_rows:
            return kinds
        persons = self.persons or person_id(frame, kinds)
        return {
            place: kind
            for place, kind in kinds.items()
            if place in named or not _is_shared_key(frame, place, kind, persons)
        }

    def identifiers(self, frame: pd.DataFrame) -> dict[int, Codec]:
        kinds = self.identifier_kinds(frame)
        if not self.gives_rows:
            return {place: Identifier.of(frame.iloc[:, place], kind, None) for place, kind in kinds.items()}
        real = {place: distinct_spellings(frame.iloc[:, place]) for place in kinds}
        names = MadeUpNames(list(real.values()))
        codecs: dict[int, Codec] = {}
        for place, kind in kinds.items():
            column = frame.iloc[:, place]
            person = sum(kinds[earlier] == kind for earlier in codecs)
            if may_identify(standard_column(column)):
                codecs[place] = Identifier.of(column, kind, stand_in_for(real[place], kind, names), person)
            else:  # a made-up date or fraction would pass for a real one
                codecs[place] = Identifier("object", kind, Phrase([["hidden-"], [""]], numbered=True), person)
        return codecs

    def people(self, frame: pd.DataFrame, codecs: list[Codec], table: np.ndarray) -> People:
        """`table` is the frame under these codecs. A model that gives no rows counts rows."""
        if not self.gives_rows:
            return People()
        kinds = {place: codec.holds for place, codec in enumerate(codecs) if isinstance(codec, Identifier)}
        things = [place for place, name in enumerate(frame.columns) if names_a_thing(name)]
        persons = self.persons or person_id(frame, kinds)
        others = [Grouping.by_text(frame, place) for place in kinds if place not in things]

        private = [place for place, name in enumerate(frame.columns) if not self.is_public(name)]
        numbers, dates, text = ([place for place in private if codecs[place].kind == kind] for kind in _KINDS)
        keys = entity_keys(table, numbers, dates, text)
        if not keys and not persons:
            handles = [place for place in text if are_handles(getattr(codecs[place], "levels", []))]
            keys = text_keys(table, numbers, handles)
        if keys:  # a product's price and a known person's birth date mark no one else
            known = [Grouping.by_text(frame, place) for place in things] + ([persons] if persons else [])
            is_explained = [each.fixes(table, kappa=1) for each in known]
            keys = [key for key in keys if not any(marks[key] for marks in is_explained)]
        entities = (Grouping.by_numbers(table, key) for key in keys)
        others += [entity for entity in entities if not entity.is_shared_by(persons)]
        return find_people(table, np.array([codec.kind == "text" for codec in codecs]), persons, others)

    def without_rare_values(
        self, frame: pd.DataFrame, codecs: list[Codec], table: np.ndarray, people: People
    ) -> dict[int, Codec]:
        """The codecs that change, by their places."""
        secrets = _quotable(frame, codecs) if self.gives_rows else set()
        changed: dict[int, Codec] = {}
        for place, codec in enumerate(codecs):
            if self.is_public(frame.columns[place]):
                continue
            if isinstance(codec, LongWhole) and self.gives_rows:
                changed[place] = _with_common_codes(codec, table[:, place], people.of(place))
            elif isinstance(codec, Text) and (self.gives_rows or len(codec.levels) > _FEW_LEVELS):
                changed[place] = pooled(codec, table[:, place], people.of(place), secrets)
        return {place: codec for place, codec in changed.items() if codec is not codecs[place]}
