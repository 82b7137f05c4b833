"""The RGM step on MNIST, and the convex solvers."""

from collections.abc import Callable, Iterator

import torch
from torch import nn

from rgm_sdrl import ConvexRGM, RGMSampler, Trainer
from rgm_sdrl.datasets.images import images
from rgm_sdrl.datasets.simulated import segment_circle
from rgm_sdrl.measures import MMD, RBF, Discrepancy, Sinkhorn, Wasserstein
from rgm_sdrl.networks import MLP
from rgm_sdrl.training import Adam
from scripts.bench import plain
from scripts.bench.timing import OurStep, Row, in_fresh_process, step_times, timed


class _Race:
    """Our step and the plain one, on the paper's networks and batches of 256."""

    def __init__(self, device: str, width: int, lam: float, discrepancy: Discrepancy, penalties: Callable) -> None:
        rows = images("mnist", [2, 4, 6, 7], 20_000, source="auto").x.reshape(-1, 784)
        sampler = RGMSampler(
            width,
            lam=lam,
            cost=RBF("dim", standardize=True),
            discrepancy=discrepancy,
            network=MLP((50, 50), "relu", "tanh"),
            network_back=MLP((50, 50), "relu"),
            optimizer=Adam(0.005, schedule="constant"),
            scale="range",
            trainer=Trainer(steps=12_000, batch_size=256, device=device),
            random_state=0,
        )
        self.ours, self.lam, self.penalties = OurStep(lambda: sampler.fit(rows)), lam, penalties
        costs = self.ours.learner.objective.cost_x, self.ours.learner.objective.cost_y
        self.moments = tuple(value for cost in costs for value in (cost.shift, cost.scale))
        self.x, self.y = torch.randn(len(rows), width, device=device), torch.tensor(rows, device=device) / 127.5 - 1
        self.forward = plain.mlp([width, 50, 50, 784], nn.ReLU, nn.Tanh()).to(device)
        self.backward = plain.mlp([784, 50, 50, width], nn.ReLU).to(device)
        self.optimizer = torch.optim.Adam([*self.forward.parameters(), *self.backward.parameters()], 0.005)

    def _plain_loss(self, *points: torch.Tensor, **options: float) -> torch.Tensor:
        x, fx, by, y = points
        return plain.rgm_cost(x, fx, by, y, self.moments) + self.lam * self.penalties(*points, **options)

    def plain_step(self) -> torch.Tensor:
        x, y = (cloud[torch.randint(len(cloud), (256,), device=cloud.device)] for cloud in (self.x, self.y))
        return plain.descend(self.optimizer, self._plain_loss(x, self.forward(x), self.backward(y), y))

    def gap(self, **options: float) -> str:
        """How far our next step's loss is from the plain one's, on the same batch and weights."""
        learner, batch = self.ours.learner, self.ours.batches(self.ours.count + 1)
        x, y = batch["x"], batch["y"]
        theirs = self._plain_loss(x[0], learner.forward(x)[0], learner.backward(y)[0], y[0], **options).item()
        return f"{abs(self.ours()[0].item() / theirs - 1):.2%}"


def mmd(device: str) -> Iterator[Row]:
    race = _Race(device, 2, 100, MMD(RBF("dim")), plain.mmd_penalties)
    ours, theirs = step_times(race.ours, race.plain_step, calls=60)
    yield Row("RGM step, MNIST, MMD", "plain PyTorch", ours, theirs, f"losses {race.gap()} apart")


def wasserstein(device: str) -> Iterator[Row]:
    race = _Race(device, 4, 1, Wasserstein(), plain.sinkhorn_penalties)
    ours, theirs = step_times(race.ours, race.plain_step, calls=15)
    quality = f"losses {race.gap()} apart; {race.gap(scaling=0.95)} with GeomLoss annealed slowly (scaling=0.95)"
    yield Row("RGM step, MNIST, Wasserstein", "three GeomLoss calls", ours, theirs, quality)


def sinkhorn(device: str) -> Iterator[Row]:
    race = _Race(device, 4, 1, Sinkhorn(), plain.sinkhorn_penalties)
    ours, theirs = step_times(race.ours, race.plain_step, calls=15)
    yield Row("RGM step, MNIST, Sinkhorn", "three GeomLoss calls", ours, theirs, f"losses {race.gap()} apart")


def solve(rows: int, solver: str = "structured") -> tuple[float, float]:
    data = segment_circle(rows)
    seconds, model = timed(lambda: ConvexRGM(100, cost=RBF(1.0), solver=solver, scale=False).fit(data.x, data.y))
    return seconds, model.terms_["lagrangian"]


def solve_full_rank(rows: int) -> float:
    """In 10 dimensions no eigenvalue can be dropped, so this is the solver's worst case."""
    return timed(lambda: ConvexRGM().fit(torch.randn(rows, 10), torch.rand(rows, 10)))[0]


def convex(device: str) -> Iterator[Row | str]:
    solve(5, "cvxpy")  # its import is not part of the race
    (ours,), (theirs, total) = step_times(lambda: solve(30), calls=20), solve(30, "cvxpy")
    yield Row("Convex problem, n = 30", "CVXPY", ours, theirs, f"minimum {solve(30)[1]:.6f} against {total:.6f}")
    seconds, memory = in_fresh_process(__name__, "solve_full_rank(2000)")
    yield f"| Convex problem, n = 2,000, full rank | | {seconds:.3g} s | | | peak {memory:.2f} GB |"
