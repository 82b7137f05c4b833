"""Writes a table, whole or not at all, so that its text stays text in a spreadsheet."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".npy", ".npz")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot write {path}: the name must end in one of {', '.join(_SUFFIXES)}")


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell
    return cell if cell[1:].replace(".", "", 1).isdigit() and cell[0] == "-" else f"'{cell}"


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; write CSV or Parquet")
    frame = frame.copy(deep=False)
    for name, column in frame.items():  # a sheet keeps 15 digits, and no time zone
        if getattr(column.dtype, "tz", None) or (column.dtype.kind in "iu" and (column.abs() >= 10**15).any()):
            frame[name] = column.astype("string")
    try:
        with pd.ExcelWriter(path, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type = "s"
    except IllegalCharacterError as error:
        raise InputError("the text holds control characters, which xlsx forbids; write CSV or Parquet") from error


def _as_array(cells: pd.DataFrame | pd.Series) -> np.ndarray:
    if cells.ndim == 1 and cells.dtype.kind == "O":
        return cells.astype("string").fillna("").to_numpy(str)
    array = cells.to_numpy()
    return (
        array
        if array.dtype != object
        else cells.to_numpy("M8[us]")
        if cells.ndim == 1 and cells.dtype.kind == "M"
        else cells.to_numpy(float, na_value=np.nan)
    )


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
    text = [name for name, column in frame.items() if column.dtype.kind == "O"]
    with storage.replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, scratch)
        elif suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif suffix in (".csv", ".tsv"):
            safe = frame.copy(deep=False)
            for name in text:
                safe[name] = frame[name].astype("category").map(_inert, na_action="ignore")
            safe.rename(columns=_inert).to_csv(scratch, sep="," if suffix == ".csv" else "\t", index=False)
        elif suffix == ".npy":
            if text:
                raise InputError(f"an npy file cannot hold the text of column {text[0]!r}; write npz, CSV or Parquet")
            with scratch.open("wb") as file:
                np.save(file, _as_array(frame), allow_pickle=False)
        else:
            write_arrays(scratch, {str(name): _as_array(column) for name, column in frame.items()})
