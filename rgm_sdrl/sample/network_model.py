"""The paper's sampler: RGM's two networks between a Gaussian, as X, and the rows, as Y."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from rgm_sdrl.align.aligner import RGMAligner
from rgm_sdrl.align.initializers import start_of
from rgm_sdrl.columns.arrays import Data, Matrix
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import InputError
from rgm_sdrl.measures.names import as_costs
from rgm_sdrl.rgm import Problem
from rgm_sdrl.rgm.clouds import Cloud, fit_cloud, gaussian_cloud
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.training import Setup, train_maps
from rgm_sdrl.rows import BLOCK_VALUES, MAX_DENSE_VALUES, blocks, subsample
from rgm_sdrl.sample.model import Fitted, SamplerModel, Training
from rgm_sdrl.sample.serial_numbers import with_serial_numbers
from rgm_sdrl.training.batches import as_table
from rgm_sdrl.training.seeds import Seeds

_STEPS = 3000
_BATCH_SIZE = 256
# Gaussian points cost nothing, so even a small table is matched against this many.
_FEWEST_GAUSSIAN_ROWS = 20_000


def _aligner_for(sampler: Any) -> RGMAligner:
    """One with the sampler's options."""
    options = {name: getattr(sampler, name) for name in RGMAligner().get_params() if hasattr(sampler, name)}
    options["discrepancy"] = sampler.discrepancy or "energy"
    options["scale"] = sampler.scale is True
    return RGMAligner(**options)


@dataclass(eq=False)
class NetworkModel(SamplerModel):
    aligner: RGMAligner
    #: Of the Gaussian points that it was trained on.
    gaussian_seed: int
    name: ClassVar[str] = "networks"

    @classmethod
    def fit(cls, sampler: Any, training: Training, n_components: int | None, seeds: Seeds) -> Fitted:
        encoding = training.encoding
        numbers = training.without_extremes
        n_components = n_components or encoding.width
        aligner = _aligner_for(sampler)
        setup = Setup.of(aligner, start_of(aligner), loss_decides=True, batch_size=_BATCH_SIZE, steps=_STEPS)

        # Standardized rows are shrunk to a mean squared norm of 1, as the aligner's clouds are.
        norm = np.count_nonzero(encoding.scale) ** 0.5 if aligner.scale else 1.0
        encoding_y = Encoding.dividing(encoding.shape[0], norm)
        y = Cloud(as_table(replace(encoding, scale=encoding.scale * norm).rows(numbers)))
        gaussian = gaussian_cloud(max(len(y), _FEWEST_GAUSSIAN_ROWS), n_components, seeds["gaussian"])
        encoding_x, x = fit_cloud(gaussian, "X", aligner.scale)

        problem = Problem(x, y, as_costs(aligner.cost, aligner.cost_y), seed=seeds["landmarks"])
        candidates = train_maps(problem, Objective.of(aligner, problem), setup, seeds, rows=len(y))
        aligner.keep(candidates, candidates.lowest_loss, encoding_x, encoding_y)

        ranges = training.ranges if training.is_private.any() else None
        model = cls(encoding, n_components, ranges, aligner, seeds["gaussian"])
        snapshots: dict[int, SamplerModel] = {step: replace(model, aligner=a) for step, a in aligner.snapshots_.items()}
        return Fitted(model, aligner.history_, aligner.n_steps_, snapshots, {})

    def transform(self, numbers: Matrix) -> np.ndarray:
        rows = self.encoding.rows(numbers, float)
        parts = blocks(len(rows), BLOCK_VALUES // rows.shape[1] + 1)
        return np.concatenate([self.aligner.inverse_transform(rows[part]) for part in parts])

    def _table(self, Z: Data, seed: int) -> Data:
        rows = self.encoding.decoded_numbers(self.aligner.transform(Z))
        if self.ranges is not None:  # or a whole number could hit the extreme that training hid
            rows = rows.clip(*self.ranges)
        schema = self.encoding.schema
        rows = with_serial_numbers(self.encoding.widened(rows), schema, seed)
        return schema.table(rows, Z, typed=not self.encoding.complete)

    def inverse_transform(self, Z: Data) -> Data:
        return self._table(Z, seed=0)

    def sample(self, count: int, seed: int, given: Data = None) -> Data:
        if given is not None:
            raise InputError("the two networks cannot be given any column; fit with model=flow")
        return self._table(gaussian_cloud(count, self.n_components, seed), seed)

    @property
    def most_evaluated_rows(self) -> float:
        return self.aligner.objective_.discrepancy.max_rows

    def evaluate(self, numbers: Matrix, rows: int) -> dict[str, float]:
        dense_rows = subsample(numbers.shape[0], MAX_DENSE_VALUES // self.encoding.shape[0], seed=2)
        y = self.encoding.rows(numbers[dense_rows])[:]
        return self.aligner.evaluate(gaussian_cloud(len(y), self.n_components, self.gaussian_seed), y, max_rows=rows)

    def paired_costs(self, numbers: Matrix) -> tuple[np.ndarray, np.ndarray]:
        x = self.aligner.encoding_x_.encode(self.transform(numbers))
        y = self.aligner.encoding_y_.encode(self.encoding.rows(numbers)[:])
        objective = self.aligner.objective_
        return objective.cost_x(torch.from_numpy(x)).numpy(), objective.cost_y(torch.from_numpy(y)).numpy()
