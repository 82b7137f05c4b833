"""The sampler's default model: a normalizing flow, fitted by maximum likelihood."""

import warnings
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, ClassVar

import numpy as np
import torch

from rgm_sdrl.columns.arrays import Data, Matrix, dense, numeric_array
from rgm_sdrl.columns.privacy.blurring import blurred_table
from rgm_sdrl.columns.quantiles import QuantileTransform, normal_scores
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.flows import TableFlow, fit_flow
from rgm_sdrl.measures import Cost
from rgm_sdrl.measures.names import as_costs
from rgm_sdrl.networks import Flow
from rgm_sdrl.rgm import Maps
from rgm_sdrl.rgm.clouds import gaussian_cloud
from rgm_sdrl.rgm.objective import penalty_weights, tile_size, with_lagrangian
from rgm_sdrl.rgm.terms import Distortion
from rgm_sdrl.rows import subsample
from rgm_sdrl.sample import imputation, resampling
from rgm_sdrl.sample.cell_writing import with_cells
from rgm_sdrl.sample.conditions import Given, check_against, read_given, used_places
from rgm_sdrl.sample.model import Fitted, SamplerModel, Training
from rgm_sdrl.sample.proposals import Proposer
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.declared import read_rules
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Lookup, Rule
from rgm_sdrl.sample.rules.search import Relations, find_relations
from rgm_sdrl.sample.rules.training_range import range_rules
from rgm_sdrl.sample.serial_numbers import with_serial_numbers
from rgm_sdrl.training.precision import exact_float32
from rgm_sdrl.training.seeds import Seeds

_CELLS_EVALUATED = 100_000
_ROWS_FOR_COSTS = 1000


def _rules_and_parts(sampler: Any, training: Training, conditions: list[int]) -> tuple[list[Rule], Parts]:
    if not isinstance(training.numbers, np.ndarray):
        if listed(sampler.rules):
            raise InputError("rules need a dense table; convert the sparse matrix, or leave them out")
        return [], Parts()
    facts = Facts.of(training.encoding.schema, training.numbers, training.people)
    declared = Relations(*read_rules(listed(sampler.rules), facts, training.row_names))
    rules, formulas = find_relations(facts, declared, kept_plain=conditions)
    return rules, Parts.of(facts, formulas)


def _prerequisites(parts: Parts, rules: list[Rule]) -> dict[int, set[int]]:
    """A column that others fix comes after them, unless that makes a circle."""
    after = parts.prerequisites()
    for rule in rules:
        if isinstance(rule, Lookup):
            keys = {parts.of_column(key.place)[-1] for key in rule.keys}
            extended = after | {rule.target: after.get(rule.target, set()) | keys}
            try:
                TopologicalSorter(extended).prepare()
            except CycleError:
                continue
            after = extended
    return after


