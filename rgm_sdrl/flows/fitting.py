"""Fits a flow by maximum likelihood, in rounds that double in length until held-out rows gain no more."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.quantiles import Marginal, cell_intervals, fit_quantile_transforms, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.base import at_snapshots
from rgm_sdrl.flows.autoregressive import AutoregressiveFlow, FlowArchitecture
from rgm_sdrl.flows.gaussian import normal_quantile
from rgm_sdrl.flows.linear_start import set_linear_start, set_rotation
from rgm_sdrl.flows.smoothing import smoothed_if_likelier
from rgm_sdrl.flows.table import TableFlow
from rgm_sdrl.flows.totals import heavy_means, tilts_for
from rgm_sdrl.networks import Flow
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.rows import MAX_DENSE_VALUES, LazyRows, subsample, take
from rgm_sdrl.training.batches import Noise, Rows, RowSource, Source, as_table, combined
from rgm_sdrl.training.context import fitting
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam, AdamW, Optimizer, OptimizerLike, OptimizerSpec, as_optimizer
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Plan, Trainer, as_trainer
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice
from rgm_sdrl.validation.copies import row_codes
from rgm_sdrl.validation.splits import HELD_OUT_SHARE, MOST_HELD_OUT, split

LOSS = "negative_log_likelihood"

# The most rows and the most cells that are looked at: for the held-out loss, the linear start and the rotation.
_HELD_OUT_LIMITS = (MOST_HELD_OUT, 500_000)
_REGRESSION_LIMITS = (20_000, 10_000_000)
_ROTATION_LIMITS = (5000, 4_000_000)

# A narrow table with few rows gets a smaller network.
_NARROW_COLUMNS = 40
_FEW_ROWS = 8000
_SMALL_EMBEDDING = 48
_SMALL_HIDDEN = 32

_RATE = 8e-3
_DROPOUT = 0.1
# The weight decay is 1 at this many rows, and goes with their inverse square, within these limits.
_ROWS_AT_UNIT_DECAY = 3700
_DECAY_LIMITS = (0.1, 5)

# The first round has a step for this many rows. Where rows are many, the network is larger, and a step costs more;
# levels, which are learnt sooner than splines, then get fewer steps.
_ROWS_PER_STEP = 4
_FEWEST_STEPS = 100
_MOST_STEPS = 1020
_MOST_STEPS_FOR_LEVELS = 600
_WIDE_COLUMNS = 200
_VALIDATIONS_PER_ROUND = 10
# Another round, at a lower rate, follows one that gained this many nats a cell.
_WORTHWHILE_GAIN = 0.01
_MOST_ROUNDS = 4
_RATE_FACTOR = 0.7
# The last stage: its length as a share of the first round's, and its rate as a share of the last round's.
_SETTLING_SHARE = 0.1
_SETTLING_RATE_FACTOR = 0.2


@dataclass
class FittedFlow:
    flow: TableFlow
    #: The loss step by step, less that of independent columns.
    history: pd.DataFrame
    steps: int
    #: The flow as it was at the trainer's snapshots.
    snapshots: dict[int, TableFlow]
    choices: dict[str, Choice]


class _FlowLearner(Learner):
    def __init__(self, flow: AutoregressiveFlow, optimizer: OptimizerSpec) -> None:
        super().__init__({"flow": flow}, {"flow": Optimizer(optimizer, [flow])})
        self.flow = flow

    def step(self, batch: Batch) -> dict[str, Tensor]:
        # Each cell is a fresh random point of its value's interval, which makes every column continuous.
        starts, widths = batch["intervals"][0].unbind(1)
        scores = normal_quantile(torch.addcmul(starts, widths, batch["position"][0]))
        context = batch["context"][0] if "context" in batch else None
        loss = -self.flow.log_ratios(scores, context, batch["dropout"][0]).mean(0, keepdim=True)
        self.optimizers["flow"].descend(loss)
        return {LOSS: loss}


@dataclass
class _Rows:
    """Rows of the table, with their standardized context."""

    y: Matrix
    context: Tensor | None
    people: np.ndarray | None

    def __len__(self) -> int:
        return self.y.shape[0]

    def part(self, rows: np.ndarray) -> "_Rows":
        return _Rows(self.y[rows], take(self.context, rows), take(self.people, rows))

    def at_most(self, rows: int, cells: int) -> "_Rows":
        return self.part(subsample(len(self), min(rows, cells // self.y.shape[1])))

    def on_device(self, columns: list[Marginal], seed: int, device: torch.device) -> tuple[Tensor, Tensor | None]:
        """Normal scores, and the context."""
        scores = torch.from_numpy(normal_scores(columns, self.y, np.random.default_rng(seed))).float()
        return scores.to(device), None if self.context is None else self.context.float().to(device)

    def tables(self, columns: list[Marginal], device: torch.device) -> dict[str, RowSource]:
        """What batches are drawn from. The intervals of large sparse data are made a batch at a time."""
        intervals = LazyRows(
            lambda rows: cell_intervals(columns, self.y[rows], np.float32), np.arange(len(self)), (2, len(columns))
        )
        is_small = isinstance(self.y, np.ndarray) or len(self) * len(columns) <= MAX_DENSE_VALUES // 10
        tables = {"intervals": as_table(intervals[:] if is_small else intervals, device)}
        if self.context is not None:
            tables["context"] = self.context.float().to(device)
        return tables


def _column_order(columns: list[Marginal], first: Sequence[int], after: Mapping[int, Collection[int]]) -> list[int]:
    """Text comes before other discrete columns, and those before continuous ones, which depend on them smoothly."""
    others = set(range(len(columns))) - set(first)
    wanted = sorted(others, key=lambda place: (not columns[place].text, not columns[place].levels, place))
    order = dict.fromkeys(first)
    waiting: list[int] = []
    for place in wanted:
        waiting.append(place)
        while ready := [each for each in waiting if all(earlier in order for earlier in after.get(each, ()))]:
            order |= dict.fromkeys(ready)
            waiting = [each for each in waiting if each not in order]
    return list(order)


def _architecture(sizes: Flow, in_order: list[Marginal], rows: int, context_width: int) -> FlowArchitecture:
    if sizes.embedding is None and len(in_order) <= _NARROW_COLUMNS and rows < _FEW_ROWS:
        sizes = replace(sizes, embedding=_SMALL_EMBEDDING, hidden=sizes.hidden or _SMALL_HIDDEN)
    levels = tuple(column.levels for column in in_order)
    incomplete = tuple(place for place, column in enumerate(in_order) if column.missing_share and not column.levels)
    return FlowArchitecture(levels, sizes.embedding, sizes.hidden, sizes.bins, context_width, incomplete)


def _optimizer(optimizer: OptimizerLike, rows: int) -> OptimizerSpec:
    """The default has a weight decay: the fewer the rows, the nearer the flow stays to its linear start."""
    if optimizer in ("adam", Adam()):
        optimizer = AdamW(weight_decay=float(np.clip((_ROWS_AT_UNIT_DECAY / rows) ** 2, *_DECAY_LIMITS)))
    return as_optimizer("optimizer", optimizer, _RATE, "one_cycle")


def _first_round(trainer: Trainer, columns: list[Marginal], rows: int, length: float) -> Plan:
    for_levels = _MOST_STEPS if rows < _FEW_ROWS else _MOST_STEPS_FOR_LEVELS
    most_steps = np.mean([for_levels if column.levels else _MOST_STEPS for column in columns])
    steps = int(length * np.clip(rows // _ROWS_PER_STEP, _FEWEST_STEPS, most_steps))
    return trainer.planned(rows, steps, batch_size=256 if len(columns) <= _WIDE_COLUMNS else 64)


def _split(rows: _Rows, text: np.ndarray, seed: int) -> tuple[_Rows, _Rows]:
    """Training rows and held-out rows. Too small a table is judged on its training rows."""
    sides = split(
        row_codes(rows.y, None if rows.context is None else rows.context.numpy()),
        HELD_OUT_SHARE,
        seed,
        groups=rows.people,
        at_least=int(rows.people is not None),
        at_most=MOST_HELD_OUT,
        categories=[dense(rows.y[:, [place]])[:, 0] for place in np.flatnonzero(text)],
    )
    if sides is None:
        return rows, rows
    return rows.part(sides.training), rows.part(sides.held_out)


def _random_positions(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.uniform(0.001, 0.999, shape)


def _dropout_mask(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return (rng.random(shape, np.float32) >= _DROPOUT) / np.float32(1 - _DROPOUT)


def _judge(
    flow: AutoregressiveFlow,
    columns: list[Marginal],
    rows: _Rows,
    seed: int,
    device: torch.device,
    by_column: bool = False,
) -> Callable[[], Tensor]:
    """Gives the flow's present loss on some of these rows: `[1]`, or `[1, columns]`."""
    of_rows = flow.cell_log_ratios if by_column else flow.log_ratios
    scores, context = rows.at_most(*_HELD_OUT_LIMITS).on_device(columns, seed, device)

    @torch.no_grad()
    def loss() -> Tensor:
        log_ratios = [of_rows(scores[rows], take(context, rows)) for rows in flow.passes(len(scores))]
        return -torch.cat(log_ratios).mean(0, keepdim=True)

    return loss


