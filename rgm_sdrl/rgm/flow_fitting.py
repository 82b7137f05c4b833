"""Fits the sampler's flow: RGM's terms and the one loop, in rounds that double until held-out rows gain no more."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.covariance import ledoit_wolf
from torch import Tensor

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.holdout import hold_out, row_groups
from rgm_sdrl.columns.intervals import Intervals, cell_intervals, normal_scores
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.networks.flow import MOST_LINEAR_COLUMNS, Flow, TriangularFlow, normal_quantile
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.terms import Maps
from rgm_sdrl.rows import MAX_DENSE_VALUES, LazyRows, blocks, subsample
from rgm_sdrl.training.batches import Noise, Rows, as_table, combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Optimizer, OptimizerSpec
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Trainer

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 2000
# Another round follows one that gained this many nats a row and column.
_WORTHWHILE, _MOST_ROUNDS = 0.01, 4


class FlowLearner(Learner):
    def __init__(self, flow: TriangularFlow, objective: Objective, optimizer: OptimizerSpec) -> None:
        super().__init__({"flow": flow}, {"flow": Optimizer(optimizer, [flow])})
        self.flow = flow
        self.objective = objective
        self.static = False

    def step(self, batch: Batch) -> dict[str, Tensor]:
        starts, widths = batch["intervals"].unbind(2)
        scores = normal_quantile(torch.addcmul(starts, widths, batch["within"]))
        maps = Maps(lambda x: self.flow.generate(x[0])[None], self.flow, {"y": scores})
        values, loss = self.objective.for_training(maps)
        self.optimizers["flow"].descend(loss)
        return values


def correlation(scores: np.ndarray) -> np.ndarray:
    """The scores' covariance, shrunk where the rows are few for the columns."""
    few = len(scores) < 10 * scores.shape[1]
    return (ledoit_wolf(scores)[0] if few else scores.T @ scores / len(scores)) + 1e-4 * np.eye(scores.shape[1])


def _started(spec: Flow, columns: list[Intervals], order: list[int], matrix: Matrix, seed: int) -> TriangularFlow:
    """A flow that knows the levels' shares, and each numeric column's regression on the earlier ones."""
    levels, width = [columns[n].levels for n in order], len(order)
    if spec.embedding is None and width <= 40 and matrix.shape[0] < 8000:  # too few rows for the full size
        spec = replace(spec, embedding=48, hidden=spec.hidden or 32)
    with seeded(seed):
        flow = TriangularFlow(replace(spec, levels=tuple(levels)), (width,), (width,), 1).float()
    flow.order.copy_(torch.tensor(order))
    for edges, column in zip(flow.edges, (columns[n] for n in order if columns[n].levels)):
        edges[: column.levels] = torch.from_numpy(column.edges[: column.levels])
    if width <= MOST_LINEAR_COLUMNS:
        scores = normal_scores(columns, matrix, np.random.default_rng(seed))[:, order]
        scores[:, flow.chosen] = normal_scores(columns, matrix)[:, order][:, flow.chosen]
        root = np.linalg.cholesky(correlation(scores))
        flow.regression.copy_(torch.from_numpy(np.tril(-root.diagonal()[:, None] * np.linalg.inv(root), -1)))
        flow.log_spread.copy_(torch.from_numpy(np.log(root.diagonal())))
    return flow


def passes(rows: int, flow: TriangularFlow) -> list[slice]:
    """Blocks of rows whose embeddings fit in little memory."""
    return blocks(rows, 4_000_000 // (len(flow.levels) * max(flow.head.shape[1], flow.edges.shape[1], 40)) + 1)


@torch.no_grad()
def turn(flow: TriangularFlow, scores: np.ndarray) -> None:
    """Rotate the Gaussian, which is free, so that its leading coordinates say most about the rows."""
    if len(flow.rotation):
        rows = torch.from_numpy(scores).to(flow.rotation)
        images = torch.cat([flow.with_density(rows[None, part])[0][0] for part in passes(len(rows), flow)])
        flow.rotation.copy_(torch.linalg.svd((images.T @ rows).cpu())[0])


def fit_flow(
    spec: Flow,
    columns: list[Intervals],
    order: list[int],
    matrix: Matrix,
    objective: Objective,
    optimizer: OptimizerSpec,
    trainer: Trainer,
    seeds: Seeds,
) -> tuple[FlowLearner, History]:
    """The learner ends at its best step. A length in `trainer` makes it one round."""
    rng = np.random.default_rng(seeds["split"])
    width = len(columns)
    categories = [dense(matrix[:, [place]])[:, 0] for place, column in enumerate(columns) if column.text]
    split = hold_out(row_groups(matrix), _HELD_OUT_SHARE, seeds["split"], at_most=_MOST_HELD_OUT, categories=categories)
    kept, held = split or [np.arange(matrix.shape[0])] * 2
    training = matrix[kept]
    judged = matrix[rng.permutation(held)[: min(_MOST_HELD_OUT, 500_000 // width)]]
    rows, device = training.shape[0], trainer.torch_device()
    flow = _started(
        spec, columns, order, training[subsample(rows, min(20_000, 10_000_000 // width))], seeds["networks"]
    )
    flow.to(device)
    scores = torch.from_numpy(normal_scores(columns, judged, rng)).float().to(device)

    def judge() -> Tensor:
        return -torch.cat([flow.with_density(scores[None, part])[1] for part in passes(len(scores), flow)], 1).mean(1)

    lazy = LazyRows(lambda some: cell_intervals(columns, training[some], np.float32), np.arange(rows), (2, width))
    small = isinstance(matrix, np.ndarray) or rows * width <= MAX_DENSE_VALUES // 10
    table = {"intervals": as_table(lazy[:] if small else lazy, device)}
    longest = 420 + 600 * np.mean([not column.levels for column in columns])  # splines take longer than levels
    plan = trainer.planned(rows, int(np.clip(rows // 4, 100, longest)), batch_size=256 if width <= 200 else 64)
    history = History()
    for number in range(_MOST_ROUNDS if trainer.steps is None and trainer.epochs is None else 1):
        name, steps = f"round{number + 1}", plan.steps * 2**number
        source = Rows(table, [rows], plan.batch_size, seeds[name])
        within = Noise(
            "within",
            lambda rng, shape: rng.uniform(0.001, 0.999, shape),
            (1, source.batch_size, width),
            seeds[f"{name} noise"],
            device,
        )
        learner, stopping = (
            FlowLearner(flow, objective, optimizer),
            EarlyStopping(flow, judge, steps, every=steps // 10),
        )
        stopping.review(0)
        before = stopping.losses.item()
        history.extend(
            train(
                learner, combined(source, within), replace(plan, steps=steps, stage=name), seeds["training"], stopping
            )
        )
        flow.copy_replica(0, stopping.best, 0)
        # More steps help only while held-out rows fare almost as well as the others.
        gap = stopping.losses.item() - history.frame(0)["joint"].tail(10).mean()
        if before - stopping.losses.item() < _WORTHWHILE * width or gap > 2 * _WORTHWHILE * width:
            break
        optimizer = replace(optimizer, lr=0.7 * (optimizer.lr or 0))
    return learner, history
