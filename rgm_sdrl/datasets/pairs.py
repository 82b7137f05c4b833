"""Two of a user's files as two clouds."""

from typing import Any, cast

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.datasets.records import Clouds
from rgm_sdrl.errors import InputError, check_flag, listed
from rgm_sdrl.files.annotated import obs_column, read_annotated
from rgm_sdrl.files.binary import read_sparse
from rgm_sdrl.files.graphs import read_graph, with_features_from
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.graphs import Graph


class _Side:
    """One file of a pair. `label` and `ignore` may name columns that only the other file has."""

    def __init__(
        self,
        side: str,
        path: Any,
        label: Any,
        weight: Any,
        id: Any,
        ignore: Any,
        options: ReadOptions,
        form: Any,
        lengths: bool,
    ) -> None:
        self.path = existing_file(path, f"dataset.{side}")
        self.side = side
        self.ids: list[str] = []
        #: Which of the names in `label` and `ignore` are its own.
        self.found: list[Any] = []
        self.caveats: list[str] = []
        self.names: pd.Index | None = None
        #: The cells of each id column, by its name in lower case. Row names come last, as they may only count rows.
        self.id_cells: dict[str, pd.Index] = {}
        self.labels = self.weights = None
        self.reading: dict[str, Any] = {"transpose": options.transpose, "matrix": options.matrix}
        graph = read_graph(self.path, form, lengths, options)
        self.points: Any = read_sparse(self.path, options.transpose) if graph is None else graph
        if graph is not None:
            if weight is not None:
                raise InputError(f"{self.path} is a graph, with no column for dataset.weight_{side}")
            self.names = None if graph.node_names is None else graph.node_names.astype(str)
            self.reading = {"form": form, "lengths": lengths} | options.given()
        elif self.points is not None:
            if weight is not None:
                raise InputError(f"{self.path} is a sparse matrix, with no column for dataset.weight_{side}")
        elif (annotated := read_annotated(self.path, options.matrix)) is not None:
            self._take_annotated(annotated, label, weight)
        else:
            self._take_table(TableFile(self.path, options), label, weight, id, ignore)
            return
        self.rows = np.shape(cast(Any, self.points))[0]
        self.places = pd.RangeIndex(self.rows)

    def _take_annotated(self, data: Any, label: Any, weight: Any) -> None:
        self.points, self.names = data, data.obs_names
        self.found = [name for name in listed(label) if str(name) in data.obs]
        if self.found:
            self.labels = as_labels(data.obs[str(self.found[0])]).fillna("").to_numpy(str)
        if weight is not None:
            self.weights = pd.to_numeric(obs_column(data, weight, self.path), errors="coerce").to_numpy(float)

    def _take_table(self, file: TableFile, label: Any, weight: Any, id: Any, ignore: Any) -> None:
        labelling, ignored = (
            [n for n in listed(names) if isinstance(n, int) or file.find(n)] for names in (label, ignore)
        )
        self.found = labelling + ignored
        labels = file.require(labelling, "dataset.label")
        weights = file.require(weight, f"dataset.weight_{self.side}")
        features, self.ids = file.features(labels + weights, file.require(ignored, "dataset.ignore"), id)
        for name, kind in file.kinds(features).items():
            if kind in ("text", "date"):
                raise InputError(
                    f"column {name!r} of {file.path} is {kind}; name it in dataset.label or dataset.ignore"
                )
        frame = file.read(features + labels + weights, dict.fromkeys(labels, "text"), features + weights)
        self.points = frame[features]
        self.labels = frame[labels[0]].astype(object).fillna("").to_numpy(str) if labels else None
        self.weights = frame[weights[0]].to_numpy(float) if weights else None
        for name, cells in file.ids(sorted(self.ids, key=lambda name: name in file.grid.index)).items():
            self.id_cells[name.casefold()] = pd.Index(as_labels(cells.loc[frame.index]).to_numpy(object))
        self.names = next((cells for cells in self.id_cells.values() if cells.is_unique), None)
        self.rows = len(file.cells)
        self.reading = file.reading()
        self.caveats = file.caveats()
        #: For each row that was kept, its place among the file's rows.
        self.places = pd.Index(file.cells.index.get_indexer(frame.index))

    def add_features(self, path: Any, options: ReadOptions) -> None:
        option = f"dataset.features_{self.side}"
        if not isinstance(self.points, Graph):
            raise InputError(f"{option} is for the nodes of a graph, and {self.path} is none; set dataset.form")
        self.points = with_features_from(existing_file(path, option), self.points, options)

    def keys(self, option: str) -> pd.Index:
        if self.names is None or not self.names.is_unique:
            raise InputError(f"{option} needs an id column without repeats in {self.path}; name it in dataset.id")
        return self.names

    def column(self, name: Any) -> Any:
        """A column of `dataset.shared` as the aligner takes it. On the command line, numbers start at 1."""
        known = getattr(self.points, "var_names", getattr(self.points, "columns", ()))
        if str(name) in known or not isinstance(name, int):
            return str(name)
        if name < 1:
            raise InputError(f"dataset.shared counts columns from 1, so there is no column {name}")
        return name - 1


