"""Works out a table's `People`: from a person's id where it has one, and else from its other ids and its entities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rgm_sdrl.columns.holdout import COMMON
from rgm_sdrl.columns.ids import never_repeats
from rgm_sdrl.columns.privacy.entities import OWN, is_fine
from rgm_sdrl.columns.privacy.identifiers import MANY_VALUES, is_personal, spellings
from rgm_sdrl.columns.privacy.people import People, people_counts
from rgm_sdrl.columns.repeats import agreement


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows, by the values of one column."""

    place: int
    #: For each row, the number of its value, or -1 if it has none.
    codes: np.ndarray

    @classmethod
    def by_text(cls, frame: pd.DataFrame, place: int) -> "Grouping":
        texts = spellings(frame.iloc[:, place])
        return cls(place, pd.factorize(texts.mask(texts == ""))[0])

    @classmethod
    def by_numbers(cls, table: np.ndarray, place: int) -> "Grouping":
        return cls(place, pd.factorize(table[:, place])[0])

    @cached_property
    def size(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    @cached_property
    def people(self) -> np.ndarray:
        """A row without a value is a person of its own."""
        is_missing = self.codes < 0
        return np.where(is_missing, self.size + is_missing.cumsum() - 1, self.codes)

    @cached_property
    def repeats(self) -> bool:
        """More than a few namesakes would."""
        present = self.codes[self.codes >= 0]
        return np.bincount(present).max(initial=0) >= COMMON or not never_repeats(pd.Series(present))

    def fixes(self, table: np.ndarray, kappa: float) -> np.ndarray:
        """Marks the columns that keep their value within a group."""
        return agreement(np.where(self.codes < 0, np.nan, self.codes), table).at_least(kappa)

    def is_common(self, persons: "Grouping | None") -> bool:
        """Whether most rows have a value that five people have."""
        counts = people_counts(self.codes, None if persons is None else persons.people)
        return bool(np.mean(counts[self.codes[self.codes >= 0]] >= COMMON) > 0.5)

    def is_shared_by(self, persons: "Grouping | None") -> bool:
        """As insurers are by patients. Patients are by doctors too, but they outnumber those."""
        return persons is not None and self.size < persons.size and self.is_common(persons)


def person_id(frame: pd.DataFrame, kinds: dict[int, str]) -> Grouping | None:
    """Of the identifiers that are known to be a person's, the one with most values, unless those are few."""
    personal = [place for place, kind in kinds.items() if is_personal(frame.iloc[:, place], kind)]
    finest = max((Grouping.by_text(frame, place) for place in personal), key=lambda each: each.size, default=None)
    return finest if finest is not None and finest.size >= MANY_VALUES else None


def _likeliest_people(groupings: list[Grouping]) -> Grouping | None:
    """The fewest that are still many, since customers are fewer than their orders."""
    by_size = sorted((each for each in groupings if each.size >= COMMON), key=lambda each: each.size)
    return next((each for each in by_size if each.size >= MANY_VALUES), by_size[-1] if by_size else None)


def find_people(table: np.ndarray, text: np.ndarray, persons: Grouping | None, others: list[Grouping]) -> People:
    """`persons` is from `person_id`. The `others` may be people too, and count for the columns that they fix."""
    others = [each for each in others if each.repeats]
    main = persons or _likeliest_people(others)
    of_rows = main.people if main is not None and main.repeats else None
    found_by = [main.place] if main is not None and main.repeats else []
    if not others:
        return People(of_rows, {}, found_by)

    varies = np.fmin.reduce(table) < np.fmax.reduce(table)
    of_main = main.fixes(table, OWN) if main is not None else np.zeros(len(text), bool)
    of_columns = {}
    for other in sorted(others, key=lambda each: -each.size):  # so that the smallest has the last word
        is_own = other.fixes(table, OWN) & varies
        if main is not None and other.size >= main.size:
            is_own &= ~of_main
        places = np.flatnonzero(is_own).tolist()
        if main is not None and other.size < MANY_VALUES:  # four managers do not make their regions private
            places = [place for place in places if not text[place] and is_fine(table[:, place])]
        of_columns |= dict.fromkeys(places, other.people)
        found_by += [other.place] if places else []
    return People(of_rows, of_columns, sorted(found_by))
