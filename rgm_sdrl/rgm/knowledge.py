"""Turns what the user knows (pairs, shared columns, labels) into known pairs and weights."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize, scale

from rgm_sdrl.columns.arrays import Data, dense, row_names, to_host
from rgm_sdrl.columns.holdout import row_groups
from rgm_sdrl.columns.kinds import as_labels, is_gap
from rgm_sdrl.columns.preprocessing import log_normalized
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.consensus import mutual_neighbours
from rgm_sdrl.rows import subsample

_ROWS, _PAIRS_A_LABEL = 4000, 5
_MOST_TIED_SHARE = 0.05


def _row_numbers(names: Data, data: Data, side: str) -> np.ndarray:
    """A whole number is a row's place, and anything else its name."""
    cells = np.array([name.item() if torch.is_tensor(name) else name for name in names], object)
    if (named := np.array([not isinstance(cell, Integral) for cell in cells])).any():
        cells[named] = _rows_named(list(cells[named]), data, side)
    return cells.astype(np.int64)


def _rows_named(names: list[Any], data: Data, side: str) -> np.ndarray:
    index = row_names(data)
    if index is None or not index.is_unique:
        raise InputError(f"pairs names {names[0]!r}, but the rows of {side} have no distinct names; give row numbers")
    if ((rows := index.get_indexer(names)) < 0).any():
        raise InputError(f"pairs names {names[rows.argmin()]!r}, which is not a row of {side}")
    return rows


def check_pairs(pairs: Data, X: Data, Y: Data, rows_x: int, rows_y: int) -> np.ndarray | None:
    pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
    if pairs is None or len(pairs) == 0:
        return None
    if isinstance(pairs, str):
        first, second = row_names(X), row_names(Y)
        if pairs != "names" or first is None or second is None or (common := first.intersection(second)).empty:
            raise InputError("pairs='names' needs rows that have the same name in X and Y; or list the pairs")
        if isinstance(first, pd.RangeIndex) and isinstance(second, pd.RangeIndex):
            raise InputError("pairs='names', but the rows are only numbered; make their ids the index")
        return np.column_stack([_rows_named(list(common), *side) for side in ((X, "X"), (Y, "Y"))])
    given = np.asarray(to_host(pairs), dtype=object)
    if given.ndim != 2 or given.shape[1] != 2:
        raise InputError("pairs must list (row of X, row of Y) by number or name, such as [(0, 12), (7, 3)]")
    array = np.column_stack([_row_numbers(list(names), *side) for names, side in zip(given.T, ((X, "X"), (Y, "Y")))])
    outside = ((array < 0) | (array >= [rows_x, rows_y])).any(1)
    if outside.any():
        raise InputError(
            f"the pair {array[outside][0].tolist()} is outside X's {rows_x} and Y's {rows_y} rows (from 0)"
        )
    return array.astype(np.int64)


def shared_pairs(shared: Any, X: Data, Y: Data, kinds: tuple[str, str]) -> np.ndarray:
    """Mutual nearest neighbours in the columns that both sides measure, standardized."""
    tables = [Schema.fit(data, side) for data, side in zip((X, Y), "XY")]
    if isinstance(shared, str) and shared == "names":
        common = pd.Index(tables[0][0].names or []).intersection(pd.Index(tables[1][0].names or []))
        if not (shared := [(name, name) for name in common]):
            raise InputError("shared='names', but no column has the same name in X and Y; list the pairs of columns")
    if isinstance(shared, str) or not all(len(listed(pair)) == 2 for pair in shared):
        raise InputError("shared must list (column of X, column of Y), such as [(0, 0), ('CD4', 'adt_CD4')]")
    sides = []
    for (schema, numbers), wanted, kind, side in zip(tables, zip(*shared), kinds, "XY"):
        known = {n: n for n in range(schema.width)} | {name: n for n, name in enumerate(schema.names or ())}
        if unknown := [name for name in wanted if name not in known]:
            raise InputError(f"shared names {unknown[0]!r}, which is not a column of {side}")
        rows = np.sort(subsample(numbers.shape[0], _ROWS))
        numbers = log_normalized(numbers[rows], side) if kind == "counts" else numbers[rows]
        sides.append((rows, dense(numbers[:, [known[name] for name in wanted]]).astype(float)))
    (rows_x, x), (rows_y, y) = sides

    varying = (np.ptp(x, axis=0) > 0) & (np.ptp(y, axis=0) > 0)
    if not varying.any():
        raise InputError("every shared column is constant in X or in Y, and so matches no rows; leave shared out")
    x, y = (scale(part[:, varying]) for part in (x, y))
    if varying.sum() > 2:
        x, y = normalize(x), normalize(y)
    distances = torch.cdist(torch.from_numpy(x).float(), torch.from_numpy(y).float())
    i, j = (side.numpy() for side in mutual_neighbours(-distances.square()))
    # Among many rows with the same values, which one is nearest is an accident of their order.
    telling = _is_rare(x)[i] & _is_rare(y)[j]
    if not telling.any():
        raise InputError("the shared columns take too few values to match rows; give them as labels_x and labels_y")
    return np.column_stack([rows_x[i[telling]], rows_y[j[telling]]])


def _is_rare(rows: np.ndarray) -> np.ndarray:
    groups = row_groups(rows)
    return np.bincount(groups)[groups] <= max(1, _MOST_TIED_SHARE * len(rows))


def labels_of(labels: Data, data: Data, rows: int, name: str) -> pd.Series:
    """A label for each row, or a gap. A word names a column of an AnnData's `obs`."""
    if isinstance(labels, str):
        if labels not in getattr(data, "obs", ()):
            raise InputError(f"{name}={labels!r} is no column of an AnnData's obs; give one label for each row")
        labels = data.obs[labels]
    labels = in_order_of(data, labels, name, name[-1].upper())
    values = pd.Series(np.asarray(to_host(labels)).ravel())
    if len(values) != rows:
        raise InputError(f"{name} has {len(values):,} labels for {rows:,} rows; give one for each row")
    return values.mask(is_gap(as_labels(values)))


def by_labels(x: Cloud, y: Cloud, labels_x: pd.Series, labels_y: pd.Series) -> tuple[np.ndarray, list[np.ndarray]]:
    """Pairs of typical rows of each common label, and weights that give each label one share on both sides."""
    labels = [as_labels(side).mask(side.isna()) for side in (labels_x, labels_y)]
    shares = pd.concat([side.value_counts(normalize=True) for side in labels], axis=1).astype(float).fillna(0)
    if len(common := shares.index[shares.min(axis=1) > 0]) < 2:
        raise InputError("labels_x and labels_y have fewer than two labels in common; spell them alike")
    typical: list[list[int]] = [[], []]
    for label in common:
        members = [np.flatnonzero((side == label).fillna(False))[:2000] for side in labels]
        for found, cloud, rows in zip(typical, (x, y), members):
            distances = ((points := cloud.points[rows]) - points.mean(0)).norm(dim=1)
            found += rows[distances.argsort()[: min(_PAIRS_A_LABEL, *map(len, members))].numpy()].tolist()
    factors = [(shares.min(axis=1) / own.clip(1e-12)).to_dict() for _, own in shares.items()]
    return np.column_stack(typical), [side.map(f).to_numpy(float, na_value=1.0) for side, f in zip(labels, factors)]
