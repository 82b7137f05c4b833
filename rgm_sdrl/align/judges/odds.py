"""The chance that an alignment by shapes is right, by a logistic regression on its evidence.

`make compare-aligner ARGS=calibration` fits the weights, on other data than those that it is reported on.
"""

import numpy as np
from scipy.special import expit

from rgm_sdrl.align.diagnosis import ADVICE, CLEAR, POOR, Findings

#: Leads are shares of a disagreement that an alignment removes. A rival that trails by less leaves the answer open.
TIE = 0.1
#: Of the intercept, and then of the `predictors`.
_WEIGHTS = (-10.1, 6.4, 12.7, 7.5, 0.7, -1.9)
#: A match is poor below the first chance, and clear above the second.
_POOR_CHANCE, _CLEAR_CHANCE = 0.1, 0.8
#: Wide clouds may instead show that their rows' nearest neighbours are nearly as near across the clouds as within.
_LEAST_NEIGHBOUR_LIKENESS = 0.7
_LUCKY = f"unrelated clouds with such clusters can match nearly as well by luck; {ADVICE}"


def predictors(evidence: dict[str, float]) -> list[float]:
    """Luck has less room on more axes. A lead over the rivals counts only until they are plainly behind."""
    return [
        evidence["agreement"],
        float(np.clip(evidence["lead_over_null"], -1, 1)),
        float(np.clip(evidence["lead_over_rivals"], 0, 3 * TIE)),
        float(np.log(max(evidence["axes"], 2))),
        float(np.clip(evidence["gap"] - 1, 0, 2)),
    ]


def has_like_neighbours(evidence: dict[str, float]) -> bool:
    """The agreement sees only a few axes of wide clouds, but no wrong map gives their rows such neighbours."""
    return evidence.get("neighbour_likeness", 0) >= _LEAST_NEIGHBOUR_LIKENESS


def by_the_odds(evidence: dict[str, float], **assumed: float) -> Findings:
    """`assumed` values stand in for some of the evidence. The chance joins it."""
    log_odds = _WEIGHTS @ np.append(1, predictors(evidence | assumed))
    chance = 1.0 if has_like_neighbours(evidence) else float(expit(log_odds))
    evidence = evidence | {"chance_of_being_right": chance}
    if chance >= _CLEAR_CHANCE:
        return Findings("clear", CLEAR, evidence)
    verdict, reason = ("poor", POOR) if chance < _POOR_CHANCE else ("ambiguous", _LUCKY)
    return Findings(verdict, reason, evidence, chance)
