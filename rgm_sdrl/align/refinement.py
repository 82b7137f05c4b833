"""Trains residual maps from the selected start, on RGM's joint penalty in Wasserstein form and a round trip.

This departs from the paper, whose distortion term is left out: the start has settled which rows belong together, and
between noisy views that term leads away from the truth. Training sees only the leading principal axes of each cloud,
so that a step costs the same at any width.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.align.frame import Frame
from rgm_sdrl.align.geometry import assignment, joint_costs
from rgm_sdrl.estimators.base import at_snapshots
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.networks.mlp import Residual, ResidualMLP
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.learners import TermLearner
from rgm_sdrl.rgm.maps import Map, affine_parts
from rgm_sdrl.rgm.terms import JointTransport, KnownPairs, RoundTrip
from rgm_sdrl.rgm.training import Record, Setup, batches_of
from rgm_sdrl.training.batches import combined
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import as_optimizer
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.validation.splits import Split, split

_AXES = 64
#: Training leaves out this share of each cloud, up to so many rows.
_HELD_OUT = 0.15
_MOST_HELD_OUT = 600
_STEPS = 300
_BATCH_SIZE = 256
_RATE = 5e-3
#: The entropic blur falls from the first to the second, in units of the start's distance between neighbours.
_BLURS = (0.4, 0.07)
_LEAST_DISTANCE = 0.05


@dataclass
class Refinement:
    start: MapPair
    maps: MapPair
    record: Record
    #: The costs of held-out rows when they are matched one to one, by the start and by the refined maps.
    costs_before: np.ndarray
    costs_after: np.ndarray


@dataclass
class _Direction:
    """One of the start's two affine maps, and the frames that it goes between."""

    start: Map
    source: Frame
    target: Frame

    def between_frames(self) -> ResidualMLP:
        """The start, with a network beside it that gives 0."""
        matrix, offset = affine_parts(self.start)
        source, target = self.source, self.target
        network = Residual().build(source.axes.shape[1:], target.axes.shape[1:]).float()
        network.matrix.copy_(source.axes.T @ matrix @ target.axes * (source.size / target.size))
        network.offset.copy_(target.project(source.centre @ matrix + offset))
        return network

    @torch.no_grad()
    def between_clouds(self, trained: ResidualMLP) -> ResidualMLP:
        """The whole start, with the trained network beside it. Its outer layers take the frames in."""
        source, target = self.source, self.target
        matrix, offset = affine_parts(self.start)
        weight_in, bias_in, *inner, weight_out, bias_out = (each.cpu() for each in trained.bend.replica_tensors(0))
        weight_in = source.axes @ weight_in / source.size
        outer = [each @ target.axes.T * target.size for each in (weight_out, bias_out)]
        values = [matrix, offset, weight_in, bias_in - source.centre @ weight_in, *inner, *outer]
        network = trained.spec.skeleton(matrix.shape[:1], matrix.shape[1:])
        for tensor, value in zip(network.replica_tensors(0), values, strict=True):
            tensor.copy_(value)
        assert isinstance(network, ResidualMLP)
        return network.eval()


def _matched_costs(forward: Map, backward: Map, x: Tensor, y: Tensor) -> np.ndarray:
    costs = joint_costs(forward, backward, x[: len(y)], y[: len(x)])
    return costs.gather(1, assignment(costs)[:, None])[:, 0].numpy()


def _split(points: Tensor, seed: int) -> list[Tensor]:
    """Training rows and held-out ones, which are the same if there are too few for both."""
    rows = np.arange(len(points))
    return [points[part] for part in split(rows, _HELD_OUT, seed, at_most=_MOST_HELD_OUT) or Split(rows, rows)]


def refined(start: MapPair, problem: Problem, setup: Setup, seeds: Seeds) -> Refinement:
    """From an affine pair of maps."""
    x, y = Frame.of_both(problem, _AXES)
    training_x, held_out_x = _split(x.points, seeds["held out of x"])
    training_y, held_out_y = _split(y.points, seeds["held out of y"])
    directions = _Direction(start.forward, x, y), _Direction(start.backward, y, x)
    with seeded(seeds["networks"]):
        forward, backward = (direction.between_frames() for direction in directions)
    before = _matched_costs(forward, backward, held_out_x, held_out_y)
    in_a_batch = joint_costs(forward, backward, training_x[:_BATCH_SIZE], training_y[:_BATCH_SIZE])
    unit = in_a_batch.amin(1).mean().sqrt().clamp_min(_LEAST_DISTANCE).item()

    device = setup.trainer.torch_device()
    plan = setup.trainer.planned(max(len(problem.x), len(problem.y)), _STEPS, _BATCH_SIZE)
    blurs = torch.from_numpy(unit * np.geomspace(*_BLURS, plan.steps)).float().to(device)
    paired = {"paired_x": x.paired.to(device), "paired_y": y.paired.to(device)} if len(x.paired) else {}
    rows = batches_of(Cloud(training_x).to(device), Cloud(training_y).to(device), paired, plan.batch_size, seeds)
    batches = combined(rows, lambda step: {"blur": blurs[min(step, plan.steps - 1)]})

    # The round trip is a mean over entries. These weights make it a sum over each side's columns, like the others.
    width_x, width_y = x.points.shape[1], y.points.shape[1]
    terms = [JointTransport(1.0), RoundTrip(width_y, share_in_x=width_x / width_y), KnownPairs(1.0)]
    optimizer = as_optimizer("optimizer", setup.optimizer, _RATE, "cosine")
    learner = TermLearner(forward.to(device), backward.to(device), terms, optimizer)
    history = train(learner, batches, plan, seeds["training"])

    def maps() -> MapPair:
        networks = directions[0].between_clouds(forward), directions[1].between_clouds(backward)
        return MapPair(*networks, f"{start.origin}, refined")

    last_loss = np.array([history.latest()["loss"]])
    record = Record(history.frame(0), history.step, last_loss, at_snapshots(learner, history, maps))
    after = _matched_costs(forward.replica(0), backward.replica(0), held_out_x, held_out_y)
    return Refinement(start, maps(), record, before, after)
