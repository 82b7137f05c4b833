"""Judges maps between two meshes. Distances alone cannot tell left from right, but orientation can."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from rgm_sdrl.align.agreement import Score
from rgm_sdrl.align.diagnosis import TIED, Findings
from rgm_sdrl.align.judges.base import Decision
from rgm_sdrl.align.judges.odds import TIE, by_the_odds
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.rivals import rivals_of
from rgm_sdrl.graphs import Graph
from rgm_sdrl.graphs.surfaces import Surface, handedness
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.rgm.maps import Map
from rgm_sdrl.validation.choices import Choice

#: Orientation decides among the maps within this factor of the least distortion.
_CONTENDING = 1.5
#: A mirror image can fit exactly where the right map fits only well, so no distortion counts as less than this.
_LEAST_DISTORTION = 0.025
#: Handedness is a share of a few hundred patches. Within this of the best, the least distortion decides.
_SAME_HANDEDNESS = 0.03
_LEAST_HANDEDNESS = 0.8
#: A map that is this far from the kept one, as `Score.distance` measures it, may have swapped two limbs.
_DIFFERENT = 0.1


class _Fit(NamedTuple):
    #: The mean change of a distance, as a share of the mean distance.
    distortion: float
    #: The share of the patches that keep their orientation.
    handedness: float


class _Mesh:
    def __init__(self, mesh: Graph, points: torch.Tensor) -> None:
        self.points = points
        self.surface = Surface(mesh)
        self.tree = KDTree(points.numpy())
        self.patches = self.surface.patches(points.numpy())
        self.distances = pdist(points[self.patches[:, 0]])

    @torch.no_grad()
    def fit_onto(self, other: "_Mesh", apply: Map) -> _Fit:
        partners = other.tree.query(apply(self.points[None])[0].nan_to_num().numpy())[1]
        changes = pdist(other.points[partners[self.patches[:, 0]]]) - self.distances
        distortion = np.abs(changes).mean() / self.distances.mean()
        return _Fit(distortion, handedness(self.surface, other.surface, self.patches, partners))


class MeshJudge(ShapeJudge):
    @cached_property
    def _meshes(self) -> tuple[_Mesh, _Mesh]:
        inputs = self.setting.inputs
        return _Mesh(inputs.X, self.problem.x.points), _Mesh(inputs.Y, self.problem.y.points)

    def _fit(self, maps: MapPair) -> _Fit:
        x, y = self._meshes
        return _Fit(*np.mean([x.fit_onto(y, maps.forward), y.fit_onto(x, maps.backward)], 0).tolist())

    @cached_property
    def _upright(self) -> dict[Score, _Fit]:
        """The candidates that distort little, and of those the ones that keep the orientation best."""
        fits = {score: self._fit(score.maps) for score in self.scores}
        least = max(min(fit.distortion for fit in fits.values()), _LEAST_DISTORTION)
        contending = {score: fit for score, fit in fits.items() if fit.distortion <= _CONTENDING * least}
        best = max(fit.handedness for fit in contending.values())
        return {score: fit for score, fit in contending.items() if fit.handedness >= best - _SAME_HANDEDNESS}

    def _best(self) -> tuple[Score, Choice]:
        return self._lowest({score: fit.distortion for score, fit in self._upright.items()}, "upright distortion")

    def decide(self, maps: MapPair) -> Decision:
        # These are as good on both counts, as the turns of a cube are.
        tied = (1 + TIE) * max(self._upright[self.kept].distortion, _LEAST_DISTORTION)
        contending = [score for score, fit in self._upright.items() if fit.distortion <= tied]
        rivals = [score for score in contending if score.distance(self.kept) > _DIFFERENT]
        kept_handedness = self._fit(maps).handedness
        evidence = self.evidence() | {"handedness": kept_handedness}
        # Orientation has ruled out the mirror images. Vertices lie so densely that any bend leaves wide gaps.
        findings = by_the_odds(evidence, lead_over_rivals=1, gap=min(evidence["gap"], 2))
        if findings.verdict == "clear" and kept_handedness < _LEAST_HANDEDNESS:
            reason = "parts of the mesh are mirrored, as when two limbs are swapped; give a few known pairs"
            findings = Findings("ambiguous", reason, findings.evidence, kept_handedness**2)
        elif findings.verdict == "clear" and rivals:
            findings = Findings("ambiguous", TIED, findings.evidence)
        return Decision(maps, findings, rivals_of(dict.fromkeys(rivals, 0.0), self.scorer))
