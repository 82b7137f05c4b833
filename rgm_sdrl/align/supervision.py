"""Turns what the user knows (pairs, shared columns, labels) into known pairs of rows, and weights."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize, scale

from rgm_sdrl.align.geometry import mutual_neighbours
from rgm_sdrl.align.views import View
from rgm_sdrl.columns.arrays import Data, Matrix, dense, row_names
from rgm_sdrl.columns.kinds import as_labels, is_missing
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.graphs import Graph
from rgm_sdrl.host import to_host
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rows import subsample
from rgm_sdrl.validation.copies import row_codes

_ROWS_FOR_SHARED = 4000
# Rows that have the same shared values as over this share of their cloud give no pairs.
_MOST_TIED_SHARE = 0.05
_PAIRS_A_LABEL = 5
_ROWS_A_LABEL = 2000


def _rows_named(names: list[Any], data: Data, side: str) -> np.ndarray:
    index = row_names(data)
    if index is None or not index.is_unique:
        raise InputError(f"pairs names {names[0]!r}, but the rows of {side} have no distinct names; give row numbers")
    rows = index.get_indexer(names)
    if (rows < 0).any():
        raise InputError(f"pairs names {names[rows.argmin()]!r}, which is not a row of {side}")
    return rows


def _row_numbers(names: Data, data: Data, side: str) -> np.ndarray:
    """A whole number is a row's place, and anything else its name."""
    cells = np.array([name.item() if torch.is_tensor(name) else name for name in names], object)
    is_name = np.array([not isinstance(cell, Integral) for cell in cells])
    if is_name.any():
        cells[is_name] = _rows_named(list(cells[is_name]), data, side)
    return cells.astype(np.int64)


def _pairs_by_name(X: Data, Y: Data) -> np.ndarray:
    names_x = row_names(X)
    names_y = row_names(Y)
    common = [] if names_x is None or names_y is None else list(names_x.intersection(names_y))
    if not common:
        raise InputError("pairs='names' needs rows that have the same name in X and Y; or list the pairs")
    if isinstance(names_x, pd.RangeIndex) and isinstance(names_y, pd.RangeIndex):
        raise InputError("pairs='names', but the rows are only numbered; make their ids the index")
    return np.column_stack([_rows_named(common, X, "X"), _rows_named(common, Y, "Y")])


def listed_pairs(pairs: Data, X: Data, Y: Data, rows_x: int, rows_y: int) -> np.ndarray | None:
    """`fit`'s argument `pairs`, as `[pairs, 2]` row numbers."""
    if isinstance(pairs, Iterator):
        pairs = list(pairs)
    if pairs is None or len(pairs) == 0:
        return None
    if isinstance(pairs, str) and pairs == "names":
        return _pairs_by_name(X, Y)
    given = np.asarray(to_host(pairs), dtype=object)
    if given.ndim != 2 or given.shape[1] != 2:
        raise InputError("pairs must be 'names', or list (row of X, row of Y) by number or name, as [(0, 12), (7, 3)]")
    numbers = np.column_stack([_row_numbers(given[:, 0], X, "X"), _row_numbers(given[:, 1], Y, "Y")])
    outside = ((numbers < 0) | (numbers >= [rows_x, rows_y])).any(1)
    if outside.any():
        pair = numbers[outside][0].tolist()
        raise InputError(f"the pair {pair} is outside X's {rows_x} and Y's {rows_y} rows (from 0)")
    return numbers


def _shared_columns(shared: Any, schema_x: Schema, schema_y: Schema) -> list[tuple[Any, Any]]:
    if isinstance(shared, str) and shared == "names":
        names_x, names_y = (pd.Index(schema.names or []).drop_duplicates(keep=False) for schema in (schema_x, schema_y))
        common = names_x.intersection(names_y)
        if common.empty:
            raise InputError("shared='names', but no column has the same name in X and Y; list the pairs of columns")
        return [(name, name) for name in common]
    if isinstance(shared, str) or not all(len(listed(pair)) == 2 for pair in shared):
        raise InputError("shared must list (column of X, column of Y), such as [(0, 0), ('CD4', 'adt_CD4')]")
    return list(shared)


def _column_places(wanted: Sequence[Any], schema: Schema, side: str) -> list[int]:
    """A name wins over a place that is spelt alike."""
    names = pd.Index(schema.names or [], tupleize_cols=False)
    places = {place: place for place in range(schema.width)} | {name: place for place, name in enumerate(names)}
    repeated = set(names[names.duplicated()])
    for name in wanted:
        if name not in places:
            raise InputError(f"shared names {name!r}, which is not a column of {side}")
        if name in repeated:
            raise InputError(f"shared names {name!r}, but two columns of {side} have that name; rename one")
    return [places[name] for name in wanted]


def _shared_values(numbers: Matrix, places: list[int], view: View, side: str) -> tuple[np.ndarray, np.ndarray]:
    """Some rows' numbers, and their values in the shared columns."""
    rows = np.sort(subsample(numbers.shape[0], _ROWS_FOR_SHARED))
    return rows, dense(view.comparable(numbers[rows], side)[:, places]).astype(float)


