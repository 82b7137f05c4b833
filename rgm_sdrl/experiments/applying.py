"""The commands that apply a saved model to new files."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Number
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.estimators.persistence import load
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.files.binary import load_arrays, read_sparse
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile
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
    names = list(map(str, encoding.names or ()))
    named = not all(re.fullmatch(r"column\d+", name) for name in names)
    if table.grid.has_header and names and (named or all(map(table.find, names))):
        return table.require(names, "this model")
    if not names and all(map(table.find, _feature_names(encoding.width))):
        return table.require(_feature_names(encoding.width), "this model")
    columns = _by_position(table, encoding, ids, named)
    mapping = ", ".join(f"{found} as {name}" for found, name in zip(columns[:12], names or _column_names(12)))
    log.info("Matching by position, for want of names: %s%s.", mapping, ", and so on" * (len(columns) > 12))
    return columns


def _by_position(table: TableFile, encoding: Encoding, ids: list[str], named: bool) -> list[str]:
    columns = [name for name in table.names if name not in ids]
    if len(columns) == encoding.width or len(table.names) == encoding.width:
        return columns if len(columns) == encoding.width else table.names
    if not named and encoding.names and not table.grid.has_header and len(table.names) > encoding.width:
        return table.require(encoding.names, "this model")  # laid out as in training, target and all
    raise InputError(
        f"{table.path} has {len(columns)} columns to match by position, but the model takes {encoding.width}"
    )


def _read_table(path: Path, encoding: Encoding, known_ids: list[str], options: ReadOptions) -> tuple[Any, pd.DataFrame]:
    table = TableFile(path, options)
    known = [name for name in dict.fromkeys(map(table.find, known_ids)) if name]
    features = set(map(table.find, encoding.names or []))
    ids = known or table.likely_ids([name for name in table.names if name not in features])
    columns = _input_columns(table, encoding, ids)
    table.settle_decimal(columns)
    kinds = {name: codec.kind for name, codec in zip(columns, encoding.schema.codecs or repeat(Number()))}
    frame = table.read(columns, kinds, complete=columns if encoding.complete else ())
    carried = table.ids([name for name in ids if name not in columns])
    return frame.set_axis(encoding.names or range(encoding.width), axis=1), carried.loc[frame.index]


def read_rows(
    path: Path, encoding: Encoding, run: Path, side: int, options: ReadOptions
) -> tuple[Any, pd.DataFrame | None]:
    """A file's rows as the model takes them, and their ids. The run's own way of reading settles any doubt."""
    path = existing_file(path, "the input's name")
    if len(encoding.shape) > 1:
        arrays = load_arrays(path) if path.suffix.lower() in (".npy", ".npz") else {}
        if "x" not in arrays and len(arrays) != 1:
            raise InputError("this model takes images; give an npy file, or an npz file with the array x")
        return arrays.get("x", next(iter(arrays.values()))), None
    facts: dict[str, Any] = Run(run).result["data"] if (run / "result.json").exists() else {}
    remembered: dict[str, Any] = dict(enumerate(facts.get("reading", []))).get(side, {})
    ids = facts.get("id_columns", [])
    if (matrix := read_sparse(path, options.transpose)) is not None:
        turned = remembered.get("transpose") and not options.transpose and matrix.shape[0] == encoding.width
        return matrix.T if turned else matrix, None
    options = replace(options, remembered=remembered, known_names=frozenset(map(str, encoding.names or ())))
    unset = {key: value for key, value in remembered.items() if value and not getattr(options, key)}
    as_before = replace(options, **{key: unset[key] for key in unset.keys() - {"header", "decimal", "day_first"}})
    # Names show whether a file was read rightly. Without them, only the way of the training file can be trusted.
    first, second = (options, as_before) if remembered.get("header", True) else (as_before, options)
    try:
        return _read_table(path, encoding, ids, first)
    except InputError:
        with suppress(InputError):
            if second != first:
                return _read_table(path, encoding, ids, second)
        raise


def _as_frame(rows: Any, names: list[str]) -> pd.DataFrame:
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(np.asarray(rows), columns=names)


def _column_names(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def _check_files(destination: Path, *sources: Path) -> None:
    check_destination(destination)
    for source in sources:
        if destination.exists() and destination.samefile(existing_file(source, "the input's name")):
            raise InputError(f"{destination} is the input; choose another name for the output")


def predict_file(folder: Path, source: Path, destination: Path, options: ReadOptions) -> int:
    _check_files(destination, source)
    model = _open(folder, "predict")
    rows, ids = read_rows(source, model.encoding_, folder, 0, options)
    values = model.predict(rows)
    frame = pd.DataFrame(values).rename(columns=lambda n: f"prediction{n + 1}" if values.ndim > 1 else "prediction")
    if hasattr(model, "classes_"):
        labels = as_labels(list(model.classes_))
        frame = frame.join(pd.DataFrame(model.predict_proba(rows), columns="probability_" + labels))
        frame["prediction"] = as_labels(list(values)) if values.dtype.kind == "f" else values
    write_table(frame, destination, ids)
    return len(frame)


def transform_file(folder: Path, source: Path, destination: Path, inverse: bool, options: ReadOptions) -> int:
    """Returns the number of rows written."""
    _check_files(destination, source)
    action = "inverse_transform" if inverse else "transform"
    model = _open(folder, action)
    rows, ids = read_rows(source, _input_encoding(model, inverse), folder, int(inverse), options)
    output = getattr(model, action)(rows)
    names = _column_names if inverse or hasattr(model, "encoding_y_") else _feature_names
    write_table(_as_frame(output, names(output.shape[1])), destination, ids)
    return len(output)


def sample_file(folder: Path, count: int | None, destination: Path, seed: int | None, given: Sequence[str] = ()) -> int:
    """`given` holds COLUMN=VALUE words, or one file with a row for each sample."""
    file = (
        existing_file(given[0], "--given")
        if len(given) == 1 and ("=" not in given[0] or Path(given[0]).is_file())
        else None
    )
    _check_files(destination, *[file] if file else ())
    model, known = _open(folder, "sample"), {name: value for name, _, value in (word.partition("=") for word in given)}
    if file is None:
        rows = model.sample(1000 if count is None else count, seed, given=known or None)
    else:
        table, wanted = TableFile(file, ReadOptions(flags=True)), list(map(str, listed(model.condition_on)))
        columns = {table.find(name) or name: name for name in wanted if table.find(name)} or dict(
            zip(table.names, table.names)
        )
        table.settle_decimal(list(columns))
        rows = model.sample(count or 1, seed, given=table.read(list(columns)).rename(columns=columns))
    write_table(_as_frame(rows, _column_names(rows.shape[1])), destination)
    return len(rows)
