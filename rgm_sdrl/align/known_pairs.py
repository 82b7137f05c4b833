"""With many known pairs, held-out ones choose among RGM's maps and plain regressions, and say how good the choice is.

A pair's rank is the share of the other cloud that lies nearer to a row's image than its partner does, averaged over
both directions. The mean rank is FOSCTTM: 0 is perfect, and 0.5 is chance.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor

from rgm_sdrl.align.geometry import procrustes
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.rgm import MapPair, Problem

#: With fewer pairs, none can be spared.
_FEWEST_PAIRS = 20
#: From this many on, a regression is kept unless RGM's map is clearly better; below, it is the other way round.
_PAIRS_FOR_REGRESSION = 60
_STANDARD_ERRORS = 2.5
_FOLDS = 5
_MOST_HELD_OUT = 500
_MOST_FITTED = 5000
_RANKED_ROWS = 2000
#: A linear map has no more entries than this.
_MOST_ENTRIES = 4096**2
#: In units of the inputs' total sum of squares.
_PENALTIES = np.logspace(-8, 0, 17)


class Judged(NamedTuple):
    maps: MapPair
    #: Of pairs that it was not fitted to.
    ranks: np.ndarray


def can_judge(setting: Setting) -> bool:
    return (
        len(setting.listed_pairs) >= _FEWEST_PAIRS
        and setting.problem.x.width * setting.problem.y.width <= _MOST_ENTRIES
    )


def _folds(setting: Setting) -> list[np.ndarray]:
    """Places among the listed pairs. The first fold is the one that RGM's training does not see."""
    order = np.random.default_rng(setting.problem.seed).permutation(len(setting.listed_pairs))
    return np.array_split(order[: _FOLDS * _MOST_HELD_OUT], _FOLDS)


def without_held_out_pairs(setting: Setting) -> Problem:
    assert setting.problem.pairs is not None
    return replace(setting.problem, pairs=np.delete(setting.problem.pairs, _folds(setting)[0], axis=0))


def _share_nearer(images: Tensor, partners: Tensor, cloud: Tensor) -> Tensor:
    own = (images - partners).norm(dim=1, keepdim=True)
    return (~(torch.cdist(images, cloud) >= 0.999 * own)).float().mean(1)  # an image of NaN is far from its partner


@torch.no_grad()
def _ranks(maps: MapPair, problem: Problem, pairs: np.ndarray) -> np.ndarray:
    x = problem.x.points[pairs[:, 0]]
    y = problem.y.points[pairs[:, 1]]
    forward = _share_nearer(maps.forward(x[None])[0], y, problem.y.at_most(_RANKED_ROWS).points)
    backward = _share_nearer(maps.backward(y[None])[0], x, problem.x.at_most(_RANKED_ROWS).points)
    return ((forward + backward) / 2).numpy()


def _ridge(inputs: Tensor, outputs: Tensor) -> Tensor:
    """Its penalty has the least leave-one-out error."""
    penalties = _PENALTIES * max(inputs.square().sum().item(), 1e-30)
    coefficients = RidgeCV(penalties).fit(inputs.double().numpy(), outputs.double().numpy()).coef_
    return torch.from_numpy(coefficients.reshape(outputs.shape[1], -1).T).float()


def _ridge_on_standardized(inputs: Tensor, outputs: Tensor) -> Tensor:
    spreads = inputs.std(0)
    spreads = torch.where(spreads > 1e-6 * spreads.max(), spreads, torch.inf)
    return _ridge(inputs / spreads, outputs) / spreads[:, None]


def _rotation(inputs: Tensor, outputs: Tensor) -> Tensor:
    return procrustes(inputs.T @ outputs) * outputs.norm() / inputs.norm().clamp_min(1e-30)


def _blend(inputs: Tensor, outputs: Tensor) -> Tensor:
    """Ridge shrinks too much where a rotation shrinks too little, so their mean is often better than either."""
    return (_ridge(inputs, outputs) + _rotation(inputs, outputs)) / 2


_REGRESSIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "ridge regression": _ridge,
    "ridge regression on standardized columns": _ridge_on_standardized,
    "Procrustes": _rotation,
    "mean of ridge and Procrustes": _blend,
}


def _fitted(name: str, problem: Problem, pairs: np.ndarray) -> MapPair:
    x = problem.x.points[pairs[:_MOST_FITTED, 0]]
    y = problem.y.points[pairs[:_MOST_FITTED, 1]]
    centres = x.mean(0), y.mean(0)
    x = x - centres[0]
    y = y - centres[1]
    return MapPair.affine(_REGRESSIONS[name](x, y), _REGRESSIONS[name](y, x), centres, f"{name} of the pairs")


def best_linear_fit(setting: Setting) -> Judged:
    """By cross-validation, and then fitted to all the pairs. Its ranks come fold by fold."""
    problem = setting.problem
    pairs = setting.listed_pairs

    def cross_validated(name: str) -> np.ndarray:
        fits = ((_fitted(name, problem, np.delete(pairs, fold, axis=0)), pairs[fold]) for fold in _folds(setting))
        return np.concatenate([_ranks(maps, problem, held_out) for maps, held_out in fits])

    ranks = {name: cross_validated(name) for name in _REGRESSIONS}
    best = min(ranks, key=lambda name: ranks[name].mean())
    return Judged(_fitted(best, problem, pairs), ranks[best])


def _is_clearly_lower(ranks: np.ndarray, others: np.ndarray) -> bool:
    gains = others - ranks
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / len(gains) ** 0.5)


def choose(setting: Setting, by_shape: MapPair, others: Sequence[MapPair]) -> Judged:
    """Among the maps that the clouds' shapes chose, RGM's other candidates, and the best regression."""
    held_out = setting.listed_pairs[_folds(setting)[0]]
    first, *rest = (Judged(maps, _ranks(maps, setting.problem, held_out)) for maps in (by_shape, *others))
    best = min(rest, key=lambda judged: judged.ranks.mean(), default=first)
    has_many = len(setting.listed_pairs) >= _PAIRS_FOR_REGRESSION
    if not (best.ranks.mean() < first.ranks.mean() if has_many else _is_clearly_lower(best.ranks, first.ranks)):
        best = first

    linear = best_linear_fit(setting)
    linear_ranks = linear.ranks[: len(held_out)]
    if has_many:
        return best if _is_clearly_lower(best.ranks, linear_ranks) else linear
    return linear if _is_clearly_lower(linear_ranks, best.ranks) else best
