"""The commands that apply a saved model to new files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.errors import AmbiguousAlignmentWarning, InputError
from rgm_sdrl.estimators.base import TwoSidedEstimator
from rgm_sdrl.experiments.destinations import check_output
from rgm_sdrl.experiments.new_rows import (
    column_names,
    feature_names,
    read_given,
    read_nodes,
    read_rows,
    read_trials,
    read_whole,
)
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.files.formats import ARRAY_SUFFIXES
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.writing import write_table
from rgm_sdrl.persistence.models import load

_DEFAULT_SAMPLES = 1000


def _open(folder: Path, action: str) -> Any:
    model = load(folder)
    if not hasattr(model, action):
        raise InputError(f"{folder} holds a {type(model).__name__}, which has no {action.replace('_', '-')}")
    return model


def _read_side(
    path: Path, model: Any, folder: Path, side: int, options: ReadOptions, label: Any = None
) -> tuple[Any, pd.DataFrame | None]:
    """The rows or the graph that the model takes as X (side 0) or Y (side 1), and their ids."""
    if not hasattr(getattr(model, "views_", [None, None])[side], "fingerprint"):
        return read_rows(path, model.input_encoding(bool(side)), folder, side, options, label)
    if label is not None:
        raise InputError(f"{path} is a graph, with no column for --label")
    return read_nodes(path, folder, side, options)


def _as_frame(rows: Any, names: list[str]) -> pd.DataFrame:
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(np.asarray(rows), columns=names)


def _without_made_up(frame: pd.DataFrame, model: Any, ids: pd.DataFrame | None) -> pd.DataFrame:
    """Where the input has ids of its own, they take the place of a sampler's."""
    if ids is None or not hasattr(model, "sample"):
        return frame
    made_up = model.columns_.index[model.columns_["replaced"] != ""]
    return frame.drop(columns=made_up.intersection(ids.columns).intersection(frame.columns))


def _as_its_kind(cells: pd.Series, kind: str) -> pd.Series:
    """Gaps make floats of whole numbers and flags, which a file would spell as 1.0."""
    if cells.dtype.kind != "f" or kind not in ("whole number", "identifier", "boolean"):
        return cells
    return cells.astype("boolean") if kind == "boolean" else cells.convert_dtypes()


def _predictions(model: Any, rows: Any) -> pd.DataFrame:
    values = model.predict(rows)
    if values.ndim > 1:
        return pd.DataFrame(values).rename(columns=lambda number: f"prediction{number + 1}")
    if not hasattr(model, "classes_"):
        return pd.DataFrame({"prediction": values})
    if values.dtype.kind == "f":  # the class 2 is no 2.0
        values = as_labels(list(values))
    names = "probability_" + as_labels(list(model.classes_))
    return pd.DataFrame({"prediction": values}).join(pd.DataFrame(model.predict_proba(rows), columns=names))


def predict_file(folder: Path, source: Path, destination: Path, options: ReadOptions) -> int:
    check_output(destination, folder, source)
    model = _open(folder, "predict")
    rows, ids = read_rows(source, model.encoding_, folder, 0, options)
    frame = _predictions(model, rows)
    write_table(frame, destination, ids)
    return len(frame)


def transform_file(folder: Path, source: Path, destination: Path, inverse: bool, options: ReadOptions) -> int:
    """Returns the number of rows written."""
    check_output(destination, folder, source)
    action = "inverse_transform" if inverse else "transform"
    model = _open(folder, action)
    rows, ids = _read_side(source, model, folder, int(inverse), options)
    output = getattr(model, action)(rows)
    names = column_names if inverse or isinstance(model, TwoSidedEstimator) else feature_names
    write_table(_without_made_up(_as_frame(output, names(output.shape[1])), model, ids), destination, ids)
    return len(output)


def match_files(
    folder: Path, x: Path, y: Path, destination: Path, label: str | None, options: ReadOptions, one_to_one: bool = False
) -> int:
    """For each row of `x`: its nearest row of `y`, by id or else from 0, its support, and any label carried over."""
    check_output(destination, folder, x, y)
    model = _open(folder, "match")
    X, ids = _read_side(x, model, folder, 0, options)
    Y, carried = _read_side(y, model, folder, 1, options, label)
    partners = model.match(X, Y, one_to_one)
    carried = pd.DataFrame(carried)  # the ids of y, and then its label
    names = (
        carried.iloc[:, 0].convert_dtypes()
        if carried.shape[1] > (label is not None)
        else pd.Series(range(np.shape(Y)[0]), dtype="Int64")
    )
    nearest = names.array.take(partners, allow_fill=True)  # which leaves a row without a partner empty
    frame = pd.DataFrame({"match": nearest, "support": model.support(X, Y)})
    if label is not None:
        frame = frame.join(model.transfer_labels(X, Y, carried.iloc[:, -1]).reset_index(drop=True))
    if model.ambiguous_:
        warnings.warn("this alignment was not clear; see the notes of its run", AmbiguousAlignmentWarning, stacklevel=1)
    write_table(frame, destination, ids)
    return len(frame)


