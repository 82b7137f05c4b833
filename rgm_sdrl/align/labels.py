"""Reads the labels of rows, and turns those of both sides into pairs of rows and weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.kinds import as_labels, is_missing
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host
from rgm_sdrl.rgm.clouds import Cloud

_PAIRS_A_LABEL = 5
_ROWS_A_LABEL = 2000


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


class Hints(NamedTuple):
    """What labels or shared columns say of two clouds."""

    #: Of rows that are much alike.
    pairs: np.ndarray
    #: On the weights of the rows of X and of Y, so that each group has one share on both sides.
    factors: Sequence[np.ndarray] = ()


def _most_typical(cloud: Cloud, rows: np.ndarray, count: int) -> np.ndarray:
    points = cloud.points[rows]
    return rows[(points - points.mean(0)).norm(dim=1).argsort()[:count].numpy()]


def by_labels(x: Cloud, y: Cloud, labels_x: pd.Series, labels_y: pd.Series) -> Hints:
    """The pairs join typical rows of each label that both sides have."""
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
    return Hints(np.concatenate(pairs), factors)
