"""Judges by the clouds' shapes, and by any pairs that are too few to hold out."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rgm_sdrl.align.agreement import DIFFERENT, Score, Scorer
from rgm_sdrl.align.diagnosis import ADVICE, CLEAR, POOR, TIED, Findings
from rgm_sdrl.align.judges.base import Decision, Judge, numbered
from rgm_sdrl.align.judges.neighbours import Spacing, neighbour_likeness
from rgm_sdrl.align.judges.null import Null
from rgm_sdrl.align.rivals import rivals_of
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

#: Leads are shares of a disagreement that an alignment removes. A rival that trails by less leaves the answer open.
_TIE = 0.1
#: Below this relative spacing, rows lie on their twins.
_SPACING_OF_TWINS = 0.65
#: Even two samples of one cloud fall short of an agreement of 1, by up to about this number divided by their rows.
_SAMPLING_NOISE = 15
#: A rival that leads by this much once rows may share a partner suggests that the groups differ in size.
_UNEQUAL_GROUPS_LEAD = 0.15

_LEAST_LEAD_OVER_TYPICAL_NULL = 0.25
#: Luck is ruled out if the clusters' insides match this well; or if their layout does, and the agreement is this high.
_LEAST_LEAD_WITHIN_CLUSTERS = 0.21
_LEAST_LEAD_OVER_NULL = 0.13
_LEAST_AGREEMENT = 0.88
#: Wide clouds may instead show that their rows' nearest neighbours are nearly as near across the clouds as within.
_LEAST_NEIGHBOUR_LIKENESS = 0.7
#: The most trust in an alignment that luck could explain.
_LUCKY_TRUST = 0.7

#: Pairs that no map was held out from vouch for it if they are this many, since a map can fit fewer whatever they are.
_ENOUGH_PAIRS = 10
#: The best of many maps fits n random pairs up to about this number over the root of n.
_CHANCE_PAIR_AGREEMENT = 2.4
#: Below this, pairs contradict the map.
_LEAST_PAIR_AGREEMENT = 0.35

_UNEQUAL = f"if the groups differ in size, shapes alone cannot tell which match; set unbalanced=True and {ADVICE}"
_LUCKY = f"unrelated clouds with such clusters can match nearly as well by luck; {ADVICE}"
_FEW_CLUSTERS = f"two or three clusters may be swapped, as shapes cannot tell; set unbalanced=True and {ADVICE}"
_CONTRADICTED = "the known pairs do not fit the alignment that the shapes suggest; check them, or give 20 or more"


def beats_luck(evidence: dict[str, float]) -> bool:
    by_layout = evidence["lead_over_null"] >= _LEAST_LEAD_OVER_NULL and evidence["agreement"] >= _LEAST_AGREEMENT
    return by_layout or evidence["lead_within_clusters"] >= _LEAST_LEAD_WITHIN_CLUSTERS


class ShapeJudge(Judge):
    view_basis = "disagreement beside a null's"
    #: Of every candidate, and of the one that was selected.
    scores: list[Score]
    kept: Score

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.problem)

    @cached_property
    def null(self) -> Null:
        return Null(self.scorer)

    @cached_property
    def spacing(self) -> Spacing:
        return Spacing(self.problem)

    def view_loss(self) -> float:
        best = max(map(self.scorer.score, self.proposals), key=lambda score: score.total)
        unexplained_by_pairs = 1 - best.pair_agreement if self.scorer.pairs else 0
        return 1 - self.null.lead_over_typical(best) + unexplained_by_pairs

    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        self.scores = [self.scorer.score(maps) for maps in candidates]
        self.kept, self.choices["start"] = self._best()
        return self.kept.maps

    def _lowest(self, losses: dict[Score, float], basis: str) -> tuple[Score, Choice]:
        # Maps that give the very same matching tie, and then the more exact one is better.
        best = min(losses, key=lambda score: (losses[score], score.residual))
        names = numbered([score.maps for score in self.scores])
        return best, Choice(names[best.maps], basis, {names[score.maps]: loss for score, loss in losses.items()})

    def _lies_on_twins(self, score: Score) -> bool:
        """If both clouds hold the very same rows, only the right map lays each on its twin, whatever their symmetry."""
        return not self.scorer.pairs and self.spacing(score.maps) < _SPACING_OF_TWINS

    def _best(self) -> tuple[Score, Choice]:
        on_twins = [score for score in self.scores if self._lies_on_twins(score)]
        if on_twins and in_use("twin rows"):
            return self._lowest({score: self.spacing(score.maps) for score in self.scores}, "spacing of twin rows")
        # A one-to-one matching favours maps that move whatever surplus of rows the weights have left.
        is_free = self.setting.unbalanced
        disagreements = {score: 1 - (score.free_total if is_free else score.total) for score in self.scores}
        best, choice = self._lowest(disagreements, "disagreement")
        tied = [score for score in self.scores if best.lead_over(score, is_free) < _TIE]
        if len(tied) > 1 and in_use("ties go by the finer shapes"):
            return self._lowest({score: 1 - self.scorer.local_agreement(score) for score in tied}, "fine disagreement")
        return best, choice

    @cached_property
    def rivals(self) -> list[Score]:
        """The candidates that give a different answer, and that twin rows do not rule out."""
        others = [score for score in self.scores if score.distance(self.kept) > DIFFERENT]
        return list(filter(self._lies_on_twins, others)) if self._lies_on_twins(self.kept) else others

    def evidence(self) -> dict[str, float]:
        kept = self.kept
        of_layout, within_clusters = self.null.leads(kept)
        evidence = {
            "agreement": kept.agreement,
            "null_agreement": self.null.typical.overall,
            "lead_over_null": (of_layout + within_clusters) / 2,
            "lead_within_clusters": within_clusters,
            "lead_over_typical_null": self.null.lead_over_typical(kept),
            "lead_over_rivals": min((kept.lead_over(rival) for rival in self.rivals), default=1.0),
            "free_lead_over_rivals": min((kept.lead_over(rival, free=True) for rival in self.rivals), default=1.0),
            "pair_agreement": kept.pair_agreement,
        }
        if self.problem.is_wide:
            evidence["neighbour_likeness"] = neighbour_likeness(kept.maps, self.problem)
        return evidence

    def _findings(self) -> Findings:
        evidence = self.evidence()
        kept = self.kept
        pairs = self.scorer.pairs
        unbalanced = self.setting.unbalanced
        needed = max(_LEAST_PAIR_AGREEMENT, _CHANCE_PAIR_AGREEMENT / pairs**0.5 if pairs >= _ENOUGH_PAIRS else 0)
        pairs_vouch = pairs >= _ENOUGH_PAIRS and kept.pair_agreement >= needed
        by_neighbours = evidence.get("neighbour_likeness", 0) / _LEAST_NEIGHBOUR_LIKENESS
        likeness = max(evidence["lead_over_typical_null"] / _LEAST_LEAD_OVER_TYPICAL_NULL, by_neighbours)
        trust_if_lucky = _LUCKY_TRUST * float(np.clip(evidence["lead_over_typical_null"], 0, 1))
        if likeness < 1 and not pairs_vouch:
            return Findings("poor", POOR, evidence, trust_if_lucky * max(likeness, 0) ** 2)
        # Two or three clusters fit whichever goes where, and so do their outlines. Only pairs or twin rows can tell.
        may_be_swapped = not pairs and self.null.has_few_clusters and not self._lies_on_twins(kept)
        may_be_luck = (may_be_swapped or not beats_luck(evidence)) and by_neighbours < 1 and not pairs_vouch
        trust = trust_if_lucky if may_be_luck else 1.0
        if pairs and kept.pair_agreement < needed:
            return Findings("ambiguous", _CONTRADICTED, evidence, trust)

        as_good_as_perfect = 1 + kept.pair_agreement - _SAMPLING_NOISE / len(kept.matching)
        tied = evidence["lead_over_rivals"] < _TIE or any(rival.total > as_good_as_perfect for rival in self.rivals)
        # The agreement sees only a few axes, and a wrong map has no such neighbours.
        if tied and by_neighbours < 1 and not (pairs and unbalanced):
            return Findings("ambiguous", TIED, evidence, trust)
        if not pairs and (unbalanced or evidence["free_lead_over_rivals"] < -_UNEQUAL_GROUPS_LEAD):
            return Findings("ambiguous", _UNEQUAL, evidence, trust)
        if may_be_luck:
            return Findings("ambiguous", _FEW_CLUSTERS if may_be_swapped else _LUCKY, evidence, trust)
        return Findings("clear", CLEAR, evidence)

    def decide(self, maps: MapPair) -> Decision:
        leads = {rival: self.kept.lead_over(rival, self.setting.unbalanced) for rival in self.rivals}
        return Decision(maps, self._findings(), rivals_of(leads, self.scorer))
