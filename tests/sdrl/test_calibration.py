"""`predict_proba` is as sure as it should be."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from rgm_sdrl import SDRL
from rgm_sdrl.sdrl.readout.calibration import held_out_confidence, shift_to_frequencies

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")


@pytest.mark.parametrize(("factor", "noise"), [(0.3, 0.0), (1.5, 0.0), (1.0, 0.15)])
def test_many_rows_reveal_the_factor_and_the_noise_that_made_them(factor, noise):
    rng = np.random.default_rng(0)
    logits = rng.normal(scale=4, size=(20_000, 3))
    codes = rng.multinomial(1, (1 - noise) * softmax(factor * logits, axis=1) + noise / 3).argmax(1)
    found = held_out_confidence(logits, np.zeros(3), codes)
    assert found.factor == pytest.approx(factor, rel=0.1) and found.noise == pytest.approx(noise, abs=0.03)


@given(st.integers(2, 6), st.integers(0, 100))
def test_shifted_logits_predict_each_class_as_often_as_it_occurs(classes, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(200, classes))
    frequencies = rng.dirichlet(np.ones(classes))
    shifted = softmax(logits + shift_to_frequencies(logits, np.log(frequencies)), axis=1)
    np.testing.assert_allclose(shifted.mean(0), frequencies, rtol=0.01)


@pytest.mark.slow
def test_a_rare_class_keeps_its_frequency_and_a_far_row_gets_no_certainty():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 5))
    y = rng.random(1000) < expit(x[:, 0] - 4.3)
    model = SDRL(random_state=0).fit(x, y)
    assert model.predict_proba(x)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)
    assert model.predict_proba(15 * np.vstack([np.eye(5), -np.eye(5)])).min() > 1e-4
