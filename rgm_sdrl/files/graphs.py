"""A file as a `Graph`: a mesh, a network, a list of edges, or a square matrix."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.files.binary import read_sparse
from rgm_sdrl.files.edge_lists import read_edges, with_one_name_a_node
from rgm_sdrl.files.formats import MESH_SUFFIXES, NETWORK_SUFFIXES, is_delimited_text
from rgm_sdrl.files.meshes import read_mesh
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.packing import Content, content_of
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.graphs import Graph
from rgm_sdrl.graphs.edge_lists import attributed_edges

_FORMS = ("edges", "adjacency", "distances")
#: Their parsers make a Python object of every number.
_MOST_MESH_OR_NETWORK_BYTES = 200_000_000


def _edges_of(network: Any, path: Path, lengths: bool, options: ReadOptions) -> pd.DataFrame:
    """A third name in `edge_columns` is the attribute that holds the weights."""
    edges = list(network.edges(data=True))
    if options.edge_columns is None:
        weight = "weight"
    elif len(options.edge_columns) == 2:
        return attributed_edges(((first, second, {}) for first, second, _ in edges), lengths)
    else:
        weight = options.edge_columns[2]
        if not any(weight in attributes for *_, attributes in edges):
            raise InputError(f"no edge of {path} has the attribute {weight!r}; check dataset.edge_columns")
    try:
        return attributed_edges(edges, lengths, weight)
    except InputError as error:
        advice = "name the attribute, as in 'dataset.edge_columns=[source,target,length]'"
        raise InputError(f"{path}: {error}; {advice}") from error


def _network(path: Path, content: Content, lengths: bool, options: ReadOptions) -> Graph:
    from rgm_sdrl.files.networks import read_network

    network = read_network(path, content)
    return Graph.from_edges(_edges_of(network, path, lengths, options), lengths, nodes=network.nodes)


def _edge_list(path: Path, content: Content, lengths: bool, options: ReadOptions) -> Graph:
    from rgm_sdrl.files.networks import read_attributed_edges

    if content.suffix == ".mtx":
        raise InputError(f"{path} is a Matrix Market file; set dataset.form=adjacency")
    check_size(path, content.size)
    network = read_attributed_edges(path, content, options) if is_delimited_text(path, content.suffix) else None
    if network is None:
        return Graph.from_edges(read_edges(path, lengths, options), lengths)
    return Graph.from_edges(with_one_name_a_node(_edges_of(network, path, lengths, options)), lengths)


def _matrix(path: Path, options: ReadOptions, may_have_gaps: bool) -> object:
    matrix = read_sparse(path, options.transpose)
    if matrix is not None:
        return matrix
    file = TableFile(path, options)
    has_names = len(file.names) == len(file.cells) + 1
    if len(file.names) - has_names != len(file.cells):
        shape = f"{len(file.cells):,} rows and {len(file.names):,} columns"
        advice = "if it holds points, give its side the form null, as in 'dataset.form=[distances,null]'"
        raise InputError(f"{path} has {shape}, and so is no square matrix; {advice}")
    columns = file.names[has_names:]
    file.settle_decimal(columns)
    frame = file.read(columns, dict.fromkeys(columns, "number"), complete=() if may_have_gaps else columns)
    return frame.set_axis(pd.Index(file.ids(file.names[:1]).iloc[:, 0])) if has_names else frame.to_numpy()


def with_features_from(path: Path, graph: Graph, options: ReadOptions) -> Graph:
    """From a table whose first column has the nodes' names, or their numbers from 0 if they have none."""
    file = TableFile(path, replace(options, needs_all_columns=True))
    node_column, *columns = file.names
    if not columns:
        raise InputError(f"{path} has one column; give the nodes first, and then their features")
    file.settle_decimal(columns)
    frame = file.read(columns, dict.fromkeys(columns, "number"), complete=columns)
    listed = pd.Index(as_labels(file.ids([node_column]).loc[frame.index].iloc[:, 0]))
    nodes = as_labels(pd.Series(range(len(graph)) if graph.node_names is None else graph.node_names))
    if listed.has_duplicates:
        raise InputError(f"{path} has two rows for the node {listed[listed.duplicated()][0]!r}; keep one")
    rows = listed.get_indexer(nodes)
    if (rows < 0).any():
        raise InputError(
            f"{path} has no row for the node {nodes.iloc[rows.argmin()]!r}; its first column must name them"
        )
    return graph.with_features(frame.iloc[rows].set_axis(nodes.index if graph.node_names is None else graph.node_names))


def read_graph(path: Path, form: str | None, lengths: bool, options: ReadOptions) -> Graph | None:
    """None unless the extension or `form` says that the file holds a graph."""
    check_choice("dataset.form", form, (*_FORMS, None))
    content = content_of(path)
    if content.suffix in (*MESH_SUFFIXES, *NETWORK_SUFFIXES) and content.size > _MOST_MESH_OR_NETWORK_BYTES:
        limit = f"{_MOST_MESH_OR_NETWORK_BYTES // 10**6} MB"
        raise InputError(f"{path} is above the limit of {limit} for a mesh or a network; simplify it first")
    if content.suffix in MESH_SUFFIXES:
        return read_mesh(path, content)
    if content.suffix in NETWORK_SUFFIXES:
        return _network(path, content, lengths, options)
    if form is None:
        return None
    if form == "edges":
        return _edge_list(path, content, lengths, options)
    if form == "distances":
        return Graph.from_distances(_matrix(path, options, may_have_gaps=True))
    return Graph(_matrix(path, options, may_have_gaps=False), lengths)
