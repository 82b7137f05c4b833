"""With the one switch off, plain code must follow the same curves."""

import numpy as np
import pytest

from rgm_sdrl import SDRL, RGMAligner, Trainer

X = np.random.default_rng(0).normal(size=(64, 5))
SHORT = {"trainer": Trainer(steps=8, device="cpu"), "random_state": 0}
RGM = SHORT | {"n_init": 2, "init": "random"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")
@pytest.mark.parametrize(
    "model",
    [
        *(RGMAligner(discrepancy=name, **RGM) for name in ("mmd", "energy", "sinkhorn")),
        RGMAligner(cost="inner_product", discrepancy="mmd_polynomial", **RGM),
        *(SDRL(recipe=name, **SHORT) for name in ("direct", "printed", "authors")),
        SDRL(discrepancy="sinkhorn", **SHORT),
    ],
)
def test_the_switch_changes_no_result(model, monkeypatch):
    fast = model.fit(X, X[:, :2] ** 2).history_
    monkeypatch.setattr("rgm_sdrl.shortcuts.enabled", False)
    monkeypatch.setattr("torch.autograd.Function.apply", None)
    np.testing.assert_allclose(model.fit(X, X[:, :2] ** 2).history_, fast, rtol=2e-3, atol=1e-4)
