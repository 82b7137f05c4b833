import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import train_test_split

from rgm_sdrl import SDRL, SIR, Trainer
from rgm_sdrl.datasets.simulated import regression
from rgm_sdrl.errors import DivergedError, InputError, UnusedOptionError
from rgm_sdrl.metrics import scores
from rgm_sdrl.networks import MLP
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.sdrl.pulls import VELOCITY_WEIGHTS, Moves, ParticleFlow
from rgm_sdrl.sdrl.readout.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.training import SGD, Adam

X = np.random.default_rng(0).normal(size=(130, 4))


def brief(**options):
    return SDRL(**{"trainer": Trainer(steps=20, batch_size=64), "random_state": 0} | options)


def network_only(**options):
    """Without `regularize` there is no linear fallback, which would win on data as simple as these."""
    return brief(**{"regularize": False, "gaussianize": False, "trainer": Trainer(steps=100, batch_size=64)} | options)


def judged(model, judge, x, x_test, y, y_test):
    known, new = scores.standardized(model.fit(x, y).transform(x), model.transform(x_test))
    return judge(known, y, new, y_test)


@pytest.mark.slow
@pytest.mark.parametrize("divergence", VELOCITY_WEIGHTS)
def test_the_flow_carries_a_shifted_gaussian_to_the_standard_one(divergence, device):
    step = 0.02 / VELOCITY_WEIGHTS[divergence](torch.zeros(())).item()  # the same speed near the end
    with seeded(0):
        flow = ParticleFlow(divergence, MLP((32,)).build((2,), (1,)).to(device), Adam(3e-2), Moves([step]))
        particles = (0.6 * torch.randn(1, 1000, 2) + torch.tensor([2.0, -1.0])).to(device)
        for _ in range(700):
            particles = flow.move(particles, torch.randn(1, 1000, 2).to(device))
    assert scores.gaussian_ks(particles[0].cpu().numpy()) < 0.06


@pytest.mark.parametrize(
    ("divergence", "f"),
    [
        ("kl", lambda r: r * r.log()),
        ("js", lambda r: r * r.log() - (r + 1) * ((r + 1) / 2).log()),
        ("chi2", lambda r: (r - 1) ** 2),
    ],
)
def test_the_velocity_weight_is_r_times_the_second_derivative(divergence, f):
    logits = torch.linspace(0, 3, 9)
    ratio = torch.exp(-logits)
    torch.testing.assert_close(
        VELOCITY_WEIGHTS[divergence](logits), ratio * torch.func.vmap(torch.func.grad(torch.func.grad(f)))(ratio)
    )


@pytest.mark.slow
def test_a_capped_flow_learns_where_the_features_cannot_be_gaussian():
    x = np.random.default_rng(0).normal(size=(2000, 12))
    networks = {"network": MLP((2,), "leaky_relu"), "critic": MLP((32, 8), "leaky_relu")}  # rank 2 in 10 dimensions
    options = {"dependence": "dcor", "lam": 0.1, "max_move": 1.0, "trainer": Trainer(steps=1000, batch_size=64)}
    model = SDRL(10, recipe="stable", random_state=0, **networks, **options).fit(x, x[:, 0])
    assert model.history_["pull"].max() <= 1.001 and model.score(x, x[:, 0]) > 0.7


@pytest.mark.slow
def test_the_stable_recipe_beats_sir_with_gaussian_features(device):
    x, y, x_test, y_test = regression("a").splits()[0]
    networks = {"network": MLP((16, 8), "leaky_relu"), "critic": MLP((16,), "leaky_relu")}
    model = SDRL(recipe="stable", trainer=Trainer(epochs=100, batch_size=64, device=device), random_state=0, **networks)
    ours, sir = (judged(m, scores.linear_rmse, x, x_test, y, y_test) for m in (model, SIR()))
    assert ours < sir
    assert scores.gaussian_ks(model.transform(x_test)) <= 0.1


@pytest.mark.slow
def test_a_nonlinear_response_among_irrelevant_inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 20))
    y = x[:, 0] ** 2 + np.sin(2 * x[:, 1]) + 0.2 * rng.normal(size=5000)
    assert judged(SDRL(random_state=0), scores.knn_rmse, *train_test_split(x, y, test_size=0.2, random_state=0)) <= 0.35


@pytest.mark.slow
def test_a_curved_response_gets_the_network_though_linear_features_lose_nothing():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    model = SDRL(trainer=Trainer(steps=400), random_state=0).fit(x, x[:, 0] ** 2)
    assert not model.linear_ and model.score(x, x[:, 0] ** 2) > 0.4


@pytest.mark.parametrize(("link", "needed"), [(np.tanh, 1), (np.abs, 2)])
@pytest.mark.slow
def test_auto_finds_the_dimension(link, needed):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (1500, 3))
    y = link(x[:, :needed]) + 0.1 * rng.normal(size=(1500, needed))
    model = SDRL("auto", trainer=Trainer(steps=400), random_state=0).fit(x, y)
    assert model.n_components == "auto" and model.transform(x).shape[1] == model.n_components_ == needed


@pytest.mark.parametrize(("scale", "offset"), [(1e-5, 0), (1e5, 0), (1, 1e8)])
def test_units_change_nothing(scale, offset):
    moved = network_only().fit_transform(X * scale + offset, X[:, 0] * scale + offset)
    np.testing.assert_allclose(moved, network_only().fit_transform(X, X[:, 0]), atol=1e-3)


