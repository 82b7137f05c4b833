"""Only code that declares itself static is compiled, or captured as a CUDA graph."""

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import SDRL, Posterior, RGMAligner, RGMSampler, Trainer
from rgm_sdrl.measures import MMD, RBF, Energy
from rgm_sdrl.networks import MLP
from rgm_sdrl.rgm import Term
from rgm_sdrl.training import acceleration
from tests.devices.uses import COSTS, PAIRS, TARGET, Cauchy, KeepLength, MeanGap, X, Y, own_network

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Shrinkage(Term):
    static = True

    def __call__(self, maps):
        return maps.fx.square().mean((1, 2))


class StaticCauchy(Cauchy):
    static = True


class StaticMeanGap(MeanGap):
    static = True


class DerivedTerm(Shrinkage):
    pass


class DerivedKernel(RBF):
    pass


class DerivedDiscrepancy(Energy):
    pass


class DerivedNetwork(MLP):
    pass


@pytest.fixture
def accelerations(capturing, monkeypatch):
    """The names of the ways in which a step was recorded. The loop is told that it runs on CUDA."""
    used = []

    def recorder(name):
        def record(step, example):
            used.append(name)
            return step

        return record

    monkeypatch.setattr(acceleration, "_compiled", recorder("compiled"))
    monkeypatch.setattr(acceleration, "_captured", recorder("captured"))
    with capturing():
        yield used


TRAINER = Trainer(steps=1, device="cpu", compile=True)
MIXED = pd.DataFrame({"number": X[:, 0], "with gaps": np.where(X[:, 0] > 0, X[:, 1], np.nan), "level": X[:, 1] > 0})
BOTH = ["compiled", "captured"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"lam_cycle": 1.0}, BOTH),
        *(({"cost": cost}, BOTH) for cost in COSTS),
        *(({"discrepancy": name}, BOTH) for name in ("mmd_polynomial", "energy", "sinkhorn")),
        ({"terms": [Shrinkage(1.0)], "cost": StaticCauchy(), "discrepancy": StaticMeanGap()}, BOTH),
        ({"terms": [KeepLength(1.0)]}, []),
        ({"terms": [DerivedTerm(1.0)]}, []),
        ({"cost": Cauchy()}, []),
        ({"cost_y": DerivedKernel()}, []),
        ({"discrepancy": MeanGap()}, []),
        ({"discrepancy": MMD(Cauchy())}, []),
        ({"discrepancy": "wasserstein"}, []),
        ({"network": own_network}, []),
        ({"network": DerivedNetwork()}, []),
    ],
)
def test_the_aligners_step(options, expected, accelerations):
    RGMAligner(n_init=1, init="random", trainer=TRAINER, random_state=0, **options).fit(X, Y, PAIRS)
    assert accelerations == expected


@pytest.mark.parametrize(
    ("discrepancy", "expected"),
    [("energy", BOTH), (StaticMeanGap(), BOTH), (MeanGap(), []), (DerivedDiscrepancy(), [])],
)
def test_sdrls_step(discrepancy, expected, accelerations):
    SDRL(discrepancy=discrepancy, trainer=TRAINER, random_state=0).fit(X, TARGET)
    assert accelerations == expected


def test_the_steps_of_histories(accelerations):
    RGMSampler(trainer=TRAINER, random_state=0).fit(MIXED, groups=np.arange(len(MIXED)) // 4)
    assert accelerations == 3 * BOTH


def test_the_table_flows_step(accelerations):
    RGMSampler(trainer=TRAINER, random_state=0).fit(MIXED)
    assert accelerations == BOTH


def test_the_posteriors_step(accelerations):
    Posterior(trainer=TRAINER, random_state=0).fit(X, X + Y[: len(X), :1])
    assert accelerations[:2] == BOTH
