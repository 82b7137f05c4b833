"""Which columns of a list of edges hold the nodes, and which the weight."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from rgm_sdrl.errors import InputError

log = logging.getLogger(__name__)
#: The usual names of an edge's two ends. The first pair that a table has is taken.
_END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("head", "tail"),
    ("u", "v"),
    *(
        (f"{kind}{first}", f"{kind}{second}")
        for kind in ("node", "vertex", "protein", "gene", "user", "id")
        for first, second in ("12", "ab")
    ),
    ("start", "end"),
)
#: Columns that tell one edge from another, and measure nothing.
_LABEL = re.compile(r"(?i:(.*[ _.-])?(id|key)|index|unnamed: \d+)")
#: As pandas names the row numbers that it reads back from a file.
_ROW_NAMES = "Unnamed: 0"


def _plain(name: Any) -> str:
    """Such as "from" for "# FromNodeId", and "node1" for "#node_1"."""
    letters = re.sub(r"[\W_]", "", str(name).casefold())
    return re.sub(r"(?<=.)(nodeid|node|id)$", "", letters)


def named_ends(names: Iterable[Any]) -> list[Any] | None:
    """The two of these names that are a usual pair, such as source and target."""
    by_plain_name = {_plain(name): name for name in reversed(list(names))}
    pairs = (pair for pair in _END_NAMES if set(pair) <= by_plain_name.keys())
    return next(([by_plain_name[end] for end in pair] for pair in pairs), None)


def _is_weight(name: Any) -> bool:
    return str(name).casefold() == "weight"


def _distinct_numbers(column: pd.Series) -> pd.Series:
    """Its distinct values in order of appearance, with NaN for those that are no numbers."""
    return pd.to_numeric(column.drop_duplicates(), errors="coerce").astype(float)


def _holds_fractions(column: pd.Series) -> bool:
    numbers = _distinct_numbers(column)
    return bool(numbers.notna().all() and (numbers % 1).any())


def _doubt(first: pd.Series, second: pd.Series, others: pd.DataFrame) -> str | None:
    """Why the first two columns may not be the nodes."""
    for column in (first, second):
        if _holds_fractions(column):
            return f"column {column.name!r} holds fractions"
    for name, column in others.items():
        is_text = _distinct_numbers(column).isna().all()
        if is_text and (column.isin(first.dropna()) | column.isin(second.dropna())).any():
            return f"column {name!r} holds nodes too"
    third = others.iloc[:, 0]
    if _holds_fractions(third):
        return None
    if first.is_unique and _distinct_numbers(first).is_monotonic_increasing and third.isin(second).any():
        return f"column {first.name!r} may only number the rows"
    if not second.isin(first).any() and third[third.isin(first)].nunique() > second.nunique():
        return f"column {second.name!r} may be the kind of each edge"
    return None


def end_columns(edges: pd.DataFrame, advice: str, row_names: Collection[Any] = ()) -> list[Any]:
    """The columns of the nodes: by their names, or else the first two. `advice` says how to name them."""
    named = named_ends(edges.columns)
    if named:
        return named
    candidates = [name for name in edges.columns if not _is_weight(name)]
    if len(candidates) > 2 and (candidates[0] in row_names or candidates[0] == _ROW_NAMES):
        candidates = candidates[1:]
    if len(candidates) < 2:
        raise InputError(f"an edge is two nodes and perhaps a weight, but the columns are {list(edges.columns)}")
    first, second, *others = candidates
    doubt = _doubt(edges[first], edges[second], edges[others]) if others else None
    if doubt:
        raise InputError(f"it is unclear which columns hold the edges' nodes, since {doubt}; {advice}")
    return [first, second]


def weight_columns(numeric: Sequence[Any], others: Sequence[Any], lengths: bool, advice: str) -> list[Any]:
    """One or none of the columns beside the nodes: that named weight, or else the only `numeric` one."""
    measures = [name for name in numeric if not _LABEL.fullmatch(str(name))]
    found = list(filter(_is_weight, others)) or measures
    if len(found) == 1:
        return found
    if lengths and others:
        raise InputError(f"it is unclear which of the columns {list(others)} holds the edges' lengths; {advice}")
    if found:
        log.warning("The edges get no weights, since any of %s could hold them; %s.", found, advice)
    return []


def attributed_edges(edges: Iterable[tuple[Any, Any, dict]], lengths: bool, weight: str = "weight") -> pd.DataFrame:
    """NetworkX's (node, node, attributes) as a table. As there, an edge without a weight has the weight 1."""
    edges = list(edges)
    if lengths and any(attributes for *_, attributes in edges):
        for first, second, attributes in edges:
            if weight not in attributes:
                raise InputError(
                    f"the edge from {first!r} to {second!r} has no attribute {weight!r} to give its length; "
                    f"it has {list(attributes)}"
                )
    rows = [(first, second, attributes.get(weight, 1)) for first, second, attributes in edges]
    return pd.DataFrame(rows, columns=["source", "target", "weight"])


def _named_table(edges: pd.DataFrame, lengths: bool) -> pd.DataFrame:
    advice = "name the columns source, target and weight"
    ends = end_columns(edges, advice)
    others = [name for name in edges.columns if name not in ends]
    numeric = [name for name in others if _distinct_numbers(edges[name]).notna().any()]
    return edges[ends + weight_columns(numeric, others, lengths, advice)]


def _holds_keys(edges: pd.DataFrame) -> bool:
    """Whether the third column counts each edge's repeats from 0, as the keys of a multigraph do."""
    first, second, third = (column for _, column in edges.items())
    return bool(third.eq(third.groupby([first, second], sort=False).cumcount()).all())


def edge_table(edges: Any, lengths: bool) -> pd.DataFrame:
    """Whatever `Graph.from_edges` takes, as two columns of nodes and perhaps one of weights."""
    from networkx.classes.reportviews import OutEdgeView

    if isinstance(edges, OutEdgeView):  # whose rows are pairs, with a key for each if it is a multigraph's
        return attributed_edges(edges.data(), lengths).iloc[:, : 3 if lengths else 2]
    table = pd.DataFrame(edges)
    if len(table) and table.columns.inferred_type != "integer":
        return _named_table(table, lengths)
    if table.shape[1] not in (2, 3) or table.empty:
        raise InputError(f"edges must be rows of two nodes and perhaps a weight, not of shape {table.shape}")
    if table.shape[1] == 3 and isinstance(table.iat[0, 2], dict):
        return attributed_edges(table.itertuples(index=False), lengths)
    if table.shape[1] == 3 and _holds_keys(table):
        raise InputError("the third column holds a multigraph's keys, not weights; give two columns, or the graph")
    return table
