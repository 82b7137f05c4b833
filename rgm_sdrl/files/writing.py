"""Writes a table, whole or not at all, so that its text stays text in a spreadsheet."""

import zipfile
from numbers import Integral
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from rgm_sdrl import storage
from rgm_sdrl.columns.numerals import EXACT_LIMIT
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formulas import escaped

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".npy", ".npz")
_SHEET_ROWS = 1_048_575
_SHEET_COLUMNS = 16_384
#: A sheet keeps 15 digits.
_EXACT_IN_SHEET = 10**15


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot write {path}: the name must end in one of {', '.join(_SUFFIXES)}")


def _is_text(column: pd.Series) -> bool:
    """Whatever is no number, flag or time may hold text, in whichever type."""
    return column.dtype.kind not in "biufcmM"


def _is_zoned(column: pd.Series) -> bool:
    return column.dtype.kind == "M" and column.dt.tz is not None


def _has_integers_from(column: pd.Series, limit: int) -> bool:
    values = column.cat.categories.to_series() if isinstance(column.dtype, pd.CategoricalDtype) else column
    if values.dtype == object:
        return any(isinstance(value, Integral) and abs(int(value)) >= limit for value in values)
    return values.dtype.kind in "iu" and bool(((values >= limit) | (values <= -limit)).any())


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).astype("string")


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    safe = frame.copy(deep=False)
    has_returns = any("\r" in str(name) for name in frame.columns)
    for place, (_, column) in enumerate(frame.items()):
        if _is_text(column):
            codes, distinct = pd.factorize(column)
            cells = pd.Series([*map(escaped, distinct), None], dtype=object)  # a missing value's code is -1
            safe.isetitem(place, cells.to_numpy()[codes])
            has_returns |= any(isinstance(cell, str) and "\r" in cell for cell in cells)
    # The csv module quotes a carriage return only if lines end in one. Unquoted, it would start a row.
    line_end = "\r\n" if has_returns else None
    safe.rename(columns=escaped).to_csv(path, sep=separator, index=False, lineterminator=line_end)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; write CSV or Parquet")
    frame = frame.copy(deep=False)
    for name, column in frame.items():  # a sheet has no time zones, and pandas shows a duration as whole days
        if _is_zoned(column) or column.dtype.kind == "m" or _has_integers_from(column, _EXACT_IN_SHEET):
            frame[name] = _as_text(column)
    try:
        with pd.ExcelWriter(path, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type = "s"
    except IllegalCharacterError as error:
        raise InputError("the text holds control characters, which xlsx forbids; write CSV or Parquet") from error


def _as_array(column: pd.Series) -> np.ndarray:
    """NumPy has no time zones, and no missing values among integers: text keeps what a number would lose."""
    if _is_text(column) or _is_zoned(column) or (column.hasnans and _has_integers_from(column, EXACT_LIMIT)):
        return _as_text(column).fillna("").to_numpy(str)
    array = column.to_numpy()
    return column.to_numpy(float, na_value=np.nan) if array.dtype == object else array


def _write_matrix(frame: pd.DataFrame, path: Path) -> None:
    """An npy file is one array, of one type."""
    arrays = [_as_array(column) for _, column in frame.items()]
    mixed = len({array.dtype.kind for array in arrays}) > 1
    for (name, column), array in zip(frame.items(), arrays):
        unlike_floats = array.dtype.kind in "mM" or _has_integers_from(column, EXACT_LIMIT)
        if array.dtype.kind == "U" or (mixed and unlike_floats):
            raise InputError(f"an npy file of numbers cannot hold the column {name!r}; write npz, CSV or Parquet")
    with path.open("wb") as file:
        np.save(file, np.column_stack(arrays), allow_pickle=False)


def write_arrays(file: Path | IO[bytes], arrays: dict[str, np.ndarray]) -> None:
    """An npz file. `np.savez` would take names such as "file" for its own arguments."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def write_table(frame: pd.DataFrame, path: Path, ids: pd.DataFrame | None = None) -> None:
    """`ids` come first. An npy file is one numeric array, and cannot hold them."""
    check_destination(path)
    suffix = path.suffix.lower()
    if ids is not None and ids.shape[1]:
        if suffix == ".npy":
            raise InputError(f"an npy file cannot carry the id column {ids.columns[0]!r}; write npz, CSV or Parquet")
        ids = ids.rename(columns=lambda name: f"input_{name}" if name in frame.columns else name)
        frame = pd.concat([ids.reset_index(drop=True), frame.reset_index(drop=True)], axis=1)
    with storage.replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, scratch)
        elif suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif suffix in (".csv", ".tsv"):
            _write_text(frame, scratch, "," if suffix == ".csv" else "\t")
        elif suffix == ".npy":
            _write_matrix(frame, scratch)
        else:
            write_arrays(scratch, {str(name): _as_array(column) for name, column in frame.items()})
