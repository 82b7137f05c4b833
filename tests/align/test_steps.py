"""Each step of the aligner, on a small problem that needs it."""

import numpy as np
import pytest
from scipy.stats import ortho_group

from rgm_sdrl import RGMAligner, Trainer, load
from rgm_sdrl.align.balancing import balanced
from rgm_sdrl.align.initializers import ConsensusStart
from rgm_sdrl.align.setting import FitInputs, Setting
from rgm_sdrl.align.views import View
from tests.align.starts import choosing_among, mirror

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def setting_of(x, y, pairs=None):
    return Setting.of(RGMAligner(), FitInputs(x, y, pairs), [View(), View()], seed=0)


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


def test_auto_drops_the_lengths_of_rows_where_only_their_directions_agree_and_records_why(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.exponential(size=(80, 8)) * 0.8 ** np.arange(8)
    x = y * rng.lognormal(0, 1.5, (80, 1))
    RGMAligner(n_init=2, trainer=Trainer(steps=1), random_state=0).fit(x, y).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    choice = aligner.choices_.made["preprocess"]
    assert aligner.preprocess_ == choice.winner == "rows" and choice.runner_up == "none" and choice.margin > 0.2


@pytest.mark.parametrize("width", [3, 8])
def test_the_search_recovers_a_rotation(width):
    x = np.random.default_rng(0).exponential(size=(100, width)) * 0.7 ** np.arange(width)
    problem = setting_of(x, x @ ortho_group.rvs(width, random_state=0)).problem
    found = ConsensusStart().propose(problem, count=3, seed=0)
    errors = [(maps.forward(problem.x.points[None])[0] - problem.y.points).square().mean() for maps in found]
    assert any(error < 0.01 * problem.y.points.var() for error in errors)


def test_a_mirror_image_is_named_and_halves_the_confidence_where_it_disagrees():
    x, labels = winged(0)
    y = np.vstack([x, x * [-1, 1]])
    labels_y = np.r_[labels, labels[20:40], labels[:20], labels[40:]]
    aligner = choosing_among(mirror(1, 1), mirror(-1, 1)).fit(y, y)
    assert aligner.diagnosis_ == "ambiguous" and "mirrored" in aligner.diagnosis_.reason
    confidence = aligner.transfer_labels(x, y, labels_y)["confidence"].groupby(labels).mean()
    assert confidence["left"] == pytest.approx(0.5, abs=0.03) and confidence["body"] == pytest.approx(0.6)
