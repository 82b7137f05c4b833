"""One network, saved as different programs save it."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from rgm_sdrl.datasets.pairs import pair
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.graphs import read_graph
from rgm_sdrl.files.options import ReadOptions

NETWORK = nx.barabasi_albert_graph(14, 2, seed=0)
nx.set_edge_attributes(NETWORK, {edge: np.float64(1.5 + sum(edge)) for edge in NETWORK.edges}, "weight")
EDGES = nx.to_pandas_edgelist(NETWORK)[["source", "target", "weight"]]
PAIRS = EDGES[["source", "target"]]
R_PAIRS = PAIRS.set_axis(["V1", "V2"], axis=1).rename(lambda row: str(row + 1))
PLAIN = PAIRS.to_csv(sep=" ", header=False, index=False)
WEIGHTED = EDGES.to_csv(sep=" ", header=False, index=False)


def text(content):
    return lambda path: path.write_text(content)


def read(path, lengths=False, **options):
    return read_graph(path, "edges", lengths, ReadOptions(**options))


def check(graph, weight):
    assert graph.node_names.astype(str).tolist() == list(map(str, range(14)))
    np.testing.assert_array_equal(graph.edges.toarray(), nx.to_numpy_array(NETWORK, range(14), weight=weight))


WITHOUT_WEIGHTS = {
    "pandas.csv": PAIRS.to_csv,
    "pandas_unnamed.csv": PAIRS.set_axis([0, 1], axis=1).to_csv,
    "pandas.parquet": R_PAIRS.to_parquet,
    "r.csv": lambda path: R_PAIRS.to_csv(path, quoting=2),
    "r.txt": lambda path: R_PAIRS.to_csv(path, sep=" ", quoting=2, index_label=False),
    "numpy.txt": lambda path: np.savetxt(path, PAIRS),
    "gephi.csv": lambda path: PAIRS.assign(Type="Undirected", Id=range(24), Label="").to_csv(path, index=False),
    "scores.tsv": lambda path: PAIRS.set_axis(["#node1", "node2"], axis=1).assign(a=0.1, b=0.7).to_csv(path, sep="\t"),
    "snap.txt": text("# Nodes: 14 Edges: 24\n# FromNodeId\tToNodeId\n" + PLAIN.replace(" ", "\t")),
    "out.konect": text("% sym unweighted\n% 24 14 14\n" + PLAIN),
    "size.edgelist": text("14 24\n" + PLAIN),
    "matrix_size.edges": text("%%MatrixMarket\n14 14 24\n" + PLAIN),
    "networkx.txt": lambda path: nx.write_edgelist(nx.Graph(list(NETWORK.edges)), path),
}
WITH_WEIGHTS = {
    "pandas.csv": EDGES.to_csv,
    "reordered.csv": EDGES.rename(columns={"weight": "km"}).iloc[:, ::-1].to_csv,
    "size.txt": text("14 24\n" + WEIGHTED),
    "networkx.edgelist.gz": lambda path: nx.write_edgelist(NETWORK, path),
    "networkx.csv": lambda path: nx.write_edgelist(NETWORK, path, delimiter=","),
    "lines.jsonl": lambda path: EDGES.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WITHOUT_WEIGHTS)
def test_each_form_gives_the_nodes_and_no_weights(name, tmp_path):
    WITHOUT_WEIGHTS[name](tmp_path / name)
    check(read(tmp_path / name), None)


@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_each_form_gives_the_weights(name, tmp_path):
    WITH_WEIGHTS[name](tmp_path / name)
    check(read(tmp_path / name, lengths=True), "weight")


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf"])
def test_a_networks_file_needs_no_form_and_keeps_its_lone_nodes(suffix, tmp_path):
    path = tmp_path / f"towns.{suffix}"
    towns = nx.DiGraph()
    towns.add_nodes_from(["Ås", "lone", "Bø", "Mo"])
    towns.add_weighted_edges_from([("Ås", "Bø", 2.0), ("Bø", "Ås", 3.0), ("Mo", "Bø", 4.0)], "km")
    getattr(nx, f"write_{suffix}")(towns, path)
    graph = pair(path, path, lengths=True, edge_columns=["source", "target", "km"]).x
    assert graph.node_names.tolist() == list(towns)
    assert graph.distances_from([0]).tolist() == [[0, np.inf, 2, 6]]
    with pytest.raises(InputError, match=r"'km'.*edge_columns"):
        pair(path, path, lengths=True)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match=f"not readable as {suffix.upper()}"):
        pair(path, path)


@pytest.mark.parametrize(
    ("content", "words", "settled_by"),
    [
        (PAIRS[::-1].reset_index(drop=True).to_csv(header=False), "only number the rows", {"edge_columns": [2, 3]}),
        (PLAIN.replace(" ", " binds "), "kind of each edge", {"edge_columns": [1, 3]}),
        (PLAIN.replace("\n", "\t1\n"), "separator=space", {"separator": "space"}),
        ("20 24\n" + PLAIN, "graph's size.*skip_rows=1", {"skip_rows": 1}),
        (PAIRS.to_csv(index=False) + "3,\n", "row 26 .* lacks a node", {"drop_invalid": True}),
    ],
    ids=["row numbers", "relation", "separators", "size", "gap"],
)
def test_a_doubtful_list_names_the_option_that_settles_it(content, words, settled_by, tmp_path):
    (tmp_path / "edges.txt").write_text(content)
    with pytest.raises(InputError, match=words):
        read(tmp_path / "edges.txt")
    check(read(tmp_path / "edges.txt", **settled_by), None)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (PLAIN + "# more\n" + PLAIN, "row 25 .* '#'"),
        ("ann bob\nbob NA\ncy NA\n", "row 2 .* 'NA'"),
        ("ann likes bob\nbob likes cy\n", "holds nodes too"),
        ("who whom\nann bob\nbob cy\n", "an edge or a header"),
    ],
)
def test_what_is_no_node_never_becomes_one(content, words, tmp_path):
    (tmp_path / "edges.txt").write_text(content)
    with pytest.raises(InputError, match=words):
        read(tmp_path / "edges.txt")


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("1990 2000\n3 1990\n3 4\n", [3, 4, 1990, 2000]),
        ("1e+05 7\n100000 8\n", [7, 8, 100_000]),
        (f"{2**53 + 1} 1.0\n{2**53} 1\n", [1, 2**53, 2**53 + 1]),
        ("007 7\n7 8\n", ["007", "7", "8"]),
        ("Zo\u00eb Al\nZoe\u0308 Bo\nAl Bo\n", ["Al", "Bo", "Zo\u00eb"]),
    ],
)
def test_each_node_has_one_name(content, nodes, tmp_path):
    (tmp_path / "edges.txt").write_text(content, encoding="utf-8")
    assert read(tmp_path / "edges.txt").node_names.tolist() == nodes


def test_each_file_may_have_its_own_columns(tmp_path):
    EDGES.assign(minutes=1).rename(columns={"weight": "km"}).to_csv(tmp_path / "x.csv")
    EDGES.to_csv(tmp_path / "y.csv")
    files = tmp_path / "x.csv", tmp_path / "y.csv"
    with pytest.raises(InputError, match=r"'km', 'minutes'.*edge_columns"):
        pair(*files, form="edges", lengths=True)
    data = pair(*files, form="edges", lengths=True, edge_columns=[["source", "target", "km"], None])
    check(data.x, "weight")
    check(data.y, "weight")


@pytest.mark.parametrize("diagonal", [0, -1])
@pytest.mark.parametrize("upper", [False, True])
def test_half_of_a_distance_matrix(diagonal, upper, tmp_path):
    points = np.random.default_rng(0).normal(size=(7, 2))
    whole = pd.DataFrame(cdist(points, points), list("abcdefg"), list("abcdefg"))
    half = whole.where(np.tri(7, k=diagonal, dtype=bool))
    (half.T if upper else half).to_csv(tmp_path / "d.csv")
    np.testing.assert_array_equal(read_graph(tmp_path / "d.csv", "distances", False, ReadOptions()).distances, whole)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_match_reads_a_graph_with_the_options_of_its_run(command, no_figures):
    Path("e.txt").write_text(EDGES.iloc[:, ::-1].to_csv(sep=":", header=False, index=False))
    reading = "dataset.form=edges dataset.separator=':' dataset.edge_columns=[3,2]"
    run = command("dataset=pair dataset.x=e.txt dataset.y=e.txt method.n_init=1 trainer.steps=2", *reading.split())
    assert command("match", run.folder, "e.txt", "e.txt", "-o", "out.csv").status == 0
    assert pd.read_csv("out.csv")["node"].tolist() == list(range(14))
