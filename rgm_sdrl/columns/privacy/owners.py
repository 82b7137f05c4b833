"""Works out a table's `People`: from a person's id where it has one, and else from its other ids and its entities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rgm_sdrl.columns.ids import never_repeats
from rgm_sdrl.columns.privacy.entities import ROWS_A_PERSON, is_fine
from rgm_sdrl.columns.privacy.identifiers import MANY_VALUES, is_personal, spellings
from rgm_sdrl.columns.privacy.people import People, people_counts
from rgm_sdrl.columns.repeats import agreement
from rgm_sdrl.validation.copies import COMMON

#: The agreement at which a column counts as someone's own. It is low, since people move or get a raise.
_OWN = 0.5


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows, by the values of one column."""

    #: None for ids that came apart from the table.
    place: int | None
    #: For each row, the number of its value, or -1 if it has none.
    codes: np.ndarray
    #: Whether it is known that equal values are one person's, and no namesakes'.
    is_certain: bool = False

    @classmethod
    def by_text(cls, frame: pd.DataFrame, place: int) -> "Grouping":
        texts = spellings(frame.iloc[:, place])
        return cls(place, pd.factorize(texts.mask(texts == ""))[0])

    @classmethod
    def by_numbers(cls, table: np.ndarray, place: int) -> "Grouping":
        return cls(place, pd.factorize(table[:, place])[0])

    @cached_property
    def size(self) -> int:
        """The number of values."""
        return int(self.codes.max(initial=-1)) + 1

    @cached_property
    def people(self) -> np.ndarray:
        """A row without a value is a person of its own."""
        is_missing = self.codes < 0
        return np.where(is_missing, self.size + is_missing.cumsum() - 1, self.codes)

    @cached_property
    def count(self) -> int:
        """The number of `people`."""
        return int(self.people.max()) + 1

    @cached_property
    def repeats(self) -> bool:
        """More than a few namesakes would."""
        present = self.codes[self.codes >= 0]
        most_rows = np.bincount(present).max(initial=0)
        return most_rows >= (2 if self.is_certain else COMMON) or not never_repeats(pd.Series(present))

    def fixes(self, table: np.ndarray, kappa: float) -> np.ndarray:
        """Marks the columns that keep their value within a group."""
        return agreement(np.where(self.codes < 0, np.nan, self.codes), table, ROWS_A_PERSON).at_least(kappa)

    def is_common(self, persons: "Grouping | None") -> bool:
        """Whether most rows have a value that five people have."""
        counts = people_counts(self.codes, None if persons is None else persons.people)
        return bool(np.mean(counts[self.codes[self.codes >= 0]] >= COMMON) > 0.5)

    def is_shared_by(self, persons: "Grouping | None") -> bool:
        """As insurers are by patients. Patients are by doctors too, but they outnumber those."""
        return persons is not None and self.size < persons.size and self.is_common(persons)


def person_id(frame: pd.DataFrame, kinds: dict[int, str]) -> Grouping | None:
    """Of the identifiers that are known to be a person's, the one with most values, unless those are few.

    Failing that, it is a column called just "id" whose values repeat, since a row's own id would not.
    """
    personal = [place for place, kind in kinds.items() if is_personal(frame.iloc[:, place], kind)]
    personal.sort(key=lambda place: kinds[place] != "id")  # so that an id wins a tie with a name
    finest = max((Grouping.by_text(frame, place) for place in personal), key=lambda each: each.size, default=None)
    if finest is not None and finest.size >= MANY_VALUES:
        return finest
    bare = (Grouping.by_text(frame, place) for place in kinds if str(frame.columns[place]).casefold() == "id")
    return next((each for each in bare if each.size >= MANY_VALUES and each.repeats), None)


def _likeliest_people(groupings: list[Grouping]) -> Grouping | None:
    """The fewest that are still many, since customers are fewer than their orders."""
    by_count = sorted((each for each in groupings if each.size >= COMMON), key=lambda each: each.count)
    return next((each for each in by_count if each.size >= MANY_VALUES), by_count[-1] if by_count else None)


def _own_columns(other: Grouping, main: Grouping | None, table: np.ndarray, text: np.ndarray) -> list[int]:
    """The columns that are about the `other` people, in a table whose rows are about the `main` ones."""
    is_own = other.fixes(table, _OWN) & (np.fmin.reduce(table) < np.fmax.reduce(table))
    if main is not None and other.count >= main.count:
        is_own &= ~main.fixes(table, _OWN)
    places = np.flatnonzero(is_own).tolist()
    if main is not None and other.size < MANY_VALUES:  # four managers do not make their regions private
        return [place for place in places if not text[place] and is_fine(table[:, place])]
    return places


def find_people(table: np.ndarray, text: np.ndarray, persons: Grouping | None, others: list[Grouping]) -> People:
    """`persons` is from `person_id`. The `others` may be people too, and count for the columns that they fix."""
    others = [each for each in others if each.repeats and (persons is None or each.place != persons.place)]
    main = persons or _likeliest_people(others)
    of_columns: dict[int, np.ndarray] = {}
    found_by = set() if persons else {each.place for each in others if each.size >= COMMON}
    for other in sorted(others, key=lambda each: -each.count):  # so that the fewest have the last word
        places = _own_columns(other, main, table, text)
        of_columns |= dict.fromkeys(places, other.people)
        found_by |= {other.place} if places else set()
    of_rows = None
    if main is not None and main.repeats:
        of_rows = main.people
        found_by.add(main.place)
    return People(of_rows, of_columns, sorted(place for place in found_by if place is not None))
