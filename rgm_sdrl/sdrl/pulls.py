"""The ways to pull features toward the reference distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from rgm_sdrl.measures.discrepancies import Discrepancy
from rgm_sdrl.measures.static import is_static
from rgm_sdrl.networks.base import Network
from rgm_sdrl.training.batches import Sampler
from rgm_sdrl.training.optimizers import Optimizer, OptimizerSpec, stage_at


def _gaussian(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def _sphere(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    points = rng.standard_normal(shape)
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


REFERENCES: dict[str, Sampler] = {
    "gaussian": _gaussian,
    "sphere": _sphere,
    "uniform": lambda rng, shape: rng.random(shape),
}

# With the density ratio r = exp(-D), a particle's velocity -f''(r) grad r is r f''(r) grad D.
VELOCITY_WEIGHTS: dict[str, Callable[[Tensor], Tensor]] = {
    "kl": torch.ones_like,
    "js": torch.sigmoid,
    "chi2": lambda logits: 2 * torch.exp(-logits.clamp_min(0)),  # r is capped at 1, or the flow overshoots and stalls
}


class Pull(ABC):
    static = True

    def __init__(self) -> None:
        self.networks: dict[str, Network] = {}
        self.optimizers: dict[str, Optimizer] = {}

    @abstractmethod
    def __call__(self, features: Tensor, reference: Tensor) -> Tensor:
        """A penalty on `features [replicas, n, d]`, given a sample of the reference."""

    def set_progress(self, progress: float) -> None:  # noqa: B027
        """Follow a schedule, if there is one."""


class DirectPull(Pull):
    def __init__(self, discrepancy: Discrepancy) -> None:
        super().__init__()
        self.discrepancy = discrepancy
        self.static = is_static(discrepancy)

    def __call__(self, features: Tensor, reference: Tensor) -> Tensor:
        return self.discrepancy(features, reference)


class SlicedPull(Pull):
    """The squared Wasserstein distance along the axes and a few other directions. It takes only a sort."""

    def __init__(self, width: int, device: torch.device) -> None:
        super().__init__()
        directions = np.vstack([np.eye(width), _sphere(np.random.default_rng(0), (2 * width, width))])
        self.directions = torch.from_numpy(directions).to(device, torch.float32)

    def __call__(self, features: Tensor, reference: Tensor) -> Tensor:
        ours, theirs = ((self.directions @ points.mT).sort().values for points in (features, reference))
        return (ours - theirs).square().mean((1, 2))


@dataclass(frozen=True)
class Moves:
    """How the particle flow moves each batch."""

    #: One size for each stage, and the fractions of the run at which the stages change.
    sizes: Sequence[float] = (1.0,)
    milestones: Sequence[float] = ()
    #: A cap on the length of each move.
    longest: float | None = None
    #: The paper's T1: how often a batch is moved, each time after a step of the critic.
    count: int = 1


class ParticleFlow(Pull):
    """Moves the features down an f-divergence as particles; the penalty is the squared distance moved.

    A critic D, which is never reset, estimates the log ratio of the reference's density to the features'.
    Where the two have different supports its gradient grows without bound, unless the moves are capped.
    """

    def __init__(
        self, divergence: str, critic: Network, optimizer: OptimizerSpec, moves: Moves, critic_loss_scale: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = VELOCITY_WEIGHTS[divergence]
        self.moves = moves
        self.critic = critic
        self.critic_loss_scale = critic_loss_scale
        self.optimizer = Optimizer(optimizer, [critic])
        self.networks["critic"] = critic
        self.optimizers["critic"] = self.optimizer
        self._stage = 0
        self._step_size = torch.tensor(float(moves.sizes[0]), device=self.optimizer.weights[0].device)

    def set_progress(self, progress: float) -> None:
        stage = min(stage_at(progress, self.moves.milestones), len(self.moves.sizes) - 1)
        if stage != self._stage:
            self._stage = stage
            self._step_size.fill_(self.moves.sizes[stage])

    def move(self, particles: Tensor, reference: Tensor) -> Tensor:
        """One step of the critic, then one of the particles."""
        on_particles, on_reference = self.critic(torch.cat([particles, reference], 1)).chunk(2, 1)
        logistic_loss = (softplus(on_particles) + softplus(-on_reference)).mean((1, 2))
        self.optimizer.descend(self.critic_loss_scale * logistic_loss)
        particles = particles.detach().requires_grad_()
        logits = self.critic(particles)
        # A scalar, because explicit output gradients make autograd import sympy.
        (velocity,) = torch.autograd.grad((logits * self.weight(logits.detach())).sum(), particles)
        if self.moves.longest is not None:
            distance = velocity.norm(dim=-1, keepdim=True) * self._step_size
            velocity = velocity / (distance / self.moves.longest).clamp_min(1)
        return torch.addcmul(particles.detach(), self._step_size, velocity)

    def __call__(self, features: Tensor, reference: Tensor) -> Tensor:
        particles = features.detach()
        for _ in range(self.moves.count):
            particles = self.move(particles, reference)
        return (features - particles).square().sum(-1).mean(-1)
