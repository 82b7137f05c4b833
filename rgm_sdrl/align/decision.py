"""From trained candidates to the one alignment that is kept, and its diagnosis, by the best evidence at hand."""

from dataclasses import dataclass, field, replace

import numpy as np

from rgm_sdrl.align import diagnosis, edges, known_pairs, meshes
from rgm_sdrl.align.diagnosis import Findings
from rgm_sdrl.align.neighbours import neighbour_likeness
from rgm_sdrl.align.rivals import Rival, rivals_of
from rgm_sdrl.align.selection import Selection, select
from rgm_sdrl.align.setting import FitInputs, Setting
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.rgm.training import TrainedMaps

#: Two matchings of nodes tie if their overlaps differ by less than this, and they agree on less than this share.
_SAME_OVERLAP = 0.01
_SAME_NODES = 0.4


@dataclass
class Decision:
    maps: MapPair
    findings: Findings
    rivals: list[Rival] = field(default_factory=list)
    #: Of two networks: the partner of each node of X, or -1.
    node_partners: np.ndarray | None = None


def _evidence(selection: Selection, setting: Setting) -> dict[str, float]:
    kept = selection.kept
    of_layout, within_clusters = setting.null.leads(kept)
    evidence = {
        "agreement": kept.agreement,
        "null_agreement": setting.null.typical.overall,
        "lead_over_null": (of_layout + within_clusters) / 2,
        "lead_within_clusters": within_clusters,
        "lead_over_typical_null": setting.null.lead_over_typical(kept),
        "lead_over_rivals": selection.lead(),
        "free_lead_over_rivals": selection.lead(free=True),
        "pair_agreement": kept.pair_agreement,
    }
    if setting.problem.is_wide:
        evidence["neighbour_likeness"] = neighbour_likeness(kept.maps, setting.problem)
    return evidence


def _of_meshes(selection: Selection, setting: Setting, inputs: FitInputs) -> Decision:
    choice = meshes.choose(selection.scores, setting.problem, inputs.X, inputs.Y)
    evidence = _evidence(Selection(choice.kept, selection.scores), setting)
    findings = diagnosis.by_orientation(choice.handedness, bool(choice.rivals), evidence)
    return Decision(choice.kept.maps, findings, rivals_of(dict.fromkeys(choice.rivals, 0.0), setting.scorer))


def _of_networks(selection: Selection, setting: Setting, inputs: FitInputs, by_shape: Decision) -> Decision:
    """A matching of the edges replaces the coordinates' only if it is far better than chance."""
    rivals = sorted(selection.rivals, key=lambda score: -score.total)
    candidates = [score.maps for score in (selection.kept, *rivals)]
    best, *others = edges.match_nodes(candidates, setting.problem, inputs.X, inputs.Y)
    null = edges.null_overlap(inputs.X, inputs.Y)
    if best.overlap - null < diagnosis.LEAST_EDGE_LEAD * (1 - null):
        return replace(by_shape, findings=diagnosis.without_edges(best.overlap, null, by_shape.findings))
    has_rivals = any(
        best.overlap - other.overlap < _SAME_OVERLAP and np.mean(other.partners == best.partners) < _SAME_NODES
        for other in others
    )
    findings = diagnosis.by_edges(best.overlap, null, has_rivals, by_shape.findings.evidence)
    return Decision(by_shape.maps, findings, by_shape.rivals if has_rivals else [], best.partners)


def decide(
    candidates: TrainedMaps,
    setting: Setting,
    inputs: FitInputs,
    by_loss: bool,
    unbalanced: bool,
    judged: Setting | None,
) -> Decision:
    """`judged` has all the known pairs, if `setting` lacks some that were held out."""
    scorer = setting.scorer
    selection = select(candidates, scorer, by_loss)
    if judged is not None:
        chosen = known_pairs.choose(judged, selection.kept.maps, [score.maps for score in selection.scores])
        evidence = _evidence(Selection(scorer.score(chosen.maps), selection.scores), setting)
        return Decision(chosen.maps, diagnosis.by_held_out_pairs(chosen.ranks, evidence))

    are_meshes = all(getattr(side, "faces", None) is not None for side in (inputs.X, inputs.Y))
    if are_meshes and not by_loss and not scorer.pairs:
        return _of_meshes(selection, setting, inputs)
    findings = diagnosis.by_shape(selection, _evidence(selection, setting), scorer.pairs, unbalanced)
    rivals = [] if scorer.pairs and unbalanced else rivals_of(selection.leads(), scorer)
    by_shape = Decision(selection.kept.maps, findings, rivals)
    return _of_networks(selection, setting, inputs, by_shape) if edges.can_match(inputs.X, inputs.Y) else by_shape
