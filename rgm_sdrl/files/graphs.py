"""A file as a `Graph`: a mesh, a list of edges, or a square matrix."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.files.binary import read_sparse
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.graphs import Graph

_MESH_SUFFIXES = (".obj", ".off", ".ply", ".stl")
_FORMS = ("edges", "adjacency", "distances")
#: How the first two columns of an edge list are named, where words alone cannot tell its header from an edge.
_HEADER = r"(?i:source|target|from|to|src|dst|head|tail|start|end|(node|vertex|protein|gene|user|id)[ _]?[12ab])"
_MOST_MESH_BYTES = 200_000_000


def _mesh(path: Path) -> Graph:
    import trimesh

    if path.stat().st_size > _MOST_MESH_BYTES:
        raise InputError(f"{path} is above the limit of {_MOST_MESH_BYTES // 10**6} MB for a mesh; simplify it first")
    try:
        mesh = trimesh.load(path, force="mesh", process=False, maintain_order=True, skip_materials=True)
    except Exception as error:  # each of its parsers fails in its own way
        raise InputError(f"{path} is not a readable mesh; export it again") from error
    if not isinstance(mesh, trimesh.Trimesh) or not len(mesh.faces):
        raise InputError(f"{path} has no faces; export a mesh, or give its points as a table")
    if path.suffix.lower() == ".stl":  # where each triangle has corners of its own
        mesh.merge_vertices()
    return Graph.from_mesh(mesh.vertices, mesh.faces)


def _edge_columns(file: TableFile, path: Path, lengths: bool) -> tuple[list[str], list[str]]:
    """The two of the nodes, and that of the weight if there is one: by their names, or else by their order."""
    ends = [name for name in file.names if re.fullmatch(_HEADER, str(name))]
    if len(ends) != 2:
        ends = list(file.names[:2])
    # A column that was left blank, as a template's weights often are, counts only if lengths are asked for.
    others = [name for name in file.names if name not in ends and (lengths or file.cells[name].notna().any())]
    weight = [name for name in others if str(name).lower() == "weight"] or others
    if len(ends) != 2 or len(weight) > 1:
        advice = "an edge is two nodes and perhaps a weight; name those source, target and weight"
        raise InputError(f"{path} has {len(file.names)} column(s), but {advice}")
    return ends, weight


def _edges(path: Path, lengths: bool, options: ReadOptions) -> Graph:
    file = TableFile(path, options)
    is_all_words = not any(pd.to_numeric(cells, errors="coerce").notna().all() for _, cells in file.cells.items())
    if options.header is None and is_all_words and file.grid.source is not None:
        has_header = bool(pd.Series(file.names).str.fullmatch(_HEADER).sum() >= 2)
        nodes_in_header = file.ids(file.names[:2]).isin(file.names[:2]).any(axis=None)
        if not has_header and file.grid.has_header and not nodes_in_header:
            choice = options.spell("header", "true")
            raise InputError(f"the first row of {path} could be an edge or a header; set {choice} or false")
        file = TableFile(path, replace(options, header=has_header))
    ends, weight = _edge_columns(file, path, lengths)
    file.settle_decimal(weight)
    edges = file.ids(ends).replace("", np.nan)
    if edges.apply(lambda nodes: nodes.astype("string").str.fullmatch(r"(0|[1-9][0-9]{0,17})(\.0)?")).all(axis=None):
        edges = edges.apply(pd.to_numeric).convert_dtypes()
    if weight:
        edges = edges.join(file.read(weight, {weight[0]: "number"}, complete=weight), how="inner")
    return Graph.from_edges(edges, lengths)


def _matrix(path: Path, options: ReadOptions) -> object:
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
    frame = file.read(columns, dict.fromkeys(columns, "number"), complete=columns)
    return frame.set_axis(pd.Index(file.ids(file.names[:1]).iloc[:, 0])) if has_names else frame.to_numpy()


def read_graph(path: Path, form: str | None, lengths: bool, options: ReadOptions) -> Graph | None:
    """None for a file that is no mesh, unless `form` says what it holds."""
    if path.suffix.lower() in _MESH_SUFFIXES:
        return _mesh(path)
    if form is None:
        return None
    check_choice("dataset.form", form, _FORMS)
    if form == "edges":
        return _edges(path, lengths, options)
    matrix = _matrix(path, options)
    return Graph.from_distances(matrix) if form == "distances" else Graph(matrix, lengths)
