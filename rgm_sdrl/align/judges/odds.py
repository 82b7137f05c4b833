"""The chance that an alignment by shapes is right, by a logistic regression on its evidence.

`make compare-aligner ARGS=calibration` fits the weights, on cases whose data are in no reported figure.
"""

import numpy as np
from scipy.special import expit

from rgm_sdrl.align.diagnosis import ADVICE, CLEAR, POOR, Findings

#: Of the intercept, and then of the `predictors`.
_WEIGHTS = (-3.5, 4.6, 11.0, 1.5, -2.3)
#: A match is poor below the first chance, and clear above the second.
_POOR_CHANCE, _CLEAR_CHANCE = 0.2, 0.8
#: Wide clouds may instead show that their rows' nearest neighbours are nearly as near across the clouds as within.
_LEAST_NEIGHBOUR_LIKENESS = 0.7
_LUCKY = f"unrelated clouds with such clusters can match nearly as well by luck; {ADVICE}"


def predictors(evidence: dict[str, float]) -> np.ndarray:
    """A lead counts as 1 at most, so that none outweighs all the rest. A gap counts beyond that of two samples."""
    leads = [evidence[name] for name in ("lead_over_typical_null", "lead_over_null", "lead_over_rivals")]
    return np.append(np.clip(leads, -1, 1), np.clip(evidence["gap"] - 1, 0, 2))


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
