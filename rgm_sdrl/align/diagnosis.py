"""Whether the alignment that was kept can be trusted, judged without labels.

The thresholds were chosen on the cases of `scripts/compare/calibration_cases.py`.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rgm_sdrl.align.selection import Selection

#: Leads are shares of the disagreement under a null that an alignment removes. Below this one, it is poor.
_LEAST_LEAD_OVER_TYPICAL_NULL = 0.25
#: Luck is ruled out if the clusters' insides match this well; or if their layout does, and the agreement is this high.
_LEAST_LEAD_WITHIN_CLUSTERS = 0.21
_LEAST_LEAD_OVER_NULL = 0.13
_LEAST_AGREEMENT = 0.88
#: Wide clouds may instead show that their rows' nearest neighbours are nearly as near across the clouds as within.
_LEAST_NEIGHBOUR_LIKENESS = 0.7
#: A rival that trails by less than this leaves the answer open.
_LEAST_LEAD_OVER_RIVALS = 0.1
# Even two samples of one cloud fall short of an agreement of 1, by up to about this number divided by their rows.
_SAMPLING_NOISE = 15
# A rival that leads by this much once rows may share a partner suggests that the groups differ in size.
_UNEQUAL_GROUPS_LEAD = 0.15

#: Pairs that no map was held out from vouch for it if they are this many, since a map can fit fewer whatever they are.
_ENOUGH_PAIRS = 10
#: The best of many maps fits n random pairs up to about this number over the root of n. They must also exceed the next.
_CHANCE_PAIR_AGREEMENT = 2.4
_LEAST_PAIR_AGREEMENT = 0.35
#: Below this, pairs contradict the map.
_CONTRADICTING = 0.3
#: Held-out pairs' FOSCTTM, with two standard errors added, is below the first if clear. Above the second, it is poor.
_CLEAR_FOSCTTM = 0.25
_POOR_FOSCTTM = 0.35

#: The share of a mesh's patches that keep their orientation; and of a network's edges beyond the null's.
_LEAST_HANDEDNESS = 0.8
LEAST_EDGE_LEAD = 0.6

#: The most trust in an alignment that luck could explain. It falls with the lead over the typical null.
_LUCKY_TRUST = 0.7
#: The highest confidence in a label unless the diagnosis is clear. About a third of ambiguous fits are not right.
_CEILING_IN_DOUBT = 0.6

_ADVICE = "give a few known pairs, shared columns or labels"
_POOR = f"the clouds match little better than unrelated clusters or noise would; check preprocess, or {_ADVICE}"
_TIED = f"a clearly different alignment scores nearly as well, so this one may be mirrored; {_ADVICE}"
_UNEQUAL = f"if the groups differ in size, shapes alone cannot tell which match; set unbalanced=True and {_ADVICE}"
_LUCKY = f"unrelated clouds with such clusters can match nearly as well by luck; {_ADVICE}"
_FEW_CLUSTERS = f"two or three clusters may be swapped, as shapes cannot tell; set unbalanced=True and {_ADVICE}"
_CONTRADICTED = "the known pairs do not fit the alignment that the shapes suggest; check them, or give 20 or more"
_CLEAR = "no other alignment that was found comes close"


class Diagnosis(str):
    """One of "clear", "ambiguous" and "poor", with its `reason` and the numbers behind it, in `evidence`."""

    reason: str
    evidence: dict[str, float]

    @classmethod
    def of(cls, findings: dict[str, Any]) -> "Diagnosis":
        diagnosis = cls(findings["verdict"])
        diagnosis.reason = findings["reason"]
        diagnosis.evidence = findings["evidence"]
        return diagnosis


@dataclass
class Findings:
    verdict: str
    reason: str
    evidence: dict[str, float] = field(default_factory=dict)
    #: From 0 to 1: the weight of the alignment and its rivals in a label's confidence. The rest goes to a blind guess.
    trust: float = 1.0
    #: The highest confidence that a label can get.
    ceiling: float = field(init=False)

    def __post_init__(self) -> None:
        self.ceiling = 1.0 if self.verdict == "clear" else _CEILING_IN_DOUBT


def _trust(share_of_needed: float) -> float:
    return float(np.clip(share_of_needed, 0, 1) ** 2)


def _beats_luck(evidence: dict[str, float]) -> bool:
    by_layout = evidence["lead_over_null"] >= _LEAST_LEAD_OVER_NULL and evidence["agreement"] >= _LEAST_AGREEMENT
    return by_layout or evidence["lead_within_clusters"] >= _LEAST_LEAD_WITHIN_CLUSTERS


def by_shape(
    selection: Selection, evidence: dict[str, float], pairs: int, unbalanced: bool, may_be_swapped: bool
) -> Findings:
    kept = selection.kept
    needed = max(_LEAST_PAIR_AGREEMENT, _CHANCE_PAIR_AGREEMENT / max(pairs, 1) ** 0.5)
    pairs_vouch = pairs >= _ENOUGH_PAIRS and kept.pair_agreement >= needed
    by_neighbours = evidence.get("neighbour_likeness", 0) / _LEAST_NEIGHBOUR_LIKENESS
    likeness = max(evidence["lead_over_typical_null"] / _LEAST_LEAD_OVER_TYPICAL_NULL, by_neighbours)
    trust_if_lucky = _LUCKY_TRUST * float(np.clip(evidence["lead_over_typical_null"], 0, 1))
    if likeness < 1 and not pairs_vouch:
        return Findings("poor", _POOR, evidence, trust_if_lucky * _trust(likeness))
    may_be_luck = (may_be_swapped or not _beats_luck(evidence)) and by_neighbours < 1 and not pairs_vouch
    trust = trust_if_lucky if may_be_luck else 1.0
    if pairs and not pairs_vouch and kept.pair_agreement < (needed if pairs >= _ENOUGH_PAIRS else _CONTRADICTING):
        return Findings("ambiguous", _CONTRADICTED, evidence, trust)

    as_good_as_perfect = 1 + kept.pair_agreement - _SAMPLING_NOISE / len(kept.matching)
    tied = evidence["lead_over_rivals"] < _LEAST_LEAD_OVER_RIVALS
    tied |= any(rival.total > as_good_as_perfect for rival in selection.rivals)
    tied &= by_neighbours < 1  # the agreement sees only a few axes, and a wrong map has no such neighbours
    # Unbalanced clouds with known pairs are chosen by their loss, and a one-to-one score says little of them.
    if tied and not (pairs and unbalanced):
        return Findings("ambiguous", _TIED, evidence, trust)
    if not pairs and (unbalanced or evidence["free_lead_over_rivals"] < -_UNEQUAL_GROUPS_LEAD):
        return Findings("ambiguous", _UNEQUAL, evidence, trust)
    if may_be_luck:
        return Findings("ambiguous", _FEW_CLUSTERS if may_be_swapped else _LUCKY, evidence, trust)
    return Findings("clear", _CLEAR, evidence)


def by_held_out_pairs(ranks: np.ndarray, evidence: dict[str, float]) -> Findings:
    foscttm = float(ranks.mean())
    evidence = evidence | {"held_out_foscttm": foscttm}
    measured = f"held-out pairs have a FOSCTTM of {foscttm:.2f}, where chance is 0.5"
    trust = _trust((0.5 - foscttm) / (0.5 - _CLEAR_FOSCTTM))
    if foscttm + 2 * ranks.std(ddof=1) / len(ranks) ** 0.5 < _CLEAR_FOSCTTM:
        return Findings("clear", measured, evidence)
    verdict = "poor" if foscttm > _POOR_FOSCTTM else "ambiguous"
    return Findings(verdict, f"{measured}; check the pairs, or give more", evidence, trust)


def by_orientation(handedness: float, has_rivals: bool, evidence: dict[str, float]) -> Findings:
    evidence = evidence | {"handedness": handedness}
    if not _beats_luck(evidence):
        return Findings("poor", _POOR, evidence, _trust(handedness) * _LUCKY_TRUST)
    if handedness < _LEAST_HANDEDNESS:
        reason = "parts of the mesh are mirrored, as when two limbs are swapped; give a few known pairs"
        return Findings("ambiguous", reason, evidence, _trust(handedness))
    return Findings("ambiguous", _TIED, evidence) if has_rivals else Findings("clear", _CLEAR, evidence)


def by_edges(overlap: float, null: float, has_rivals: bool, evidence: dict[str, float]) -> Findings:
    evidence = evidence | {"edge_overlap": overlap, "null_edge_overlap": null}
    if has_rivals:
        return Findings("ambiguous", _TIED, evidence)
    return Findings("clear", f"the matching keeps {overlap:.1%} of the edges, and chance {null:.1%}", evidence)


def _unconfirmed_by_edges(of_coordinates: Findings, why: str) -> Findings:
    """Coordinates place a node only roughly, and networks of one kind have like ones. They make nothing clear."""
    if of_coordinates.verdict != "clear":
        return of_coordinates
    return replace(of_coordinates, verdict="ambiguous", reason=f"the networks have like outlines, but {why}")


def with_few_edges(overlap: float, null: float, of_coordinates: Findings) -> Findings:
    evidence = of_coordinates.evidence | {"edge_overlap": overlap, "null_edge_overlap": null}
    why = f"the best matching keeps only {overlap:.0%} of the edges; give more known pairs"
    return _unconfirmed_by_edges(replace(of_coordinates, evidence=evidence), why)


def with_too_many_nodes(limit: int, of_coordinates: Findings) -> Findings:
    why = f"edges are matched only up to {limit:,} nodes, so most nodes may get a wrong partner; align smaller parts"
    return _unconfirmed_by_edges(of_coordinates, why)
