"""Whether the alignment that was kept can be trusted: what a judge found, and how the user sees it."""

from dataclasses import dataclass, field
from typing import Any

#: The highest confidence in a label unless the diagnosis is clear.
_CEILING_IN_DOUBT = 0.6

ADVICE = "give known pairs, at best 20 or more, or shared columns or labels"
POOR = f"the clouds match little better than unrelated clusters or noise would; check preprocess, or {ADVICE}"
TIED = f"a clearly different alignment scores nearly as well, so this one may be mirrored; {ADVICE}"
CLEAR = "no other alignment that was found comes close"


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
