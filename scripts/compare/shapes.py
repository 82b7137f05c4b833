"""Meshes and networks whose true matching is known."""

import networkx as nx
import numpy as np
from scipy import sparse

from rgm_sdrl import Graph
from rgm_sdrl.datasets.downloads import data_folder
from rgm_sdrl.graphs.surfaces import Surface
from rgm_sdrl.rows import subsample

POSES = 9
_MOVED_EDGES = 0.05
_SCORED_VERTICES = 300


def cat(pose: int, seed: int) -> tuple[Graph, Graph, np.ndarray]:
    """The cat at rest and in a pose, with its vertices in another order; and each vertex's true partner."""
    file = np.load(data_folder() / "geometry/cat_poses.npz")
    order = np.random.default_rng([seed, pose]).permutation(len(file["x"]))
    partners = np.argsort(order)
    posed = Graph.from_mesh(file["poses"][pose][order], partners[file["faces"]])
    return Graph.from_mesh(file["x"], file["faces"]), posed, partners


def geodesic_error(mesh: Graph, found: np.ndarray, partners: np.ndarray) -> float:
    """The mean distance along the mesh from a match to the true partner, over the root of the mesh's area."""
    rows = subsample(len(found), _SCORED_VERTICES)
    distances = mesh.distances_from(partners[rows])[np.arange(len(rows)), found[rows]]
    return float(distances.mean() / np.sqrt(Surface(mesh).areas.sum()))


def yeast(more_edges: int, seed: int) -> tuple[Graph, Graph, np.ndarray]:
    """A network of proteins, and one with that percentage of edges added and its nodes in another order."""
    file = np.load(data_folder() / "geometry/yeast_ppi.npz")
    nodes = int(file["edges_0"].max()) + 1
    partners = np.random.default_rng(seed).permutation(nodes)

    def graph(edges: np.ndarray) -> Graph:
        return Graph(sparse.coo_array((np.ones(len(edges)), tuple(np.sort(edges, axis=1).T)), (nodes, nodes)))

    return graph(file["edges_0"]), graph(partners[file[f"edges_{more_edges}"]]), partners


def noisy_copy(network: nx.Graph, seed: int) -> tuple[Graph, Graph, np.ndarray]:
    """A network, and one with 5% of its edges moved at random and its nodes in another order."""
    rng = np.random.default_rng(seed)
    edges = np.array(network.edges)
    is_moved = rng.random(len(edges)) < _MOVED_EDGES
    noisy = np.where(is_moved[:, None], rng.integers(len(network), size=edges.shape), edges)
    partners = rng.permutation(len(network))
    nodes = range(len(network))
    return Graph.from_edges(edges, nodes=nodes), Graph.from_edges(partners[noisy], nodes=nodes), partners


def coauthors(with_features: bool) -> tuple[Graph, Graph, np.ndarray, np.ndarray]:
    """ACM's and DBLP's networks, the known pairs of authors, and the held-out ones as two rows."""
    file = np.load(data_folder() / "geometry/acm_dblp.npz")
    graphs = []
    for side in "xy":
        features = file[f"features_{side}"]
        nodes = range(len(features))
        graphs.append(
            Graph.from_edges(file[f"edges_{side}"], nodes=nodes, features=features if with_features else None)
        )
    return graphs[0], graphs[1], file["known"], file["held_out"].T