def test_uint8_a_constant_column_and_duplicate_rows():
    x = np.repeat(np.random.default_rng(0).integers(0, 256, (40, 4), dtype=np.uint8), 3, axis=0)
    x[:, 2] = 9
    features = network_only(n_components=1).fit_transform(x, x[:, 0])
    np.testing.assert_allclose(
        features, network_only(n_components=1).fit_transform(x.astype(float), x[:, 0].astype(float))
    )
    assert abs(np.corrcoef(features[:, 0], x[:, 0])[0, 1]) > 0.9


def test_text_columns_are_categories_matched_by_name():
    table = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    model = network_only(n_components=1, lam=0.1).fit(table, table["kind"])
    assert not model.linear_ and model.score(table, table["kind"]) > 0.9
    np.testing.assert_array_equal(model.transform(table[["kind", "size"]].assign(extra=1)), model.transform(table))
    with pytest.warns(UserWarning, match="unseen in training"):
        model.transform(table.assign(kind="c"))


def test_a_last_batch_of_two_rows_is_filled():
    model = brief(recipe="printed", trainer=Trainer(epochs=2, batch_size=64)).fit(X, X[:, 0])
    assert model.n_steps_ == 6 and np.isfinite(model.history_).all(axis=None)


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (X, np.full(130, 0.5), {}, "y is constant"),
        (X, ["a"] * 130, {}, "one class"),
        (X, np.array([*X[1:, 0], "oops"], dtype=object), {}, "'oops' at row 129"),
        (pd.DataFrame({"a": [1.5, 2, np.inf, 4, 5]}), X[:5, 0], {}, "inf at row 2, column 'a'"),
        (X[:3], X[:3, 0], {}, "at least 4"),
        (X, X[:9, 0], {}, "130 rows, but y has 9"),
        (X, X[:, 0], {"n_components": 5}, "above the input's 4"),
        (X, X[:, 0], {"trainer": Trainer(batch_size=3)}, "batch_size must be at least 4"),
        (X, X[:, 0], {"step_size": -5}, "step_size must be a number above 0"),
        (X, X[:, 0], {"critic": "nonsense"}, "critic must be"),
        (X, X[:, 0], {"recipe": "stable", "discrepancy": "nonsense"}, "discrepancy must be"),
        (X, X[:, 0], {"recipe": "best"}, "one of printed"),
        (X, X[:, 0], {"classifier_weight": 1}, "needs classes"),
        (X, X[:, 0], {"network": "densenet10"}, "needs images"),
        (pd.DataFrame({"a": [1, 2, "oops", 4, 5]}), X[:5, 0], {}, "'oops' at row 2"),
    ],
)
def test_bad_input_is_refused(x, y, options, words):
    with pytest.raises(InputError, match=words):
        brief(**options).fit(x, y)


@pytest.mark.parametrize(
    "options",
    [
        {"step_size": 0.5},
        {"critic": "mlp"},
        {"critic_optimizer": "sgd"},
        {"step_milestones": [0.5]},
        {"max_move": 1.0},
        {"particle_steps": 2},
        {"gaussianize": True, "reference": "sphere"},
        {"augment": True},
        {"class_weight": "balanced"},
        {"discrepancy": "mmd", "pull": "kl"},
        {"regularize": True, "recipe": "stable"},
    ],
)
def test_an_option_without_effect_is_refused(options):
    with pytest.raises(UnusedOptionError, match=f"{next(iter(options))}"):
        brief(**options).fit(X, X[:, 0])


def test_a_recipes_own_choices_give_way_to_an_option():
    recipe = Settings.of(SDRL(recipe="stable", pull="direct", reference="sphere"), images=True, classes=10).recipe
    assert (recipe.pull, recipe.gaussianize) == ("direct", False)


def test_the_stable_recipe_on_images_has_the_measured_values_and_its_cap_can_be_lifted():
    record = Settings.of(SDRL(recipe="stable"), images=True, classes=10).record(16)
    measured = {"lam": 0.015, "step_size": 0.1, "max_move": 0.5, "lr": 0.01, "critic_weight_decay": 1e-4}
    assert {name: record[name] for name in measured} == measured
    assert Settings.of(SDRL(recipe="stable", max_move=False), images=True, classes=10).moves.longest is None


def test_a_loss_that_blows_up_stops_the_fit():
    with pytest.raises(DivergedError, match=r"at step \d+"):
        brief(recipe="printed", optimizer=SGD(0.1), trainer=Trainer(steps=500)).fit(X, 1e4 * X[:, 0])


def test_the_gaussianizer_keeps_order_and_approaches_the_gaussian():
    skewed = np.random.default_rng(0).exponential(size=(3000, 2))
    assert scores.gaussian_ks(Gaussianizer.fit(skewed[:2000])(skewed[2000:])) < 0.07 < scores.gaussian_ks(skewed - 1)
    line = np.linspace(-5, 9, 500)[:, None]
    assert (np.diff(Gaussianizer.fit(np.round(skewed[:, :1]))(line), axis=0) > 0).all()


@pytest.mark.parametrize(
    ("images", "classes", "components", "dependence"),
    [
        (True, 10, 9, "r2"),
        (True, 10, 8, "bounded"),
        (True, 10, "auto", "bounded"),
        (True, 0, 9, "dcor"),
        (False, 10, 9, "likelihood"),
        (False, 0, 9, "likelihood"),
    ],
)
def test_the_default_dependence_suits_the_data(images, classes, components, dependence):
    assert Settings.of(SDRL(components), images, classes).recipe.dependence == dependence


def test_r2_learns_features_from_which_a_linear_regression_predicts_y():
    x = np.random.default_rng(0).normal(size=(1500, 3))
    y = np.abs(x[:, :2])
    features = network_only(dependence="r2", lam=0.03, trainer=Trainer(steps=300)).fit_transform(x, y)
    assert scores.linear_rmse(features, y, features, y) < 0.2 * y.std()
