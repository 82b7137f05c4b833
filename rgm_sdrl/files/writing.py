"""Writes a table, whole or not at all, so that its text stays text in a spreadsheet."""

from pathlib import Path
from typing import Any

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
    try:
        with pd.ExcelWriter(path, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type = "s"
    except IllegalCharacterError as error:
        raise InputError("the text holds control characters, which xlsx forbids; write CSV or Parquet") from error


def write_table(frame: pd.DataFrame, path: Path, ids: pd.DataFrame | None = None) -> None:
    """`ids` come first. An npy file is one numeric array, and cannot hold them."""
    check_destination(path)
    suffix = path.suffix.lower()
    if ids is not None and ids.shape[1]:
        if suffix == ".npy":
            raise InputError(f"an npy file cannot carry the id column {ids.columns[0]!r}; write npz, CSV or Parquet")
        ids = ids.rename(columns=lambda name: f"input_{name}" if name in frame.columns else name)
        frame = pd.concat([ids.reset_index(drop=True), frame.reset_index(drop=True)], axis=1)
    text = [name for name, column in frame.items() if column.dtype.kind not in "biuf"]
    with storage.replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, scratch)
        elif suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif suffix in (".csv", ".tsv"):
            safe = frame.assign(**{name: frame[name].astype(object).map(_inert) for name in text}).rename(
                columns=_inert
            )
            safe.to_csv(scratch, sep="," if suffix == ".csv" else "\t", index=False)
        else:
            with scratch.open("wb") as file:
                if suffix == ".npy":
                    np.save(file, frame.to_numpy())
                else:
                    np.savez(
                        file, **{name: column.to_numpy(str if name in text else None) for name, column in frame.items()}
                    )