def _agree_on_id(x: _Side, y: _Side) -> None:
    """Of several id columns, the rows are named by one that both files have."""
    for name, cells in x.id_cells.items():
        if name in y.id_cells and cells.is_unique and y.id_cells[name].is_unique:
            x.names = cells
            y.names = y.id_cells[name]
            return


def _partners_by_row(x: _Side, y: _Side) -> np.ndarray:
    if x.rows != y.rows:
        raise InputError("dataset.partners=rows needs files of equal length; use dataset.partners=id")
    partners = _common(x.places, y.places)
    if x.names is not None and y.names is not None:
        ours = x.names[partners[:, 0]]
        theirs = y.names[partners[:, 1]]
        if not ours.equals(theirs) and ours.isin(theirs).all():
            raise InputError(f"{x.path} and {y.path} have the same ids in another order; use dataset.partners=id")
    return partners


def _common(keys_x: pd.Index, keys_y: pd.Index) -> np.ndarray:
    shared = keys_x.intersection(keys_y)
    if len(shared) < 2:
        raise InputError("the two files share fewer than 2 partners; check dataset.partners and dataset.id")
    return np.column_stack([keys_x.get_indexer(shared), keys_y.get_indexer(shared)])


def _lists_pairs(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value)


def _known_pairs(pairs: Any, x: _Side, y: _Side) -> np.ndarray:
    if pairs == "names":
        return _common(x.keys("dataset.pairs=names"), y.keys("dataset.pairs=names"))
    if not _lists_pairs(pairs):
        raise InputError(
            "dataset.pairs must list ids, or rows from 0 in a file without ids, as in 'dataset.pairs=[[0,12],[7,3]]'"
        )
    columns = []
    for side, wanted in zip((x, y), zip(*pairs)):
        # Where a file has ids, a number is one of them: they are often numbers themselves.
        numbered = side.names is None and not side.ids and all(isinstance(key, int) for key in wanted)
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
    *,
    shared: Any = None,
    use_labels: bool = False,
    matrix: Any = None,
    form: Any = None,
    lengths: bool = False,
    edge_columns: Any = None,
    features_x: Any = None,
    features_y: Any = None,
    **reading: Any,
) -> Clouds:
    """Two tables, meshes, or graphs of some `form`. That, `matrix` and `edge_columns` may list one for each side.

    `partners` ("rows" or "id") is for scoring alone, as is the column `label` unless `use_labels`.
    """
    if partners not in (None, "rows", "id"):
        raise InputError(f"dataset.partners must be rows (the files are in the same order) or id, not {partners!r}")
    check_flag("dataset.use_labels", use_labels)
    matrices = listed(matrix) or [None]
    forms = listed(form) or [None]
    is_for_each_side = any(isinstance(columns, list) for columns in listed(edge_columns))
    columns = edge_columns if is_for_each_side else [edge_columns]
    options_x = ReadOptions(matrix=matrices[0], edge_columns=columns[0], **reading)
    options_y = ReadOptions(matrix=matrices[-1], edge_columns=columns[-1], **reading)
    first = _Side("x", x, label, weight_x, id, ignore, options_x, forms[0], lengths)
    second = _Side("y", y, label, weight_y, id, ignore, options_y, forms[-1], lengths)
    for side, path in ((first, features_x), (second, features_y)):
        if path is not None:
            side.add_features(path, ReadOptions(**reading))
    for option, names in (("label", label), ("ignore", ignore)):
        if unknown := [name for name in listed(names) if name not in first.found + second.found]:
            raise InputError(f"neither file has the column {unknown[0]!r} of dataset.{option}; check its spelling")
    if edge_columns is not None and not any(isinstance(side.points, Graph) for side in (first, second)):
        raise InputError("dataset.edge_columns is for lists of edges; set dataset.form=edges")
    _agree_on_id(first, second)
    data = Clouds(x=first.points, y=second.points, labels_x=first.labels, labels_y=second.labels)
    data.weights_x = first.weights
    data.weights_y = second.weights
    data.caveats = first.caveats + second.caveats
    data.id_columns = list(dict.fromkeys(first.ids + second.ids))
    data.reading = [first.reading, second.reading]
    if use_labels and (first.labels is None or second.labels is None):
        raise InputError("dataset.use_labels needs the column dataset.label in both files")
    data.use_labels = use_labels
    if shared == "names" or shared is False:
        data.shared = shared
    elif shared:
        if not _lists_pairs(shared):
            raise InputError(
                "dataset.shared must be names or false, or list columns as in 'dataset.shared=[[CD4,adt_CD4]]'"
            )
        data.shared = [(first.column(a), second.column(b)) for a, b in shared]
    if pairs:
        data.pairs = _known_pairs(pairs, first, second)
    if partners == "id":
        data.partners = _common(first.keys("dataset.partners=id"), second.keys("dataset.partners=id"))
    elif partners == "rows":
        data.partners = _partners_by_row(first, second)
    return data
