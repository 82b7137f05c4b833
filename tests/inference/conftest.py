import pytest

from rgm_sdrl import Posterior
from rgm_sdrl.validation.ablation import without


@pytest.fixture
def untuned():
    """Widening and reweighting take most of a short fit's time."""
    with without("widening", "reweighting"):
        yield


@pytest.fixture
def simulated(monkeypatch):
    """`fit_simulator` up to the point where it would train. It gives theta and x."""
    monkeypatch.setattr(Posterior, "fit", lambda self, theta, x: self)

    def run(function, count=60, model=None, **options):
        model = Posterior(bounds=([0, 0], [1, 1]), random_state=0) if model is None else model
        return model.fit_simulator(function, count, **options).simulations_

    return run
