"""How near maps bring known pairs, and the plain regressions on those pairs that compete with any map.

A pair's rank is the share of the other cloud that lies nearer to a row's image than its partner does, averaged over
both directions. The mean rank is FOSCTTM: 0 is perfect, and 0.5 is chance.
"""

from functools import cached_property

import numpy as np
import torch

from rgm_sdrl.align.diagnosis import Findings
from rgm_sdrl.align.regressions import regressions
from rgm_sdrl.metrics.scores import shares_closer
from rgm_sdrl.rgm import MapPair, Problem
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
BASIS = "held-out FOSCTTM"


class Ranks:
    def __init__(self, problem: Problem, listed: np.ndarray) -> None:
        self.x = problem.x
        self.y = problem.y
        used = subsample(len(listed), _MOST_ROWS)
        self.pairs = listed[used]
        # Pairs that share a row of X stay together, or a repeated pair would vouch for itself.
        self.folds = folds(used, FOLDS, problem.seed, groups=self.pairs[:, 0])

    @torch.no_grad()
    def __call__(self, maps: MapPair, pairs: np.ndarray) -> np.ndarray:
        ranks = []
        for apply, own, other, (rows, partners) in (
            (maps.forward, self.x, self.y, pairs.T),
            (maps.backward, self.y, self.x, pairs.T[::-1]),
        ):
            among = np.union1d(partners, subsample(len(other), _MOST_ROWS))
            images = apply(own.points[rows][None])[0].numpy()
            ranks.append(shares_closer(images, other.points[among].numpy(), np.asarray(among.searchsorted(partners))))
        return np.mean(ranks, 0)

    def regressions(self, pairs: np.ndarray) -> dict[str, MapPair]:
        return regressions(self.x.points[pairs[:, 0]], self.y.points[pairs[:, 1]])

    @cached_property
    def cross_validated(self) -> dict[str, np.ndarray]:
        """Each regression's ranks of all the pairs, in their order."""
        ranks: dict[str, np.ndarray] = {}
        for training, held_out in self.folds:
            for name, maps in self.regressions(self.pairs[training]).items():
                ranks.setdefault(name, np.empty(len(self.pairs)))[held_out] = self(maps, self.pairs[held_out])
        return ranks

    @cached_property
    def best_regression(self) -> Choice:
        return choose(self.cross_validated, BASIS)

    @property
    def loss(self) -> float:
        """Of the best regression, beside chance."""
        return self.best_regression.losses[self.best_regression.winner] / _CHANCE


def by_held_out_ranks(ranks: np.ndarray, agreement: float) -> Findings:
    foscttm = float(ranks.mean())
    evidence = {"agreement": agreement, "held_out_foscttm": foscttm}
    measured = f"held-out pairs have a FOSCTTM of {foscttm:.2f}, where chance is {_CHANCE}"
    if clearly_better(ranks, _CLEAR_FOSCTTM):
        return Findings("clear", measured, evidence)
    verdict = "poor" if foscttm > _POOR_FOSCTTM else "ambiguous"
    trust = float(np.clip((_CHANCE - foscttm) / (_CHANCE - _CLEAR_FOSCTTM), 0, 1)) ** 2
    return Findings(verdict, f"{measured}; check the pairs, or give more", evidence, trust)
