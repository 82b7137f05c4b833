"""From trained candidates to the one alignment that is kept, and its diagnosis, by the best evidence at hand."""

from dataclasses import dataclass, field, replace

import numpy as np

from rgm_sdrl.align import diagnosis, edges, known_pairs, meshes
from rgm_sdrl.align.diagnosis import Findings
from rgm_sdrl.align.neighbours import neighbour_likeness, relative_spacing
from rgm_sdrl.align.rivals import Rival, rivals_of
from rgm_sdrl.align.selection import SPACING_OF_TWINS, Selection, select
from rgm_sdrl.align.setting import FitInputs, Setting
from rgm_sdrl.graphs import Graph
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
    #: Of two graphs: the partner of each node of X, if a known pair or the edges give one, or else -1.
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


def _may_be_swapped(maps: MapPair, setting: Setting) -> bool:
    """Two or three clusters fit whichever goes where, and so do their outlines. Only pairs or twin rows can tell."""
    if setting.scorer.pairs or not setting.null.has_few_clusters:
        return False
    return not relative_spacing(maps, setting.problem) < SPACING_OF_TWINS


def _of_clouds(selection: Selection, setting: Setting, unbalanced: bool) -> Decision:
    scorer = setting.scorer
    evidence = _evidence(selection, setting)
    findings = diagnosis.by_shape(
        selection, evidence, scorer.pairs, unbalanced, _may_be_swapped(selection.kept.maps, setting)
    )
    rivals = [] if scorer.pairs and unbalanced else rivals_of(selection.leads(), scorer)
    return Decision(selection.kept.maps, findings, rivals)


def _by_held_out_pairs(selection: Selection, setting: Setting, judged: Setting) -> Decision:
    chosen = known_pairs.choose(judged, selection.kept.maps, [score.maps for score in selection.scores])
    evidence = _evidence(Selection(setting.scorer.score(chosen.maps), selection.scores), setting)
    return Decision(chosen.maps, diagnosis.by_held_out_pairs(chosen.ranks, evidence))


def _of_networks(
    selection: Selection, setting: Setting, X: Graph, Y: Graph, known: np.ndarray, rough: Decision
) -> Decision:
    """A matching of the edges replaces the `rough` one of the coordinates only if it is far better than chance."""
    if max(len(X), len(Y)) > edges.MOST_NODES:
        return replace(rough, findings=diagnosis.with_too_many_nodes(edges.MOST_NODES, rough.findings))
    rivals = sorted(selection.rivals, key=lambda score: -score.total)
    candidates = [rough.maps, *(score.maps for score in rivals)]
    best, *others = edges.match_nodes(candidates, setting.problem, X, Y, known)
    null = edges.null_overlap(X, Y)
    if best.overlap - null < diagnosis.LEAST_EDGE_LEAD * (1 - null):
        return replace(rough, findings=diagnosis.with_few_edges(best.overlap, null, rough.findings))
    has_rivals = any(
        best.overlap - other.overlap < _SAME_OVERLAP and np.mean(other.partners == best.partners) < _SAME_NODES
        for other in others
    )
    findings = diagnosis.by_edges(best.overlap, null, has_rivals, rough.findings.evidence)
    return Decision(rough.maps, findings, rough.rivals if has_rivals else [], best.partners)


def _known_partners(pairs: np.ndarray, nodes: int) -> np.ndarray:
    """For each node of X its partner in the first pair that lists it, or -1."""
    listed, places = np.unique(pairs[:, 0], return_index=True)
    known = np.full(nodes, -1)
    known[listed] = pairs[places, 1]
    return known


def _of_graphs(selection: Selection, setting: Setting, X: Graph, Y: Graph, rough: Decision) -> Decision:
    """The aligner will only ever see these nodes, so it can keep the partners that are known."""
    known = _known_partners(setting.listed_pairs, len(X))
    decision = _of_networks(selection, setting, X, Y, known, rough) if edges.are_networks(X, Y) else rough
    if not len(setting.listed_pairs):
        return decision
    others = -1 if decision.node_partners is None else decision.node_partners
    return replace(decision, node_partners=np.where(known < 0, others, known))


def decide(
    candidates: TrainedMaps,
    setting: Setting,
    inputs: FitInputs,
    by_loss: bool,
    unbalanced: bool,
    judged: Setting | None,
) -> Decision:
    """`judged` has all the known pairs, if `setting` lacks some that were held out."""
    selection = select(candidates, setting.scorer, by_loss)
    are_meshes = all(getattr(side, "faces", None) is not None for side in (inputs.X, inputs.Y))
    if judged is not None:
        decision = _by_held_out_pairs(selection, setting, judged)
    elif are_meshes and not by_loss and not setting.scorer.pairs:
        decision = _of_meshes(selection, setting, inputs)
    else:
        decision = _of_clouds(selection, setting, unbalanced)
    if isinstance(inputs.X, Graph) and isinstance(inputs.Y, Graph):
        return _of_graphs(selection, setting, inputs.X, inputs.Y, decision)
    return decision
