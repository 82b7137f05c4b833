"""A target that is kept in a file of its own, and the row there that belongs to each row of data."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.ids import named_like_an_id
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile

log = logging.getLogger(__name__)
#: Pairs of names: a column of the data, and its counterpart in the target's file.
Counterparts = list[tuple[str, str]]


def _keys(file: TableFile, names: list[str]) -> pd.Index:
    """Each row's ids as one text, which is empty if it has none."""
    first, *others = (as_labels(column) for _, column in file.ids(names).items())
    for other in others:
        first = (first + ", " + other).str.strip(", ")
    return pd.Index(first.to_numpy(object))


def _same_named(data: TableFile, names: list[str], file: TableFile, free: list[str]) -> Counterparts:
    found = ((name, file.find(name)) for name in names)
    return [(name, other) for name, other in found if other is not None and other in free]


def _by_values(data: TableFile, ids: list[str], file: TableFile, free: list[str]) -> Counterparts:
    """An id that the two files name differently: the column that is mostly made of its values."""
    for name in ids:
        known = _keys(data, [name]).unique()
        for other, cells in file.ids(free).items():
            shared = known.isin(as_labels(cells)).sum()
            if 2 * shared > min(len(known), len(cells)):
                return [(name, other)]
    return []


def _key_columns(data: TableFile, ids: list[str], file: TableFile, free: list[str]) -> Counterparts:
    """Row names come last, since they are often only the row numbers that a program wrote."""
    own_ids = [name for name in ids if name not in data.grid.index]
    own_free = [name for name in free if name not in file.grid.index]
    named = _same_named(data, own_ids, file, free) if data.grid.has_header and file.grid.has_header else []
    return named or _by_values(data, own_ids, file, own_free) or _by_values(data, ids, file, free)


def _rows_by_id(data: TableFile, file: TableFile, keys: Counterparts, targets: pd.DataFrame) -> np.ndarray:
    """For each row of data, the place of its row among the targets, or -1."""
    wanted = _keys(data, [name for name, _ in keys])
    offered = _keys(file, [other for _, other in keys])
    if wanted.equals(offered):
        return np.arange(len(wanted))
    is_copy = targets.set_axis(range(targets.shape[1]), axis=1).assign(key=offered).duplicated().to_numpy()
    places = np.flatnonzero(~is_copy & (offered != ""))
    offered = offered[places]
    if offered.has_duplicates:
        raise InputError(
            f"the id {offered[offered.duplicated()][0]!r} has several targets in {file.path}; "
            "correct it, or list in dataset.id all the columns that name a row"
        )
    found = offered.get_indexer(wanted)
    if (found < 0).all():
        raise InputError(f"no id of {data.path}, such as {wanted[0]!r}, is in {file.path}; check dataset.id")
    return np.where(found < 0, -1, places[found])


def _check_agreement(data: TableFile, file: TableFile, free: list[str], rows: np.ndarray) -> None:
    """Rows that no id of the user's has matched must agree in every column that both files have."""
    if not (data.grid.has_header and file.grid.has_header):
        return
    names = [name for name in data.names if name not in data.grid.index]
    matched = rows >= 0
    for name, other in _same_named(data, names, file, free):
        if not _keys(data, [name])[matched].equals(_keys(file, [other])[rows[matched]]):
            raise InputError(
                f"{data.path} and {file.path} both have the column {name!r}, and their rows differ in it; "
                f"set dataset.id={name} to match them by it"
            )


def _rows_in_order(file: TableFile, count: int) -> np.ndarray:
    if len(file.cells) != count:
        raise InputError(f"{file.path} has {len(file.cells):,} rows for {count:,} of data; check dataset.transpose")
    log.info("%s: matched to the data row for row, for want of an id in both.", file.path.name)
    return np.arange(count)


def _last_column(file: TableFile, ids: list[str]) -> list[str]:
    """The last that is no id."""
    keys = set(map(file.find, ids)) if file.grid.has_header else set()
    return [name for name in file.names if name not in keys and not named_like_an_id(name)][-1:] or file.names[-1:]


def read_targets(path: Any, target: Any, count: int, data: TableFile | None, ids: list[str]) -> pd.DataFrame:
    """A row for each of the `count` rows of data, with missing values where its id is not in the file."""
    options = ReadOptions(remembered=data.reading() if data else {})
    file = TableFile(existing_file(path, "dataset.target_file"), options)
    names = _last_column(file, ids) if target is None else file.require(target, "dataset.target")
    file.settle_decimal(names)
    targets = file.read(names).reset_index(drop=True)
    if data is None:
        return targets.iloc[_rows_in_order(file, count)]
    free = [name for name in file.names if name not in names]
    keys = _key_columns(data, ids, file, free)
    if keys:
        rows = _rows_by_id(data, file, keys, targets)
    elif ids and file.likely_ids(free):
        raise InputError(f"the ids of {data.path} ({', '.join(ids)}) are not those of {file.path}; check dataset.id")
    else:
        rows = _rows_in_order(file, count)
    if all(name in data.grid.index for name, _ in keys):
        _check_agreement(data, file, free, rows)
    if (rows < 0).any():  # a missing value would turn integers into floats, and round the long ones
        targets = targets.apply(lambda column: column.convert_dtypes() if column.dtype.kind in "iu" else column)
    return targets.reindex(rows)
