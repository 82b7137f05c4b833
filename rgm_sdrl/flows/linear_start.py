"""A flow's first weights, from which it is a Gaussian copula; and its last rotation."""

import numpy as np
import torch
from sklearn.covariance import ledoit_wolf
from torch import Tensor

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.quantiles import Marginal, QuantileTransform, normal_scores
from rgm_sdrl.flows.autoregressive import AutoregressiveFlow
from rgm_sdrl.flows.missing import split_missing
from rgm_sdrl.validation.ridge import ridge

# With fewer rows than this for each column, the covariance is shrunk.
_ENOUGH_ROWS_A_COLUMN = 10
_JITTER = 1e-4
_MOST_RIDGE_ROWS = 1500
_MOST_RIDGE_COLUMNS = 128
# They reach lower than the usual ones, since the neighbouring bands of a spectrum are all but collinear.
_PENALTIES = np.logspace(-10, 2, 25)
# Training computes in float32, whose rounding must stay small beside a residual.
LEAST_SPREAD = 2e-5


def covariance(scores: np.ndarray) -> np.ndarray:
    """Of columns that are centred already. It is positive definite, however few the rows."""
    rows, width = scores.shape
    estimate = ledoit_wolf(scores)[0] if rows < _ENOUGH_ROWS_A_COLUMN * width else scores.T @ scores / rows
    return estimate + _JITTER * np.eye(width)


def is_small(people: int, width: int) -> bool:
    """Whether each column gets a ridge regression of its own."""
    return people <= _MOST_RIDGE_ROWS and width <= _MOST_RIDGE_COLUMNS


def regressions(scores: np.ndarray, people: np.ndarray | None = None, start: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Of each column from `start` on those before it: `[those columns, all]` coefficients, and the residual spreads."""
    rows, width = scores.shape
    if not is_small(rows if people is None else len(np.unique(people)), width):
        # The inverse of a Cholesky factor holds them all.
        root = np.linalg.cholesky(covariance(scores))
        return np.tril(-root.diagonal()[:, None] * np.linalg.inv(root), -1)[start:], root.diagonal()[start:]
    coefficients = np.zeros((width, width))
    spreads = np.zeros(width)
    for place in range(start, width):
        y = scores[:, [place]]
        fitted = ridge(scores[:, :place], y, people, _PENALTIES)
        coefficients[place, :place] = fitted.coefficients[:, 0]
        spreads[place] = max(np.sqrt(np.mean((y - fitted.held_out) ** 2)), LEAST_SPREAD)
    return coefficients[start:], spreads[start:]


def seen_scores(columns: list[Marginal], y: Matrix, seed: int) -> np.ndarray:
    """As later columns see them: a level at the middle of its interval, and a missing number at 0."""
    scores = normal_scores(columns, y, np.random.default_rng(seed))
    discrete = [place for place, column in enumerate(columns) if column.levels]
    scores[:, discrete] = normal_scores(columns, y)[:, discrete]
    for place, column in enumerate(columns):
        if column.missing_share and not column.levels:
            share = torch.tensor(column.missing_share)
            scores[:, place] = split_missing(torch.from_numpy(scores[:, place]), share)[1].numpy()
    return scores


def set_linear_start(
    flow: AutoregressiveFlow,
    columns: list[Marginal],
    order: list[int],
    y: Matrix,
    context: Tensor | None,
    people: np.ndarray | None,
    seed: int,
) -> None:
    """Give the flow its order, its levels' shares, and each column's regression on the context and the earlier ones."""
    flow.order.copy_(torch.tensor(order))
    discrete_columns = [columns[place] for place in order if columns[place].levels]
    for edges, column in zip(flow.edges, discrete_columns):
        assert isinstance(column, QuantileTransform)
        edges[: column.levels] = torch.from_numpy(column.edges[: column.levels])
    for slot, place in enumerate(flow.incomplete):
        flow.missing.shares[slot] = columns[order[place]].missing_share
    if not len(flow.regression):
        return

    scores = seen_scores(columns, y, seed)[:, order]
    if context is not None:
        scores = np.hstack([context.numpy(), scores])
    start = flow.context_width
    coefficients, spreads = (torch.tensor(part) for part in regressions(scores, people, start))
    flow.regression.copy_(coefficients[:, start:])
    flow.log_spread.copy_(spreads.log())
    if context is not None:
        flow.context_regression.copy_(coefficients[:, :start])


@torch.no_grad()
def set_rotation(flow: AutoregressiveFlow, scores: Tensor, context: Tensor | None) -> None:
    """Turn the Gaussian, which leaves the density as it is, so that its leading coordinates say most about the rows."""
    if not len(flow.rotation):
        return
    images = [
        flow.to_gaussian(scores[rows], None if context is None else context[rows])[0]
        for rows in flow.passes(len(scores))
    ]
    cross_covariance = torch.cat(images).T @ scores
    flow.rotation.copy_(torch.linalg.svd(cross_covariance.cpu())[0])
