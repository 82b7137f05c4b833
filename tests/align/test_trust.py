"""The choice of a view, held-out pairs, and what the diagnosis and the confidences say."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeCV

from rgm_sdrl import RGMAligner, Trainer, load
from rgm_sdrl.align import matching
from rgm_sdrl.metrics.scores import foscttm_one_way
from scripts.compare.alignment_cases import foscttm, swiss_roll, with_pairs
from scripts.compare.calibration_cases import simulated_cells

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def brief(**options):
    return RGMAligner(**{"n_init": 2, "trainer": Trainer(steps=20), "random_state": 0} | options)


@pytest.mark.slow
def test_a_swiss_roll_is_unrolled_and_the_answer_is_in_its_own_units(tmp_path):
    roll, sheet = swiss_roll(0, 1100)
    named = pd.DataFrame(roll, columns=list("xyz"))
    brief().fit(sheet[:1000][::-1], named[:1000]).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    assert aligner.preprocess_ == "geodesic" and foscttm(aligner, sheet[1000:], named[1000:]) < 0.01
    answer = aligner.transform(sheet[1000:])
    assert list(answer) == list("xyz") and np.median(np.linalg.norm(answer - roll[1000:], axis=1)) < 1


@pytest.mark.slow
def test_rows_of_arbitrary_length_are_aligned_by_direction_and_answered_at_their_length():
    rng = np.random.default_rng(0)
    x, y = (side[:300] for side in simulated_cells(6, 0.1, rng))
    aligner = brief().fit(x * rng.lognormal(0, 1, (300, 1)), 50 * y[::-1])
    assert aligner.preprocess_ == "rows" and aligner.prepared(y, "Y") is y
    assert np.mean((aligner.transform(x) - 50 * y) ** 2) < 0.4 * np.mean((50 * y) ** 2)


@pytest.mark.slow
def test_clusters_alone_do_not_make_unrelated_clouds_clear():
    rng = np.random.default_rng([7, 0])
    x, y = (simulated_cells(6, 0.1, rng)[0][:300] for _ in range(2))
    aligner = brief(preprocess="rows").fit(x, y)
    assert aligner.diagnosis_ != "clear" and aligner.diagnosis_.evidence["null_agreement"] > 0.5


@pytest.mark.slow
def test_confidence_falls_where_rival_alignments_disagree():
    """Mirroring swaps the two equal wings, and leaves the body where it is."""
    rng = np.random.default_rng(0)
    centres = {"left": [-3, 0], "right": [3, 0], "body": [0, 4]}
    labels = np.repeat(list(centres), [60, 60, 150])
    x, y = np.array([centres[label] for label in labels]) + 0.3 * rng.normal(size=(2, 270, 2))
    aligner = brief(n_init=4).fit(x, y)
    confidence = aligner.transfer_labels(x, y, labels)["confidence"].groupby(labels).mean()
    assert aligner.diagnosis_ == "ambiguous" and confidence["body"] == pytest.approx(0.6)  # the most, when in doubt
    assert confidence[["left", "right"]].tolist() == pytest.approx([0.5, 0.5], abs=0.02)
    settled = brief(n_init=4).fit(x, y, pairs=[(0, 0), (60, 60), (120, 120)])
    assert settled.transfer_labels(x, y, labels)["confidence"][:120].min() >= 0.6


@pytest.mark.slow
def test_with_many_pairs_it_is_no_worse_than_ridge_on_clouds_of_unlike_shape():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 10))
    y = x @ (rng.normal(size=(10, 10)) * 0.6 ** np.arange(10)[:, None]) + 0.1 * rng.normal(size=(400, 10))
    aligner = brief(preprocess="none").fit(x, y, pairs=[(row, row) for row in range(100)])
    by_ridge = foscttm_one_way(RidgeCV().fit(x[:100], y[:100]).predict(x[100:]), y[100:])
    assert foscttm_one_way(aligner.transform(x[100:]), y[100:]) < by_ridge + 0.01
    assert aligner.diagnosis_ == "clear"
    assert aligner.diagnosis_.evidence["held_out_foscttm"] == pytest.approx(
        foscttm(aligner, x[100:], y[100:]), abs=0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize("count", [12, 100])
def test_random_pairs_vouch_for_nothing(count):
    case = with_pairs("", *np.random.default_rng(0).normal(size=(2, 300, 10)), count, seed=0, random=True)
    assert brief(preprocess="none").fit(case.x, case.y, **case.known).diagnosis_ == "poor"


@given(st.integers(0, 999), st.integers(2, 5), st.integers(2, 5))
def test_one_to_one_is_the_cheapest_matching_and_a_balanced_coupling_has_both_marginals(seed, rows, columns):
    x, y = np.split(np.random.default_rng(seed).normal(size=(rows + columns, 2)), [rows])
    costs = cdist(x, y, "sqeuclidean")
    tall = costs if rows >= columns else costs.T
    least = min(np.trace(tall[list(order)]) for order in itertools.permutations(range(len(tall)), tall.shape[1]))
    partners = matching.one_to_one(x, y)
    matched = np.flatnonzero(partners >= 0)
    assert len(set(partners[matched])) == min(rows, columns) and costs[
        matched, partners[matched]
    ].sum() == pytest.approx(least)
    plan = matching.transport_plan(x, y)
    np.testing.assert_allclose([*plan.sum(1), *plan.sum(0)], [1] * rows + [rows / columns] * columns)


def test_ten_pairs_give_a_linear_map_that_no_rotation_can():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 3))
    y = x @ rng.normal(size=(3, 3)) * [1, 0.2, 3]
    aligner = brief(n_init=1, trainer=Trainer(steps=1)).fit(x, y, pairs=[(row, row) for row in range(10)])
    np.testing.assert_allclose(aligner.transform(x[10:]), y[10:], atol=0.05)
    assert aligner.diagnosis_ == "clear"