class _ColumnJudge:
    """Judges each column alone, on held-out people.

    The flow soon learns each person's own columns by heart. In one loss, that would either stop the other columns'
    training or hide behind their gains. So a column that does not beat its start is given up.
    """

    def __init__(self, losses: Callable[[], Tensor]) -> None:
        self.losses = losses
        self.at_start = losses()

    def __call__(self) -> Tensor:
        return torch.minimum(self.losses(), self.at_start).sum(1)

    def has_gained(self) -> Tensor:
        return (self.losses() < self.at_start)[0]


def _train_in_rounds(
    flow: AutoregressiveFlow,
    columns: list[Marginal],
    training: _Rows,
    held_out: _Rows,
    optimizer: OptimizerSpec,
    trainer: Trainer,
    seeds: Seeds,
    length: float | None,
) -> tuple[Learner, History, Choice]:
    """Goes back to the best step, and lets the flow settle there. A length in `trainer` makes it one round."""
    device = trainer.torch_device()
    tables = training.tables(columns, device)
    has_people = training.people is not None and in_use("judging each column alone")
    held_out_loss = _judge(flow, columns, held_out, seeds["held out"], device, by_column=has_people)
    if has_people:
        held_out_loss = _ColumnJudge(held_out_loss)
    training_loss = _judge(flow, columns, training, seeds["held out"], device)

    first_round = _first_round(trainer, columns, len(training), length or 1)
    rounds = _MOST_ROUNDS if (trainer.steps, trainer.epochs, length) == (None, None, None) else 1
    worthwhile = _WORTHWHILE_GAIN * len(columns)
    history = History()
    losses: dict[str, float] = {}

    def batches(plan: Plan) -> Source:
        rows = Rows(tables, [len(training)], plan.batch_size, seeds[plan.stage])
        cells = (1, rows.batch_size, len(columns))
        positions = Noise("position", _random_positions, cells, seeds[f"{plan.stage} noise"], device)
        units = (1, rows.batch_size, flow.head.shape[1])
        return combined(rows, positions, Noise("dropout", _dropout_mask, units, seeds[f"{plan.stage} dropout"], device))

    for number in range(rounds):
        plan = replace(first_round, steps=first_round.steps * 2**number, stage=f"round{number + 1}")
        learner = _FlowLearner(flow, optimizer)
        stopping = EarlyStopping(flow, held_out_loss, patience=plan.steps, every=plan.steps // _VALIDATIONS_PER_ROUND)
        stopping.review(0)
        loss_before = stopping.losses.item()
        losses.setdefault("none", loss_before)

        history.extend(train(learner, batches(plan), plan, seeds["training"], stopping))
        flow.copy_replica(0, stopping.best, 0)

        # More steps help only while held-out rows fare almost as well as the training rows.
        loss = losses[f"{history.step:,} steps"] = stopping.losses.item()
        if loss_before - loss < worthwhile or loss - training_loss().item() > 2 * worthwhile:
            break
        if number + 1 < rounds and not in_use("further rounds"):
            break
        optimizer = replace(optimizer, lr=_RATE_FACTOR * (optimizer.lr or 0))

    # The best step often falls where the rate is high, and a few batches have tilted the columns' distributions.
    settling = first_round.preliminary("settling", int(_SETTLING_SHARE * first_round.steps))
    if settling.steps and in_use("settling at a low rate"):
        gentle = replace(optimizer, lr=_SETTLING_RATE_FACTOR * (optimizer.lr or 0), schedule="cosine")
        train(_FlowLearner(flow, gentle), batches(settling), settling, seeds["settling"])
    if isinstance(held_out_loss, _ColumnJudge):
        flow.keep_columns(held_out_loss.has_gained())
    return learner, history, Choice(min(losses, key=losses.__getitem__), "held-out loss", losses)


def _context_moments(context: np.ndarray | None, rows: int) -> np.ndarray | None:
    if context is None:
        return None
    if np.ndim(context) != 2 or len(context) != rows:
        raise InputError(f"the context must be a table of {rows} rows, not of shape {np.shape(context)}")
    spread = context.std(0, dtype=float)
    return np.stack([context.mean(0, dtype=float), np.where(spread > 0, spread, 1)])


def fit_flow(
    y: Matrix,
    context: np.ndarray | None = None,
    *,
    text: np.ndarray | None = None,
    private: np.ndarray | None = None,
    people: np.ndarray | None = None,
    first: Sequence[int] = (),
    after: Mapping[int, Collection[int]] = {},
    sizes: Flow | None = None,
    optimizer: OptimizerLike = "adam",
    trainer: Trainer | None = None,
    length: float | None = None,
    totals_of: np.ndarray | None = None,
    random_state: RandomState = None,
) -> FittedFlow:
    """Learn p(y | context) by maximum likelihood.

    Parameters:
        y: `[rows, columns]`, with one number a cell, and NaN for a missing value.
        context: `[rows, context width]` of numbers, or None.
        text: Marks the columns of y whose numbers stand for levels without an order.
        private: Marks the columns whose lone extremes the flow must not store.
        people: Numbers each row's person, from 0. The flow is then judged on people whom it has not seen.
        first: The columns that the flow takes first.
        after: For some columns, others that the flow must take before them.
        sizes: Of the network.
        optimizer: "adam" has a weight decay that suits the number of rows.
        trainer: Without a length, the flow finds its own.
        length: In place of that, one round of this many times the usual steps.
        totals_of: Like y. Samples keep the means of its heavy-tailed columns.
        random_state: The seed.

    Examples:
        >>> context = np.linspace(0, 9, 200)[:, None]
        >>> y = context + np.random.default_rng(0).normal(0, 0.1, (200, 1))
        >>> flow = fit_flow(y, context, trainer=Trainer(steps=20), random_state=0).flow
        >>> round(flow.sample(100, context=np.array([4.0]), seed=0).mean())
        4
    """
    trainer = as_trainer(trainer)
    seeds = Seeds(random_state)
    text = np.zeros(y.shape[1], bool) if text is None else text
    columns = fit_quantile_transforms(y, text, private)
    order = _column_order(columns, first, after)
    columns, choices = smoothed_if_likelier(columns, order, y, people)
    moments = _context_moments(context, y.shape[0])
    in_order = [columns[place] for place in order]
    architecture = _architecture(sizes or Flow(), in_order, y.shape[0], 0 if moments is None else moments.shape[1])

    with fitting(trainer):
        with seeded(seeds["network"]):
            network = architecture.build()
        flow = TableFlow(columns, network, moments)
        rows = _Rows(y, flow.standardized(context, y.shape[0]), people)
        training, held_out = _split(rows, text, seeds["split"])
        regressed = training.at_most(*_REGRESSION_LIMITS)
        set_linear_start(network, columns, order, regressed.y, regressed.context, regressed.people, seeds["start"])

        device = trainer.torch_device()
        network.to(device)
        spec = _optimizer(optimizer, len(rows))
        learner, history, choices["training"] = _train_in_rounds(
            network, columns, training, held_out, spec, trainer, seeds, length
        )
        set_rotation(network, *rows.at_most(*_ROTATION_LIMITS).on_device(columns, seeds["rotation"], device))

        def current() -> TableFlow:
            return replace(flow, network=network.replica(0))  # type: ignore[arg-type]

        fitted = current()
        means = {} if totals_of is None else heavy_means(columns, totals_of, people)
        if means and in_use("tilting heavy tails to their totals"):
            fitted.tilts = tilts_for(fitted, means, len(rows), rows.context, seeds["totals"])
        return FittedFlow(fitted, history.frame(0), history.step, at_snapshots(learner, history, current), choices)
