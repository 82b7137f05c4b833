"""A training set for the estimators that reduce x, guided by y."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rgm_sdrl.columns.arrays import Data, Matrix, normalized_weights
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.groups import read_groups
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.columns.privacy.policy import Protection, ProtectLike
from rgm_sdrl.columns.response import Response, labelled_rows
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, UnusedOptionError, check_choice, check_count, check_number
from rgm_sdrl.host import to_host
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.rows import Inputs, subsample, systematic_sample, take
from rgm_sdrl.validation.choices import Choice
from rgm_sdrl.validation.copies import row_codes
from rgm_sdrl.validation.splits import Split, folds, split

MOST_HELD_OUT = 3000
# A weighted fold is resampled to at most this many times its rows.
_MOST_REPEATS = 4


@dataclass(eq=False)
class Fold:
    """One training set, encoded by what was fitted on it alone."""

    encoding: Encoding
    response: Response
    x: Inputs
    y: Inputs
    #: What a predictor is fitted to: the classes' numbers, or y standardized with its tails intact.
    outcomes: np.ndarray
    #: The user's rows, as `encoding.numbers` gives them, and the places there of this fold's.
    numbers: Matrix
    places: np.ndarray
    #: They sum to one.
    weights: np.ndarray | None = None
    #: Rows with the same number are held out together.
    groups: np.ndarray | None = None
    #: Where the user's groups came from, if there are any.
    grouping: Choice | None = None

    @classmethod
    def of(
        cls,
        X: Data,
        y: Data,
        response: str,
        scaling: Scaling,
        dtype: Any = np.float32,
        weights: Data = None,
        protect: ProtectLike = True,
        groups: Data = None,
    ) -> "Fold":
        """Rows without a response, or with a weight of zero, are left out. So is a column that `groups` names."""
        found = read_groups(X, groups, protect)
        if found is not None and found.column is not None and not found.is_recognised:
            X = X.drop(columns=[found.column])
            if isinstance(protect, Mapping):
                protect = {name: choice for name, choice in protect.items() if str(name) != str(found.column)}
        schema, numbers = Schema.fit(X, "X", images=True, protection=Protection.of(protect, gives_rows=False))
        y = in_order_of(X, y, "y")
        weights = normalized_weights(in_order_of(X, weights, "sample_weight"), numbers.shape[0], "sample_weight")
        rows = labelled_rows(y, numbers.shape[0])
        if weights is not None:
            rows = np.flatnonzero(weights) if rows is None else rows[weights[rows] > 0]
            y = take(y if hasattr(y, "iloc") else np.asarray(to_host(y)), rows)
            weights = weights[rows] / weights[rows].sum()
        if rows is not None:
            numbers = numbers[rows]

        encoding = Encoding.fit_numbers(schema, numbers, scaling, "X", complete=False)
        if numbers.shape[0] < MIN_ROWS:
            raise InputError(f"X has {numbers.shape[0]} rows, but at least {MIN_ROWS} are needed")
        fitted = Response.fit(y, response, standardize=scaling != "none")
        x = encoding.rows(numbers, dtype)
        places = np.arange(numbers.shape[0])
        fold = cls(encoding, fitted, x, fitted.encode(y, dtype), fitted.to_predict(y), numbers, places, weights)
        if found is None:
            return fold
        return replace(fold, groups=found.codes if rows is None else found.codes[rows], grouping=found.choice)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def shares(self) -> np.ndarray:
        """The weights, or equal ones."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights

    def with_class_weight(self, class_weight: str | dict[Any, float] | None) -> "Fold":
        if class_weight is None:
            return self
        classes = self.response.classes
        if classes is None:
            raise UnusedOptionError("class_weight needs classes, but y holds numbers; set response='classes'")
        if isinstance(class_weight, dict):
            given = dict(zip(as_labels(list(class_weight)), class_weight.values()))
            labels = as_labels(list(classes))
            unknown = given.keys() - set(labels)
            if unknown:
                raise InputError(f"class_weight names {min(unknown)!r}, which is no class of y")
            factors = np.array([check_number("a class_weight", given.get(label, 1), positive=True) for label in labels])
        else:
            check_choice("class_weight, unless a dict,", class_weight, ["balanced"])
            factors = 1 / np.bincount(self.outcomes, self.shares)
        weights = self.shares * factors[self.outcomes]
        return replace(self, weights=weights / weights.sum())

    def part(self, rows: np.ndarray) -> "Fold":
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].sum()
        return replace(
            self,
            x=take(self.x, rows),
            y=take(self.y, rows),
            outcomes=self.outcomes[rows],
            places=self.places[rows],
            weights=weights,
            groups=take(self.groups, rows),
        )

    def at_most(self, limit: int) -> "Fold":
        return self if len(self) <= limit else self.part(subsample(len(self), limit))

    def unweighted(self, limit: int) -> "Fold":
        """At most `limit` rows that follow the weights without needing them. A row's repeats form a group."""
        if self.weights is None:
            return self.at_most(limit)
        rows = systematic_sample(self.weights, min(limit, _MOST_REPEATS * len(self)))
        part = self.part(rows)
        return replace(part, weights=None, groups=part.places if part.groups is None else part.groups)

    def with_tails(self, limit: int) -> "Fold":
        """About `limit` rows, weighted to stand for all. The more unusual its y, the likelier a row is kept."""
        if len(self) <= limit:
            return self
        weights = self.shares
        if self.response.classes is None:
            deviations = np.abs(self.outcomes - weights @ self.outcomes).sum(1)
        else:
            deviations = np.abs(1 - np.bincount(self.outcomes, weights)[self.outcomes])
        importance = weights * (1 + deviations / (weights @ deviations or 1))
        chances = np.minimum(limit * importance / importance.sum(), 1)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chances)
        return replace(self, weights=weights / chances).part(rows)

    def _own_numbers(self) -> Matrix:
        is_whole = np.array_equal(self.places, np.arange(self.numbers.shape[0]))
        return self.numbers if is_whole else self.numbers[self.places]

    def folds(self, count: int, seed: int) -> list[Split]:
        """Splits that hold out each row once: `count` of them, or fewer if the groups or the distinct rows are."""
        classes = None if self.response.classes is None else self.outcomes
        splits = folds(row_codes(self._own_numbers(), self.outcomes), count, seed, groups=self.groups, classes=classes)
        if min(len(training) for training, _ in splits) < 2:
            raise InputError("too few groups or distinct rows remain once one is held out; set validation_fraction=0")
        return splits

    def split(self, fraction: float, seed: int) -> tuple["Fold", "Fold"] | None:
        """A training part and a held-out part in random order, or None if there are too few rows for both."""
        if fraction == 0:
            return None
        numbers = self._own_numbers()
        text_columns = np.flatnonzero(self.encoding.schema.text) if self.encoding.schema.codecs else ()
        sides = split(
            row_codes(numbers, self.outcomes),
            fraction,
            seed,
            groups=self.groups,
            at_least=MIN_ROWS,
            at_most=MOST_HELD_OUT,
            categories=[numbers[:, column] for column in text_columns],
            classes=None if self.response.classes is None else self.outcomes,
        )
        if sides is None:
            return None
        training, held_out = sides
        held_out = np.random.default_rng(seed).permutation(held_out)[:MOST_HELD_OUT]
        return self.part(training), self.part(held_out).unweighted(MOST_HELD_OUT)

    @property
    def widest(self) -> int:
        """The number of inputs, without any bins."""
        return self.encoding.plain_inputs if self.x.ndim == 2 else math.prod(self.x.shape[1:])

    def check_components(self, count: Any) -> int:
        if check_count("n_components", count) > self.widest:
            raise InputError(
                f"n_components={count} is above the input's {self.widest} feature(s); use at most {self.widest}"
            )
        return int(count)
