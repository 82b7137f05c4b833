"""A flow's first weights, from which it is a Gaussian copula; and its last rotation."""

import numpy as np
import torch
from sklearn.covariance import ledoit_wolf
from torch import Tensor

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.quantiles import QuantileTransform, normal_scores
from rgm_sdrl.flows.autoregressive import AutoregressiveFlow

# With fewer rows than this for each column, the covariance is shrunk.
_ENOUGH_ROWS_A_COLUMN = 10
_JITTER = 1e-4


def covariance(scores: np.ndarray) -> np.ndarray:
    """Of columns that are centred already. It is positive definite, however few the rows."""
    rows, width = scores.shape
    estimate = ledoit_wolf(scores)[0] if rows < _ENOUGH_ROWS_A_COLUMN * width else scores.T @ scores / rows
    return estimate + _JITTER * np.eye(width)


def set_linear_start(
    flow: AutoregressiveFlow,
    columns: list[QuantileTransform],
    order: list[int],
    y: Matrix,
    context: Tensor | None,
    seed: int,
) -> None:
    """Give the flow its order, its levels' shares, and each column's regression on the context and the earlier ones."""
    flow.order.copy_(torch.tensor(order))
    discrete_columns = [columns[place] for place in order if columns[place].levels]
    for edges, column in zip(flow.edges, discrete_columns):
        edges[: column.levels] = torch.from_numpy(column.edges[: column.levels])
    for slot, place in enumerate(flow.incomplete):
        flow.missing.shares[slot] = columns[order[place]].missing_share
    if not len(flow.regression):
        return

    scores = normal_scores(columns, y, np.random.default_rng(seed))[:, order]
    # The flow sees a discrete column at the middle of each level's interval.
    discrete = flow.discrete.tolist()
    scores[:, discrete] = normal_scores(columns, y)[:, order][:, discrete]
    if flow.incomplete:
        scores[:, flow.incomplete] = flow.missing.split(torch.from_numpy(scores[:, flow.incomplete].T))[1].T.numpy()
    if context is not None:
        scores = np.hstack([context.numpy(), scores])

    # The inverse of a Cholesky factor holds the regression of each variable on those before it.
    root = np.linalg.cholesky(covariance(scores))
    spreads = root.diagonal()
    start = flow.context_width
    coefficients = torch.from_numpy(np.tril(-spreads[:, None] * np.linalg.inv(root), -1)[start:])
    flow.regression.copy_(coefficients[:, start:])
    flow.log_spread.copy_(torch.from_numpy(np.log(spreads[start:])))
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
