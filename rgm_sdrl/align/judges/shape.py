"""Judges by the clouds' shapes, and by any pairs that are too few to hold out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from rgm_sdrl.align.agreement import DIFFERENT, Score, Scorer
from rgm_sdrl.align.balancing import evened, whatever_the_sizes
from rgm_sdrl.align.diagnosis import ADVICE, CLEAR, TIED, Findings
from rgm_sdrl.align.gaps import Gaps
from rgm_sdrl.align.judges.base import Decision, Judge, numbered
from rgm_sdrl.align.judges.neighbours import Spacing, neighbour_likeness
from rgm_sdrl.align.judges.null import Null
from rgm_sdrl.align.judges.odds import TIE, by_the_odds, has_like_neighbours
from rgm_sdrl.align.matching import common_share
from rgm_sdrl.align.rivals import Rival, rivals_of
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

#: Below this relative spacing, rows lie on their twins.
_SPACING_OF_TWINS = 0.65
#: Even two samples of one cloud fall short of an agreement of 1, by up to about this number divided by their rows.
_SAMPLING_NOISE = 15

#: Pairs that no map was held out from vouch for it if they are this many, since a map can fit fewer whatever they are.
_ENOUGH_PAIRS = 10
#: The best of many maps fits n random pairs up to about this number over the root of n.
_CHANCE_PAIR_AGREEMENT = 2.4
#: Below this, pairs contradict the map.
_LEAST_PAIR_AGREEMENT = 0.35

_UNEQUAL = f"if the groups differ in size, shapes alone cannot tell which match; {ADVICE}"
_FEW_CLUSTERS = f"two or three clusters may be swapped, as shapes cannot tell; {ADVICE}"
_UNPROVEN = "what you gave fits this alignment, but it and the shapes leave others open; give 20 known pairs or more"
_CONTRADICTED = "the known pairs do not fit the alignment that the shapes suggest; check them, or give 20 or more"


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

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.scorer)

    @property
    def _best_proposal(self) -> Score:
        return max(map(self.scorer.score, self.proposals), key=lambda score: score.total)

    def for_the_groups_sizes(self) -> Judge:
        problem = self.problem
        are_sizes_known = problem.x.weights is not None or problem.y.weights is not None
        if are_sizes_known or problem.is_wide or not in_use("a search that ignores the groups' sizes"):
            return self
        best, choice = whatever_the_sizes(problem, self._best_proposal.maps, self.gaps, self.search.seed)
        judge = self
        if choice.winner == "unequal":
            setting = replace(self.setting, problem=evened(problem, best, common_share), unbalanced=True)
            judge = type(self)(setting, self.search)
            judge.proposals = [best]
        judge.choices["groups' sizes"] = choice
        return judge

    def view_loss(self) -> float:
        best = self._best_proposal
        unexplained_by_pairs = 1 - best.pair_agreement if self.scorer.pairs else 0
        return 1 - self.null.lead_over_typical(best) + unexplained_by_pairs

    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        self.scores = [self.scorer.score(maps) for maps in candidates]
        self.kept, self.choices["start"] = self._best()
        return self.search.polish(self.problem, self.kept.maps)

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
        return self._lowest({score: 1 - score.total for score in self.scores}, "disagreement")

    @cached_property
    def rivals(self) -> list[Score]:
        """The candidates that give a different answer, and that twin rows do not rule out."""
        others = [score for score in self.scores if score.distance(self.kept) > DIFFERENT]
        return list(filter(self._lies_on_twins, others)) if self._lies_on_twins(self.kept) else others

    def _lead_over(self, rival: Score) -> float:
        """There is none over a rival that agrees as well as two samples of one cloud would."""
        as_good_as_perfect = 1 - _SAMPLING_NOISE / len(self.kept.matching) + self.kept.pair_agreement
        return 0.0 if rival.agreement + rival.pair_agreement > as_good_as_perfect else self.kept.lead_over(rival)

    def evidence(self) -> dict[str, float]:
        kept = self.kept
        of_layout, within_clusters = self.null.leads(kept)
        evidence = {
            "agreement": kept.agreement,
            "null_agreement": self.null.typical.overall,
            "lead_over_null": (of_layout + within_clusters) / 2,
            "lead_within_clusters": within_clusters,
            "lead_over_typical_null": self.null.lead_over_typical(kept),
            "lead_over_rivals": min(map(self._lead_over, self.rivals), default=1.0),
            "axes": min(self.scorer.x.points.shape[1], self.scorer.y.points.shape[1]),
            "gap": float(self.gaps(kept.maps).mean()),
            "pair_agreement": kept.pair_agreement,
        }
        if self.problem.is_wide:
            evidence["neighbour_likeness"] = neighbour_likeness(kept.maps, self.problem)
        return evidence

    def _findings(self) -> Findings:
        evidence = self.evidence()
        pairs = self.scorer.pairs
        by_chance = _CHANCE_PAIR_AGREEMENT / pairs**0.5 if pairs >= _ENOUGH_PAIRS else 0
        pairs_agree = self.kept.pair_agreement >= max(_LEAST_PAIR_AGREEMENT, by_chance)
        found = by_the_odds(evidence)
        # Pairs that a few columns suggest agree in those, even if the map is wrong in all the others.
        are_telling = len(self.setting.inferred_pairs) == 0 or self.kept.pair_agreement >= 2 * _LEAST_PAIR_AGREEMENT
        if pairs >= _ENOUGH_PAIRS and pairs_agree and are_telling:
            found = Findings("clear", CLEAR, evidence)
        elif pairs_agree and found.verdict != "clear":  # though they cannot vouch for it, they still count
            trust = max(found.trust, min(pairs / _ENOUGH_PAIRS, self.kept.pair_agreement))
            is_poor = found.verdict == "poor" and pairs < _ENOUGH_PAIRS
            found = replace(found, trust=trust) if is_poor else Findings("ambiguous", _UNPROVEN, found.evidence, trust)
        if found.verdict == "poor":
            return found
        doubts = {
            _CONTRADICTED: pairs and not pairs_agree,
            TIED: evidence["lead_over_rivals"] < TIE and not has_like_neighbours(evidence),
            # These fit whichever goes where, and so do their outlines. Only pairs or twin rows can tell.
            _FEW_CLUSTERS: not pairs and self.null.has_few_clusters and not self._lies_on_twins(self.kept),
            _UNEQUAL: not pairs and self.setting.unbalanced,
        }
        reasons = [reason for reason, applies in doubts.items() if applies]
        return replace(found, verdict="ambiguous", reason=reasons[0]) if reasons else found

    def weighted_rivals(self) -> list[Rival]:
        return rivals_of({rival: self._lead_over(rival) for rival in self.rivals}, self.scorer)

    def decide(self, maps: MapPair) -> Decision:
        return Decision(maps, self._findings(), self.weighted_rivals())
