"""Shared columns pair the right rows, whether the units or the groups' sizes differ."""

import numpy as np
import pytest

from rgm_sdrl.align.shared_columns import shared_pairs
from rgm_sdrl.align.views import View

CENTRES = np.array([[0, 0], [6, 0], [2, 7]])


def clusters(sizes, seed):
    labels = np.repeat(range(3), sizes)
    return CENTRES[labels] + 0.7 * np.random.default_rng(seed).normal(size=(len(labels), 2)), labels


@pytest.mark.parametrize(("sizes", "unit"), [((40, 100, 160), 1), ((180, 90, 30), 1000)])
def test_pairs_join_rows_that_lie_at_the_same_place(sizes, unit):
    (x, of_x), (y, of_y) = clusters((180, 90, 30), 0), clusters(sizes, 1)
    i, j = shared_pairs([(0, 0), (1, 1)], x, unit * y, [View(), View()]).T
    assert (of_x[i] == of_y[j]).all() and np.linalg.norm(x[i] - y[j], axis=1).mean() < 0.3
