"""The commands that answer for each row of a file: transform, predict, match and impute."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.cli.new_frames import as_frame, as_its_kind, feature_names, without_made_up
from rgm_sdrl.cli.new_rows import read_nodes, read_rows, read_whole
from rgm_sdrl.cli.opening import open_model
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.errors import AmbiguousAlignmentWarning, InputError
from rgm_sdrl.estimators.base import TwoSidedEstimator
from rgm_sdrl.experiments.destinations import check_output
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.writing import write_table


def _takes_graph(model: Any, side: int) -> bool:
    if not isinstance(model, TwoSidedEstimator):  # which spares the others the aligner's imports
        return False
    from rgm_sdrl.align.aligner import RGMAligner
    from rgm_sdrl.align.views import GraphCoordinates

    return isinstance(model, RGMAligner) and isinstance(model.views_[side], GraphCoordinates)


def _read_side(
    path: Path, model: Any, folder: Path, side: int, options: ReadOptions, label: Any = None
) -> tuple[Any, pd.DataFrame | None]:
    """The rows or the graph that the model takes as X (side 0) or Y (side 1), and their ids."""
    if not _takes_graph(model, side):
        return read_rows(path, model.input_encoding(bool(side)), folder, side, options, label)
    if label is not None:
        raise InputError(f"{path} is a graph, with no column for --label")
    return read_nodes(path, folder, side, options)


def _predictions(model: Any, rows: Any) -> pd.DataFrame:
    values = model.predict(rows)
    if values.ndim > 1:
        return pd.DataFrame(values).rename(columns=lambda number: f"prediction{number + 1}")
    if model.response_.classes is None:
        return pd.DataFrame({"prediction": values})
    if values.dtype.kind == "f":  # the class 2 is no 2.0
        values = as_labels(list(values))
    names = "probability_" + as_labels(list(model.classes_))
    return pd.DataFrame({"prediction": values}).join(pd.DataFrame(model.predict_proba(rows), columns=names))


def _quantiles(model: Any, rows: Any, levels: Sequence[float]) -> pd.DataFrame:
    """They are numbered as the predictions are, if y has several columns."""
    values = model.predict_quantiles(rows, levels)
    numbers = range(1, values.shape[1] + 1) if values.ndim > 2 else [""]
    names = [f"quantile{number}_{level:g}" for number in numbers for level in levels]
    return pd.DataFrame(values.reshape(len(values), -1), columns=names)


def predict_file(folder: Path, source: Path, destination: Path, options: ReadOptions, levels: Sequence[float]) -> int:
    check_output(destination, folder, source)
    model = open_model(folder, "predict")
    rows, ids = read_rows(source, model.encoding_, folder, 0, options)
    frame = _predictions(model, rows)
    if levels:
        frame = frame.join(_quantiles(model, rows, sorted(set(levels))))
    write_table(frame, destination, ids)
    return len(frame)


def transform_file(folder: Path, source: Path, destination: Path, inverse: bool, options: ReadOptions) -> int:
    """Returns the number of rows written."""
    check_output(destination, folder, source)
    action = "inverse_transform" if inverse else "transform"
    model = open_model(folder, action)
    rows, ids = _read_side(source, model, folder, int(inverse), options)
    output = getattr(model, action)(rows)
    if isinstance(model, TwoSidedEstimator):
        frame = as_frame(output)
    elif inverse:  # of the others, only a sampler has one
        frame = without_made_up(as_frame(output), model, ids)
    else:
        frame = pd.DataFrame(np.asarray(output), columns=feature_names(output.shape[1]))
    write_table(frame, destination, ids)
    return len(output)


def match_files(
    folder: Path, x: Path, y: Path, destination: Path, label: str | None, options: ReadOptions, one_to_one: bool = False
) -> int:
    """For each row of `x`: its nearest row of `y`, by id or else from 0, its support, and any label carried over."""
    check_output(destination, folder, x, y)
    model = open_model(folder, "match")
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
    from rgm_sdrl.sample.cell_writing import with_cells

    check_output(destination, folder, source)
    model = open_model(folder, "impute")
    rows, table, columns = read_whole(source, model.encoding_, folder, options)
    filled = model.impute(rows)
    numbers = model.encoding_.numbers
    with warnings.catch_warnings(action="ignore"):  # impute has given them
        is_new = pd.DataFrame(np.isnan(numbers(rows)) & ~np.isnan(numbers(filled)), columns=model.columns_.index)
    for column, name in zip(columns, rows.columns):
        places = np.flatnonzero(is_new[name])
        if len(places):
            table[column] = with_cells(table[column], places, filled[name].array[places])
        table[column] = as_its_kind(table[column], model.columns_.at[name, "kind"])
    write_table(table, destination)
    return int(is_new.to_numpy().sum()), len(table)
