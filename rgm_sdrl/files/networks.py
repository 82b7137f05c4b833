"""The formats of NetworkX, which it reads itself: GraphML, GML, GEXF, and edge lists with attributes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx as nx

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.packing import Content
from rgm_sdrl.files.text import decoded

#: As `write_edgelist` writes an edge by default: two nodes and a dict, with one separator between them.
_EDGE_WITH_ATTRIBUTES = re.compile(r"[^{]*(?P<separator>[^{])\{('.*)?\}")
#: It writes NumPy's numbers as np.float64(0.5), which it cannot read back.
_NUMPY_NUMBER = re.compile(r"\bnp\.\w+\(([^()]*)\)")
_LONGEST_PROBED_LINE = 100_000


@contextmanager
def _parsing(path: Path, format_name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each parser fails in its own way
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} is not readable as {format_name} ({cause}); save its edges as CSV") from error


def _gml(file: Any) -> nx.Graph:
    """Labels are optional, and name the nodes only if each has its own."""
    network = nx.parse_gml(file.read().decode("utf-8-sig"), label=None)
    labels = nx.get_node_attributes(network, "label")
    return nx.relabel_nodes(network, labels) if len(set(labels.values())) == len(network) else network


def read_network(path: Path, content: Content) -> nx.Graph:
    read = {".graphml": nx.read_graphml, ".gexf": nx.read_gexf, ".gml": _gml}[content.suffix]
    with _parsing(path, content.suffix[1:].upper()), content.open() as file:
        return read(file)


def read_attributed_edges(path: Path, content: Content, options: ReadOptions) -> nx.Graph | None:
    """None for a list of edges in any other form."""
    with decoded(path, content, options) as file:
        starts = (line.strip() for line in iter(lambda: file.readline(_LONGEST_PROBED_LINE), ""))
        first = _EDGE_WITH_ATTRIBUTES.fullmatch(next((line for line in starts if line[:1] not in "#"), ""))
    if first is None:
        return None
    with decoded(path, content, options) as file:
        lines = [_NUMPY_NUMBER.sub(r"\1", line.strip()) for line in file if line.strip()[:1] not in "#"]
    with _parsing(path, "NetworkX's list of edges"):
        return nx.parse_edgelist(lines, comments=None, delimiter=first["separator"], create_using=nx.MultiDiGraph)
