"""Judges by the clouds' shapes, and by any pairs that are too few to hold out."""

from collections.abc import Sequence
from functools import cached_property

from scipy.special import expit

from rgm_sdrl.align.agreement import DIFFERENT, Score, Scorer
from rgm_sdrl.align.diagnosis import ADVICE, CLEAR, POOR, TIED, Findings
from rgm_sdrl.align.judges.base import Decision, Judge, numbered
from rgm_sdrl.align.judges.neighbours import Spacing, neighbour_likeness
from rgm_sdrl.align.judges.null import Null
from rgm_sdrl.align.rivals import Rival, rivals_of
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

#: Leads are shares of a disagreement that an alignment removes. A rival that trails by less leaves the answer open.
_TIE = 0.1
#: Below this relative spacing, rows lie on their twins.
_SPACING_OF_TWINS = 0.65
#: Even two samples of one cloud fall short of an agreement of 1, by up to about this number divided by their rows.
_SAMPLING_NOISE = 15

# These were chosen on the cases of `scripts/compare/calibration_cases.py`.
#: A match is poor below this lead over the typical null, and may be luck below this `lead_over_null`.
_LEAST_LEAD = 0.25
#: Where one rearrangement was lucky, this lead over the typical one will do, if no rival is near and the
#: clusters' insides match at all.
_WIDE_LEAD = 0.35
_WIDE_LEAD_OVER_RIVALS = 0.5
_LEAST_LEAD_WITHIN_CLUSTERS = 0.05
#: Below this spacing, the clouds lie on each other as two samples of one would.
_SPACING_OF_SAMPLES = 1.1
#: By logistic regression, half the fits are right at this `lead_over_null`, and the odds grow e-fold with each step.
_EVEN_ODDS = 0.185
_ODDS_STEP = 0.06
#: Wide clouds may instead show that their rows' nearest neighbours are nearly as near across the clouds as within.
_LEAST_NEIGHBOUR_LIKENESS = 0.7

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


def _has_like_neighbours(evidence: dict[str, float]) -> bool:
    """The agreement sees only a few axes of wide clouds, but no wrong map gives their rows such neighbours."""
    return evidence.get("neighbour_likeness", 0) >= _LEAST_NEIGHBOUR_LIKENESS


def doubt_of_luck(evidence: dict[str, float]) -> Findings | None:
    """None if the clouds match far better than unrelated ones with such clusters do."""
    if _has_like_neighbours(evidence):
        return None
    trust = float(expit((evidence["lead_over_null"] - _EVEN_ODDS) / _ODDS_STEP))
    if evidence["lead_over_typical_null"] < _LEAST_LEAD:
        return Findings("poor", POOR, evidence, trust * max(evidence["lead_over_typical_null"], 0) / _LEAST_LEAD)
    # Any two skewed lumps match well, and no better than with their axes shuffled. They must lie on each other.
    is_no_lump = evidence["lead_over_shuffled_axes"] >= _LEAST_LEAD or evidence["spacing"] < _SPACING_OF_SAMPLES
    leads_widely = (
        evidence["lead_over_typical_null"] >= _WIDE_LEAD
        and evidence["lead_over_rivals"] >= _WIDE_LEAD_OVER_RIVALS
        and evidence["lead_within_clusters"] >= _LEAST_LEAD_WITHIN_CLUSTERS
    )
    if evidence["lead_over_null"] >= _LEAST_LEAD or (leads_widely and is_no_lump):
        return None
    return Findings("ambiguous", _LUCKY, evidence, trust)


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

    @property
    def _as_good_as_perfect(self) -> float:
        return 1 - _SAMPLING_NOISE / len(self.kept.matching)

    def _lead_over(self, rival: Score) -> float:
        """There is none over a rival that agrees as well as two samples of one cloud would."""
        as_good_as_perfect = self._as_good_as_perfect + self.kept.pair_agreement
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
            "lead_over_shuffled_axes": self.null.lead_over_shuffled_axes(kept),
            "spacing": self.spacing(kept.maps),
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
        luck = None if pairs >= _ENOUGH_PAIRS and pairs_agree else doubt_of_luck(evidence)
        if luck is not None and pairs_agree:  # too few to vouch for it, they still count
            luck.trust = max(luck.trust, pairs / _ENOUGH_PAIRS)
        if luck is not None and luck.verdict == "poor":
            return luck
        # Two or three clusters fit whichever goes where, and so do their outlines. Only pairs or twin rows can tell.
        may_be_swapped = not pairs and self.null.has_few_clusters and not self._lies_on_twins(self.kept)
        # The search lays large clusters on large ones. That is trusted only if they fit as two samples would.
        stands_out = self.kept.agreement > self._as_good_as_perfect or evidence["lead_over_null"] >= _LEAST_LEAD
        fits_closely = stands_out and evidence["spacing"] < _SPACING_OF_SAMPLES
        is_confirmed = fits_closely or _has_like_neighbours(evidence) or self._lies_on_twins(self.kept)
        may_go_by_size = self.null.has_gaps and not is_confirmed
        doubts = {
            _CONTRADICTED: pairs and not pairs_agree,
            TIED: evidence["lead_over_rivals"] < _TIE and not _has_like_neighbours(evidence),
            _FEW_CLUSTERS: may_be_swapped,
            _UNEQUAL: not pairs and (self.setting.unbalanced or may_go_by_size),
            _LUCKY: luck is not None,
        }
        for reason, applies in doubts.items():
            if applies:
                return Findings("ambiguous", reason, evidence, 1.0 if luck is None else luck.trust)
        return Findings("clear", CLEAR, evidence)

    def weighted_rivals(self) -> list[Rival]:
        return rivals_of({rival: self._lead_over(rival) for rival in self.rivals}, self.scorer)

    def decide(self, maps: MapPair) -> Decision:
        return Decision(maps, self._findings(), self.weighted_rivals())
