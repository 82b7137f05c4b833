"""Judges by known pairs. Plain regressions on them compete with the maps that the shapes suggest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rgm_sdrl.align.judges.base import Decision, Judge, Search
from rgm_sdrl.align.judges.ranks import BASIS, Ranks, by_held_out_ranks
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.refinement import Refinement
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.validation.choices import Choice, choose


class FewPairsJudge(ShapeJudge):
    """None can be spared. So the shapes' maps have seen them all, and a regression must beat them even so."""

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks(self.problem, self.setting.listed_pairs)

    def view_loss(self) -> float:
        return min(super().view_loss(), self.ranks.loss)

    def decide(self, maps: MapPair) -> Decision:
        ranks = self.ranks
        name = ranks.best_regression.winner
        held_out = ranks.cross_validated[name]
        found = by_held_out_ranks(held_out, self.kept.agreement)
        # Training can bend to a few pairs whatever they are, so it is the start that must bear them out.
        choice = choose({"shapes": ranks(self.kept.maps, ranks.pairs), name: held_out}, BASIS, errors=1)
        if choice.winner != name or found.verdict != "clear":
            return super().decide(maps)
        self.choices["regression"] = choice
        return Decision(ranks.regressions(ranks.pairs)[name], found)


class PairJudge(ShapeJudge):
    """A fold of the pairs is held out."""

    view_basis = "held-out FOSCTTM beside chance"
    searches_to_rate_a_view = False

    def __init__(self, setting: Setting, search: Search) -> None:
        super().__init__(setting, search)
        listed = setting.listed_pairs
        self.ranks = Ranks(self.problem, listed)
        #: The search and the training never see the second.
        self.training, self.held_out = (self.ranks.pairs[rows] for rows in self.ranks.folds[0])
        seen = listed[~np.isin(listed[:, 0], self.held_out[:, 0])]
        self.problem = replace(self.problem, pairs=np.concatenate([seen, setting.inferred_pairs]))

    def for_the_groups_sizes(self) -> Judge:
        """The regressions on the pairs are not swayed by them."""
        return self

    def view_loss(self) -> float:
        return self.ranks.loss

    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        by_shape = super().select(candidates)
        self.choices["by shape"] = self.choices.pop("start")
        self.choices["regression"] = self.ranks.best_regression
        self.regression = self.ranks.regressions(self.training)[self.ranks.best_regression.winner]
        finalists = {maps.origin: maps for maps in (by_shape, self.regression)}
        ranks = {origin: self.ranks(maps, self.held_out) for origin, maps in finalists.items()}
        self.choices["start"] = choose(ranks, BASIS)
        self.kept = self.scorer.score(finalists[self.choices["start"].winner])
        return self.kept.maps

    def _weigh(self, refinement: Refinement) -> Choice:
        # A few pairs can only show that training has done harm, so the burden of proof is on the start.
        candidates = {"refined": refinement.maps, "start": refinement.start}
        ranks = {name: self.ranks(maps, self.held_out) for name, maps in candidates.items()}
        if np.array_equal(ranks["refined"], ranks["start"]):  # as when both are perfect
            return super()._weigh(refinement)
        return choose(ranks, BASIS, errors=1)

    def decide(self, maps: MapPair) -> Decision:
        ranks = self.ranks(maps, self.held_out)
        if maps is self.regression:  # which costs so little that it was scored on all the pairs, and now gets them all
            name = self.ranks.best_regression.winner
            ranks = self.ranks.cross_validated[name]
            maps = self.ranks.regressions(self.ranks.pairs)[name]
        return Decision(maps, by_held_out_ranks(ranks, self.kept.agreement))
