"""GW, its lower bounds and the convex relaxation."""

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from rgm_sdrl import ConvexRGM, gromov_bounds
from rgm_sdrl.datasets.simulated import segment_circle
from rgm_sdrl.errors import InputError
from rgm_sdrl.measures import MMD, RBF, Distance
from rgm_sdrl.metrics.scores import foscttm_one_way
from rgm_sdrl.rgm import Maps
from rgm_sdrl.rgm.objective import Objective
from scripts.bench.alignment import skewed_pair

PAPER = {"cost": RBF(1.0), "scale": False}
seeds, sizes = st.integers(0, 10**6), st.integers(3, 14)


def clouds(seed, m, n):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(m, 2)), rng.normal(size=(n, 3))


def test_the_bounds_are_the_published_ones():
    data = segment_circle()
    bounds = gromov_bounds(data.x, data.y, **PAPER)
    assert np.round([bounds.gw2, bounds.flb2, bounds.slb2], 3).tolist() == [0.171, 0.061, 0.135]


def test_the_geometry_as_described_does_not_give_them():
    data = segment_circle(geometry="described")
    assert gromov_bounds(data.x, data.y, **PAPER).gw2 < 0.1


@pytest.mark.parametrize(("lam", "cost", "total"), [(1, 0.044, 0.068), (100, 0.106, 0.107), (1e4, 0.108, 0.108)])
def test_table_2_is_the_published_one_and_cvxpy_agrees(lam, cost, total):
    data, small = segment_circle(), segment_circle(10)
    terms = ConvexRGM(lam, **PAPER).fit(data.x, data.y).terms_
    assert (round(terms["cost"], 3), round(terms["lagrangian"], 3)) == (cost, total)
    ours, theirs = (ConvexRGM(lam, solver=s, **PAPER).fit(small.x, small.y[:8]).terms_ for s in ("structured", "cvxpy"))
    assert ours == pytest.approx(theirs, abs=1e-4)


@given(seeds, sizes, sizes, st.sampled_from(["rbf", "distance", "inner_product"]))
def test_the_lower_bounds_never_exceed_gw(seed, m, n, cost):
    bounds = gromov_bounds(*clouds(seed, m, n), cost=cost, n_init=4)
    assert 0 <= min(bounds.flb2, bounds.slb2) <= max(bounds.flb2, bounds.slb2) <= bounds.gw2 + 1e-9


@given(seeds, sizes, sizes)
def test_slb_matches_pot_for_unequal_sizes(seed, m, n):
    x, y = clouds(seed, m, n)
    costs = (RBF(1.0)(torch.from_numpy(cloud)).numpy().ravel() for cloud in (x, y))
    assert gromov_bounds(x, y, solver="bounds", **PAPER).slb2 == pytest.approx(ot.wasserstein_1d(*costs, p=2))


def test_gw_is_right_for_tiny_costs():
    x, y = clouds(0, 12, 12)
    usual, tiny = (gromov_bounds(s * x, s * y, cost=Distance(), scale=False).gw2 / s**2 for s in (1, 1e-9))
    assert tiny == pytest.approx(usual)


@given(seeds, sizes, sizes, st.sampled_from([0.1, 1, 100]))
def test_the_convex_minimum_never_exceeds_the_lagrangian_of_any_maps(seed, m, n, lam):
    x, y = clouds(seed, m, n)
    by, fx = clouds(seed + 1, n, m)
    maps = Maps(lambda _: torch.tensor(fx), lambda _: torch.tensor(by), {"x": torch.tensor(x), "y": torch.tensor(y)})
    lagrangian = Objective(RBF(1.0), RBF(1.0), MMD(RBF(1.0)), (lam,) * 3)(maps)["lagrangian"]
    assert 0 <= ConvexRGM(lam, **PAPER).fit(x, y).terms_["lagrangian"] <= lagrangian


