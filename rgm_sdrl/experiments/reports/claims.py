"""What each paper claims, and what the recorded runs say of it. `results/claims.yaml` holds the verdicts."""

from dataclasses import dataclass, replace

import yaml

from rgm_sdrl.experiments.config import RESULTS
from rgm_sdrl.experiments.reports.recorded import Recorded


@dataclass(frozen=True)
class Claim:
    paper: str
    claim: str
    #: True, partly true, false or untested.
    verdict: str
    evidence: str
    #: The targets that hold the evidence.
    targets: list[str]


def claims(recorded: Recorded) -> list[Claim]:
    listed = [Claim(**claim) for claim in yaml.safe_load((RESULTS / "claims.yaml").read_bytes())]
    return [replace(claim, evidence=recorded.quoted(claim.evidence)) for claim in listed]
