"""Shared columns pair the right rows, whether the units or the groups' sizes differ. Others may only seem shared."""

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import RGMAligner, Trainer
from rgm_sdrl.align.shared_columns import by_shared_columns
from rgm_sdrl.align.views import View

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")
CENTRES = np.array([[0, 0], [6, 0], [2, 7]])


def clusters(sizes, seed):
    labels = np.repeat(range(3), sizes)
    return CENTRES[labels] + 0.7 * np.random.default_rng(seed).normal(size=(len(labels), 2)), labels


@pytest.mark.parametrize(("sizes", "unit"), [((40, 100, 160), 1), ((180, 90, 30), 1000)])
def test_pairs_join_rows_that_lie_at_the_same_place(sizes, unit):
    (x, of_x), (y, of_y) = clusters((180, 90, 30), 0), clusters(sizes, 1)
    i, j = by_shared_columns([(0, 0), (1, 1)], x, unit * y, [View(), View()]).pairs.T
    assert (of_x[i] == of_y[j]).all() and np.linalg.norm(x[i] - y[j], axis=1).mean() < 0.3


def test_pairs_keep_to_their_group_where_both_the_units_and_the_sizes_differ():
    (x, of_x), (y, of_y) = clusters((180, 90, 30), 0), clusters((20, 60, 220), 1)
    i, j = by_shared_columns([(0, 0), (1, 1)], x, 1000 * y + 50, [View(), View()]).pairs.T
    assert (of_x[i] == of_y[j]).all() and np.linalg.norm(x[i] - y[j], axis=1).mean() < 0.7  # the groups' own spread


def brief():
    return RGMAligner(n_init=1, trainer=Trainer(steps=1), random_state=0)


def two_batches():
    """Two like groups, mixed 70:30 and 30:70, so that the swapped match has the better shape."""
    labels = np.repeat([0, 1], [105, 45]), np.repeat([0, 1], [45, 105])
    x, y = (np.random.default_rng(n).normal(size=(150, 2)) + np.outer(side, [10, 0]) for n, side in enumerate(labels))
    return x, y, *labels


@pytest.mark.parametrize(
    ("names", "shared", "accuracy", "is_clear"),
    [
        (None, None, 1, False),
        (["a", "b"], None, 1, False),
        (["a", "b"], "names", 1, True),
        (["a", "b"], False, 0, False),
    ],
)
def test_common_columns_keep_unequal_groups_in_place_and_vouch_only_if_they_are_given(
    names, shared, accuracy, is_clear
):
    x, y, of_x, of_y = two_batches()
    x, y = (pd.DataFrame(side, columns=names) for side in (x, y))
    aligner = brief().fit(x, y, shared=shared)
    carried = aligner.transfer_labels(x, y, of_y)
    assert np.mean(carried["label"] == of_x) == pytest.approx(accuracy, abs=0.02)
    assert (aligner.diagnosis_ == "clear") == is_clear == (carried["confidence"].max() > 0.6)


def test_a_turned_shape_keeps_its_names_and_is_not_misled_by_them():
    x = pd.DataFrame(np.random.default_rng(0).exponential([1, 2, 4], size=(150, 3)), columns=list("xyz"))
    y = -x[list("yzx")].set_axis(list("xyz"), axis=1)
    aligner = brief().fit(x, y)
    assert aligner.choices_["common columns"] == "ignored" and aligner.match(x, y).tolist() == list(range(150))


def test_columns_in_which_the_groups_overlap_do_not_vouch_for_the_rest():
    rng = np.random.default_rng(1)
    centres = 2 * rng.normal(size=(5, 8))
    of_x, of_y = (rng.choice(5, 300, p=np.divide(sizes, 19)) for sizes in ([8, 5, 3, 2, 1], [1, 2, 3, 5, 8]))
    x, y = (centres[labels] + rng.normal(size=(300, 8)) for labels in (of_x, of_y))
    carried = brief().fit(x, y, shared=[(0, 0), (1, 1), (2, 2)]).transfer_labels(x, y, of_y)
    assert np.mean(carried["label"] == of_x) < 0.7 and carried["confidence"].max() <= 0.6


def test_a_shift_between_batches_does_not_lift_noisy_columns_to_the_size_of_the_telling_one():
    rng = np.random.default_rng(0)
    of_x, of_y = np.repeat([0, 1], [140, 60]), np.repeat([0, 1], [60, 140])
    x, y = (rng.normal(size=(200, 40)) + np.outer(side, 20 * np.eye(40)[0]) for side in (of_x, of_y))
    i, j = by_shared_columns([(place, place) for place in range(40)], x, y + 1, [View(), View()]).pairs.T
    assert (of_x[i] == of_y[j]).all()
