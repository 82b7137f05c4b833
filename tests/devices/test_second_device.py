"""On a second device, every estimator gives what it gives on the host."""

import numpy as np
import pytest
import torch

from rgm_sdrl import SDRL, RGMAligner, RGMSampler, Trainer
from rgm_sdrl.flows import fit_flow
from rgm_sdrl.networks import DenseNet, Pretrained
from rgm_sdrl.training.supervision import Supervision, supervised
from tests.devices import uses
from tests.devices.stand_in import DEVICE, aten
from tests.devices.uses import IMAGES, LABELS, PAIRS, TABLE, TARGET, WEIGHTS, X, Y, brief

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# Scores are summed in float64 on the host, and in float32 on a device.
TOLERANCE = 1e-4
# The aligner has many options, and each costs a whole fit on the second device.
USES = [
    pytest.param(name, marks=[pytest.mark.slow] if name.startswith(("aligner, ", "posterior, ")) else [])
    for name in uses.USES
]


@pytest.mark.parametrize("name", USES)
def test_a_use_gives_the_hosts_answers(name, second_device, tmp_path, monkeypatch):
    with second_device() as operations:
        found = uses.USES[name](tmp_path)
    assert bool(operations.on_device) == (name in uses.TRAINED)
    # The same layout on both: another rounds otherwise, and Adam magnifies that where a gradient is nearly zero.
    monkeypatch.setattr(Pretrained, "channels_last_on", ())
    uses.assert_same(found, uses.USES[name](tmp_path), TOLERANCE)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["aligner, mmd", "aligner, sinkhorn", "sdrl, direct"])
def test_without_shortcuts_too(name, second_device, tmp_path, monkeypatch):
    monkeypatch.setattr("rgm_sdrl.shortcuts.enabled", False)
    with second_device():
        found = uses.USES[name](tmp_path)
    uses.assert_same(found, uses.USES[name](tmp_path), TOLERANCE)


@pytest.mark.slow
def test_a_report_and_the_plots_are_made(second_device, monkeypatch):
    monkeypatch.setattr("rgm_sdrl.sample.sampler.SAMPLES", 60)
    with second_device():
        figures = [
            RGMSampler(**brief()).fit(TABLE).plot(TABLE),
            RGMAligner(**brief(n_init=1, init="random")).fit(X, Y).plot(X, Y),
            SDRL(**brief()).fit(X, TARGET).plot(X, TARGET),
        ]
    assert all(figure.axes[0].has_data() for figure in figures)


def test_the_data_may_lie_on_the_device(second_device):
    def answers(device):
        x, y, weights = (torch.tensor(part, dtype=torch.float32, device=device) for part in (X, Y, WEIGHTS))
        pairs = torch.tensor(PAIRS, device=device)
        aligner = RGMAligner(**brief(n_init=1, init="random")).fit(x, y, pairs, weights)
        return {
            "aligner": aligner.transform(x),
            "sampler": RGMSampler(**brief()).fit(x).transform(x),
            "sdrl": SDRL(**brief()).fit(x, y, sample_weight=weights).predict(x),
        }

    with second_device():
        found = answers(DEVICE)
    uses.assert_same(found, answers("cpu"), TOLERANCE)


def test_a_flow_is_judged_on_held_out_people_on_the_device(second_device):
    people = np.arange(len(X)) // 4
    rows = np.column_stack([X[4 * people], np.where(people % 3, X[:, 0], np.nan), people % 2])
    expected = fit_flow(rows, people=people, trainer=Trainer(steps=3, device="cpu"), random_state=0).flow
    with second_device():
        found = fit_flow(rows, people=people, trainer=Trainer(steps=3), random_state=0).flow
    np.testing.assert_allclose(found.log_prob(rows), expected.log_prob(rows), atol=100 * TOLERANCE)


def test_histories_are_learnt_on_the_device(second_device):
    rows, people = np.exp(2 * X), np.arange(len(X)) // 4
    expected = RGMSampler(trainer=Trainer(steps=3, device="cpu"), random_state=0).fit(rows, groups=people)
    with second_device():
        found = RGMSampler(trainer=Trainer(steps=3), random_state=0).fit(rows, groups=people)
    np.testing.assert_allclose(found.sample(20, 0), expected.sample(20, 0), rtol=0.01)


def test_a_factory_may_put_its_network_on_the_device(second_device):
    def on_device(inputs, outputs):
        return uses.own_network(inputs, outputs).to(DEVICE)

    with second_device():
        found = SDRL(**brief(network=on_device)).fit_transform(X, TARGET)
    expected = SDRL(**brief(network=uses.own_network)).fit_transform(X, TARGET)
    np.testing.assert_allclose(found, expected, atol=TOLERANCE)


@pytest.mark.parametrize("components", [2, "auto"])
def test_images_are_never_convolved_on_the_host(components, second_device):
    model = SDRL(components, **brief(network=DenseNet(10, 2), validation_fraction=0.2))
    with second_device() as operations:
        model.fit(IMAGES, LABELS).predict(IMAGES)
    assert operations.on_device[aten.convolution] > 0
    assert operations.on_host[aten.convolution] == 0


class Interrupted(Exception):
    pass


@pytest.mark.parametrize(
    "model", [SDRL(), RGMSampler(), RGMAligner(n_init=2, init="random", lam_cycle=1.0)], ids=lambda m: type(m).__name__
)
def test_a_fit_resumes_from_its_checkpoint(model, second_device, tmp_path):
    model.set_params(trainer=Trainer(steps=5, batch_size=16, snapshots=[0.2]), random_state=0)
    resumed_steps = []

    def interrupt(step, values):
        if step == 3:
            raise Interrupted

    with second_device():
        expected = model.fit(X, Y).transform(X)
        with pytest.raises(Interrupted), supervised(Supervision(tmp_path, 0, interrupt)):
            model.fit(X, Y)
        with supervised(Supervision(tmp_path, 0, lambda step, _: resumed_steps.append(step))):
            found = model.fit(X, Y).transform(X)
    assert resumed_steps == [3, 4, 5]
    np.testing.assert_array_equal(found, expected)


def test_the_command_of_make_run(second_device, command, no_figures):
    with second_device() as operations:
        answer = command(
            "method=rgm dataset=mnist dataset.source=sample dataset.n=100 dataset.n_test=50 trainer.steps=3"
        )
    assert np.isfinite(answer.result["metrics"]["round_trip"])
    assert operations.on_device[aten.baddbmm] > 0
