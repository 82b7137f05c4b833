"""The sampler's default model: a normalizing flow, fitted by maximum likelihood."""

from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, ClassVar

import numpy as np
import torch

from rgm_sdrl.columns.arrays import Data, Matrix, dense, numeric_array, row_names
from rgm_sdrl.columns.quantiles import normal_scores
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.flows import TableFlow, fit_flow
from rgm_sdrl.flows.fitting import FittedFlow
from rgm_sdrl.measures import Cost
from rgm_sdrl.measures.names import as_costs
from rgm_sdrl.networks import Flow
from rgm_sdrl.rgm import Maps
from rgm_sdrl.rgm.clouds import gaussian_cloud
from rgm_sdrl.rgm.objective import penalty_weights, tile_size, with_lagrangian
from rgm_sdrl.rgm.terms import Distortion
from rgm_sdrl.rows import ROWS_FOR_A_MEAN, subsample
from rgm_sdrl.sample import imputation
from rgm_sdrl.sample.conditions import read_given, used_places
from rgm_sdrl.sample.given_rows import rows_given, with_pooled_values
from rgm_sdrl.sample.model import Fitted, SamplerModel, Training
from rgm_sdrl.sample.proposals import Proposer
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.declared import read_rules
from rgm_sdrl.sample.rules.kinds import Lookup, Rule
from rgm_sdrl.sample.rules.search import Relations, find_relations
from rgm_sdrl.sample.serial_numbers import with_serial_numbers
from rgm_sdrl.sample.training_range import range_rules
from rgm_sdrl.training.precision import exact_float32
from rgm_sdrl.training.seeds import Seeds

_CELLS_EVALUATED = 100_000
_BRIEF_LENGTH = 0.4


def conditioned_places(sampler: Any, training: Training) -> list[int]:
    return used_places(training.encoding, listed(sampler.condition_on), "condition_on")


def _rules_and_parts(sampler: Any, training: Training, kept_plain: list[int]) -> tuple[list[Rule], Parts]:
    if not isinstance(training.numbers, np.ndarray):
        if listed(sampler.rules):
            raise InputError("rules need a dense table; convert the sparse matrix, or leave them out")
        return [], Parts()
    declared = Relations(*read_rules(listed(sampler.rules), training.facts, row_names(training.data)))
    rules, formulas = find_relations(training.facts, declared, kept_plain)
    return rules, Parts.of(training.facts, formulas)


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


def fit_parts(
    sampler: Any,
    cells: Matrix,
    text: np.ndarray,
    parts: Parts,
    rules: list[Rule],
    first: list[int],
    drawn: list[int] | None = None,
    **options: Any,
) -> FittedFlow:
    """A flow of the `drawn` parts of `cells`, or of all. `text` and `first` are by column."""
    places = {part: place for place, part in enumerate(range(cells.shape[1]) if drawn is None else drawn)}
    after = {
        places[part]: {places[each] for each in earlier if each in places}
        for part, earlier in _prerequisites(parts, rules).items()
        if part in places
    }
    return fit_flow(
        cells if drawn is None else cells[:, drawn],
        text=np.pad(text, (0, cells.shape[1] - len(text)))[list(places)],
        first=[places[part] for place in first for part in parts.of_column(place)],
        after=after,
        sizes=sampler.network if isinstance(sampler.network, Flow) else None,
        optimizer=sampler.optimizer,
        trainer=sampler.trainer,
        **options,
    )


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
    def fit(
        cls,
        sampler: Any,
        training: Training,
        n_components: int | None,
        seeds: Seeds,
        time: int | None = None,
        is_brief: bool = False,
    ) -> Fitted:
        """No formula stands in for the column `time`. A fit `is_brief` if other flows will draw the samples."""
        encoding = training.encoding
        conditions = conditioned_places(sampler, training)
        rules, parts = _rules_and_parts(sampler, training, conditions + listed(time))
        exact, rows = training.split(parts, seeds["blurring"])
        fitted = fit_parts(
            sampler,
            rows,
            encoding.is_text,
            parts,
            rules,
            conditions,
            private=np.pad(encoding.narrowed(training.is_private[None])[0], (0, parts.further)),
            totals_of=exact if isinstance(exact, np.ndarray) and not is_brief else None,
            people=training.people.of_rows,
            random_state=seeds["flow"],
            length=_BRIEF_LENGTH if is_brief else None,
        )
        if isinstance(training.numbers, np.ndarray):
            marginals = dict(enumerate(fitted.flow.columns[: encoding.width]))
            rules += range_rules(parts.as_written(training.ranges), parts, marginals)
        scores = normal_scores(fitted.flow.columns, rows[subsample(rows.shape[0], ROWS_FOR_A_MEAN)])
        cost_x, cost_y = as_costs(sampler.cost, sampler.cost_y)
        gaussian = gaussian_cloud(ROWS_FOR_A_MEAN, rows.shape[1], 0)
        costs = cost_x.fit(torch.from_numpy(gaussian)), cost_y.fit(torch.from_numpy(scores))

        n_components = min(n_components or rows.shape[1], rows.shape[1])
        weights = penalty_weights(sampler)
        model = cls(encoding, n_components, training.ranges, fitted.flow, costs, weights, parts, rules)
        snapshots: dict[int, SamplerModel] = {step: replace(model, flow=f) for step, f in fitted.snapshots.items()}
        return Fitted(model, fitted.history, fitted.steps, snapshots, fitted.choices)

    @property
    def relations(self) -> list[Rule]:
        """The rules, but for those that hold one column to training's range: each flow needs its own."""
        return [rule for rule in self.rules if rule.words or len(rule.columns) > 1]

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

    def sample(self, count: int, seed: int, given: Data = None) -> Data:
        if given is None and not self.rules:
            return self._table(self.parts.join(self.flow.sample(count, seed=seed)), None, seed)
        assert self.ranges is not None
        wanted = read_given(given, count, self.encoding, self.ranges)
        proposer = Proposer(self.flow, self.parts, self.rules, wanted.choices)
        rows = rows_given(proposer, wanted, self.encoding.schema, np.random.default_rng(seed))
        return with_pooled_values(self._table(rows, given, seed), wanted, np.arange(len(rows)))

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
