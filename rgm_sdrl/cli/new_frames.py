"""A model's answers, as the tables that a command writes."""

from typing import Any

import numpy as np
import pandas as pd


def feature_names(count: int) -> list[str]:
    return [f"z{number}" for number in range(1, count + 1)]


def column_names(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def as_frame(rows: Any) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        return rows
    return pd.DataFrame(np.asarray(rows), columns=column_names(rows.shape[1]))


def without_made_up(frame: pd.DataFrame, sampler: Any, ids: pd.DataFrame | None) -> pd.DataFrame:
    """Where the input has ids of its own, they take the place of a sampler's."""
    if ids is None:
        return frame
    made_up = sampler.columns_.index[sampler.columns_["replaced"] != ""]
    return frame.drop(columns=made_up.intersection(ids.columns).intersection(frame.columns))


def as_its_kind(cells: pd.Series, kind: str) -> pd.Series:
    """Gaps make floats of whole numbers and flags, which a file would spell as 1.0."""
    if cells.dtype.kind != "f" or kind not in ("whole number", "identifier", "boolean"):
        return cells
    return cells.astype("boolean") if kind == "boolean" else cells.convert_dtypes()
