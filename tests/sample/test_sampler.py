import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from rgm_sdrl import ConvexRGM, RGMAligner, RGMSampler, Trainer, load
from rgm_sdrl.columns.quantiles import QuantileTransform, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.metrics import samples as judges
from rgm_sdrl.rgm.gromov import GromovWasserstein
from rgm_sdrl.rgm.terms import RoundTrip

SHORT = {"trainer": Trainer(steps=5, device="cpu"), "random_state": 0}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    kind, noise = rng.choice(["low", "high"], rows), rng.normal(size=rows)
    return pd.DataFrame(
        {
            "size": np.where(kind == "high", 10 + noise, -noise),
            "kind": kind,
            "gain": np.where(rng.random(rows) < 0.7, 0, rng.exponential(size=rows).round(2)),
            "count": rng.poisson(3, rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D"),
            "flag": noise > 0,
            "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows)),
        }
    )


@pytest.fixture(scope="module")
def sampler():
    return RGMSampler(condition_on=["kind"], trainer=Trainer(steps=200, device="cpu"), random_state=0).fit(table(1500))


@given(
    st.lists(
        st.sampled_from([np.nan, 0.0, 0.0, 1.5, 2.25, -7.0, 1e9]) | st.floats(-9, 9, width=16), min_size=2, max_size=40
    )
)
def test_every_cell_comes_back_from_its_interval(cells):
    column = QuantileTransform.fit(cells := np.array(cells))
    np.testing.assert_allclose(column.cells(normal_scores([column], cells[:, None])[:, 0]), cells, atol=1e-4)


def test_samples_keep_types_bounds_spikes_gaps_and_dependence(sampler):
    real, samples = table(1500), sampler.sample(4000, 0)
    assert samples.dtypes.equals(real.dtypes) and (samples["day"].dt.hour == 0).all()
    assert samples["gain"].min() == 0 and samples["size"].max() <= real["size"].max()
    assert (samples["gain"] == 0).mean() == pytest.approx(0.7, abs=0.05)
    assert samples["gappy"].isna().mean() == pytest.approx(0.2, abs=0.04)
    assert ((samples["size"] > 5) == (samples["kind"] == "high")).mean() > 0.96
    assert samples["size"].isin(real["size"]).mean() < 0.01
    numbers = real.select_dtypes("number")
    usual = real[
        (numbers.rank(method="max").min(axis=1) > 2) & (numbers.rank(method="max", ascending=False).min(axis=1) > 2)
    ]
    usual = usual.reset_index(drop=True)  # the lone extremes come back moved
    pd.testing.assert_frame_equal(sampler.inverse_transform(sampler.transform(usual)), usual, atol=1e-5)


def test_given_columns_are_kept_and_followed(sampler):
    high = sampler.sample(500, 0, given={"kind": "high"})
    assert (high["kind"] == "high").all() and high["size"].median() == pytest.approx(10, abs=0.3)
    known = pd.DataFrame({"kind": ["low", "high"] * 5}, index=range(10, 20))
    assert sampler.sample(given=known)[["kind"]].equals(known)
    with pytest.raises(InputError, match="never saw 'mid'"):
        sampler.sample(given={"kind": "mid"})


@pytest.mark.slow
def test_the_report_ranks_the_flow_above_the_copula_and_a_saved_model_holds_no_rows(sampler, tmp_path):
    report = sampler.report(table(1000, 1), target="size")
    assert report.at["detector_auc", "sampler"] < min(0.62, report.at["detector_auc", "copula"] - 0.1)
    assert report.at["trained_on_samples", "sampler"] > 0.9 and report.at["nearer_to_training", "sampler"] < 0.56
    sampler.save(tmp_path / "model")
    opened = load(tmp_path / "model")
    assert opened.sample(9, 1).equals(sampler.sample(9, 1)) and opened.evaluate(table(50)) == sampler.evaluate(
        table(50)
    )
    assert [axes.get_xlabel() for axes in opened.plot(table(99, 1)).axes if axes.get_visible()][-1].startswith("Nearer")


def test_the_judges_at_their_extremes():
    a, b, c = np.random.default_rng(0).normal(size=(3, 600, 2))
    assert judges.nearer_to_training(a, a, b) == 1 and judges.nearer_to_training(c, a, b) == pytest.approx(
        0.5, abs=0.07
    )
    assert judges.detector_auc(a, b + 9, np.zeros(2, bool)) == 1
    assert judges.detector_auc(a, b, np.zeros(2, bool)) == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_score_samples_is_the_true_log_density_of_a_curve_that_no_copula_fits():
    def draw(rows, seed):
        first, noise = np.random.default_rng(seed).normal(size=(2, rows))
        truth = stats.norm.logpdf(first) + stats.norm.logpdf(0.3 * noise, scale=0.3)
        return np.column_stack([first, first**2 + 0.3 * noise]), truth

    new, truth = draw(500, 1)
    trained, untrained = (
        RGMSampler(trainer=Trainer(steps=steps), random_state=0).fit(draw(4000, 0)[0]) for steps in (300, 1)
    )
    errors = [np.median(np.abs(model.score_samples(new) - truth)) for model in (trained, untrained)]
    assert errors[0] < 0.12 and errors[1] > 0.5
    assert trained.score_samples([[50, 0]]) < -20


def test_the_leading_coordinates_say_most():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 20)) + 0.2 * rng.normal(size=(600, 20))
    model = RGMSampler(**SHORT).fit(x)
    z = model.transform(x)
    assert z.shape == (600, 16) and model.inverse_transform(z).shape == model.sample(600).shape == (600, 20)
    assert list(model.evaluate(x)) == ["lagrangian", "cost", "joint", "marginal_x", "marginal_y"]
    assert np.mean((model.inverse_transform(z[:, :2]) - x) ** 2) < 0.1 * x.var()
    assert RGMSampler("all", **SHORT).fit_transform(x).shape == (600, 20)
    assert not hasattr(RGMSampler(3, **SHORT).fit(x), "score_samples")