def impute_file(folder: Path, source: Path, destination: Path, options: ReadOptions) -> tuple[int, int]:
    """Returns the numbers of cells filled and of rows written."""
    from rgm_sdrl.sample.cells import with_cells

    check_output(destination, folder, source)
    model = _open(folder, "impute")
    rows, table, columns = read_whole(source, model.encoding_, folder, options)
    filled = model.impute(rows)
    numbers = model.encoding_.numbers
    with warnings.catch_warnings(action="ignore"):  # impute has given them
        is_new = pd.DataFrame(np.isnan(numbers(rows)) & ~np.isnan(numbers(filled)), columns=model.columns_.index)
    for column, name in zip(columns, rows.columns):
        places = np.flatnonzero(is_new[name])
        if len(places):
            table[column] = with_cells(table[column], places, filled[name].array[places])
        table[column] = _as_its_kind(table[column], model.columns_.at[name, "kind"])
    write_table(table, destination)
    return int(is_new.to_numpy().sum()), len(table)


def _given_value(text: str, is_text: bool) -> Any:
    """LOW..HIGH is a range, of which one end may be left out."""
    low, dots, high = text.partition("..")
    return (low or None, high or None) if dots and not is_text else text


def _given_values(words: Sequence[str], model: Any) -> dict[str, Any]:
    """A text column that is named again gets a choice of levels."""
    text_columns = set(map(str, model.columns_.index[model.columns_["kind"] == "text"]))
    values: dict[str, list[Any]] = {}
    for name, text in (word.split("=", 1) for word in words):
        values.setdefault(name, []).append(_given_value(text, name in text_columns))
        if len(values[name]) > 1 and name not in text_columns:
            raise InputError(f"--given names {name} twice; give a range as {name}=LOW..HIGH")
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _given_file(given: Sequence[str]) -> Path | None:
    files = [word for word in given if "=" not in word or Path(word).is_file()]
    if files and len(given) > 1:
        raise InputError(f"--given takes one file, or values as COLUMN=VALUE, but {files[0]} comes with others")
    return existing_file(files[0], "--given") if files else None


def _observed(model: Any, folder: Path, file: Path, options: ReadOptions) -> tuple[Any, pd.DataFrame | None]:
    """A file's observations for a posterior, and their ids."""
    layout = model.x_layout_
    if len(layout.shape) == 1:
        return read_rows(file, model.input_encoding(), folder, 0, options)
    if file.suffix.lower() in ARRAY_SUFFIXES:
        return next(iter(load_arrays(file).values())), None
    if len(layout.shape) > 2:
        raise InputError(f"an observation has the shape {layout.shape}, which no table holds; give an npy file")
    return read_trials(file, layout.shape[1], layout.names, folder, options), None


def _posterior_samples(
    model: Any, observed: Any, ids: pd.DataFrame | None, count: int, seed: int | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """For each observation, and with its id or its row's number if there are several."""
    observations = model.x_layout_.rows(observed)
    samples = np.vstack([model.sample(count, x, seed) for x in observations])
    if ids is None or not ids.shape[1]:
        ids = pd.DataFrame({"observation": range(len(observations))}) if len(observations) > 1 else None
    frame = pd.DataFrame(samples, columns=model.theta_layout_.labels)
    return frame, None if ids is None else ids.iloc[np.arange(len(ids)).repeat(count)]


def sample_file(
    folder: Path, count: int | None, destination: Path, seed: int | None, given: Sequence[str], options: ReadOptions
) -> int:
    """`given` holds COLUMN=VALUE words, or one file with a row for each sample."""
    file = _given_file(given)
    if file is None and options.given():
        flag = next(iter(options.given())).replace("_", "-")
        raise InputError(f"--{flag} says how to read a file, but --given names none; leave it out")
    check_output(destination, folder, *([file] if file else []))
    model = _open(folder, "sample")
    if hasattr(model, "theta_layout_"):
        if not given:
            raise InputError(
                "a posterior needs an observation; give a file with --given, or each value as --given NAME=VALUE"
            )
        if file is None:
            observed, ids = dict(word.split("=", 1) for word in given), None
        else:
            observed, ids = _observed(model, folder, file, options)
        frame, ids = _posterior_samples(model, observed, ids, _DEFAULT_SAMPLES if count is None else count, seed)
        write_table(frame, destination, ids)
        return len(frame)
    if file is None:
        ids = None
        known = _given_values(given, model)
        rows = model.sample(_DEFAULT_SAMPLES if count is None else count, seed, given=known or None)
    else:
        table, ids = read_given(file, model.encoding_, folder, options)
        rows = model.sample(count or 1, seed, given=table)
    for name in model.columns_.query("kind == 'identifier'").index:
        rows[name] = _as_its_kind(rows[name], "identifier")
    write_table(_without_made_up(_as_frame(rows, column_names(rows.shape[1])), model, ids), destination, ids)
    return len(rows)
