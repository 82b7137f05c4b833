"""Whether an alignment can be trusted, judged without labels."""

from typing import Any

from rgm_sdrl.rgm.candidates import Candidate, Jury, Verdict
from rgm_sdrl.rgm.clouds import Problem
from rgm_sdrl.rgm.fitting import FittedMaps

# Two matchings this far apart are different answers.
_DIFFERENT = 0.5
_TIE = 0.03
# Two samples of one cloud leave up to about this much unexplained, over their number of rows.
_SAMPLING = 15
# A map can fit fewer pairs than this, whatever they are.
_VOUCHING_PAIRS = 10
_ADVICE = "give a few known pairs, shared columns or labels"


class Diagnosis(str):
    """One of "clear", "ambiguous" and "poor", with its `reason` and the numbers behind it, in `evidence`."""

    reason: str
    evidence: dict[str, float]

    @classmethod
    def of(cls, findings: dict[str, Any]) -> "Diagnosis":
        diagnosis = cls(findings["verdict"])
        diagnosis.reason, diagnosis.evidence = findings["reason"], findings["evidence"]
        return diagnosis


def diagnose(best: Verdict, verdicts: list[Verdict], null: float, unbalanced: bool, pairs: int) -> dict[str, Any]:
    guided, vouched = pairs > 0, pairs >= _VOUCHING_PAIRS and best.known >= 0.3
    rivals = [verdict for verdict in verdicts if verdict.distance(best) > _DIFFERENT]

    def lead(free: bool) -> float:
        gaps = [best.score(free) - rival.score(free) for rival in rivals]
        return min(gaps) / max(1 - best.balanced, 1e-6) if gaps else 1.0

    # Each lead is a share of what is left unexplained.
    evidence = {
        "agreement": best.balanced,
        "null_agreement": null,
        "lead_over_null": (best.balanced - null) / max(1 - null, 1e-6),
        "lead_over_rivals": lead(free=False),
        "free_lead_over_rivals": lead(free=True),
        "pair_agreement": best.known,
    }
    perfect = 1 + best.known - _SAMPLING / len(best.matching)
    tied = evidence["lead_over_rivals"] < _TIE or any(rival.score() > perfect for rival in rivals)
    verdict, reason = "ambiguous", "no other alignment that was found comes close"
    if not vouched and evidence["lead_over_null"] < 0.13:
        verdict, reason = "poor", f"the clouds match little better than X matches noise; check preprocess, or {_ADVICE}"
    elif tied and not (guided and unbalanced):
        reason = f"a clearly different alignment scores nearly as well, so this one may be mirrored; {_ADVICE}"
    elif not guided and (unbalanced or evidence["free_lead_over_rivals"] < -0.15):
        reason = (
            f"if the groups differ in size, shapes alone cannot tell which match; set unbalanced=True and {_ADVICE}"
        )
    else:
        verdict = "clear"
    return {"verdict": verdict, "reason": reason, "evidence": evidence}


def judged(fitted: FittedMaps, problem: Problem, juried: bool, unbalanced: bool) -> tuple[Candidate, dict[str, Any]]:
    """The candidate to keep, and what speaks for it."""
    jury, guided = Jury(problem), problem.pairs is not None
    verdicts = [jury.judge(candidate) for candidate in (*fitted.trained(), *fitted.untrained)]
    # The jury matches every row, and so favours maps that move whatever surplus the weights have left.
    by_loss = not juried or (unbalanced and guided and not problem.wide)
    best = verdicts[0] if by_loss else max(verdicts, key=Verdict.score)
    if juried and problem.wide:  # a few rows cannot tell a sharp map from a blurred one, and this one saw every axis
        sharp = (v for v in verdicts if v.candidate.origin == "consensus start" and v.distance(best) < _DIFFERENT)
        best = next(sharp, best)
    findings = diagnose(best, verdicts, jury.null(), unbalanced, len(jury.paired_x))
    tied = findings["verdict"] == "ambiguous" and findings["evidence"]["lead_over_rivals"] < _TIE
    if tied and not (by_loss or problem.wide):  # it stays ambiguous, but this is the better guess
        close = [v for v in verdicts if best.score() - v.score() < 0.2 * (1 - best.balanced)]
        best = max(close, key=jury.local_agreement, default=best)
    return best.candidate, findings
