"""What a mesh knows beyond its distances: each vertex's area, and which side is out."""

import numpy as np
from scipy.spatial import KDTree

from rgm_sdrl.graphs.graph import Graph
from rgm_sdrl.rows import systematic_sample

#: Handedness is judged on this many patches, each of this share of the vertices, within these limits.
_PATCHES = 400
_PATCH_SHARE = 0.006
_PATCH_LIMITS = (12, 200)
#: A mesh is closed if its faces' normals cancel to within this share of its area.
_CLOSED = 0.1


class Surface:
    def __init__(self, mesh: Graph) -> None:
        assert mesh.vertices is not None and mesh.faces is not None
        self.vertices = np.pad(mesh.vertices, ((0, 0), (0, 3 - mesh.vertices.shape[1])))
        first, second, third = (self.vertices - self.vertices.mean(0))[mesh.faces.T]
        normals = np.cross(second - first, third - first) / 2
        areas = np.linalg.norm(normals, axis=1)
        # Files differ in which way round their faces run. A closed mesh shows its outside by its volume.
        is_closed = np.linalg.norm(normals.sum(0)) < _CLOSED * areas.sum()
        if is_closed and np.sum(first * normals) < 0:
            normals = -normals
        self.areas = np.bincount(mesh.faces.ravel(), areas.repeat(3) / 3, len(mesh))
        self.normals = np.zeros_like(self.vertices)
        np.add.at(self.normals, mesh.faces.ravel(), normals.repeat(3, axis=0))

    def patches(self, coordinates: np.ndarray) -> np.ndarray:
        """`[patches, vertices]`: neighbourhoods along the surface, whose distances these coordinates have."""
        size = min(int(np.clip(_PATCH_SHARE * len(coordinates), *_PATCH_LIMITS)), len(coordinates))
        centres = systematic_sample(self.areas / self.areas.sum(), _PATCHES)
        return KDTree(coordinates).query(coordinates[centres], size)[1]

    def flattened(self, patches: np.ndarray) -> np.ndarray:
        """`[patches, vertices, 2]`: each patch as it is seen from outside."""
        outwards = self.normals[patches].sum(1)
        across = np.cross(outwards, np.eye(3)[np.abs(outwards).argmin(1)])
        frames = np.stack([across, np.cross(outwards, across)], -1)
        points = self.vertices[patches]
        return (points - points.mean(1, keepdims=True)) @ frames


def handedness(x: Surface, y: Surface, patches: np.ndarray, partners: np.ndarray) -> float:
    """The share of x's patches that keep their orientation on their way to their `partners`. A mirror gives 0."""
    turns = x.flattened(patches).transpose(0, 2, 1) @ y.flattened(partners[patches])
    return float(np.mean(np.linalg.det(turns) > 0))
