"""The SDRL step on Table 1's model and on DenseNet-20."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from rgm_sdrl import SDRL, Trainer
from rgm_sdrl.datasets.images import images
from rgm_sdrl.datasets.simulated import regression
from rgm_sdrl.metrics import scores
from rgm_sdrl.networks import MLP
from rgm_sdrl.training import Adam
from scripts.bench import plain
from scripts.bench.timing import OurStep, Row, step_times

_ADAM = Adam(1e-3, weight_decay=1e-4, schedule="constant")


def _leaky(*widths: int) -> nn.Module:
    return plain.mlp(list(widths), lambda: nn.LeakyReLU(0.2))


class _PlainFit:
    def __init__(self, model: plain.PlainSDRL, x: torch.Tensor, y: torch.Tensor) -> None:
        self.model, self.x, self.y = model, x, y

    def __call__(self) -> torch.Tensor:
        rows = torch.randint(len(self.x), (64,), device=self.x.device)
        return self.model.step(self.x[rows], self.y[rows])


@torch.no_grad()
def _features(network: nn.Module, *parts: torch.Tensor, stacked: bool) -> tuple[np.ndarray, np.ndarray]:
    network.eval()
    outputs = (
        torch.cat([network(rows[None])[0] if stacked else network(rows) for rows in part.split(250)]) for part in parts
    )
    return scores.standardized(*(output.cpu().numpy() for output in outputs))


def table1(device: str) -> Iterator[Row]:
    splits = regression("a").splits()
    x, y, x_test, y_test = splits[0]
    inputs = torch.tensor(x, device=device), torch.tensor(x_test, device=device)
    for compiled in (False, True):
        model = SDRL(
            recipe="printed",
            network=MLP((16, 8), "leaky_relu"),
            critic=MLP((16,), "leaky_relu"),
            optimizer=_ADAM,
            critic_optimizer=_ADAM,
            trainer=Trainer(epochs=500, batch_size=64, device=device, compile=compiled),
            random_state=0,
        )
        ours = OurStep(lambda: model._fit_folds([split[:2] for split in splits]))  # noqa: B023
        peer = plain.PlainSDRL(_leaky(4, 16, 8, 2).to(device), _leaky(2, 16, 1).to(device), plain.dcov, 1, 1)
        times = step_times(ours, _PlainFit(peer, inputs[0], torch.tensor(y[:, None], device=device)), calls=500)
        sides = (
            _features(ours.learner.features, *inputs, stacked=True),
            _features(peer.features, *inputs, stacked=False),
        )
        errors = " against ".join(f"{scores.linear_rmse(known, y, new, y_test):.2f}" for known, new in sides)
        quality = f"RMSE {errors} after {ours.count:,} steps" + f"; {ours.setup_seconds:.0f} s to compile" * compiled
        work = f"SDRL Table 1, a fold and step, compile={str(compiled).lower()}"
        yield Row(work, "an eager loop, fold by fold", times[0] / len(splits), times[1], quality)


def densenet(device: str) -> Iterator[Row]:
    data = images("mnist", n=10_000, n_test=5000, source="auto")
    x, x_test = (
        (torch.tensor(part, device=device) - data.x.mean()).float() / data.x.std() for part in (data.x, data.x_test)
    )
    x = x.clone(memory_format=torch.contiguous_format)  # the layout that torchvision's loaders give
    trainer = Trainer(steps=5000, batch_size=64, device=device)
    model = SDRL(
        16,
        recipe="stable",
        lam=1 / 16,
        max_move=False,
        gaussianize=False,
        optimizer=_ADAM,
        critic_optimizer=_ADAM,
        trainer=trainer,
        random_state=0,
    )
    ours = OurStep(lambda: model.fit(data.x, data.y))
    networks = plain.densenet20(16).to(device), _leaky(16, 64, 128, 64, 1).to(device)
    peer = plain.PlainSDRL(*networks, plain.dcor, 1 / 16, 0.1)
    times = step_times(ours, _PlainFit(peer, x, torch.eye(10, device=device)[data.y]), calls=75)
    sides = (
        _features(ours.learner.features, x, x_test, stacked=True),
        _features(peer.features, x, x_test, stacked=False),
    )
    accuracies = " against ".join(f"{scores.knn_accuracy(known, data.y, new, data.y_test):.1%}" for known, new in sides)
    precision = "bfloat16" if trainer.uses_bfloat16() else "float32"
    yield Row(
        f"DenseNet-20 step, {precision}",
        "float32 eager",
        times[0],
        times[1],
        f"5-NN {accuracies} after {ours.count} steps",
    )