def _is_rare(rows: np.ndarray) -> np.ndarray:
    groups = row_codes(rows)
    return np.bincount(groups)[groups] <= max(1, _MOST_TIED_SHARE * len(rows))


def _gap(x: np.ndarray, y: np.ndarray) -> float:
    """The mean distance from a row to the nearest one of the other side."""
    distances = torch.cdist(torch.from_numpy(x).float(), torch.from_numpy(y).float())
    return (distances.amin(0).mean() + distances.amin(1).mean()).item()


def _on_one_scale(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Standardized together or each side alone, whichever lays the sides closer on each other.

    Other units call for the second. But where groups differ in size, it would shift one side against the other.
    """
    together = tuple(np.split(scale(np.vstack([x, y])), [len(x)]))
    return min((scale(x), scale(y)), together, key=lambda sides: _gap(*sides))


def shared_pairs(shared: Any, X: Data, Y: Data, views: Sequence[View]) -> np.ndarray:
    """Mutual nearest neighbours in the columns that both sides measure, standardized."""
    if isinstance(X, Graph) or isinstance(Y, Graph):
        raise InputError("a Graph has no columns to share; give pairs or labels")
    schema_x, numbers_x = Schema.fit(X, "X")
    schema_y, numbers_y = Schema.fit(Y, "Y")
    wanted_x, wanted_y = zip(*_shared_columns(shared, schema_x, schema_y))
    rows_x, x = _shared_values(numbers_x, _column_places(wanted_x, schema_x, "X"), views[0], "X")
    rows_y, y = _shared_values(numbers_y, _column_places(wanted_y, schema_y, "Y"), views[1], "Y")

    varying = (np.ptp(x, axis=0) > 0) & (np.ptp(y, axis=0) > 0)
    if not varying.any():
        raise InputError("every shared column is constant in X or in Y, and so matches no rows; leave shared out")
    x, y = _on_one_scale(x[:, varying], y[:, varying])
    if varying.sum() > 2:  # directions ignore how deeply each row was measured, but in two columns say too little
        x, y = normalize(x), normalize(y)
    distances = torch.cdist(torch.from_numpy(x).float(), torch.from_numpy(y).float())
    i, j = (side.numpy() for side in mutual_neighbours(-distances.square()))

    # Among many rows with the same values, which one is nearest is an accident of their order.
    telling = _is_rare(x)[i] & _is_rare(y)[j]
    if not telling.any():
        raise InputError("the shared columns take too few values to match rows; give them as labels_x and labels_y")
    return np.column_stack([rows_x[i[telling]], rows_y[j[telling]]])


def labels_of(labels: Data, data: Data, rows: int, side: str) -> pd.Series:
    """A label for each row of "X" or "Y", or a missing value. A word names a column of an AnnData's `obs`."""
    name = f"labels_{side.lower()}"
    if isinstance(labels, str):
        if labels not in getattr(data, "obs", ()):
            raise InputError(f"{name}={labels!r} is no column of an AnnData's obs; give one label for each row")
        labels = data.obs[labels]
    values = pd.Series(np.asarray(to_host(in_order_of(data, labels, name, side))).ravel())
    if len(values) != rows:
        raise InputError(f"{name} has {len(values):,} labels for {rows:,} rows; give one for each row")
    return values.mask(is_missing(as_labels(values)))


class LabelSupervision(NamedTuple):
    #: Between typical rows of each label that both sides have.
    pairs: np.ndarray
    #: Factors on the rows' weights, which give each label one share on both sides.
    factors_x: np.ndarray
    factors_y: np.ndarray


def _most_typical(cloud: Cloud, rows: np.ndarray, count: int) -> np.ndarray:
    points = cloud.points[rows]
    return rows[(points - points.mean(0)).norm(dim=1).argsort()[:count].numpy()]


def by_labels(x: Cloud, y: Cloud, labels_x: pd.Series, labels_y: pd.Series) -> LabelSupervision:
    labels = [as_labels(side).mask(side.isna()) for side in (labels_x, labels_y)]
    shares = pd.concat([side.value_counts(normalize=True) for side in labels], axis=1).astype(float).fillna(0)
    common_shares = shares.min(axis=1)
    common = shares.index[common_shares > 0]
    if len(common) < 2:
        raise InputError("labels_x and labels_y have fewer than two labels in common; spell them alike")

    pairs = []
    for label in common:
        rows_x, rows_y = (np.flatnonzero((side == label).fillna(False))[:_ROWS_A_LABEL] for side in labels)
        count = min(_PAIRS_A_LABEL, len(rows_x), len(rows_y))
        pairs.append(np.column_stack([_most_typical(x, rows_x, count), _most_typical(y, rows_y, count)]))

    factors = []
    for side, (_, own_shares) in zip(labels, shares.items()):
        by_label = (common_shares / own_shares.clip(1e-12)).to_dict()
        factors.append(side.map(by_label).to_numpy(float, na_value=1.0))
    return LabelSupervision(np.concatenate(pairs), *factors)
