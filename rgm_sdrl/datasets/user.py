"""A user's own files as data sets: `table` and `arrays`."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import numeric_array
from rgm_sdrl.columns.groups import Groups, read_groups
from rgm_sdrl.columns.kinds import Kind
from rgm_sdrl.datasets.records import Labelled, with_test_rows
from rgm_sdrl.datasets.target_files import read_targets
from rgm_sdrl.errors import InputError, check_flag, listed
from rgm_sdrl.files.binary import load_arrays, read_sparse
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.rows import take

log = logging.getLogger(__name__)


def _target(frame: pd.DataFrame) -> Any:
    """None, a column, or several."""
    if frame.shape[1] > 1:
        if any(dtype.kind == "O" for dtype in frame.dtypes):
            raise InputError("several targets must all be numbers; name one column for classes")
        return frame
    return frame.iloc[:, 0] if frame.shape[1] else None


def _sparse_table(matrix: Any, target: Any, target_file: Any) -> tuple[Any, Any]:
    if target_file is not None:
        return matrix, _target(read_targets(target_file, target, matrix.shape[0], None, []))
    width = matrix.shape[1]
    numbers = listed(target)
    if not all(type(number) is int and 0 < abs(number) <= width for number in numbers):
        raise InputError(
            "a sparse matrix has no column names; give dataset.target a number, or set dataset.target_file"
        )
    columns = [number - 1 if number > 0 else width + number for number in numbers]
    return matrix[:, np.delete(np.arange(width), columns)], _target(pd.DataFrame(matrix[:, columns].toarray()))


def _numeric(file: TableFile, features: list[str], forced: dict[str, Kind]) -> list[str]:
    kinds = file.kinds(features) | forced
    skipped = [name for name in features if kinds.get(name) in ("text", "date")]
    if len(skipped) == len(features):
        raise InputError(f"{file.path} has no numeric column; check its separator and decimal mark")
    if skipped:
        log.warning("Leaving out the text column(s) %s.", ", ".join(skipped))
    return [name for name in features if name not in skipped]


def _with_ids(file: TableFile, ids: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    """In the file's order. As categories, each part of the ids knows all of them, so no stand-in can equal any."""
    spelt = file.ids(ids)
    frame = pd.concat([rows, spelt.mask(spelt == "").astype("category").loc[rows.index]], axis=1)
    return frame[[name for name in file.names if name in frame.columns]]


def _groups(file: TableFile, named: list[str], ids: list[str], x: pd.DataFrame, look: bool) -> Groups | None:
    """By the column that is `named`, or else by a person's id, if one repeats."""
    if not named and not look:
        return None
    frame = _with_ids(file, ids, x) if ids else x
    groups = read_groups(frame, named[0] if named else None)
    if groups and not named:
        message = "%s: rows with the same %s are one person's, and are held out together (dataset.group settles this)."
        log.info(message, file.path.name, groups.column)
    return groups


def table(
    path: Any = None,
    target: Any = None,
    id: Any = "auto",
    ignore: Any = None,
    categorical: Any = None,
    numeric_only: bool = False,
    test_fraction: float = 0.2,
    seed: int = 0,
    *,
    target_file: Any = None,
    group: Any = "auto",
    **reading: Any,
) -> Labelled:
    """One table. `target` names the response's columns; with `numeric_only`, text columns are left out.

    Rows with the same value in the column `group` are held out together. By default that is a person's repeating id.
    """
    path = existing_file(path, "dataset.path")
    options = ReadOptions(**reading)
    facts: dict[str, Any] = {"caveats": [], "reading": [{"transpose": options.transpose}]}
    matrix = read_sparse(path, options.transpose)
    if matrix is not None:
        if group not in ("auto", None):
            raise InputError("a sparse matrix has no column of ids; leave dataset.group out")
        x, y = _sparse_table(matrix, target, target_file)
    else:
        file = TableFile(path, options)
        targets = [] if target_file else file.require(target, "dataset.target")
        named = [] if group == "auto" else file.require(group, "dataset.group")
        if len(named) > 1 or set(named) & set(targets):
            raise InputError("dataset.group must name one column, which is not the target")
        features, ids = file.features(targets, file.require(ignore, "dataset.ignore") + named, id)
        named_ids = named + ([] if id == "auto" else ids)
        ids = list(dict.fromkeys(ids + named))
        forced: dict[str, Kind] = dict.fromkeys(file.require(categorical, "dataset.categorical"), "text")
        if numeric_only:
            features = _numeric(file, features, forced)
        frame = file.read(features + targets, forced)
        if len(features) > len(frame):
            frame = frame.copy()  # which joins the parser's many columns into blocks, for quick selection of rows
        x = frame.iloc[:, : len(features)]
        y = _target(frame[targets])
        if target_file:
            apart = read_targets(target_file, target, len(file.cells), file, ids)
            y = _target(apart.set_axis(file.cells.index).loc[x.index])
        facts = {"caveats": file.caveats(), "id_columns": ids, "reading": [file.reading()]}
    missing = pd.DataFrame(y).isna().any(axis=1).to_numpy()
    if missing.any():
        if missing.all():
            raise InputError("no row has a target; check dataset.target")
        x = take(x, np.flatnonzero(~missing))
        y = y[~missing]
        facts["caveats"].append(f"{missing.sum():,} row(s) without a target left out")
    groups = None if matrix is not None else _groups(file, named, ids, x, look=group == "auto")
    if groups:
        facts |= {"groups": groups.codes, "group_column": groups.column}
    data = with_test_rows(x, y, test_fraction, seed, **facts)
    if data.id_columns and not numeric_only:
        data.with_ids = _with_ids(file, data.id_columns, data.x), _with_ids(file, data.id_columns, data.x_test)
        data.named_ids = named_ids
    return data


def arrays(path: Any = None, test_fraction: float = 0.2, sample: bool = False, seed: int = 0) -> Labelled:
    """An npz of vectors or images: `x` and `y`, or `x_train`, `y_train`, `x_test` and `y_test`.

    Rows with the same value in an array `groups` are held out together.
    `sample` labels the results as coming from a sample of a larger data set.
    """
    check_flag("dataset.sample", sample)
    file = existing_file(path, "dataset.path")
    content = {name.lower().removesuffix("_train"): array for name, array in load_arrays(file).items()}
    if "x" not in content or ("x_test" in content and ("y" in content) != ("y_test" in content)):
        raise InputError(f"{file} holds {', '.join(content)}; it needs x and y, or x_train, y_train, x_test and y_test")
    for x, y in (("x", "y"), ("x_test", "y_test")):
        if x in content:
            content[x] = numeric_array(content[x], f"{x} of {file}", images=True)
            if y in content and np.shape(content[y])[:1] != (len(content[x]),):
                raise InputError(f"{file} has {len(content[x])} rows of {x}, but {y} has shape {content[y].shape}")
    rows = len(content["x"]) + len(content.get("x_test", ()))
    facts: dict[str, Any] = {"source": "sample", "caveats": [f"data sample: {rows:,} rows"]} if sample else {}
    if "groups" in content and (groups := read_groups(content["x"], content["groups"])):
        facts["groups"] = groups.codes
    if "x_test" not in content:
        return with_test_rows(content["x"], content.get("y"), test_fraction, seed, **facts)
    return Labelled(x=content["x"], y=content.get("y"), x_test=content["x_test"], y_test=content.get("y_test"), **facts)
