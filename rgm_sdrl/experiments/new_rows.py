"""A new file's rows, as a saved model takes them."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import pandas as pd

from rgm_sdrl.columns.codecs import Number
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.files.annotated import obs_column, read_annotated
from rgm_sdrl.files.binary import load_arrays, read_sparse
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile

log = logging.getLogger(__name__)


def feature_names(count: int) -> list[str]:
    return [f"z{number}" for number in range(1, count + 1)]


def column_names(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def _input_columns(table: TableFile, encoding: Encoding, ids: list[str]) -> list[str]:
    """By name, where both the model and the file have names; otherwise by position."""
    names = list(map(str, encoding.names or ()))
    named = not all(re.fullmatch(r"column\d+", name) for name in names)
    if table.grid.has_header and names and (named or all(map(table.find, names))):
        return table.require(names, "this model")
    if not names and all(map(table.find, feature_names(encoding.width))):
        return table.require(feature_names(encoding.width), "this model")
    columns = _by_position(table, encoding, ids, named)
    mapping = ", ".join(f"{found} as {name}" for found, name in zip(columns[:12], names or column_names(12)))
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


def _numbers_alone(table: TableFile, encoding: Encoding) -> list[Any]:
    """The names of the model's numeric columns, if the file has all of them and none of its text or dates."""
    numeric = {n: c.kind not in ("text", "date") for n, c in zip(encoding.names or (), encoding.schema.codecs or ())}
    if all(numeric.values()) or any(bool(table.find(name)) != is_numeric for name, is_numeric in numeric.items()):
        return []
    return [name for name, is_numeric in numeric.items() if is_numeric]


def _read_table(
    path: Path, encoding: Encoding, known_ids: list[str], options: ReadOptions, label: Any, sampler: bool
) -> tuple[Any, pd.DataFrame]:
    table = TableFile(path, options)
    known = [name for name in dict.fromkeys(map(table.find, known_ids)) if name]
    features = set(map(table.find, encoding.names or []))
    ids = known or table.likely_ids([name for name in table.names if name not in features])
    labels = table.require(label, "--label")
    ids = [name for name in ids if name not in labels] + labels
    codecs = dict(zip(encoding.names or range(encoding.width), encoding.schema.codecs or repeat(Number())))
    if sampler and (present := _numbers_alone(table, encoding)):
        log.warning("%s lacks the sampler's columns of text and dates, which are taken as empty.", path.name)
        columns = table.require(list(map(str, present)), "this model")
    else:
        present, columns = list(codecs), _input_columns(table, encoding, ids)
    table.settle_decimal(columns)
    kinds = {column: codecs[name].kind for column, name in zip(columns, present)}
    frame = table.read(columns, kinds, complete=columns if encoding.complete else ())
    carried = table.ids([name for name in ids if name not in columns or name in labels])
    return frame.set_axis(present, axis=1).reindex(columns=list(codecs)), carried.loc[frame.index]


def read_rows(
    path: Path, encoding: Encoding, run: Path, side: int, options: ReadOptions, label: Any = None, sampler: bool = False
) -> tuple[Any, pd.DataFrame | None]:
    """A file's rows as the model takes them, and their ids, then any `label`. The run's reading settles doubts."""
    path = existing_file(path, "the input's name")
    if len(encoding.shape) > 1:
        arrays = load_arrays(path) if path.suffix.lower() in (".npy", ".npz") else {}
        if "x" not in arrays and len(arrays) != 1:
            raise InputError("this model takes images; give an npy file, or an npz file with the array x")
        return arrays.get("x", next(iter(arrays.values()))), None
    facts: dict[str, Any] = Run(run).result["data"] if (run / "result.json").exists() else {}
    remembered: dict[str, Any] = dict(enumerate(facts.get("reading", []))).get(side, {})
    ids = facts.get("id_columns", [])
    if (data := read_annotated(path, options.matrix or remembered.get("matrix"))) is not None:
        labels = {name: obs_column(data, name, path).to_numpy() for name in listed(label)}
        return data, pd.DataFrame({"obs_name": data.obs_names} | labels)
    if (matrix := read_sparse(path, options.transpose)) is not None:
        if label is not None:
            raise InputError(f"{path} is a sparse matrix, with no column for --label")
        turned = remembered.get("transpose") and not options.transpose and matrix.shape[0] == encoding.width
        return matrix.T if turned else matrix, None
    options = replace(options, remembered=remembered, known_names=frozenset(map(str, encoding.names or ())))
    unset = {key: value for key, value in remembered.items() if value and not getattr(options, key)}
    as_before = replace(options, **{key: unset[key] for key in unset.keys() - {"header", "decimal", "day_first"}})
    # Names show whether a file was read rightly. Without them, only the way of the training file can be trusted.
    first, second = (options, as_before) if remembered.get("header", True) else (as_before, options)
    try:
        return _read_table(path, encoding, ids, first, label, sampler)
    except InputError:
        with suppress(InputError):
            if second != first:
                return _read_table(path, encoding, ids, second, label, sampler)
        raise
