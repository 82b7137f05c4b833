"""The option `groups`: which rows belong to one person, as the user says or as a repeating id shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.privacy.owners import Grouping, person_id
from rgm_sdrl.columns.privacy.policy import Protection, ProtectLike
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host
from rgm_sdrl.validation.choices import Choice


@dataclass(frozen=True, eq=False)
class Groups:
    #: Each row's group, numbered from 0. A row without an id is a group of its own.
    codes: np.ndarray
    #: The name of the table's column that holds the ids, if one does.
    column: Any = None
    is_recognised: bool = False

    @property
    def choice(self) -> Choice:
        source = "a repeating id of a person" if self.is_recognised else "as given"
        return Choice("given" if self.column is None else self.column, f"{source}; {self.codes.max() + 1:,} groups")


def _recognised(frame: pd.DataFrame, protect: ProtectLike) -> Groups | None:
    protection = Protection.of(protect if isinstance(protect, Mapping) else True, gives_rows=False)
    persons = protection and person_id(frame, protection.identifier_kinds(frame))
    if not persons or not persons.repeats:
        return None
    return Groups(persons.people, frame.columns[persons.place], is_recognised=True)


def _by_column(X: Data, name: Any) -> Groups:
    places = [place for place, label in enumerate(getattr(X, "columns", ())) if str(label) == str(name)]
    if len(places) != 1:
        raise InputError(f"groups={name!r} must name one column of a DataFrame; or give an id for each row")
    return Groups(Grouping.by_text(X, places[0]).people, X.columns[places[0]])


def _by_values(X: Data, values: Data) -> Groups:
    ids = np.asarray(to_host(in_order_of(X, values, "groups")), object)
    rows = np.shape(X)[0]
    if ids.shape not in ((rows,), (rows, 1)):
        raise InputError(f"groups has shape {ids.shape}, but X has {rows:,} rows; give one id for each row")
    return Groups(Grouping.by_text(pd.DataFrame(ids).infer_objects(), 0).people)


def read_groups(X: Data, groups: Data, protect: ProtectLike = True) -> Groups | None:
    """`groups` is a column's name, or an id for each row; None looks for a person's id, and False for nothing.

    Examples:
        >>> visits = pd.DataFrame({"patient": ["b", "a", "b", None, None], "pulse": [60, 70, 62, 80, 90]})
        >>> read_groups(visits, "patient").codes.tolist()
        [0, 1, 0, 2, 3]
    """
    if groups is False:
        return None
    if groups is None:
        return _recognised(X, protect) if isinstance(X, pd.DataFrame) else None
    found = _by_column(X, groups) if np.isscalar(groups) else _by_values(X, groups)
    if not found.codes.any():
        raise InputError("all rows are in one group, so none can be held out; leave groups out, or set it to False")
    return found
