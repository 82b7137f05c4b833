"""Each step of the aligner, on a small problem that needs it."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.stats import ortho_group

from rgm_sdrl import RGMAligner
from rgm_sdrl.align.balancing import balanced
from rgm_sdrl.align.diagnosis import by_shape
from rgm_sdrl.align.initializers.orthogonal import orthogonal_maps
from rgm_sdrl.align.scoring import Score
from rgm_sdrl.align.selection import Selection, select
from rgm_sdrl.align.setting import FitInputs, Setting
from rgm_sdrl.align.view_choice import best_setting
from rgm_sdrl.align.views import View
from tests.align.starts import choosing_among, mirror

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def setting_of(x, y, views=None, pairs=None):
    inputs = FitInputs(x, y, pairs, None, None, None, None, None)
    return Setting.of(RGMAligner(), inputs, views or [View(), View()], seed=0)


def score_of(partners, agreement):
    rows = torch.arange(len(partners))
    return Score(mirror(1), agreement, agreement, 0.0, partners, rows, residual=1.0)


def winged(seed):
    """A mirror swaps the two wings, and leaves the body where it is."""
    centres = {"left": [-3, 0], "right": [3, 0], "body": [0, 4]}
    labels = np.repeat(list(centres), [20, 20, 40])
    noise = 0.3 * np.random.default_rng(seed).normal(size=(80, 2))
    return np.array([centres[label] for label in labels]) + noise, labels


def test_balancing_takes_the_weight_off_a_group_that_the_other_side_lacks():
    common = np.random.default_rng(0).normal(size=(100, 3))
    x = np.vstack([common, common[:50] + 12])
    problem = balanced(setting_of(x, common, pairs=[(row, row) for row in range(30)]).problem, seed=0)
    assert problem.x.weights is not None and problem.x.weights[100:].sum() < 0.05 * problem.x.weights.sum()


def test_many_pairs_give_a_map_that_no_start_proposed():
    x = np.random.default_rng(0).normal(size=(80, 2))
    y = x @ [[0, 3], [-1, 1]]
    aligner = choosing_among(mirror(1, 1)).fit(x, y, pairs=[(row, row) for row in range(60)])
    np.testing.assert_allclose(aligner.transform(x[60:]), y[60:], atol=0.01)
    assert aligner.diagnosis_ == "clear" and aligner.diagnosis_.evidence["held_out_foscttm"] < 0.01


@pytest.mark.parametrize("known", ["labels", "shared"])
def test_labels_and_shared_columns_overrule_the_better_shape(known):
    """Y is X's mirror image, but it is known that left is left."""
    x, labels = winged(0)
    y = x * [-1, 1]
    labels_y = np.r_[labels[20:40], labels[:20], labels[40:]]
    arguments = {"labels_x": labels, "labels_y": labels_y} if known == "labels" else {"shared": [(0, 0), (1, 1)]}
    aligner = choosing_among(mirror(-1, 1), mirror(1, 1)).fit(x, y, **arguments)
    assert (labels_y[aligner.match(x, y)] == labels).all()


def test_auto_drops_the_lengths_of_rows_where_only_their_directions_agree():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(80, 5))
    x = y * rng.lognormal(0, 1.5, (80, 1))
    chosen, _ = best_setting(setting_of(x, y), partial(setting_of, x, y), x, y, lambda _: [mirror(1, 1, 1, 1, 1)])
    assert [view.name for view in chosen.views] == ["rows", "rows"]


def test_an_orthogonal_start_recovers_a_rotation():
    x = np.random.default_rng(0).exponential(size=(100, 8)) * 0.7 ** np.arange(8)
    problem = setting_of(x, x @ ortho_group.rvs(8, random_state=0)).problem
    found = orthogonal_maps(problem, seed=0, clusterings=3)
    errors = [(maps.forward(problem.x.points[None])[0] - problem.y.points).square().mean() for maps in found]
    assert any(error < 0.01 * problem.y.points.var() for error in errors)


def test_a_tie_goes_to_the_map_that_keeps_the_finer_shapes():
    partners = torch.linspace(-1, 1, 50)[:, None]
    ahead, finer = score_of(partners, 0.901), score_of(-partners, 0.9)
    candidates = SimpleNamespace(trained={}, proposed=[ahead, finer], untrained=None)
    local_agreements = {ahead: 0.5, finer: 0.8}
    scorer = SimpleNamespace(score=lambda score: score, is_wide=False, pairs=1, local_agreement=local_agreements.get)
    assert select(candidates, scorer, by_loss=False).kept is finer


def test_a_mirror_image_is_named_and_halves_the_confidence_where_it_disagrees():
    x, labels = winged(0)
    y = np.vstack([x, x * [-1, 1]])
    labels_y = np.r_[labels, labels[20:40], labels[:20], labels[40:]]
    aligner = choosing_among(mirror(1, 1), mirror(-1, 1)).fit(y, y)
    assert aligner.diagnosis_ == "ambiguous" and "mirrored" in aligner.diagnosis_.reason
    confidence = aligner.transfer_labels(x, y, labels_y)["confidence"].groupby(labels).mean()
    assert confidence["left"] == pytest.approx(0.5, abs=0.03) and confidence["body"] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("over_null", "within_clusters", "may_be_swapped", "verdict"),
    [
        (0.05, 0.05, False, "ambiguous"),
        (0.2, 0.05, False, "clear"),
        (0.05, 0.25, False, "clear"),
        (0.5, 0.6, True, "ambiguous"),
    ],
)
def test_a_match_without_rivals_is_clear_only_if_it_beats_luck(over_null, within_clusters, may_be_swapped, verdict):
    kept = score_of(torch.linspace(-1, 1, 50)[:, None], 0.95)
    evidence = {
        "agreement": 0.95,
        "lead_over_null": over_null,
        "lead_within_clusters": within_clusters,
        "lead_over_typical_null": 0.5,
        "lead_over_rivals": 1.0,
        "free_lead_over_rivals": 1.0,
    }
    assert by_shape(Selection(kept, [kept]), evidence, 0, False, may_be_swapped).verdict == verdict
