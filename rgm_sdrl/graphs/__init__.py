"""Shapes that are given by their inner distances: graphs, meshes and distance matrices."""

from rgm_sdrl.graphs.graph import Graph

__all__ = ["Graph"]
