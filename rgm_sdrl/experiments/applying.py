"""The commands that apply a saved model to new files."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.persistence import load
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.files.grids import ReadOptions
from rgm_sdrl.files.tables import TableFile, existing_file, load_arrays
from rgm_sdrl.files.writing import check_destination, write_table

log = logging.getLogger(__name__)


def _open(folder: Path, action: str) -> Any:
    model = load(folder)
    if not hasattr(model, action):
        raise InputError(f"{folder} holds a {type(model).__name__}, which has no {action.replace('_', '-')}")
    return model


def _input_encoding(model: Any, inverse: bool) -> Encoding:
    if hasattr(model, "encoding_x_"):
        return model.encoding_y_ if inverse else model.encoding_x_
    return model.aligner_.encoding_x_ if inverse else model.encoding_


def _feature_names(count: int) -> list[str]:
    return [f"z{number}" for number in range(1, count + 1)]


def _input_columns(table: TableFile, encoding: Encoding, ids: list[str]) -> list[str]:
    """By name, where both the model and the file have names; otherwise by position."""
    named = encoding.names is not None and not all(name.removeprefix("column").isdigit() for name in encoding.names)
    if table.has_header and encoding.names and (named or all(map(table.find, encoding.names))):
        return table.require(encoding.names, "this model")
    if encoding.names is None and all(map(table.find, _feature_names(encoding.width))):
        return table.require(_feature_names(encoding.width), "this model")
    columns = _by_position(table, encoding, ids, named)
    wanted = encoding.names or _column_names(encoding.width)
    mapping = ", ".join(f"{found} as {name}" for found, name in list(zip(columns, wanted))[:12])
    log.info("Matching by position, for want of names: %s%s.", mapping, ", and so on" * (len(columns) > 12))
    return columns


def _by_position(table: TableFile, encoding: Encoding, ids: list[str], named: bool) -> list[str]:
    columns = [name for name in table.names if name not in ids]
    if len(columns) == encoding.width or len(table.names) == encoding.width:
        return columns if len(columns) == encoding.width else table.names
    if not named and encoding.names and not table.has_header and len(table.names) > encoding.width:
        return table.require(encoding.names, "this model")  # laid out as in training, target and all
    raise InputError(
        f"{table.path} has {len(columns)} columns to match by position, but the model takes {encoding.width}"
    )


def _read(
    path: Path, encoding: Encoding, known_ids: list[str], options: ReadOptions
) -> tuple[Any, pd.DataFrame | None]:
    if len(encoding.shape) > 1:
        arrays = load_arrays(path) if path.suffix.lower() in (".npy", ".npz") else {}
        if "x" not in arrays and len(arrays) != 1:
            raise InputError("this model takes images; give an npy file, or an npz file with the array x")
        return arrays.get("x", next(iter(arrays.values()))), None
    table = TableFile(path, options)
    known = [name for name in dict.fromkeys(map(table.find, known_ids)) if name]
    features = set(map(table.find, encoding.names or []))
    ids = known or table.likely_ids(name for name in table.names if name not in features)
    columns = _input_columns(table, encoding, ids)
    frame = table.read(columns, [name for name, levels in zip(columns, encoding.categories) if levels is not None])
    rows = frame.set_axis(encoding.names, axis=1) if encoding.names else frame
    return rows, table.cells.loc[frame.index, [name for name in ids if name not in columns]]


def _as_frame(rows: Any, names: list[str]) -> pd.DataFrame:
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(np.asarray(rows), columns=names)


def _column_names(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def transform_file(folder: Path, source: Path, destination: Path, inverse: bool, options: ReadOptions) -> int:
    """Returns the number of rows written."""
    check_destination(destination)
    source = existing_file(source, "the input's name")
    if destination.exists() and destination.samefile(source):
        raise InputError(f"{destination} is the input; choose another name for the output")
    action = "inverse_transform" if inverse else "transform"
    model = _open(folder, action)
    known_ids = Run(folder).result["data"].get("id_columns", []) if (folder / "result.json").exists() else []
    rows, ids = _read(source, _input_encoding(model, inverse), known_ids, options)
    output = getattr(model, action)(rows)
    names = _column_names if inverse or hasattr(model, "encoding_y_") else _feature_names
    write_table(_as_frame(output, names(output.shape[1])), destination, ids)
    return len(output)


def sample_file(folder: Path, count: int, destination: Path, seed: int | None) -> int:
    check_destination(destination)
    rows = _open(folder, "sample").sample(count, seed)
    write_table(_as_frame(rows, _column_names(rows.shape[1])), destination)
    return len(rows)
