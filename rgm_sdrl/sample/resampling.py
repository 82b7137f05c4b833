"""From proposed rows to a sample: those that break no rule, each with a chance in proportion to its weight."""

import warnings

import numpy as np
import pandas as pd
import torch

from rgm_sdrl.errors import InputError
from rgm_sdrl.rows import blocks
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.proposals import Proposals, Proposer

#: A condition is given up after this many draws for each sample of it, but never before this many, or this many in all.
_DRAWS_A_SAMPLE = 300
_FEWEST_DRAWS = 2000
_FEWEST_DRAWS_IN_ALL = 200_000
#: The effective number of draws to choose from: this many for each sample, and this many more.
_CHOICES_A_SAMPLE = 3
_FURTHER_CHOICES = 5
_FIRST_DRAWS_A_CHOICE = 2
_GROWTH = 4
_CELLS_AT_ONCE = 2_000_000


def _budgets(counts: np.ndarray) -> np.ndarray:
    return np.maximum(_DRAWS_A_SAMPLE * counts, max(_FEWEST_DRAWS, _FEWEST_DRAWS_IN_ALL // len(counts)))


def _propose(proposer: Proposer, given: Limits, rng: np.random.Generator) -> Proposals:
    gaussian = rng.standard_normal((len(given), proposer.flow.width))
    return proposer(proposer.network.unrotated(torch.from_numpy(gaussian)).numpy(), given, rng)


def _chunks(proposer: Proposer, numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers[rows] for rows in blocks(len(numbers), _CELLS_AT_ONCE // proposer.flow.width + 1)]


def by_rejection(proposer: Proposer, conditions: Limits, which: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A row for each of `which` conditions. They fix only the flow's first columns, if any, so weights are equal."""
    table = np.empty((len(which), proposer.width))
    is_done = np.zeros(len(which), bool)
    tries = 1
    while not is_done.all():
        waiting = np.flatnonzero(~is_done)
        if tries > _DRAWS_A_SAMPLE and tries * len(waiting) > _FEWEST_DRAWS_IN_ALL // 10:
            if conditions.is_limited.any():
                raise _too_rare(waiting[0] if len(conditions) > 1 else None)
            raise InputError("hardly any row of this sampler keeps all of rules_; train for longer, or declare fewer")
        for rows in _chunks(proposer, waiting.repeat(tries)):
            drawn = _propose(proposer, conditions[which[rows]], rng)
            is_valid = drawn.faults == 0
            table[rows[is_valid]] = drawn.table[is_valid]
            is_done[rows[is_valid]] = True
        if (~is_done).sum() > len(waiting) / 2 or len(waiting) < _DRAWS_A_SAMPLE:
            tries *= _GROWTH
    return table


def _too_rare(row: int | None, possible: int = 0) -> InputError:
    condition = "the given condition" if row is None else f"the condition in row {row} (from 0) of given"
    fewer = f"ask for at most {possible:,} rows, " if possible else ""
    return InputError(
        f"{condition} is impossible, or too rare to honour; {fewer}widen it, or fit with its columns in condition_on"
    )


class _Reservoir:
    """For each condition, the rows of highest priority so far: weight over a uniform number (priority sampling)."""

    def __init__(self, counts: np.ndarray, width: int) -> None:
        self.counts = counts
        self.table = np.empty((0, width))
        self.conditions = np.empty(0, int)
        self.priorities = np.empty(0)
        #: The logs of the sums of the weights, and of their squares.
        self.log_sums = np.full((2, len(counts)), -np.inf)

    def add(self, conditions: np.ndarray, drawn: Proposals, rng: np.random.Generator) -> None:
        is_valid = drawn.faults == 0
        log_weights = drawn.log_weights[is_valid]
        for power, sums in enumerate(self.log_sums, start=1):
            np.logaddexp.at(sums, conditions[is_valid], power * log_weights)
        conditions = np.concatenate([self.conditions, conditions[is_valid]])
        priorities = np.concatenate([self.priorities, log_weights + rng.standard_exponential(len(log_weights))])
        order = np.lexsort([-priorities, conditions])
        ranks = pd.Series(order).groupby(conditions[order]).cumcount().to_numpy()
        kept = order[ranks < self.counts[conditions[order]]]
        self.table = np.vstack([self.table, drawn.table[is_valid]])[kept]
        self.conditions = conditions[kept]
        self.priorities = priorities[kept]

    @property
    def effective(self) -> np.ndarray:
        """Kish's effective number of draws, for each condition."""
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.exp(2 * self.log_sums[0] - self.log_sums[1]))


def by_weight(
    proposer: Proposer, conditions: Limits, which: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each of `which` conditions, and the probability of each condition. No draw is used twice."""
    counts = np.bincount(which, minlength=len(conditions))
    wanted = _CHOICES_A_SAMPLE * counts + _FURTHER_CHOICES
    budgets = _budgets(counts)
    reservoir = _Reservoir(counts, proposer.width)
    drawn = np.zeros(len(counts), int)
    further = np.minimum(_FIRST_DRAWS_A_CHOICE * wanted, _FEWEST_DRAWS_IN_ALL)
    while further.any():
        for rows in _chunks(proposer, np.arange(len(counts)).repeat(further)):
            reservoir.add(rows, _propose(proposer, conditions[rows], rng), rng)
        drawn += further
        effective = reservoir.effective
        reachable = effective * budgets / drawn
        is_hopeless = (reachable.round(6) < counts) & (drawn >= np.minimum(budgets, _FEWEST_DRAWS_IN_ALL))
        for condition in np.flatnonzero(is_hopeless)[:1]:
            row = int(np.flatnonzero(which == condition)[0]) if len(counts) > 1 else None
            raise _too_rare(
                row, int(effective[condition] * _FEWEST_DRAWS_IN_ALL / drawn[condition] / 2) * (row is None)
            )
        shortfall = np.minimum(1.1 * wanted / np.maximum(effective, 1e-9) - 1, _GROWTH)
        further = np.where(effective < wanted, np.minimum(np.ceil(drawn * shortfall), budgets - drawn), 0).astype(int)

    is_thin = reservoir.effective < _CHOICES_A_SAMPLE * counts
    if is_thin.any():
        message = f"for {counts[is_thin].sum():,} sample(s) the condition is so rare that they follow it only roughly"
        warnings.warn(message, stacklevel=5)
    table = np.empty((len(which), proposer.width))
    shuffled = rng.permutation(len(which))  # or the heaviest rows would come first
    table[shuffled[np.argsort(which[shuffled], kind="stable")]] = reservoir.table
    return table, np.exp(reservoir.log_sums[0]) / drawn
