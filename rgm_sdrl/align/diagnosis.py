"""Whether the alignment that was kept can be trusted, judged without labels."""

from typing import Any

from rgm_sdrl.align.scoring import Scorer
from rgm_sdrl.align.selection import TIE, Selection

# An alignment is poor if it explains less than this share of what the null leaves unexplained.
_LEAST_LEAD_OVER_NULL = 0.13
# Known pairs make up for that if they are this many, since a map can fit fewer whatever they are, and agree this well.
_ENOUGH_PAIRS = 10
_LEAST_PAIR_AGREEMENT = 0.3
# Even two samples of one cloud fall short of an agreement of 1, by up to about this number divided by their rows.
_SAMPLING_NOISE = 15
# A rival that leads by this much once rows may share a partner suggests that the groups differ in size.
_UNEQUAL_GROUPS_LEAD = 0.15

_ADVICE = "give a few known pairs, shared columns or labels"
_POOR = f"the clouds match little better than X matches noise; check preprocess, or {_ADVICE}"
_TIED = f"a clearly different alignment scores nearly as well, so this one may be mirrored; {_ADVICE}"
_UNEQUAL = f"if the groups differ in size, shapes alone cannot tell which match; set unbalanced=True and {_ADVICE}"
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


def _verdict(selection: Selection, evidence: dict[str, float], pairs: int, unbalanced: bool) -> tuple[str, str]:
    kept = selection.kept
    pairs_agree = pairs >= _ENOUGH_PAIRS and kept.pair_agreement >= _LEAST_PAIR_AGREEMENT
    if evidence["lead_over_null"] < _LEAST_LEAD_OVER_NULL and not pairs_agree:
        return "poor", _POOR

    as_good_as_perfect = 1 + kept.pair_agreement - _SAMPLING_NOISE / len(kept.matching)
    tied = evidence["lead_over_rivals"] < TIE or any(rival.total > as_good_as_perfect for rival in selection.rivals)
    # Unbalanced clouds with known pairs are chosen by their loss, and a one-to-one score says little of them.
    if tied and not (pairs and unbalanced):
        return "ambiguous", _TIED
    if not pairs and (unbalanced or evidence["free_lead_over_rivals"] < -_UNEQUAL_GROUPS_LEAD):
        return "ambiguous", _UNEQUAL
    return "clear", _CLEAR


def diagnose(selection: Selection, scorer: Scorer, unbalanced: bool) -> dict[str, Any]:
    """The findings from which a `Diagnosis` is made."""
    agreement = selection.kept.agreement
    null = scorer.null_agreement()
    evidence = {
        "agreement": agreement,
        "null_agreement": null,
        "lead_over_null": (agreement - null) / max(1 - null, 1e-6),
        "lead_over_rivals": selection.lead(),
        "free_lead_over_rivals": selection.lead(free=True),
        "pair_agreement": selection.kept.pair_agreement,
    }
    verdict, reason = _verdict(selection, evidence, scorer.pairs, unbalanced)
    return {"verdict": verdict, "reason": reason, "evidence": evidence}