@dataclass(eq=False)
class FlowModel(SamplerModel):
    flow: TableFlow
    #: They play no part in the fit: `evaluate` reports RGM's terms under them.
    costs: tuple[Cost, Cost]
    weights: tuple[float, ...]
    #: What the flow has in place of the columns, and what each sample must keep.
    parts: Parts
    rules: list[Rule]
    name: ClassVar[str] = "flow"

    @classmethod
    def fit(cls, sampler: Any, training: Training, n_components: int | None, seeds: Seeds) -> Fitted:
        encoding = training.encoding
        conditions = used_places(encoding, listed(sampler.condition_on), "condition_on")
        rules, parts = _rules_and_parts(sampler, training, conditions)
        rows = parts.split(encoding.narrowed(training.numbers))
        # The parts are blurred, and not the columns, which would break their sums and move dates off their weekdays.
        owners = training.people.of_each(training.is_private)
        rows = blurred_table(rows, [owners[parts.column_of(part)] for part in range(rows.shape[1])], seeds["blurring"])
        fitted = fit_flow(
            rows,
            text=np.pad(encoding.is_text, (0, parts.further)),
            private=np.pad(encoding.narrowed(training.is_private[None])[0], (0, parts.further)),
            people=training.people.of_rows,
            first=[part for place in conditions for part in parts.of_column(place)],
            after=_prerequisites(parts, rules),
            sizes=sampler.network if isinstance(sampler.network, Flow) else None,
            optimizer=sampler.optimizer,
            trainer=sampler.trainer,
            random_state=seeds["flow"],
        )
        if isinstance(training.numbers, np.ndarray):
            rules += range_rules(parts.as_written(training.ranges), parts, fitted.flow.columns)
        scores = normal_scores(fitted.flow.columns, rows[subsample(rows.shape[0], _ROWS_FOR_COSTS)])
        cost_x, cost_y = as_costs(sampler.cost, sampler.cost_y)
        gaussian = gaussian_cloud(_ROWS_FOR_COSTS, rows.shape[1], 0)
        costs = cost_x.fit(torch.from_numpy(gaussian)), cost_y.fit(torch.from_numpy(scores))

        n_components = min(n_components or rows.shape[1], rows.shape[1])
        weights = penalty_weights(sampler)
        model = cls(encoding, n_components, training.ranges, fitted.flow, costs, weights, parts, rules)
        snapshots: dict[int, SamplerModel] = {step: replace(model, flow=f) for step, f in fitted.snapshots.items()}
        return Fitted(model, fitted.history, fitted.steps, snapshots)

    def _table(self, rows: np.ndarray, like: Data, seed: int) -> Data:
        schema = self.encoding.schema
        return schema.table(with_serial_numbers(self.encoding.widened(rows), schema, seed), like, typed=True)

    def _parts(self, numbers: Matrix) -> Matrix:
        return self.parts.split(self.encoding.narrowed(numbers))

    def transform(self, numbers: Matrix) -> np.ndarray:
        return self.flow.to_gaussian(self._parts(numbers), coordinates=self.n_components)

    def inverse_transform(self, Z: Data) -> Data:
        points = dense(numeric_array(Z, "Z")).astype(float)
        if points.shape[1] > self.flow.width or np.isnan(points).any():
            raise InputError(f"Z must have at most {self.flow.width} columns, and no NaN")
        return self._table(self.parts.join(self.flow.from_gaussian(points)), Z, seed=0)

    def _fixes_first_columns(self, given: Given) -> bool:
        is_limited = given.conditions.is_limited
        if given.choices or not np.array_equal(is_limited, given.conditions.is_exact):
            return False
        fixed = {part for place in np.flatnonzero(is_limited[0]) for part in self.parts.of_column(int(place))}
        return fixed == set(self.flow.network.order[: len(fixed)].tolist())

    def _warn_if_unseen(self, given: Given, probability: float) -> None:
        """Of one condition. An exact number has a density, and no share of the rows."""
        counted = [column for column in self.flow.columns if isinstance(column, QuantileTransform)]
        exact = [*np.flatnonzero(given.conditions.is_exact[0]).tolist(), *given.choices]
        has_share = all(self.flow.columns[place].levels and place not in self.parts.formulas for place in exact)
        if counted and has_share and probability * counted[0].counts.sum() < 1:
            message = "the given condition is so rare that training has hardly a row of it; these samples are a guess"
            warnings.warn(message, stacklevel=4)

    def _check_choices(self, given: Given) -> None:
        """A number that training hardly has would be chosen by the gap to its neighbours, which is noise."""
        for place, values in given.choices.items():
            column = self.flow.columns[place]
            is_plain = place not in self.parts.formulas and place not in self.parts.calendars
            if not is_plain or not isinstance(column, QuantileTransform) or column.levels:
                continue
            if not np.isin(values[np.isfinite(values)], column.values[column.counts > 1]).all():
                raise InputError(
                    f"the list in given has a value of {self.encoding.schema.label(place)!r} that training has hardly "
                    "seen; write a range as a tuple (low, high), or ask for that value alone"
                )

    def sample(self, count: int, seed: int, given: Data = None) -> Data:
        if given is None and not self.rules:
            return self._table(self.parts.join(self.flow.sample(count, seed=seed)), None, seed)
        assert self.ranges is not None
        wanted = read_given(given, count, self.encoding, self.ranges)
        check_against(self.rules, wanted)
        self._check_choices(wanted)
        proposer = Proposer(self.flow, self.parts, self.rules, wanted.choices)
        rng = np.random.default_rng(seed)
        if self._fixes_first_columns(wanted):
            rows = resampling.by_rejection(proposer, wanted.conditions, wanted.which, rng)
        else:
            rows, probabilities = resampling.by_weight(proposer, wanted.conditions, wanted.which, rng)
            if len(probabilities) == 1:
                self._warn_if_unseen(wanted, probabilities[0])
        table = self._table(rows, given, seed)
        for place, (pooled_rows, values) in wanted.pooled.items():
            table.isetitem(place, with_cells(table.iloc[:, place], pooled_rows, values))
        return table

    def impute(self, numbers: np.ndarray, seed: int | None) -> np.ndarray:
        schema = self.encoding.schema
        empty = [place for place, column in enumerate(self.flow.columns) if column.missing_share == 1]
        skipped = [place for place in schema.identifiers + empty if place < self.encoding.used_width]
        table = self.parts.as_written(self.encoding.narrowed(numbers))
        proposer = Proposer(self.flow, self.parts, self.rules)
        return self.encoding.widened(imputation.imputed(proposer, table, imputation.text_pools(schema), skipped, seed))

    def log_likelihood(self, numbers: Matrix) -> np.ndarray:
        return self.flow.log_prob(self._parts(numbers))

    @property
    def most_evaluated_rows(self) -> float:
        return _CELLS_EVALUATED // self.flow.width + 2

    def _both_sides(self, numbers: Matrix) -> tuple[torch.Tensor, torch.Tensor, np.ndarray]:
        """The rows in the Gaussian's space and as normal scores, and their log density over independent columns'."""
        scores = normal_scores(self.flow.columns, self._parts(numbers), np.random.default_rng(0))
        gaussian, log_ratios = self.flow.scores_to_gaussian(scores, rotate=False)
        return torch.from_numpy(gaussian).float(), torch.from_numpy(scores).float(), log_ratios

    @exact_float32()
    def evaluate(self, numbers: Matrix, rows: int) -> dict[str, float]:
        """F inverts B exactly, so each of RGM's three penalties is the same KL divergence, up to a constant."""
        x, y, log_ratios = self._both_sides(numbers[subsample(numbers.shape[0], rows, seed=2)])
        maps = Maps(lambda _: y[None], lambda _: x[None], {"x": x[None], "y": y[None]}, tile_size(x))
        cost = Distortion(1.0, *self.costs)(maps).item()
        return with_lagrangian(cost, [-float(log_ratios.mean())] * len(self.weights), self.weights)

    def paired_costs(self, numbers: Matrix) -> tuple[np.ndarray, np.ndarray]:
        x, y, _ = self._both_sides(numbers)
        return self.costs[0](x).numpy(), self.costs[1](y).numpy()
