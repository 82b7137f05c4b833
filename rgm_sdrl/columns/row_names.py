"""Values that go with a table's rows, such as y, weights or labels, matched by the rows' names."""

import pandas as pd

from rgm_sdrl.columns.arrays import Data, row_names
from rgm_sdrl.errors import InputError


def _counts_from_zero(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def _may_be_places(index: pd.Index) -> bool:
    """Unnamed whole numbers are mostly what is left of pandas' own numbering."""
    return index.name is None and index.dtype.kind in "iu"


def in_order_of(data: Data, values: Data, name: str, data_name: str = "X") -> Data:
    """`values` in the order of the rows of `data`, where both have names for their rows; otherwise as they are."""
    wanted = row_names(data)
    if wanted is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    given = values.index
    if len(given) != len(wanted) or given.equals(wanted):
        return values

    by_position = f"pass {name}.to_numpy() if they belong together row for row"
    known = wanted.isin(given)
    if known.all() and given.isin(wanted).all():
        # Either one side was shuffled, or the other was numbered anew: the two look the same.
        if _counts_from_zero(given) or _counts_from_zero(wanted) or not given.is_unique:
            raise InputError(
                f"{name} has the index of {data_name} in another order; "
                f"put it in that order, as with {name}.loc[{data_name}.index], or {by_position}"
            )
        return values.loc[wanted]
    if _may_be_places(given) or _may_be_places(wanted):
        return values
    raise InputError(
        f"the index of {name} lacks or adds rows of {data_name}, such as "
        f"{wanted.symmetric_difference(given, sort=False)[0]!r}; give both the same rows, or {by_position}"
    )
