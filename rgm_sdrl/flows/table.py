"""A fitted flow: the distribution of a table's rows, given a context if it was fitted with one."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.quantiles import Marginal, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows.autoregressive import AutoregressiveFlow
from rgm_sdrl.flows.walk import from_gaussian
from rgm_sdrl.rows import BLOCK_VALUES, blocks

SAMPLES_A_BLOCK = 16_384


def _part(rows: Tensor | None, block: slice) -> Tensor | None:
    return None if rows is None else rows[block]


@dataclass(eq=False)
class TableFlow:
    """A transform of each column to normal scores, and then an autoregressive flow to N(0, I).

    Rows `y` are `[rows, columns]`, with one number a cell and NaN for a missing value. A `context` is
    `[rows, context width]`, or one row for all. It computes in float64, so that batching leaves no trace in a row.
    """

    columns: list[Marginal]
    network: AutoregressiveFlow
    #: `[2, context width]`: the mean and the scale by which the context is standardized.
    context_moments: np.ndarray | None = None
    #: In the flow's order, from `totals.py`. They move the samples alone: the density stays the likeliest.
    tilts: np.ndarray | None = None

    @property
    def width(self) -> int:
        return len(self.columns)

    def standardized(self, context: np.ndarray | None, rows: int) -> Tensor | None:
        """The context as the network takes it, with a row for each of `rows`."""
        if self.context_moments is None:
            if context is not None:
                raise InputError("this flow was fitted without a context, and so takes none")
            return None
        mean, scale = self.context_moments
        if context is None or np.shape(context) not in ((len(mean),), (1, len(mean)), (rows, len(mean))):
            raise InputError(f"this flow needs a context of {len(mean)} columns: one row, or one for each of {rows}")
        if not np.isfinite(context).all():
            raise InputError("the context has NaN or inf; drop or fill such rows")
        return torch.from_numpy((context - mean) / scale).expand(rows, -1)

    def in_float64(self, tilted: bool = False) -> AutoregressiveFlow:
        network = copy.deepcopy(self.network).double().requires_grad_(False)
        if tilted and self.tilts is not None:
            network.tilts.copy_(torch.from_numpy(self.tilts))
        return network

    def for_drawing(self) -> AutoregressiveFlow:
        """Scores in float64, but the layers in float32, which is twice as fast. Draws need no exact inverse."""
        network = self.in_float64(tilted=True)
        for weight in network.parameters():
            weight.data = weight.data.float()
        return network

    def scores_to_gaussian(
        self, scores: np.ndarray, context: np.ndarray | None = None, rotate: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The image of normal scores, and the log of each row's density over that of independent columns."""
        network = self.in_float64()
        given = self.standardized(context, len(scores))
        gaussian = np.empty(scores.shape)
        log_ratios = np.empty(len(scores))
        for rows in network.passes(len(scores)):
            points, ratios = network.to_gaussian(torch.from_numpy(scores[rows]).double(), _part(given, rows))
            gaussian[rows] = network.rotated(points).numpy() if rotate else points.numpy()
            log_ratios[rows] = ratios.numpy()
        return gaussian, log_ratios

    def scores_from_gaussian(
        self, gaussian: np.ndarray, context: np.ndarray | None = None, tilted: bool = False
    ) -> np.ndarray:
        """`gaussian` may hold only the leading coordinates: the others are then zero."""
        network = self.in_float64(tilted)
        given = self.standardized(context, len(gaussian))
        padded = np.pad(gaussian.astype(float), ((0, 0), (0, self.width - gaussian.shape[1])))
        points = network.unrotated(torch.from_numpy(padded))
        parts = [
            from_gaussian(network, points[rows], _part(given, rows)) for rows in blocks(len(points), SAMPLES_A_BLOCK)
        ]
        return torch.cat(parts).numpy()

    def _map_rows(self, y: Matrix, context: np.ndarray | None, coordinates: int) -> tuple[np.ndarray, np.ndarray]:
        """`scores_to_gaussian` of the rows, block by block, since they may be sparse."""
        gaussian = np.empty((y.shape[0], coordinates))
        log_ratios = np.empty(y.shape[0])
        one_each = context is not None and np.ndim(context) == 2 and len(context) == y.shape[0]
        for rows in blocks(y.shape[0], BLOCK_VALUES // self.width + 1):
            own_context = context[rows] if context is not None and one_each else context
            points, log_ratios[rows] = self.scores_to_gaussian(normal_scores(self.columns, y[rows]), own_context)
            gaussian[rows] = points[:, :coordinates]
        return gaussian, log_ratios

    def to_gaussian(self, y: Matrix, context: np.ndarray | None = None, coordinates: int | None = None) -> np.ndarray:
        """The rows' points in N(0, I), or the leading `coordinates` of those."""
        return self._map_rows(y, context, coordinates or self.width)[0]

    def from_gaussian(
        self, gaussian: np.ndarray, context: np.ndarray | None = None, tilted: bool = False
    ) -> np.ndarray:
        """The inverse of `to_gaussian`, unless it is `tilted`."""
        scores = self.scores_from_gaussian(gaussian, context, tilted)
        return np.column_stack([column.cells(values) for column, values in zip(self.columns, scores.T)])

    def log_prob(self, y: Matrix, context: np.ndarray | None = None) -> np.ndarray:
        """log p(y | context), in y's own units: a probability in levels and spikes, and a density elsewhere."""
        total = self._map_rows(y, context, coordinates=0)[1]
        by_column = y if isinstance(y, np.ndarray) else y.tocsc()
        for place, column in enumerate(self.columns):
            total += column.log_marginal(dense(by_column[:, [place]])[:, 0].astype(float))
        return total

    def sample(self, n: int, context: np.ndarray | None = None, seed: int | None = None) -> np.ndarray:
        """`n` rows from p(y | context)."""
        return self.from_gaussian(np.random.default_rng(seed).standard_normal((n, self.width)), context, tilted=True)