@given(seeds, sizes)
def test_isometric_clouds_are_at_distance_zero(seed, n):
    _, x = clouds(seed, n, n)
    y = (x @ ortho_group.rvs(3, random_state=seed) + 5)[::-1]
    bounds = gromov_bounds(x, y, solver="bounds", **PAPER)
    assert max(bounds.flb2, bounds.slb2, ConvexRGM(**PAPER).fit(x, y).terms_["lagrangian"]) < 1e-8


@given(seeds, sizes, sizes)
def test_row_order_changes_nothing(seed, m, n):
    x, y = clouds(seed, m, n)
    orders = (x, y), (x[::-1], np.roll(y, 1, 0))
    one, other = (gromov_bounds(*pair, solver="bounds") for pair in orders)
    assert (one.flb2, one.slb2) == pytest.approx((other.flb2, other.slb2))
    one, other = (ConvexRGM().fit(*pair).terms_["lagrangian"] for pair in orders)
    assert one == pytest.approx(other, abs=1e-7)


def test_the_weights_give_maps_and_integrals_on_an_asymmetric_cloud():
    (x, y), (new_x, new_y) = skewed_pair(200), skewed_pair(200, seed=1)
    model = ConvexRGM(1e4).fit(x, y[::-1])
    assert (
        foscttm_one_way(model.transform(new_x), new_y) < 0.05
        and foscttm_one_way(model.inverse_transform(new_y), new_x) < 0.05
    )
    assert model.integrate(lambda rows: rows[:, 0] ** 2, x) == pytest.approx(np.mean(y[:, 0] ** 2), rel=1e-3)  # (3.16)
    np.testing.assert_allclose(
        model.weights(new_x).mean(0) @ y[::-1], model.integrate(lambda rows: rows, new_x), atol=1e-4
    )


def test_the_map_to_a_circle_collapses_to_its_centre():
    data = segment_circle(geometry="described")
    assert np.abs(ConvexRGM(**PAPER).fit(data.x, data.y).transform(data.x)).max() < 0.01


@pytest.mark.parametrize(
    ("options", "rows", "words"),
    [
        ({"solver": "cvxpy"}, 41, "limited to 40 rows"),
        ({}, 3001, "limited to 3000 rows"),
        ({"lam": 0}, 5, "above 0"),
        ({"cost": "distance"}, 5, "as a kernel"),
    ],
)
def test_the_convex_problem_refuses_what_it_cannot_solve(options, rows, words):
    with pytest.raises(InputError, match=words):
        ConvexRGM(**options).fit(*clouds(0, rows, 5))


def test_large_clouds_get_the_bounds_alone():
    assert gromov_bounds(*clouds(0, 501, 5)).gw2 is None
    with pytest.raises(InputError, match="limited to 2000"):
        gromov_bounds(*clouds(0, 2001, 5), solver="pot")


def test_the_bounds_in_tiles_are_the_sorted_ones(monkeypatch):
    x, y = clouds(0, 300, 200)
    exact = gromov_bounds(x, y, solver="bounds")
    monkeypatch.setattr("rgm_sdrl.rgm.gromov.bounds._SORTED_ROWS", 10)
    monkeypatch.setattr("rgm_sdrl.rgm.gromov.tiles._TILE", 128)
    tiled = gromov_bounds(x, y, solver="bounds")
    assert (tiled.flb2, tiled.slb2) == pytest.approx((exact.flb2, exact.slb2), rel=1e-4)


@pytest.mark.parametrize(
    ("outcome", "words"), [("error", "failed"), ("user_limit", "user_limit"), ("optimal", "above the minimum")]
)
def test_a_cvxpy_answer_that_is_no_minimum_is_refused(outcome, words, monkeypatch):
    import cvxpy

    def solve(problem, **_):
        if outcome == "error":
            raise cvxpy.SolverError
        for variable in problem.variables():
            variable.value = np.zeros(variable.shape)

    monkeypatch.setattr(cvxpy.Problem, "solve", solve)
    monkeypatch.setattr(cvxpy.Problem, "status", outcome)
    with pytest.raises(InputError, match=f"{words}.*solver=structured"):
        ConvexRGM(solver="cvxpy").fit(np.eye(4), np.eye(4))
