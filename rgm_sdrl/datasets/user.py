"""A user's own files as data sets: `table`, `pair` and `arrays`."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import numeric_array
from rgm_sdrl.datasets.records import Clouds, Labelled, with_test_rows
from rgm_sdrl.errors import InputError, check_flag
from rgm_sdrl.files.grids import ReadOptions
from rgm_sdrl.files.tables import TableFile, existing_file, load_arrays

log = logging.getLogger(__name__)


def _feature_columns(file: TableFile, taken: list[str], id: Any) -> tuple[list[str], list[str]]:
    """The features and the ids, among the columns that are not `taken`."""
    free = [name for name in file.names if name not in taken]
    ids = file.likely_ids(free) if id == "auto" else file.require(id, "dataset.id")
    if id == "auto" and ids:
        log.info("%s: not a feature, but an id: %s (dataset.id settles this).", file.path.name, ", ".join(ids))
    if not (features := [name for name in free if name not in ids]):
        raise InputError(f"{file.path} has no column left for features; check its separator, and dataset.id")
    return features, ids


def _dropped(file: TableFile) -> list[str]:
    return [f"{file.dropped:,} invalid row(s) dropped"] if file.dropped else []


def table(
    path: Any = None,
    target: Any = None,
    id: Any = "auto",
    ignore: Any = None,
    categorical: Any = None,
    numeric_only: bool = False,
    test_fraction: float = 0.2,
    seed: int = 0,
    **reading: Any,
) -> Labelled:
    """One table. `target` names the response's columns; with `numeric_only`, text columns are left out."""
    file = TableFile(existing_file(path, "dataset.path"), ReadOptions(**reading))
    targets, forced = file.require(target, "dataset.target"), file.require(categorical, "dataset.categorical")
    features, ids = _feature_columns(file, targets + file.require(ignore, "dataset.ignore"), id)
    text = [name for name in features + targets if name in forced or file.is_text(name)]
    if numeric_only and (skipped := [name for name in features if name in text]):
        log.warning("RGM takes numbers only; leaving out the text column(s) %s.", ", ".join(skipped))
        if not (features := [name for name in features if name not in text]):
            raise InputError(f"{file.path} has no numeric column; check its separator and decimal mark")
    if len(targets) > 1 and set(targets) & set(text):
        raise InputError("several targets must all be numbers; name one column for classes")
    frame = file.read(features + targets, text)
    y = frame[targets] if len(targets) > 1 else frame[targets[0]] if targets else None
    return with_test_rows(frame[features], y, test_fraction, seed, caveats=_dropped(file), id_columns=ids)


def _listed(names: Any) -> list[Any]:
    return [] if names is None else names if isinstance(names, list) else [names]


class _Side:
    """One file of a pair."""

    def __init__(
        self, side: str, path: Any, label: Any, weight: Any, id: Any, ignore: Any, options: ReadOptions
    ) -> None:
        self.file = file = TableFile(existing_file(path, f"dataset.{side}"), options)
        labels, weights = file.require(label, "dataset.label"), file.require(weight, f"dataset.weight_{side}")
        self.ignored = [name for name in _listed(ignore) if isinstance(name, int) or file.find(name)]
        ignored = file.require(self.ignored, "dataset.ignore")
        features, self.ids = _feature_columns(file, labels + weights + ignored, id)
        if text := [name for name in features if file.is_text(name)]:
            raise InputError(f"column {text[0]!r} of {file.path} is text; name it in dataset.label or dataset.ignore")
        frame = file.read(features + labels + weights, labels)
        self.points = frame[features]
        self.labels = frame[labels[0]].to_numpy(str) if labels else None
        self.weights = frame[weights[0]].to_numpy() if weights else None
        #: For each row that was kept, its place among the file's rows.
        self.places = pd.Index(file.cells.index.get_indexer(frame.index))

    def keys(self, option: str) -> pd.Index:
        if not self.ids or not self.file.cells[self.ids[0]].is_unique:
            raise InputError(f"{option} needs an id column without repeats in {self.file.path}; name it in dataset.id")
        return pd.Index(self.file.cells.loc[self.points.index, self.ids[0]].astype(str))


def _common(keys_x: pd.Index, keys_y: pd.Index) -> np.ndarray:
    shared = keys_x.intersection(keys_y)
    if len(shared) < 2:
        raise InputError("the two files share fewer than 2 partners; check dataset.partners and dataset.id")
    return np.column_stack([keys_x.get_indexer(shared), keys_y.get_indexer(shared)])


def _known_pairs(pairs: Any, x: _Side, y: _Side) -> np.ndarray:
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError(
            "dataset.pairs must list ids, or rows from 0 in a file without ids, as in 'dataset.pairs=[[0,12],[7,3]]'"
        )
    columns = []
    for side, wanted in zip((x, y), zip(*pairs)):
        # Where a file has ids, a number is one of them: they are often numbers themselves.
        numbered = not side.ids and all(isinstance(key, int) for key in wanted)
        rows = (
            side.places.get_indexer(wanted)
            if numbered
            else side.keys("dataset.pairs").get_indexer(list(map(str, wanted)))
        )
        if (rows < 0).any():
            kind = "a row" if numbered else "an id"
            raise InputError(f"dataset.pairs names {wanted[rows.argmin()]!r}, which is not {kind} of {side.file.path}")
        columns.append(rows)
    return np.column_stack(columns)


def pair(
    x: Any = None,
    y: Any = None,
    partners: str | None = None,
    label: Any = None,
    pairs: Any = None,
    weight_x: Any = None,
    weight_y: Any = None,
    id: Any = "auto",
    ignore: Any = None,
    **reading: Any,
) -> Clouds:
    """Two tables. `partners` ("rows" or "id") and the column `label` are used for scoring alone."""
    if partners not in (None, "rows", "id"):
        raise InputError(f"dataset.partners must be rows (the files are in the same order) or id, not {partners!r}")
    options = ReadOptions(**reading)
    first, second = (
        _Side("x", x, label, weight_x, id, ignore, options),
        _Side("y", y, label, weight_y, id, ignore, options),
    )
    if unknown := [name for name in _listed(ignore) if name not in first.ignored + second.ignored]:
        raise InputError(f"neither file has the column {unknown[0]!r} of dataset.ignore; check its spelling")
    data = Clouds(x=first.points, y=second.points, labels_x=first.labels, labels_y=second.labels)
    data.weights_x, data.weights_y = first.weights, second.weights
    data.caveats, data.id_columns = (
        _dropped(first.file) + _dropped(second.file),
        list(dict.fromkeys(first.ids + second.ids)),
    )
    if pairs:
        data.pairs = _known_pairs(pairs, first, second)
    if partners == "id":
        data.partners = _common(first.keys("dataset.partners=id"), second.keys("dataset.partners=id"))
    elif partners == "rows":
        if len(first.file.cells) != len(second.file.cells):
            raise InputError("dataset.partners=rows needs files of equal length; use dataset.partners=id")
        data.partners = _common(first.places, second.places)
    return data


def arrays(path: Any = None, test_fraction: float = 0.2, sample: bool = False, seed: int = 0) -> Labelled:
    """An npz of vectors or images: `x` and `y`, or `x_train`, `y_train`, `x_test` and `y_test`.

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
    if "x_test" not in content:
        return with_test_rows(content["x"], content.get("y"), test_fraction, seed, **facts)
    return Labelled(x=content["x"], y=content.get("y"), x_test=content["x_test"], y_test=content.get("y_test"), **facts)
