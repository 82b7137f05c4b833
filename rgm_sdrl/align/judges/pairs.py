"""Judges by known pairs that the maps have not seen. Plain regressions on the other pairs compete too.

A pair's rank is the share of the other cloud that lies nearer to a row's image than its partner does, averaged over
both directions. The mean rank is FOSCTTM: 0 is perfect, and 0.5 is chance.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from rgm_sdrl.align.diagnosis import Findings
from rgm_sdrl.align.judges.base import Decision, Judge, Search
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.refinement import Refinement
from rgm_sdrl.align.regressions import regressions
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.metrics.scores import shares_closer
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.rows import subsample
from rgm_sdrl.validation.choices import Choice, choose
from rgm_sdrl.validation.compare import clearly_better
from rgm_sdrl.validation.splits import FOLDS, folds

#: Regressions are fitted to at most this many pairs, which are ranked among at most this many other rows.
_MOST_ROWS = 2500
#: The held-out FOSCTTM is clearly below the first if the match is clear. Above the second, it is poor.
_CLEAR_FOSCTTM = 0.25
_POOR_FOSCTTM = 0.35
_CHANCE = 0.5
_BASIS = "held-out FOSCTTM"


class PairJudge(ShapeJudge):
    view_basis = "held-out FOSCTTM beside chance"
    searches_to_rate_a_view = False

    def __init__(self, setting: Setting, search: Search) -> None:
        super().__init__(setting, search)
        listed = setting.listed_pairs
        used = subsample(len(listed), _MOST_ROWS)
        self.pairs = listed[used]
        # Pairs that share a row of X stay together, or a repeated pair would vouch for itself.
        self.folds = folds(used, FOLDS, self.problem.seed, groups=self.pairs[:, 0])
        #: The search and the training never see these.
        self.held_out = self.pairs[self.folds[0].held_out]
        seen = listed[~np.isin(listed[:, 0], self.held_out[:, 0])]
        self.problem = replace(self.problem, pairs=np.concatenate([seen, setting.inferred_pairs]))

    @torch.no_grad()
    def _ranks(self, maps: MapPair, pairs: np.ndarray) -> np.ndarray:
        x, y = self.problem.x, self.problem.y
        ranks = []
        for apply, own, other, (rows, partners) in (
            (maps.forward, x, y, pairs.T),
            (maps.backward, y, x, pairs.T[::-1]),
        ):
            among = np.union1d(partners, subsample(len(other), _MOST_ROWS))
            images = apply(own.points[rows][None])[0].numpy()
            ranks.append(shares_closer(images, other.points[among].numpy(), np.asarray(among.searchsorted(partners))))
        return np.mean(ranks, 0)

    def _regressions(self, pairs: np.ndarray) -> dict[str, MapPair]:
        return regressions(self.problem.x.points[pairs[:, 0]], self.problem.y.points[pairs[:, 1]])

    @cached_property
    def _cross_validated(self) -> dict[str, np.ndarray]:
        """Each regression's ranks of all the pairs."""
        ranks: dict[str, list[np.ndarray]] = {}
        for training, held_out in self.folds:
            for name, maps in self._regressions(self.pairs[training]).items():
                ranks.setdefault(name, []).append(self._ranks(maps, self.pairs[held_out]))
        return {name: np.concatenate(parts) for name, parts in ranks.items()}

    def for_the_groups_sizes(self) -> Judge:
        """The regressions on the pairs are not swayed by them."""
        return self

    def view_loss(self) -> float:
        return min(ranks.mean() for ranks in self._cross_validated.values()) / _CHANCE

    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        by_shape = super().select(candidates)
        self.choices["by shape"] = self.choices.pop("start")
        self.choices["regression"] = choose(self._cross_validated, _BASIS)
        name = self.choices["regression"].winner
        self.regression = self._regressions(self.pairs[self.folds[0].training])[name]
        finalists = {maps.origin: maps for maps in (by_shape, self.regression)}
        ranks = {origin: self._ranks(maps, self.held_out) for origin, maps in finalists.items()}
        self.choices["start"] = choose(ranks, _BASIS)
        self.kept = self.scorer.score(finalists[self.choices["start"].winner])
        return self.kept.maps

    def _weigh(self, refinement: Refinement) -> Choice:
        # A few pairs can only show that training has done harm, so the burden of proof is on the start.
        candidates = {"refined": refinement.maps, "start": refinement.start}
        ranks = {name: self._ranks(maps, self.held_out) for name, maps in candidates.items()}
        if np.array_equal(ranks["refined"], ranks["start"]):  # as when both are perfect
            return super()._weigh(refinement)
        return choose(ranks, _BASIS, errors=1)

    def decide(self, maps: MapPair) -> Decision:
        ranks = self._ranks(maps, self.held_out)
        if maps is self.regression:  # which costs so little that it was scored on all the pairs, and now gets them all
            name = self.choices["regression"].winner
            ranks = self._cross_validated[name]
            maps = self._regressions(self.pairs)[name]
        foscttm = float(ranks.mean())
        evidence = {"agreement": self.kept.agreement, "held_out_foscttm": foscttm}
        measured = f"held-out pairs have a FOSCTTM of {foscttm:.2f}, where chance is {_CHANCE}"
        if clearly_better(ranks, _CLEAR_FOSCTTM):
            return Decision(maps, Findings("clear", measured, evidence))
        verdict = "poor" if foscttm > _POOR_FOSCTTM else "ambiguous"
        trust = float(np.clip((_CHANCE - foscttm) / (_CHANCE - _CLEAR_FOSCTTM), 0, 1)) ** 2
        return Decision(maps, Findings(verdict, f"{measured}; check the pairs, or give more", evidence, trust))
