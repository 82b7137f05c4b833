"""The attributes of a graph's nodes, as a user gives them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host
from rgm_sdrl.rows import MAX_DENSE_VALUES


def _in_order(table: pd.DataFrame, nodes: pd.Index) -> pd.DataFrame:
    """An index that only counts the rows gives way to the nodes' order, unless the nodes are those numbers."""
    if not table.index.is_unique:
        raise InputError(f"features has two rows for {table.index[table.index.duplicated()][0]!r}; keep one")
    is_absent = ~nodes.isin(table.index)
    if not is_absent.any():
        return table.iloc[table.index.get_indexer(nodes)]
    if isinstance(table.index, pd.RangeIndex):
        return table
    raise InputError(f"features has no row for the node {nodes[is_absent].tolist()[0]!r}; add one")


def node_features(features: Any, count: int, names: pd.Index | None) -> pd.DataFrame:
    """A row of numbers for each of `count` nodes. A DataFrame's index goes by their `names`, or by their numbers."""
    features = to_host(features)
    if np.prod(getattr(features, "shape", 0)) > MAX_DENSE_VALUES:
        raise InputError(f"features has over {MAX_DENSE_VALUES:,} values; take their leading principal components")
    if isinstance(features, pd.DataFrame | pd.Series):
        features = _in_order(pd.DataFrame(features), pd.RangeIndex(count) if names is None else names)
    try:
        table = pd.DataFrame(features.toarray() if sparse.issparse(features) else features).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("features must be a table of numbers; turn text into them with pandas.get_dummies") from error
    if len(table) != count:
        raise InputError(f"features has {len(table):,} rows for {count:,} nodes; give one for each node")
    if not np.isfinite(table.to_numpy()).all():
        raise InputError("features has NaN or inf; fill those in")
    if not np.ptp(table.to_numpy(), axis=0).any():
        raise InputError("every node has the same features; leave them out")
    return table.reset_index(drop=True)
