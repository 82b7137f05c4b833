"""A fitted flow between the Gaussian and a table's rows, which are one number a cell."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.intervals import Intervals, normal_scores
from rgm_sdrl.networks.flow import TriangularFlow
from rgm_sdrl.rgm.flow_fitting import passes
from rgm_sdrl.rows import blocks


@dataclass
class FlowRows:
    """A fitted flow at work on a table's numbers, in float64, so that batching leaves no trace in a row."""

    flow: TriangularFlow
    columns: list[Intervals]

    def __post_init__(self) -> None:
        self.flow = copy.deepcopy(self.flow).double().requires_grad_(False)

    def _each_pass(self, matrix: Matrix) -> Iterator[torch.Tensor]:
        for rows in blocks(matrix.shape[0], 4_000_000 // len(self.columns) + 1):
            scores = torch.from_numpy(normal_scores(self.columns, matrix[rows]))
            yield from (scores[None, part] for part in passes(len(scores), self.flow))

    def embed(self, matrix: Matrix) -> np.ndarray:
        return np.concatenate([self.flow(scores)[0].numpy().copy() for scores in self._each_pass(matrix)])

    def log_likelihood(self, matrix: Matrix) -> np.ndarray:
        gains = np.concatenate([self.flow.with_density(scores)[1][0].numpy() for scores in self._each_pass(matrix)])
        columns = matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()
        return gains + sum(
            c.log_marginal(dense(columns[:, [n]])[:, 0].astype(float)) for n, c in enumerate(self.columns)
        )

    def cells(self, scores: np.ndarray) -> np.ndarray:
        return np.column_stack([column.cells(values) for column, values in zip(self.columns, scores.T)])

    def generate(self, gaussian: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
        """From the Gaussian's leading coordinates. `given` holds the cells of the flow's first columns."""
        points = torch.nn.functional.pad(torch.from_numpy(gaussian), (0, len(self.columns) - gaussian.shape[1]))
        points = self.flow.unrotated(points)
        first = self.flow.order[: 0 if given is None else given.shape[1]].tolist()
        known = None if given is None else torch.from_numpy(normal_scores([self.columns[n] for n in first], given))
        parts = (
            self.flow.generate(points[rows], None if known is None else known[rows])
            for rows in blocks(len(points), 4096)
        )
        matrix = self.cells(torch.cat(list(parts)).numpy())
        if given is not None:
            matrix[:, first] = given
        return matrix
