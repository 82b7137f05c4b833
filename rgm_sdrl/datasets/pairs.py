"""Two of a user's files as two clouds."""

from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.datasets.records import Clouds
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.files.binary import read_sparse
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile


class _Side:
    """One file of a pair."""

    def __init__(
        self, side: str, path: Any, label: Any, weight: Any, id: Any, ignore: Any, options: ReadOptions
    ) -> None:
        self.path = existing_file(path, f"dataset.{side}")
        self.ids: list[str] = []
        self.ignored: list[Any] = []
        self.caveats: list[str] = []
        self.labels = self.weights = None
        self.points: Any = read_sparse(self.path, options.transpose)
        if self.points is not None:
            if label is not None or weight is not None:
                raise InputError(f"{self.path} is a sparse matrix, with no column for dataset.label or a weight")
            self.rows, self.reading = self.points.shape[0], {"transpose": options.transpose}
            self.places = pd.RangeIndex(self.rows)
            return
        self.file = file = TableFile(self.path, options)
        labels, weights = file.require(label, "dataset.label"), file.require(weight, f"dataset.weight_{side}")
        self.ignored = [name for name in listed(ignore) if isinstance(name, int) or file.find(name)]
        features, self.ids = file.features(labels + weights, file.require(self.ignored, "dataset.ignore"), id)
        for name, kind in file.kinds(features).items():
            if kind in ("text", "date"):
                raise InputError(
                    f"column {name!r} of {file.path} is {kind}; name it in dataset.label or dataset.ignore"
                )
        frame = file.read(features + labels + weights, dict.fromkeys(labels, "text"), features + labels + weights)
        self.points = frame[features]
        self.labels = frame[labels[0]].to_numpy(str) if labels else None
        self.weights = frame[weights[0]].to_numpy(float) if weights else None
        self.rows, self.reading, self.caveats = len(file.cells), file.reading(), file.caveats()
        #: For each row that was kept, its place among the file's rows.
        self.places = pd.Index(file.cells.index.get_indexer(frame.index))

    def keys(self, option: str) -> pd.Index:
        if not self.ids or not (ids := self.file.ids(self.ids[:1]).iloc[:, 0]).is_unique:
            raise InputError(f"{option} needs an id column without repeats in {self.path}; name it in dataset.id")
        return pd.Index(ids[self.points.index].astype(str))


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
            raise InputError(f"dataset.pairs names {wanted[rows.argmin()]!r}, which is not {kind} of {side.path}")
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
    if unknown := [name for name in listed(ignore) if name not in first.ignored + second.ignored]:
        raise InputError(f"neither file has the column {unknown[0]!r} of dataset.ignore; check its spelling")
    data = Clouds(x=first.points, y=second.points, labels_x=first.labels, labels_y=second.labels)
    data.weights_x, data.weights_y = first.weights, second.weights
    data.caveats, data.id_columns = (
        first.caveats + second.caveats,
        list(dict.fromkeys(first.ids + second.ids)),
    )
    data.reading = [first.reading, second.reading]
    if pairs:
        data.pairs = _known_pairs(pairs, first, second)
    if partners == "id":
        data.partners = _common(first.keys("dataset.partners=id"), second.keys("dataset.partners=id"))
    elif partners == "rows":
        if first.rows != second.rows:
            raise InputError("dataset.partners=rows needs files of equal length; use dataset.partners=id")
        data.partners = _common(first.places, second.places)
    return data
