"""Chooses among the maps between two meshes. Distances alone cannot tell left from right, but orientation can."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from rgm_sdrl.align.scoring import Score
from rgm_sdrl.graphs import Graph
from rgm_sdrl.graphs.surfaces import Surface, handedness
from rgm_sdrl.rgm import Problem

#: Orientation decides among the maps within this factor of the least distortion.
_CONTENDING = 1.5
#: Handedness is a share of a few hundred patches. Within this of the best, the least distortion decides.
_SAME_HANDEDNESS = 0.03
#: A map that is this far from the kept one, as `Score.distance` measures it, may have swapped two limbs.
_DIFFERENT = 0.1


class MeshChoice(NamedTuple):
    kept: Score
    handedness: float
    #: Other answers that are as good on both counts, as the turns of a cube are.
    rivals: list[Score]


@torch.no_grad()
def _partners(network: torch.nn.Module, points: torch.Tensor, others: KDTree) -> np.ndarray:
    return others.query(network(points[None])[0].nan_to_num().numpy())[1]


def choose(scores: list[Score], problem: Problem, X: Graph, Y: Graph) -> MeshChoice:
    clouds = problem.x.points, problem.y.points
    surfaces = Surface(X), Surface(Y)
    trees = [KDTree(points.numpy()) for points in clouds]
    patches = [surface.patches(points.numpy()) for surface, points in zip(surfaces, clouds)]
    distortions = np.zeros(len(scores))
    kept_handedness = np.zeros(len(scores))
    for own, other in ((0, 1), (1, 0)):
        centres = patches[own][:, 0]
        distances = pdist(clouds[own][centres])
        for number, score in enumerate(scores):
            partners = _partners((score.maps.forward, score.maps.backward)[own], clouds[own], trees[other])  # type: ignore[arg-type]
            distortions[number] += np.abs(pdist(clouds[other][partners[centres]]) - distances).mean()
            kept_handedness[number] += handedness(surfaces[own], surfaces[other], patches[own], partners) / 2

    # A mirror image can fit exactly where the right map fits only well, so the margin has a floor.
    contends = distortions <= _CONTENDING * max(distortions.min(), 0.05 * distances.mean())
    is_upright = contends & (kept_handedness >= kept_handedness[contends].max() - _SAME_HANDEDNESS)
    best = int(np.where(is_upright, distortions, np.inf).argmin())
    rivals = [
        scores[number] for number in np.flatnonzero(is_upright) if scores[number].distance(scores[best]) > _DIFFERENT
    ]
    return MeshChoice(scores[best], float(kept_handedness[best]), rivals)
