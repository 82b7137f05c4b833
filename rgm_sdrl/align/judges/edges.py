"""Judges two networks by the edges that a matching of their nodes keeps."""

from dataclasses import replace

import numpy as np

from rgm_sdrl.align import node_matching
from rgm_sdrl.align.diagnosis import TIED, Findings
from rgm_sdrl.align.judges.base import Decision
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.rgm import MapPair

#: Of the edges that chance does not keep, a clear matching keeps this share.
_LEAST_LEAD = 0.6
#: Two matchings of nodes tie if their overlaps differ by less than this, and they agree on less than this share.
_SAME_OVERLAP = 0.01
_SAME_NODES = 0.4


def _unconfirmed(rough: Decision, why: str, evidence: dict[str, float]) -> Decision:
    """Coordinates place a node only roughly, and networks of one kind have like ones. They make nothing clear."""
    findings = replace(rough.findings, evidence=evidence)
    if findings.verdict == "clear":
        findings = replace(findings, verdict="ambiguous", reason=f"the networks have like outlines, but {why}")
    return replace(rough, findings=findings)


class EdgeJudge(ShapeJudge):
    def decide(self, maps: MapPair) -> Decision:
        X, Y = self.setting.inputs.X, self.setting.inputs.Y
        rough = super().decide(maps)
        evidence = rough.findings.evidence
        if max(len(X), len(Y)) > node_matching.MOST_NODES:
            why = f"edges are matched only up to {node_matching.MOST_NODES:,} nodes; align smaller parts"
            return _unconfirmed(rough, why, evidence)
        candidates = [maps, *(score.maps for score in sorted(self.rivals, key=lambda score: -score.total))]
        best, *others = node_matching.match_nodes(candidates, self.problem, X, Y, self.setting.known_partners())
        null = node_matching.null_overlap(X, Y)
        evidence = evidence | {"edge_overlap": best.overlap, "null_edge_overlap": null}
        if best.overlap - null < _LEAST_LEAD * (1 - null):
            why = f"the best matching keeps only {best.overlap:.0%} of the edges; give more known pairs"
            return _unconfirmed(rough, why, evidence)
        if any(
            best.overlap - other.overlap < _SAME_OVERLAP and np.mean(other.partners == best.partners) < _SAME_NODES
            for other in others
        ):
            return Decision(maps, Findings("ambiguous", TIED, evidence), rough.rivals, best.partners)
        reason = f"the matching keeps {best.overlap:.1%} of the edges, and chance {null:.1%}"
        return Decision(maps, Findings("clear", reason, evidence), [], best.partners)
