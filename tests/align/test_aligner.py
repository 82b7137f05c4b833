import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import ks_2samp

from rgm_sdrl import RGMAligner, RGMSampler, Trainer
from rgm_sdrl.errors import AmbiguousAlignmentWarning, InputError
from rgm_sdrl.metrics.scores import foscttm
from rgm_sdrl.rgm import Term
from scripts.bench.alignment import skewed_pair

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def score(aligner, x, y):
    return foscttm(x, y, aligner.transform(x), aligner.inverse_transform(y))


def brief(**options):
    return RGMAligner(**{"n_init": 1, "init": "random", "trainer": Trainer(steps=10), "random_state": 0} | options)


def test_a_rotated_rescaled_copy_is_aligned_on_new_points(device):
    with warnings.catch_warnings(action="error", category=AmbiguousAlignmentWarning):
        aligner = RGMAligner(trainer=Trainer(steps=30, device=device), random_state=0).fit(
            skewed_pair(2000)[0], skewed_pair(1500, 1)[1]
        )
    x, y = skewed_pair(300, 2)
    assert score(aligner, x, y) <= 0.01
    assert np.mean(aligner.match(x, y[::-1]) == np.arange(300)[::-1]) > 0.8


@pytest.mark.slow
def test_a_mirror_symmetry_is_reported_and_pairs_settle_it():
    # The mirrored partners are true only as far as the rows are evenly spread, which takes many.
    angle = np.sort(np.random.default_rng(0).uniform(0, np.pi, 1000))
    x = np.column_stack([np.cos(angle), np.sin(angle)])
    y = x @ [[0, 2, 1], [2, 0, 0]]
    aligner = RGMAligner(n_init=4, random_state=0)
    with pytest.warns(AmbiguousAlignmentWarning, match="known pairs"):
        aligner.fit(x, y)
    with pytest.warns(AmbiguousAlignmentWarning, match="mirrored"):  # by chance, other points favour one side
        aligner.fit(np.sin(np.random.default_rng(1).uniform(0, np.pi, (400, 1)) + np.array([np.pi / 2, 0])), y)
    for pairs, partners in (([(0, 0), (999, 999)], y), ([(0, 999), (999, 0)], y[::-1])):
        aligner.fit(x, y, pairs=pairs)
        assert not aligner.ambiguous_ and score(aligner, x, partners) < 0.05


@pytest.mark.slow
def test_rows_of_weight_zero_are_ignored_on_both_sides():
    (x, y), junk = skewed_pair(600), np.random.default_rng(0).normal(30, 9, (400, 13))
    weights = np.r_[np.ones(600), np.zeros(400)]
    aligner = RGMAligner(n_init=4, trainer=Trainer(steps=30), random_state=0)
    aligner.fit(np.vstack([x, junk[:, :3]]), np.vstack([y, junk[:, 3:]]), weights_x=weights, weights_y=weights)
    assert score(aligner, x, y) <= 0.01


@pytest.mark.parametrize(("scale", "offset"), [(1e-5, 0), (1e5, 0), (1, 1e8)])
def test_units_change_nothing_but_the_units(scale, offset):
    x, y = skewed_pair(100)
    moved = brief().fit(x * scale + offset, y * scale + offset).transform(x * scale + offset)
    np.testing.assert_allclose((moved - offset) / scale, brief().fit(x, y).transform(x), atol=1e-3)


@pytest.mark.parametrize("convert", [np.uint8, np.int64, torch.tensor, pd.DataFrame, np.ndarray.tolist])
def test_integers_and_other_containers_give_the_floats_result(convert):
    x, y = np.random.default_rng(0).integers(0, 256, (2, 50, 3)).astype(float)
    np.testing.assert_allclose(
        brief().fit(convert(x), convert(y)).transform(convert(x)), brief().fit(x, y).transform(x)
    )


def test_a_constant_column_and_duplicate_rows_are_harmless():
    x, y = (np.repeat(cloud, 20, axis=0) for cloud in skewed_pair(6))
    y[:, 3] = 0.1
    mapped = brief(init="gw", n_init=2).fit(x, y).transform(x)
    assert np.isfinite(mapped).all() and (mapped[:, 3] == 0.1).all()


@pytest.mark.parametrize(
    ("x", "options", "arguments", "words"),
    [
        ([[0, 1], [np.nan, 2]], {}, {}, "NaN or inf at row 1, column 0"),
        (np.empty((0, 2)), {}, {}, "0 sample"),
        (np.ones((9, 2)), {}, {}, "every row of X is the same"),
        (np.arange(9.0), {}, {}, "Reshape"),
        (pd.DataFrame({"a": [1, 2, 3], "b": list("xyz")}), {}, {}, "'b' of X is text"),
        (np.eye(3), {"lam": "abc"}, {}, "lam must be a number"),
        (np.eye(3), {"lam_x": -1}, {}, "lam_x must be a number of at least 0"),
        (np.eye(3), {"cost": "rfb"}, {}, "one of rbf"),
        (np.eye(3), {}, {"pairs": [(0, 3)]}, "outside"),
        (np.eye(3), {}, {"weights_y": [1, -1, 1]}, "weights_y must be 3"),
    ],
)
def test_bad_input_is_refused_in_one_line(x, options, arguments, words):
    with pytest.raises(InputError, match=words) as caught:
        brief(**options).fit(x, np.eye(3), **arguments)
    assert "\n" not in str(caught.value)


def test_a_wrong_width_is_refused():
    x, y = skewed_pair(20)
    with pytest.raises(InputError, match="X has 10 features, but RGMAligner is expecting 3"):
        brief().fit(x, y).transform(y)


@pytest.mark.slow
def test_samples_follow_a_table_under_its_names_and_units(device):
    rng = np.random.default_rng(0)
    mass = rng.gamma(3, 1000, 1500)
    table = pd.DataFrame({"mass": mass, "ratio": 1e-3 * (np.log(mass) + rng.normal(0, 0.4, 1500)), "batch": 7.0})
    samples = RGMSampler(trainer=Trainer(steps=300, device=device), random_state=0).fit(table).sample(3000, 0)
    assert list(samples) == list(table) and (samples["batch"] == 7).all()
    assert max(ks_2samp(samples[name], table[name]).statistic for name in ("mass", "ratio")) < 0.06
    assert samples["mass"].corr(samples["ratio"]) == pytest.approx(table["mass"].corr(table["ratio"]), abs=0.06)


class Shift(Term):
    """Wants the first coordinate of F at 5."""

    def __call__(self, maps):
        return (maps.fx[..., 0] - 5).square().mean(-1)


@pytest.mark.slow
def test_an_added_term_is_trained_ranked_and_evaluated():
    x, y = skewed_pair(100)
    aligner = brief(terms=[Shift(10.0)], n_init=2, trainer=Trainer(steps=300)).fit(x, y)
    values = aligner.evaluate(x, y)
    by_hand = np.mean((aligner.encoding_y_.encode(aligner.transform(x))[:, 0] - 5) ** 2)
    assert values["Shift"] == pytest.approx(by_hand, rel=1e-3) and by_hand < 1 < aligner.history_["Shift"].iloc[0]
    assert aligner.restart_scores_.min() == pytest.approx(values["lagrangian"] + 10 * values["Shift"], rel=1e-4)
    with pytest.raises(InputError, match="share a name"):
        brief(terms=[Shift(1), Shift(2)]).fit(x, y)
