"""A match that the data cannot vouch for is not called clear, and carries no label with confidence."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import RGMAligner, Trainer, load
from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.align.gaps import Gaps
from rgm_sdrl.align.judges.layout import Layout
from rgm_sdrl.align.matching import flattening_weights
from rgm_sdrl.errors import AmbiguousAlignmentWarning
from rgm_sdrl.measures.names import as_costs
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud
from tests.align.starts import choosing_among, mirror


def two_batches():
    """Two cell types, mixed 70:30 and 30:70, so that the swapped match has the better shape."""
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [105, 45]), np.repeat([0, 1], [45, 105])
    x, y = (rng.normal(size=(150, 2)) @ [[1, 0.8], [0, 0.6]] + np.outer(side, [10, 0]) for side in labels)
    return x, y, *labels


def test_two_clusters_that_are_matched_by_size_are_in_doubt_and_stay_so_when_saved(tmp_path):
    x, y, _, labels_y = two_batches()
    with pytest.warns(AmbiguousAlignmentWarning, match="two or three clusters"):
        choosing_among(mirror(-1, -1)).fit(x, y).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    assert aligner.diagnosis_ == "ambiguous" and aligner.transfer_labels(x, y, labels_y)["confidence"].max() <= 0.6


def test_two_clusters_of_the_very_same_rows_are_clear_and_sure():
    x, _, labels, _ = two_batches()
    aligner = choosing_among(mirror(1, 1)).fit(x, x)
    assert aligner.diagnosis_ == "clear" and aligner.transfer_labels(x, x, labels)["confidence"].min() > 0.99


@pytest.mark.parametrize(("shares", "is_few"), [([7, 3], True), ([6, 3, 1], True), ([4, 3, 2, 1], False)])
def test_clusters_are_counted(shares, is_few):
    centres = 10 * np.eye(4)[: len(shares)].repeat(np.multiply(shares, 30), axis=0)
    rng = np.random.default_rng(0)
    assert Layout.of(rng.permutation(centres) + rng.normal(size=(300, 4))).has_few_clusters == is_few


@pytest.mark.parametrize("distribution", ["uniform", "normal", "exponential"])
def test_a_long_cloud_without_gaps_is_not_two_clusters(distribution):
    rows = getattr(np.random.default_rng(0), distribution)(size=(400, 2)) * [5, 1]
    assert not Layout.of(rows).has_few_clusters


def test_one_restart_from_random_weights_warns_too():
    x, y = np.random.default_rng(0).normal(size=(2, 40, 3))
    with pytest.warns(AmbiguousAlignmentWarning):
        aligner = RGMAligner(init="random", n_init=1, trainer=Trainer(steps=1), random_state=0).fit(x, y)
    assert aligner.ambiguous_


def test_two_lumps_that_are_skewed_each_in_its_own_way_are_not_clear():
    rng = np.random.default_rng(0)
    x, y = (rng.gamma(shapes, size=(300, 3)) for shapes in ([1, 2, 4], [4, 1, 0.7]))
    y *= [1, 0.6, 0.3]
    with pytest.warns(AmbiguousAlignmentWarning):
        aligner = choosing_among(mirror(1, 1, 1)).fit(x[:, ::-1], y)
    assert aligner.diagnosis_ != "clear" and aligner.findings_["trust"] < 0.7


def five_clusters(seed, sizes_y):
    """The aligner, and the share of the rows that it matches to their own cluster."""
    rng = np.random.default_rng(seed)
    centres = 3 * rng.normal(size=(5, 8))
    labels_x, labels_y = (np.repeat(np.arange(5), sizes) for sizes in ([100, 60, 40, 30, 20], sizes_y))
    x, y = (centres[labels] + rng.normal(size=(250, 8)) for labels in (labels_x, labels_y))
    aligner = RGMAligner(trainer=Trainer(steps=1), random_state=0).fit(x, y)
    return aligner, np.mean(labels_y[aligner.match(x, y)] == labels_x)


def test_overlapping_clusters_that_were_matched_by_size_are_doubted():
    aligner, accuracy = five_clusters(0, [20, 30, 40, 60, 100])
    assert accuracy < 0.9 and aligner.diagnosis_ != "clear"


def test_clusters_of_like_sizes_are_taken_as_they_are():
    aligner, accuracy = five_clusters(0, [100, 60, 40, 30, 20])
    assert accuracy > 0.9 and aligner.choices_["groups' sizes"] == "alike"


def test_clusters_that_lie_well_apart_are_matched_whatever_their_sizes():
    aligner, accuracy = five_clusters(20, [20, 30, 40, 60, 100])
    assert accuracy > 0.9 and aligner.choices_["groups' sizes"] == "unequal"
    assert "differ in size" in aligner.diagnosis_.reason


@given(st.integers(0, 999), st.integers(2, 10))
def test_flattening_gives_separate_groups_about_the_same_weight(seed, ratio):
    labels = np.repeat([0, 1], [30 * ratio, 30])
    rows = np.random.default_rng(seed).normal(100 * labels[:, None], 1, (len(labels), 3))
    first, second = np.bincount(labels, flattening_weights(rows))
    assert first / second == pytest.approx(1, abs=0.1)


def test_two_samples_of_one_cloud_have_a_gap_of_one_even_if_their_rows_repeat():
    x, y = torch.randn(2, 300, 3, generator=torch.Generator().manual_seed(0))
    gaps = Gaps(Scorer(Problem(Cloud(x.repeat(2, 1)), Cloud(y.repeat(2, 1)), as_costs("rbf", None))))
    assert gaps(mirror(1, 1, 1)).mean() == pytest.approx(1, abs=0.1)
    assert gaps(MapPair.affine(3 * torch.eye(3), torch.eye(3) / 3)).mean() > 1.5
