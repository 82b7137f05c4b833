"""Writes some cells of a user's column, and leaves the others as they are."""

from typing import Any

import numpy as np
import pandas as pd


def with_cells(column: pd.Series, rows: np.ndarray, cells: Any) -> pd.Series:
    """A copy with `cells` at the places `rows`, in the column's own dtype if that can hold them."""
    new = pd.Series(cells)
    if column.dtype == "category":
        new = new.astype(object)
        column = column.cat.add_categories(pd.Index(new.unique()).difference(column.cat.categories, sort=False))
    elif column.isna().all():  # whose dtype is an accident
        if new.dtype.kind not in "iuf" or column.dtype.kind != "f":
            return new.set_axis(rows).reindex(range(len(column))).set_axis(column.index)
    elif pd.api.types.infer_dtype(column) == "string":  # numbers or dates that were written as text stay text
        new = new.astype(object).map(str)
    elif column.dtype.kind == "M" and column.dt.tz is None and getattr(new.dtype, "tz", None):
        new = new.dt.tz_localize(None)
    written = column.copy()
    try:
        written.iloc[rows] = new.astype(column.dtype).array
    except (TypeError, ValueError):  # a mean of 2.5, say, in whole numbers
        written = column.astype("Float64" if column.dtype.kind in "iu" else object)
        written.iloc[rows] = new.to_numpy(object)
    return written
