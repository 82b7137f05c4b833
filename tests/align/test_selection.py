"""An initializer only proposes, any proposal can win, and the diagnosis is of the maps that are kept."""

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from rgm_sdrl import RGMAligner, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.measures import Discrepancy
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.training import Adam
from tests.align.starts import Given

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")
X = np.random.default_rng(0).normal(size=(150, 6))
TURN = torch.linalg.qr(torch.randn(6, 6, generator=torch.Generator().manual_seed(0)))[0]
Y = X @ TURN.double().numpy()


def brief(start, **options):
    return RGMAligner(**{"init": start, "n_init": 1, "trainer": Trainer(steps=3), "random_state": 0} | options)


def test_a_users_proposal_wins_as_it_is_even_if_no_restart_began_there(tmp_path):
    wrong = MapPair.affine(torch.eye(6), torch.eye(6), origin="wrong")
    brief(Given(wrong, MapPair.affine(TURN, TURN.T, origin="right"))).fit(X, Y).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    assert aligner.origin_ == "right" and aligner.diagnosis_ == "clear"
    np.testing.assert_allclose(aligner.transform(X), Y, atol=1e-5)


def test_a_proposal_of_plain_functions_is_learnt_by_the_networks():
    aligner = brief(Given(MapPair(lambda x: x @ TURN, lambda y: y @ TURN.T))).fit(X, Y)
    assert np.mean(aligner.match(X, Y) == np.arange(150)) > 0.95


@pytest.mark.parametrize("proposal", [TURN, MapPair.affine(torch.ones(6, 2), torch.ones(2, 6))], ids=["type", "width"])
def test_a_wrong_proposal_is_explained(proposal):
    with pytest.raises(InputError, match="must"):
        brief(Given(proposal)).fit(X, Y)


@pytest.mark.parametrize("seed", range(4))
def test_the_diagnosis_describes_the_maps_that_break_a_tie(seed):
    """Mirror images of a nearly symmetric cloud tie, and the tie is not always broken for the highest agreement."""
    x, y = np.random.default_rng(seed).normal(size=(2, 100, 2)) * [2, 1]
    mirrors = [torch.diag(torch.tensor([a, b])) for a in (1.0, -1.0) for b in (1.0, -1.0)]
    aligner = brief(Given(*(MapPair.affine(m, m) for m in mirrors)), optimizer=Adam(1e-9)).fit(x, y)

    matched = y[linear_sum_assignment(cdist(*aligner.embed(x, y), "sqeuclidean"))[1]]
    grams = [((rows - rows.mean(0)) @ (rows - rows.mean(0)).T).ravel() for rows in (x, matched)]
    by_hand = grams[0] @ grams[1] / np.linalg.norm(grams[0]) / np.linalg.norm(grams[1])
    assert aligner.diagnosis_.evidence["agreement"] == pytest.approx(by_hand, abs=1e-5)


def test_a_discrepancy_that_mixes_up_the_restarts_is_explained():
    class Scalar(Discrepancy):
        def __call__(self, a, b, weights_a=None, weights_b=None):
            return (a.mean() - b.mean()).square()

    with pytest.raises(InputError, match="Scalar must give a value for each sample"):
        brief("gw", discrepancy=Scalar()).fit(X, Y)
