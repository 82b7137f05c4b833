"""A table's rows as edges."""

import logging
import unicodedata
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import is_missing
from rgm_sdrl.columns.numerals import NUMBER, matches
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.headers import has_numbers
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.graphs.edge_lists import end_columns, weight_columns

log = logging.getLogger(__name__)
#: Also as NumPy's `savetxt` and R write one: 1.2e+01. Without the sign, 12E5 may well be a name.
_NUMBERED_NODE = r"(0|[1-9][0-9]{0,17})(\.0+)?|[0-9](\.[0-9]+)?[eE]\+[0-9]{1,2}"
_NAME_THEM = "list two columns of nodes and any of weights, as in 'dataset.edge_columns=[1,2,4]'"


def _identities(spellings: pd.Series) -> pd.Series:
    """The node that each of these distinct texts stands for."""
    if matches(spellings, _NUMBERED_NODE).all():
        numbers = spellings.map(Decimal)
        if all(number == int(number) for number in numbers):
            return numbers.map(int)
    # An accent may be stored apart from its letter, which nobody can see.
    return spellings.groupby(spellings.map(partial(unicodedata.normalize, "NFC"))).transform("first")


def with_one_name_a_node(edges: pd.DataFrame) -> pd.DataFrame:
    """Nodes that are all whole numbers become such, so that 2.0 is 2, and 10 comes after 9."""
    ends = edges[["source", "target"]]
    distinct = pd.concat([ends["source"], ends["target"]]).dropna().drop_duplicates()
    nodes = _identities(distinct.astype(str).reset_index(drop=True)).set_axis(distinct)
    return edges.assign(**{end: cells.map(nodes) for end, cells in ends.items()})


def _first_row_in_doubt(file: TableFile, other_reading: str, fix: str) -> InputError:
    as_an_edge = file.options.spell("header", "false")
    return InputError(
        f"row {file.cells.index[0]} of {file.path} could be an edge or {other_reading}; set {fix}, or {as_an_edge}"
    )


def _starts_with_the_size(file: TableFile, cells: pd.DataFrame) -> bool:
    """Whether the first row gives the numbers of nodes and of edges: `n m`, or `n n m` as for a matrix."""
    first = cells.iloc[0].fillna("").tolist()
    if len(first) > 3 or not all(map(str.isdecimal, first)):
        return False
    *node_counts, edge_count = map(int, first)
    if edge_count != len(cells) - 1 or len(set(node_counts)) != 1:
        return False
    nodes = set(cells.iloc[1:, :2].to_numpy().ravel())
    if node_counts[0] < len(nodes):
        return False
    if node_counts[0] > len(nodes) or first[-1] in nodes:
        raise _first_row_in_doubt(file, "the graph's size", file.options.spell("skip_rows", str(cells.index[0])))
    log.info("%s: the first row gives the graph's size, and is no edge.", file.path.name)
    return True


def _check_first_edge(file: TableFile, cells: pd.DataFrame) -> None:
    """A first row of words is an edge if one of its nodes comes again."""
    first = cells.iloc[0].fillna("").tolist()
    if not has_numbers(first) and not cells.iloc[1:].isin(first[:2]).any(axis=None):
        raise _first_row_in_doubt(file, "a header", file.options.spell("header", "true"))


def _check_nodes(file: TableFile, ends: pd.DataFrame) -> None:
    """A missing value would become a node that joins unrelated ones, and so would a comment among numbered nodes."""
    spellings = pd.concat([cells.dropna().drop_duplicates().astype("string") for _, cells in ends.items()])
    are_numbers = matches(spellings, NUMBER["."])
    are_numbered = all(matches(cells.astype("string"), NUMBER["."]).mean() > 0.5 for _, cells in ends.items())
    strays = spellings[is_missing(spellings) | (are_numbered & ~are_numbers)].sort_index()
    if len(strays):
        raise InputError(
            f"row {strays.index[0]} of {file.path} holds {strays.iloc[0][:40]!r}, which seems to be no node; "
            f"correct it, or if it is one, {_NAME_THEM}"
        )
    if matches(ends.iloc[:, 0].drop_duplicates().astype("string"), "[0-9]+( [0-9]+)+").all():
        raise InputError(f"{file.path} mixes its separators; set {file.options.spell('separator', 'space')}")


def _found_columns(file: TableFile, cells: pd.DataFrame, lengths: bool) -> tuple[list[str], list[str]]:
    # A Parquet file's index may have a name, and then it is a column like any other.
    row_names = [name for name in file.grid.index if file.grid.source or name == "index"]
    try:
        ends = end_columns(cells, _NAME_THEM, row_names)
        others = [name for name in file.names if name not in ends and name not in row_names]
        # A column that was left blank, as a template's weights often are, counts only if lengths are asked for.
        others = [name for name in others if lengths or file.cells[name].notna().any()]
        kinds = file.kinds(others)
        numeric = [name for name in others if kinds.get(name, "number") == "number"]
        weight = weight_columns(numeric, others, lengths, _NAME_THEM)
    except InputError as error:
        fix = f"; set {file.options.spell('separator', 'MARK')}" if len(file.names) == 1 else ""
        raise InputError(f"{file.path}: {error}{fix}") from error
    _check_nodes(file, cells[ends])
    return ends, weight


def read_edges(path: Path, lengths: bool, options: ReadOptions) -> pd.DataFrame:
    """The columns source, target and perhaps weight."""
    file = TableFile(path, replace(options, is_edge_list=True))
    cells = file.ids(file.names).replace("", np.nan)
    if file.grid.source is not None and not file.grid.has_header and options.header is None:
        _check_first_edge(file, cells)
        cells = cells.iloc[1:] if _starts_with_the_size(file, cells) else cells
    if options.edge_columns is None:
        ends, weight = _found_columns(file, cells, lengths)
    else:
        named = file.require(options.edge_columns, "dataset.edge_columns")
        ends, weight = named[:2], named[2:]
    edges = cells[ends].set_axis(["source", "target"], axis=1)
    if weight:
        file.settle_decimal(weight)
        weights = file.read(weight, {weight[0]: "number"}, complete=weight)
        edges = edges.join(weights.set_axis(["weight"], axis=1), how="inner")
    gaps = edges.isna().any(axis=1)
    if gaps.any() and not options.drop_invalid:
        fix = options.spell("drop_invalid", "true")
        raise InputError(f"row {gaps.idxmax()} of {path} lacks a node; correct it, or drop such rows with {fix}")
    if gaps.any():
        log.warning("Dropped %d rows of %s, which lack a node.", gaps.sum(), path)
    return with_one_name_a_node(edges[~gaps])
