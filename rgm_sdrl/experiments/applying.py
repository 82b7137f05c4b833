"""The commands that apply a saved model to new files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.errors import AmbiguousAlignmentWarning, InputError, listed
from rgm_sdrl.estimators.persistence import load
from rgm_sdrl.experiments.new_rows import column_names, feature_names, read_rows
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.files.writing import check_destination, write_table


def _open(folder: Path, action: str) -> Any:
    model = load(folder)
    if not hasattr(model, action):
        raise InputError(f"{folder} holds a {type(model).__name__}, which has no {action.replace('_', '-')}")
    return model


def _input_encoding(model: Any, inverse: bool) -> Encoding:
    if hasattr(model, "encoding_x_"):
        step = getattr(model, "preprocessing_", [None, None])[inverse]
        return step.encoding if step else model.encoding_y_ if inverse else model.encoding_x_
    return model.aligner_.encoding_x_ if inverse else model.encoding_


def _as_frame(rows: Any, names: list[str]) -> pd.DataFrame:
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(np.asarray(rows), columns=names)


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
    rows, ids = read_rows(
        source,
        _input_encoding(model, inverse),
        folder,
        int(inverse),
        options,
        sampler=hasattr(model, "sample") and not inverse,
    )
    output = getattr(model, action)(rows)
    names = column_names if inverse or hasattr(model, "encoding_y_") else feature_names
    write_table(_as_frame(output, names(output.shape[1])), destination, ids)
    return len(output)


def match_files(folder: Path, x: Path, y: Path, destination: Path, label: str | None, options: ReadOptions) -> int:
    """For each row of `x`: its nearest row of `y`, by id or else from 0, its support, and any label carried over."""
    _check_files(destination, x, y)
    model = _open(folder, "match")
    X, ids = read_rows(x, _input_encoding(model, False), folder, 0, options)
    Y, named = read_rows(y, _input_encoding(model, True), folder, 1, options, label)
    nearest, named = model.match(X, Y), pd.DataFrame(named)
    if named.shape[1] > (label is not None):
        nearest = named.iloc[:, 0].to_numpy()[nearest]
    frame = pd.DataFrame({"match": nearest, "support": model.support(X, Y)})
    if label is not None:
        frame = frame.join(model.transfer_labels(X, Y, named.iloc[:, -1]).reset_index(drop=True))
    if model.ambiguous_:
        warnings.warn("this alignment was not clear; see the notes of its run", AmbiguousAlignmentWarning, stacklevel=1)
    write_table(frame, destination, ids)
    return len(frame)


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
    write_table(_as_frame(rows, column_names(rows.shape[1])), destination)
    return len(rows)