def test_a_seeded_sampler_draws_anew_and_its_script_repeats():
    first, second = (RGMSampler(**SHORT).fit(table(50)) for _ in range(2))
    draws = first.sample(5), first.sample(5)
    assert not draws[0].equals(draws[1]) and draws[0].equals(second.sample(5)) and draws[1].equals(second.sample(5))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (RGMSampler(network="flow", discrepancy="mmd"), "this discrepancy"),
        (RGMSampler(1, condition_on=[0], network="mlp"), "this network"),
        (RGMSampler(model="flow", cost="distance"), "this cost"),
        (RGMSampler(9, model="flow"), "n_components above"),
        (RGMSampler(lam=3), "this lam;.*model=networks"),
        (RGMSampler(lam_cycle=1), "this lam_cycle"),
        (RGMSampler(terms=[RoundTrip(1)]), "this terms"),
        (RGMSampler(model="networks", condition_on=[0]), "no use for condition_on"),
        (RGMSampler(model="networks", network="flow"), "no use for network=flow"),
        (RGMSampler(model="tree"), "one of auto, flow, networks"),
        (RGMSampler(condition_on=["nothing"]), "not among the columns"),
        (RGMAligner(network="flow"), "the sampler's"),
        (RGMAligner(discrepancy="kl", init="random"), "set model=flow"),
        (ConvexRGM(solver="cvxpy", ridge=1e-3), "no use for ridge"),
        (GromovWasserstein(solver="bounds", n_init=3), "no use for n_init"),
    ],
)
def test_what_does_not_go_together_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        model.fit(np.eye(5), np.eye(5))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "flow"),
        ({"n_components": 3}, "flow"),
        ({"n_components": 2, "model": "flow"}, "flow"),
        ({"n_components": 2, "condition_on": [0]}, "flow"),
        ({"n_components": 2}, "networks"),
        ({"model": "networks", "lam": 3}, "networks"),
        ({"cost": "distance"}, "networks"),
        ({"scale": "range"}, "networks"),
        ({"init": "gw"}, "networks"),
    ],
)
def test_the_options_choose_the_model(options, name):
    sampler = RGMSampler(**SHORT | options).fit(np.random.default_rng(0).normal(size=(40, 3)))
    assert sampler.model_.name == name and hasattr(sampler, "aligner_") == (name == "networks")
    assert sampler.sample(2).shape == (2, 3)


@pytest.mark.parametrize("model", ["flow", "networks"])
def test_empty_sparse_columns_stay_empty_and_change_nothing(model):
    counts = np.random.default_rng(0).poisson(2, (50, 3)).astype(float)
    padded = sparse.hstack([sparse.csr_array((50, 150_000)), sparse.csr_array(counts)], "csr")
    expected, found = (RGMSampler(2, model=model, **SHORT).fit(rows).sample(4, 0) for rows in (counts, padded))
    assert not found[:, :-3].any()
    np.testing.assert_allclose(found[:, -3:], expected, atol=1e-5)
    with pytest.raises(InputError, match="above the limit of 200,000"):
        RGMSampler().fit(sparse.hstack([padded, padded], "csr"))


def test_the_round_trip_is_its_formula():
    x, y = np.random.default_rng(0).normal(size=(2, 50, 3))
    model = RGMAligner(lam_cycle=2.0, scale=False, n_init=1, init="random", **SHORT).fit(x, y)
    there, back = model.transform, model.inverse_transform
    by_hand = np.mean((there(back(y)) - y) ** 2) + 0.1 * np.mean((back(there(x)) - x) ** 2)
    assert model.evaluate(x, y)["round_trip"] == pytest.approx(by_hand, rel=1e-4)


@pytest.mark.slow
def test_a_run_reports_and_samples_given_values_or_a_file(command):
    table(300).to_csv("t.csv", index=False)
    answer = command("method=rgm dataset=table dataset.path=t.csv budget=smoke method.condition_on=[kind,count]")
    assert {"detector_auc", "copula_detector_auc", "nearer_to_training"} <= answer.result["metrics"].keys()
    command("sample", answer.folder, "-n", 7, "--given", "kind=high", "--given", "count=2", "-o", "out.csv")
    out = pd.read_csv("out.csv")
    assert list(out) == list(table(1)) and out[["kind", "count"]].to_numpy().tolist() == [["high", 2]] * 7
    table(300)[["kind", "count"]].to_csv("given.csv", index=False)
    command("sample", answer.folder, "--given", "given.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")[["kind", "count"]].equals(table(300)[["kind", "count"]])


@pytest.mark.slow
def test_the_plot_names_levels_and_dates():
    days = pd.date_range("2020-01-01", periods=101)
    frame = pd.DataFrame({"kind": ["flat", "house"] * 50 + [None], "day": days, "size": np.arange(101.0)})
    kinds, dates, *_ = RGMSampler(trainer=Trainer(steps=2), random_state=0).fit(frame).plot(frame).axes
    assert [label.get_text() for label in kinds.get_xticklabels()] == ["flat", "house"]
    assert [label.get_text() for label in dates.get_xticklabels()] == ["2020-01-03", "2020-02-20", "2020-04-08"]
