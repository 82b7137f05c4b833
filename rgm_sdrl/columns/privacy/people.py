"""Whose rows a table holds. A value is common if five different people have it, however many rows one of them has."""

from dataclasses import dataclass, field

import numpy as np

from rgm_sdrl.validation.copies import row_codes


@dataclass(frozen=True, eq=False)
class People:
    """Each array numbers the people from 0, and has an entry for each row. By default, each row is a person."""

    #: Those whom the rows are about.
    of_rows: np.ndarray | None = None
    #: By place, the columns that are about someone else, as a doctor's salary is among patients' visits.
    of_columns: dict[int, np.ndarray] = field(default_factory=dict)
    #: The places of the columns that told them apart.
    found_by: list[int] = field(default_factory=list)

    def of(self, *places: int) -> np.ndarray | None:
        """Those who count for these columns: of several sets of people, the smallest."""
        owners = [self.of_rows, *map(self.of_columns.get, places)]
        return min((people for people in owners if people is not None), key=np.max, default=None)

    def of_each(self, is_private: np.ndarray) -> list[np.ndarray | None]:
        """For each column, and None for one that is not private."""
        return [self.of(place) if private else None for place, private in enumerate(is_private)]


def first_rows(cells: np.ndarray, people: np.ndarray | None) -> np.ndarray | slice:
    """All rows of `[rows, columns]` but those that their person has had before. To count these is to count people."""
    if people is None:
        return slice(None)
    return np.sort(np.unique(row_codes(cells + 0.0, people[:, None]), return_index=True)[1])


def holdings(codes: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct pair of a value's code and a person who has it, in the order of the codes."""
    count = people.max(initial=0) + 1
    return np.divmod(np.unique(codes.astype(np.int64) * count + people), count)


def people_counts(codes: np.ndarray, people: np.ndarray | None, values: int = 0) -> np.ndarray:
    """For each of at least `values` codes, how many people have it. A negative code, or NaN, is no value.

    Examples:
        >>> people_counts(np.array([0, 0, 0, 1, 1, -1]), people=np.array([7, 7, 7, 7, 8, 9])).tolist()
        [1, 2]
    """
    present = codes >= 0
    held = codes[present].astype(int) if people is None else holdings(codes[present], people[present])[0]
    return np.bincount(held, minlength=values)
