"""Judges features, and numbers of them, by how well a predictor on them forecasts y for new rows."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rgm_sdrl.errors import TooFewFeaturesWarning
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.metrics.prediction import quantile_losses
from rgm_sdrl.sdrl.readout.fitting import predictor_of_new_rows
from rgm_sdrl.validation.choices import Choice, choose
from rgm_sdrl.validation.compare import clearly_better

_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_JUDGED_ROWS = 6000
_FOLDS = 3
_LEVELS = np.arange(0.05, 1, 0.1)
# As shares of the loss without features: the gain for which "auto" takes more, and that at which a user is told to.
_WORTH_TAKING = 0.01
_WORTH_A_WARNING = 0.1


def candidate_counts(fold: Fold, given: int | None = None) -> list[int]:
    """The numbers of features to train. Beside a `given` one, a larger one shows whether that is too small."""
    columns = fold.y.shape[1]
    if given is None:  # one number has a mean, a spread and a shape
        most = min(fold.widest, max(columns, 3), _COUNTS[-1])
        return [*(count for count in _COUNTS if count < most), most]
    ample = min(max(columns, 2) if fold.response.classes is None else columns - 1, fold.widest, _COUNTS[-1])
    return [given, ample] if ample > given else [given]


class Judge:
    """Of features that were learnt without their rows. Both of its scores are proper for y's whole distribution."""

    def __init__(self, fold: Fold) -> None:
        self.of_classes = fold.response.classes is not None
        self.rows = fold.with_tails(_JUDGED_ROWS) if self.of_classes else fold.unweighted(_JUDGED_ROWS)
        self.splits = self.rows.folds(_FOLDS, seed=0)
        self.sampling: dict[str, Any] = {"groups": self.rows.groups, "weights": self.rows.weights}
        y = self.rows.outcomes
        blind = np.bincount(y, self.rows.shares)[y] if self.of_classes else np.quantile(y, _LEVELS, axis=0).T[None]
        #: For each column of y, the mean loss of a forecast without features.
        self.blind = self.rows.shares @ self._losses(blind)

    def _losses(self, forecasts: np.ndarray) -> np.ndarray:
        if self.of_classes:
            return -np.log(forecasts[:, None])
        return quantile_losses(forecasts, self.rows.outcomes, _LEVELS)

    def losses(self, features: np.ndarray) -> np.ndarray:
        """`[rows, columns of y]`, cross-validated: the log loss of a class, or the quantile loss of a number."""
        y = self.rows.outcomes
        forecasts = np.empty(y.shape if self.of_classes else (*y.shape, len(_LEVELS)))
        for known, new in self.splits:
            training = replace(self.rows.part(known), places=known)
            predictor = predictor_of_new_rows(lambda part: features[part.places], training)
            if self.of_classes:
                forecasts[new] = predictor(features[new])[np.arange(len(new)), y[new]]
            else:
                forecasts[new] = predictor.quantiles(features[new], _LEVELS)
        return self._losses(forecasts)

    def choose(self, losses: Mapping[Any, np.ndarray], errors: float, margin: float = 0) -> Choice:
        basis = "held-out log loss" if self.of_classes else "held-out quantile loss"
        by_row = {name: each.mean(1) for name, each in losses.items()}
        return choose(by_row, basis, errors=errors, margin=margin * self.blind.mean(), **self.sampling)

    def number_of_features(self, losses: Mapping[int, np.ndarray], given: int | None = None) -> Choice:
        """The fewest that will do; or the `given` number, with a warning if more forecast a column of y much better."""
        choice = self.choose(losses, errors=2, margin=_WORTH_TAKING)
        if given is None:
            return choice
        columns = zip(losses[max(losses)].T, losses[given].T, _WORTH_A_WARNING * self.blind)
        if any(clearly_better(more, fewer, margin=margin, **self.sampling) for more, fewer, margin in columns):
            found = f"{given} feature(s) lose much of what X says about y, which {max(losses)} predict clearly better"
            warnings.warn(f"{found}; raise n_components, or set it to 'auto'", TooFewFeaturesWarning, stacklevel=2)
        return replace(choice, winner=given, basis=f"as given; {choice.basis}" if len(losses) > 1 else "as given")
