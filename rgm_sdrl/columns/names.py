"""Columns that have names are matched by them. Position counts only where one side has none."""

from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError


def column_labels(data: Data) -> pd.Index | None:
    """A DataFrame's columns, or an AnnData's genes."""
    return data.columns if isinstance(data, pd.DataFrame) else getattr(data, "var_names", None)


def _only_numbered(labels: pd.Index) -> bool:
    """As pandas labels columns when it is given no names."""
    return list(labels) == list(range(len(labels)))


def column_names(data: Data) -> list[Any] | None:
    """As a saved model holds them. Genes may share a name, and a DataFrame's columns may not."""
    labels = column_labels(data)
    if labels is None or _only_numbered(labels):
        return None
    if isinstance(data, pd.DataFrame) and labels.has_duplicates:
        raise InputError(f"two columns are named {labels[labels.duplicated()][0]!r}; rename one")
    return [label if isinstance(label, str | int | float | tuple) else str(label) for label in labels.tolist()]


def places_by_name(data: Data, names: list[Any] | None, width: int, data_name: str) -> np.ndarray | None:
    """Where `data` has each of the `width` training columns, or None if its columns are taken as they stand."""
    labels = column_labels(data)
    if labels is None:
        return None
    given = pd.Index(list(map(str, labels)))
    wanted = pd.Index(list(map(str, names or range(width))))
    if given.equals(wanted):
        return None
    missing = ~wanted.isin(given)
    if names is None and (missing.any() or len(given) != width):
        return None
    if missing.any() and _only_numbered(labels):
        return None
    if names is not None and missing.any():
        raise InputError(f"{data_name} lacks the column {names[missing.argmax()]!r}, which was used in training")

    repeated = given[given.duplicated()].intersection(wanted).union(wanted[wanted.duplicated()])
    if len(repeated) and isinstance(data, pd.DataFrame) and wanted.is_unique:
        raise InputError(f"two columns are named {repeated[0]!r}; rename one")
    if len(repeated):
        raise InputError(
            f"several genes are named {repeated[0]!r}, so those of {data_name} cannot be matched by name; "
            "give them in the training order, or make the names unique before training"
        )
    firsts = np.flatnonzero(~given.duplicated())
    return firsts[given[firsts].get_indexer(wanted)]
