"""A prior's true support, and whether theta comes from it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from torch import distributions as D
from torch import ones, tensor, zeros

from rgm_sdrl import Posterior, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.scales import ParameterScale
from rgm_sdrl.inference.stated_priors import StatedPrior
from rgm_sdrl.inference.support import support_of

INF = np.inf


def transformed(base, *transforms):
    return D.TransformedDistribution(base, list(transforms))


def mixture(low, high, weights=None):
    low, high = tensor(low).float(), tensor(high).float()
    components = D.Independent(D.Uniform(low, high), low.ndim - 1)
    return D.MixtureSameFamily(D.Categorical(ones(len(low)) if weights is None else tensor(weights)), components)


class Ordered(D.Distribution):
    def __init__(self):
        super().__init__(event_shape=torch.Size([2]), validate_args=False)

    def sample(self, sample_shape=()):
        return torch.rand(*sample_shape, 2).sort().values

    def log_prob(self, theta):
        return (2.0 * (theta[..., 0] < theta[..., 1])).log()


class OrderedInASquare(Ordered):
    support = D.constraints.unit_interval


LOG_UNIFORM = transformed(D.Uniform(zeros(2), tensor([10.0, 100]).log()), D.ExpTransform())


@pytest.mark.parametrize(
    ("prior", "low", "high"),
    [
        (LOG_UNIFORM, [1, 1], [10, 100]),
        (D.Independent(LOG_UNIFORM, 1), [1, 1], [10, 100]),
        (transformed(LOG_UNIFORM, D.PowerTransform(tensor(-1.0))), [0.1, 0.01], [1, 1]),
        (transformed(D.Beta(ones(2), 2), D.AffineTransform(2, tensor([3.0, -3]), event_dim=1)), [2, -1], [5, 2]),
        (transformed(D.Exponential(1.0), D.AffineTransform(4, -1)), [-INF], [4]),
        (transformed(D.Normal(0.0, 1), D.SigmoidTransform(), D.AffineTransform(1, 2)), [1], [3]),
        (transformed(D.Normal(0.0, 1), D.AbsTransform()), [0], [INF]),
        (transformed(D.Uniform(0.0, 1), D.ExpTransform().inv), [-INF], [0]),
        (
            transformed(D.Uniform(zeros(2), 1), D.CatTransform([D.ExpTransform(), D.identity_transform], -1)),
            [1, 0],
            [np.e, 1],
        ),
        (D.Gumbel(0.0, 1), [-INF], [INF]),
        (D.Pareto(tensor([1.0, 2]), 1), [1, 2], [INF, INF]),
        (D.Uniform(tensor([[0.0], [1]]), tensor([2.0, 3])), [0, 0, 1, 1], [2, 3, 2, 3]),
        (mixture([0, 1], [2, 3]), [0], [3]),
        (mixture([0, 5], [2, 6], [1.0, 0]), [0], [2]),
        (mixture([[0, 0], [1, 0]], [[1, 4], [3, 4]]), [0, 0], [3, 4]),
        (D.MixtureSameFamily(D.Categorical(ones(3, 2)), D.Gamma(ones(3, 2), 1)), [0] * 3, [INF] * 3),
    ],
)
def test_the_support_is_the_box_that_the_prior_fills(prior, low, high):
    np.testing.assert_allclose(support_of(prior), [low, high], rtol=1e-6)


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (mixture([0, 2], [1, 3]), "a mixture with gaps"),
        (transformed(D.Uniform(-1.0, 2), D.AbsTransform()), "what AbsTransform makes"),
        (transformed(D.Normal(zeros(2), 1), D.StickBreakingTransform()), "Simplex"),
        (Ordered(), "states no support"),
        (OrderedInASquare(), "density is 0 in parts"),
    ],
)
def test_a_support_that_is_no_box_is_refused(prior, words):
    with pytest.raises(InputError, match=words):
        support_of(prior)


@given(st.lists(st.tuples(*[st.integers(0, 1)] * 2, *[st.integers(1, 2)] * 2), min_size=1, max_size=5))
def test_a_mixture_of_rectangles_is_taken_if_it_paints_a_rectangle(rectangles):
    low, sides = np.hsplit(np.array(rectangles), 2)
    painted = np.zeros((3, 3), bool)
    for (left, top), (right, bottom) in zip(low, low + sides):
        painted[left:right, top:bottom] = True
    prior = mixture(low, low + sides)
    if painted.sum() == painted.any(0).sum() * painted.any(1).sum():
        assert np.diff(support_of(prior), axis=0).prod() == painted.sum()
    else:
        with pytest.raises(InputError, match="gaps"):
            support_of(prior)


def brief(*arguments, **options):
    return Posterior(*arguments, trainer=Trainer(steps=1), random_state=0, **options)


def test_samples_reach_the_ends_of_a_log_uniform_prior_and_stop_there(untuned):
    model = brief(LOG_UNIFORM).fit_simulator(lambda theta, rng: rng.normal(np.log(theta), 0.5), 100)
    samples = model.sample(1000, np.log([9, 1.2]))
    assert 9.9 < samples[:, 0].max() <= 10.00001 and 1 <= samples[:, 1].min() < 1.2


def test_a_log_uniform_prior_over_many_decades_has_its_density_up_to_its_ends():
    stated = StatedPrior.of(transformed(D.Uniform(-30.0, 10), D.ExpTransform()), None)
    theta = np.geomspace(*stated.stored.bounds, 9)
    np.testing.assert_allclose(stated.log_prob(theta), -np.log(40 * theta[:, 0]), atol=1e-3)


NORMAL = np.random.default_rng(0).normal(size=(1000, 2))


@pytest.mark.parametrize(
    ("theta", "words"),
    [
        (NORMAL * [1, 0.5], "'theta2' are not"),
        (NORMAL + np.array([0.4, 0]), "'theta1' are not"),
        (NORMAL @ [[1, 0.6], [0, 0.8]], "'theta1' with 'theta2' are not"),
    ],
)
def test_theta_from_another_distribution_is_refused(theta, words):
    with pytest.raises(InputError, match=words):
        brief(D.Normal(zeros(2), 1)).fit(theta, theta)


@pytest.mark.parametrize(
    "theta",
    [NORMAL[:20], NORMAL[:30].repeat(30, 0), NORMAL.round(1), stats.norm.ppf(stats.qmc.Halton(2, seed=0).random(500))],
    ids=["few", "repeated", "rounded", "quasi-random"],
)
def test_theta_from_the_prior_is_taken(theta, untuned):
    assert brief(D.Normal(zeros(2), 1)).fit(theta, theta + NORMAL[::-1][: len(theta)]).n_steps_ == 1


def test_bounds_stand_for_a_uniform_density_only_if_theta_is_uniform(monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.fitting._gains", lambda *_: np.ones((5, 3)))
    even = stats.norm.cdf(NORMAL)
    powers = [
        brief(bounds=(0, 1)).fit(theta, theta + NORMAL[::-1]).choices_["reweighting"] for theta in (even, even**2)
    ]
    assert powers[0] > 0 == powers[1]


def test_a_dict_names_the_parameters_and_a_saved_model_keeps_their_density(untuned, tmp_path):
    prior = {"rate": stats.gamma(2, scale=3), "shape": D.Uniform(0.0, 5), "w": stats.norm([0, 10], 2)}
    model = brief(prior).fit_simulator(lambda theta, rng: rng.normal(theta), 300, vectorized=True)
    theta, x = model.simulations_
    np.testing.assert_allclose(theta.mean(0), [6, 2.5, 0, 10], atol=0.7)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert list(model.sample(3, x[0])) == ["rate", "shape", "w1", "w2"]
    rate, _, first, second = theta.T
    exact = np.log(rate / 9 / 5 / (8 * np.pi)) - rate / 3 - (first**2 + (second - 10) ** 2) / 8
    np.testing.assert_allclose(model.density_.prior.log_prob(theta), exact)
    with pytest.raises(InputError, match="leave out names"):
        brief(prior).fit_simulator(np.copy, 50, names=list("abcd"))


class Hierarchy:
    """A share, a spread, and an effect of that spread."""

    def sample(self, n):
        spread = np.random.exponential(size=n)
        return {"share": np.random.uniform(0.2, 0.7, n), "spread": spread, "effect": np.random.normal(0, spread)}

    def log_prob(self, theta):
        of_share = stats.uniform.logpdf(theta["share"], 0.2, 0.5)
        return of_share + stats.expon.logpdf(theta["spread"]) + stats.norm.logpdf(theta["effect"], 0, theta["spread"])


class InTorch:
    def sample(self, sample_shape):
        return D.Exponential(ones(2)).sample(sample_shape)

    def log_prob(self, theta):
        return D.Exponential(ones(2), validate_args=True).log_prob(theta).sum(-1)


@pytest.mark.parametrize(
    ("prior", "bounds", "names"),
    [
        (Hierarchy(), [[0.2, 0, -INF], [0.7, INF, INF]], ["share", "spread", "effect"]),
        (InTorch(), [[0, 0], [INF, INF]], None),
        (stats.multivariate_normal([0, 1], [[1, 0.5], [0.5, 1]]), [[-INF, -INF], [INF, INF]], None),
    ],
    ids=["hierarchy", "torch", "scipy"],
)
def test_an_object_that_samples_and_has_a_density_is_a_prior_with_that_densitys_bounds(prior, bounds, names):
    stated = StatedPrior.of(prior, None)
    np.testing.assert_allclose(stated.stored.bounds, bounds, atol=1e-9)
    assert stated.names == names and np.array_equal(stated.draw(5, 1), stated.draw(5, 1))


class HalfNormal:
    def __init__(self, log_prob):
        self.log_prob = log_prob

    def sample(self, n, rng):
        return np.abs(rng.normal(size=n))


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (HalfNormal(stats.norm.logpdf), "not that of its samples"),
        (HalfNormal(stats.expon(0, 3).logpdf), "not that of its samples"),
        (HalfNormal(lambda theta: stats.halfnorm.logpdf(theta).sum()), "give one for each"),
        (Ordered(), "density is 0 in parts"),
    ],
)
def test_an_object_whose_density_is_wrong_is_refused(prior, words):
    with pytest.raises(InputError, match=words):
        StatedPrior.of(prior, None)


@given(st.integers(0, 10**6), st.sampled_from([(-INF, INF), (-1e9, 1e9), (-1e9, INF), (-INF, 1e9)]))
def test_the_parameters_scale_has_its_inverse_and_its_slope(seed, bounds):
    theta = 1e7 * np.random.default_rng(seed).standard_cauchy((200, 1)).clip(-90, 90)
    scale = ParameterScale.fit(theta, np.array(bounds)[:, None])
    np.testing.assert_allclose(scale.inverse(scale(theta)), theta, atol=1e-3)
    slopes = np.abs(scale(theta + 100) - scale(theta - 100))[:, 0] / 200
    np.testing.assert_allclose(scale.log_slope(theta), np.log(slopes), atol=1e-4)


@pytest.mark.slow
def test_a_cauchy_prior_gives_the_posterior_of_a_quadrature_and_no_absurd_draw(untuned):
    model = Posterior(stats.cauchy(0, 10), trainer=Trainer(steps=200), random_state=0)
    model.fit_simulator(lambda theta, rng: rng.normal(theta), 3000, vectorized=True)
    grid = np.linspace(-10, 20, 3001)
    weights = stats.cauchy.pdf(grid, 0, 10) * stats.norm.pdf(5, grid)
    samples = model.sample(20_000, 5, 0)
    assert samples.mean() == pytest.approx(grid @ weights / weights.sum(), abs=0.2)
    assert samples.std() == pytest.approx(1, abs=0.2) and np.abs(samples).max() < 20
