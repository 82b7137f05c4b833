"""The sampler's default model: a normalizing flow, fitted by maximum likelihood."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from rgm_sdrl.columns.arrays import Data, Matrix, dense, numeric_array
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.quantiles import normal_scores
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
from rgm_sdrl.sample.conditions import column_places, given_cells
from rgm_sdrl.sample.model import Fitted, SamplerModel
from rgm_sdrl.training.precision import exact_float32
from rgm_sdrl.training.seeds import Seeds

_CELLS_EVALUATED = 100_000
_ROWS_FOR_COSTS = 1000


@dataclass
class NormalScoreMaps:
    """The flow between the leading coordinates of the Gaussian and the rows' normal scores."""

    flow: TableFlow
    n_components: int

    def transform(self, gaussian: Data) -> np.ndarray:
        return self.flow.scores_from_gaussian(dense(numeric_array(gaussian, "X")))

    def inverse_transform(self, scores: Data) -> np.ndarray:
        return self.flow.scores_to_gaussian(dense(numeric_array(scores, "Y")))[0][:, : self.n_components]


@dataclass(eq=False)
class FlowModel(SamplerModel):
    flow: TableFlow
    #: The columns that `sample` can be given, by their places in the table.
    conditions: list[int]
    #: They play no part in the fit: `evaluate` reports RGM's terms under them.
    costs: tuple[Cost, Cost]
    weights: tuple[float, ...]
    name: ClassVar[str] = "flow"

    @classmethod
    def fit(cls, sampler: Any, encoding: Encoding, numbers: Matrix, n_components: int, seeds: Seeds) -> Fitted:
        conditions = column_places(encoding, listed(sampler.condition_on), "condition_on")
        first = conditions if encoding.used is None else _places_among_used(encoding, conditions)
        rows = encoding.narrowed(numbers)
        fitted = fit_flow(
            rows,
            text=encoding.is_text,
            first=first,
            sizes=sampler.network if isinstance(sampler.network, Flow) else None,
            optimizer=sampler.optimizer,
            trainer=sampler.trainer,
            random_state=seeds["flow"],
        )
        scores = normal_scores(fitted.flow.columns, rows[subsample(rows.shape[0], _ROWS_FOR_COSTS)])
        cost_x, cost_y = as_costs(sampler.cost, sampler.cost_y)
        gaussian = gaussian_cloud(_ROWS_FOR_COSTS, rows.shape[1], 0)
        costs = cost_x.fit(torch.from_numpy(gaussian)), cost_y.fit(torch.from_numpy(scores))

        n_components = min(n_components, rows.shape[1])
        model = cls(encoding, n_components, fitted.flow, conditions, costs, penalty_weights(sampler))
        snapshots: dict[int, SamplerModel] = {step: replace(model, flow=f) for step, f in fitted.snapshots.items()}
        return Fitted(model, fitted.history, fitted.steps, snapshots)

    @property
    def maps(self) -> NormalScoreMaps:
        return NormalScoreMaps(self.flow, self.n_components)

    def _table(self, rows: np.ndarray, like: Data) -> Data:
        return self.encoding.schema.table(self.encoding.widened(rows), like, typed=True)

    def transform(self, numbers: Matrix) -> np.ndarray:
        return self.flow.to_gaussian(self.encoding.narrowed(numbers), coordinates=self.n_components)

    def inverse_transform(self, Z: Data) -> Data:
        points = dense(numeric_array(Z, "Z")).astype(float)
        if points.shape[1] > self.flow.width or np.isnan(points).any():
            raise InputError(f"Z must have at most {self.flow.width} columns, and no NaN")
        return self._table(self.flow.from_gaussian(points), Z)

    def sample(self, count: int, seed: int, given: Data = None) -> Data:
        if given is None:
            return self._table(self.flow.sample(count, seed=seed), None)
        first_columns = [self.flow.columns[place] for place in self.flow.network.order[: len(self.conditions)]]
        known = given_cells(given, count, self.encoding, self.conditions, first_columns)
        return self._table(self.flow.sample(len(known), seed=seed, known=known), given)

    def log_likelihood(self, numbers: Matrix) -> np.ndarray:
        return self.flow.log_prob(self.encoding.narrowed(numbers))

    @property
    def most_evaluated_rows(self) -> float:
        return _CELLS_EVALUATED // self.flow.width + 2

    def _both_sides(self, numbers: Matrix) -> tuple[torch.Tensor, torch.Tensor, np.ndarray]:
        """The rows in the Gaussian's space and as normal scores, and their log density over independent columns'."""
        scores = normal_scores(self.flow.columns, self.encoding.narrowed(numbers), np.random.default_rng(0))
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


def _places_among_used(encoding: Encoding, places: list[int]) -> list[int]:
    assert encoding.used is not None
    for place in np.setdiff1d(places, encoding.used).tolist():
        raise InputError(f"condition_on names {encoding.schema.label(place)!r}, which is empty; leave it out")
    return np.searchsorted(encoding.used, places).tolist()
