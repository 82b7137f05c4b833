"""The published steps, against transcriptions into plain PyTorch: the paper's Algorithm, and the authors' code."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from rgm_sdrl import SDRL, Trainer
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack
from rgm_sdrl.measures.dependence import biased_rv_coefficient, distance_covariance
from rgm_sdrl.networks import MLP
from rgm_sdrl.sdrl import fitting
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.training.seeds import Seeds

STEPS = 12
COMPONENTS = 2


def doubly_centred_cosine(z, y):
    """The correlation of the doubly centred matrices of squared distances."""
    centring = torch.eye(len(z), dtype=z.dtype) - 1 / len(z)
    a, b = (centring @ (points[:, None] - points).square().sum(-1) @ centring for points in (z, y))
    return (a * b).sum() / (a.norm() * b.norm())


@given(st.integers(4, 30), st.integers(1, 5), st.integers(1, 5), st.integers(0, 100))
def test_the_biased_rv_coefficient_is_that_of_doubly_centred_squared_distances(rows, width, outputs, seed):
    rng = np.random.default_rng(seed)
    z, y = (torch.from_numpy(rng.normal(3, size=(rows, count))) for count in (width, outputs))
    torch.testing.assert_close(biased_rv_coefficient(z, y), doubly_centred_cosine(z, y))


def learner_and_batches(y, **options):
    x = np.random.default_rng(0).normal(size=(64, 3))
    model = SDRL(network=MLP((8,), "leaky_relu"), critic=MLP((8,), "leaky_relu"), **options)
    settings = model.settings_for(x, y(x))
    stack = Stack([Fold.of(x, y(x), "auto", "none")], Trainer(batch_size=16, device="cpu"), Seeds(0))
    batches = fitting._batches(settings, stack, COMPONENTS, ())
    return fitting._build_learner(settings, stack, COMPONENTS), [batches(step) for step in range(STEPS)]


def plain_steps(learner, batches, *, step_size, loss, critic_scale=1.0, decay=0.0, inner_steps=1):
    """Here the critic's logit is high on the features, so the particles go down its gradient."""
    features = copy.deepcopy(learner.features)
    network = copy.deepcopy(learner.pull.critic)
    optimizer, critic_optimizer = (torch.optim.Adam(n.parameters(), weight_decay=decay) for n in (features, network))
    for batch in batches:
        particles = features(batch["x"]).detach()
        for _ in range(inner_steps):
            real, fake = -network(particles), -network(batch["reference"])
            critic_optimizer.zero_grad()
            on_real = binary_cross_entropy_with_logits(real, torch.ones_like(real))
            on_fake = binary_cross_entropy_with_logits(fake, torch.zeros_like(fake))
            (critic_scale * (on_real + on_fake)).backward()
            critic_optimizer.step()
            particles.requires_grad_()
            (gradient,) = torch.autograd.grad(-network(particles).sum(), particles)
            particles = (particles - step_size * gradient).detach()
        optimizer.zero_grad()
        loss(features(batch["x"])[0], particles[0], batch["y"][0]).backward()
        optimizer.step()
    return [*features.parameters(), *network.parameters()]


def assert_same_weights(learner, batches, expected):
    for batch in batches:
        learner.step(batch)
    found = [*learner.features.parameters(), *learner.pull.critic.parameters()]
    torch.testing.assert_close(found, expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize(("y", "step_size"), [(lambda x: x[:, 0] ** 2, 3.0), (lambda x: x[:, 0] > 0, 2.0)])
def test_authors_takes_the_steps_of_their_code(y, step_size):
    def loss(z, particles, y):
        return mse_loss(z, particles) - doubly_centred_cosine(z, y)

    learner, batches = learner_and_batches(y, recipe="authors")
    expected = plain_steps(learner, batches, step_size=step_size, loss=loss, critic_scale=0.5, decay=1e-4)
    assert_same_weights(learner, batches, expected)


@pytest.mark.parametrize("inner_steps", [1, 3])
def test_printed_takes_the_steps_of_the_papers_algorithm(inner_steps):
    def loss(z, particles, y):
        return (z - particles).square().sum(1).mean() - distance_covariance(z, y)

    learner, batches = learner_and_batches(lambda x: x[:, 0] ** 2, recipe="printed", particle_steps=inner_steps)
    expected = plain_steps(learner, batches, step_size=1.0, loss=loss, inner_steps=inner_steps)
    assert_same_weights(learner, batches, expected)


def test_authors_has_their_step_size_on_images():
    assert Settings.of(SDRL(recipe="authors"), images=True, classes=10).record(16)["step_size"] == 0.1
