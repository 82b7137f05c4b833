"""Turns the columns that both sides measure into pairs of rows, and weights that even out the groups' sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import StandardScaler, normalize, scale

from rgm_sdrl.align.geometry import mutual_neighbours
from rgm_sdrl.align.labels import Hints
from rgm_sdrl.align.matching import evening_weights, flattening_weights
from rgm_sdrl.align.views import View
from rgm_sdrl.columns.arrays import Data, Matrix, dense
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.graphs import Graph
from rgm_sdrl.rows import subsample
from rgm_sdrl.validation.copies import row_codes

_ROWS_FOR_SHARED = 4000
# Rows that have the same shared values as over this share of their cloud give no pairs.
_MOST_TIED_SHARE = 0.05
# The groups differ in size if evening them out would take this share of a side's weight.
_UNEVEN = 0.1


def common_names(schema_x: Schema, schema_y: Schema) -> list[Any]:
    names_x, names_y = (pd.Index(schema.names or []).drop_duplicates(keep=False) for schema in (schema_x, schema_y))
    return list(names_x.intersection(names_y))


def _shared_columns(shared: Any, schema_x: Schema, schema_y: Schema) -> list[tuple[Any, Any]]:
    if isinstance(shared, str) and shared == "names":
        common = common_names(schema_x, schema_y)
        if not common:
            raise InputError("shared='names', but no column has the same name in X and Y; list the pairs of columns")
        return [(name, name) for name in common]
    if isinstance(shared, str | bool) or not all(len(listed(pair)) == 2 for pair in shared):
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


def _some_rows(count: int) -> np.ndarray:
    return np.sort(subsample(count, _ROWS_FOR_SHARED))


def _shared_values(numbers: Matrix, places: list[int], view: View, side: str) -> np.ndarray:
    """Those of some rows."""
    return dense(view.comparable(numbers[_some_rows(numbers.shape[0])], side)[:, places]).astype(float)


def _is_rare(rows: np.ndarray) -> np.ndarray:
    groups = row_codes(rows)
    return np.bincount(groups)[groups] <= max(1, _MOST_TIED_SHARE * len(rows))


def _gap(x: np.ndarray, y: np.ndarray) -> float:
    """The mean distance from a row to the nearest one of the other side."""
    distances = torch.cdist(torch.from_numpy(x).float(), torch.from_numpy(y).float())
    return (distances.amin(0).mean() + distances.amin(1).mean()).item()


def _scaler_of_groups(values: np.ndarray) -> StandardScaler:
    """By the mean and the spread that they would have if all their groups were alike in size."""
    return StandardScaler().fit(values, sample_weight=flattening_weights(scale(values)))


def _on_one_scale(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """As they are, each side standardized alone, or y in the units of x: whichever lays them closest on each other.

    Where groups differ in size, plain means shift one side against the other, so the last goes by the groups.
    """
    centre = np.vstack([x, y]).mean(0)
    of_x, of_y = _scaler_of_groups(x), _scaler_of_groups(y)
    converted = x - of_x.mean_, (y - of_y.mean_) / of_y.scale_ * of_x.scale_

    def gap_in_units_of_x(sides: tuple[np.ndarray, np.ndarray]) -> float:
        return _gap(*(side * (x.std(0) / sides[0].std(0)) for side in sides))

    return min([(x - centre, y - centre), (scale(x), scale(y)), converted], key=gap_in_units_of_x)


def _hints(x: np.ndarray, y: np.ndarray, counts: Sequence[int]) -> Hints:
    """From the shared values of some of each side's rows. Mutual nearest neighbours there become pairs."""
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
    rows_x, rows_y = map(_some_rows, counts)
    pairs = np.column_stack([rows_x[i[telling]], rows_y[j[telling]]])

    weights = evening_weights(x, y), evening_weights(y, x)
    if min(side.mean() for side in weights) > 1 - _UNEVEN:
        return Hints(pairs)
    # The rows that were not looked at get no weight.
    return Hints(pairs, (np.bincount(rows_x, weights[0], counts[0]), np.bincount(rows_y, weights[1], counts[1])))


def by_shared_columns(shared: Any, X: Data, Y: Data, views: Sequence[View]) -> Hints:
    if isinstance(X, Graph) or isinstance(Y, Graph):
        raise InputError("a Graph has no columns to share; give it features, or give pairs or labels")
    schema_x, numbers_x = Schema.fit(X, "X")
    schema_y, numbers_y = Schema.fit(Y, "Y")
    wanted_x, wanted_y = zip(*_shared_columns(shared, schema_x, schema_y))
    x = _shared_values(numbers_x, _column_places(wanted_x, schema_x, "X"), views[0], "X")
    y = _shared_values(numbers_y, _column_places(wanted_y, schema_y, "Y"), views[1], "Y")
    return _hints(x, y, (numbers_x.shape[0], numbers_y.shape[0]))


def by_shared_features(X: Graph, Y: Graph) -> Hints | None:
    """None if the graphs have no features in common that tell their nodes apart."""
    x, y = (values[_some_rows(len(values))] for values in X.features_shared_with(Y))
    try:
        return Hints(_hints(x, y, (len(X), len(Y))).pairs)
    except InputError:
        return None
