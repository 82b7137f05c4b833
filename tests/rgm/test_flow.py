import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rgm_sdrl import RGMAligner, RGMSampler, Trainer, load
from rgm_sdrl.columns.intervals import Intervals, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.metrics import samples as judges
from rgm_sdrl.networks import Flow
from scripts.compare.sampler import measure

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


@given(st.integers(0, 10**6), st.lists(st.sampled_from([0, 2, 3]), min_size=1, max_size=4))
def test_f_inverts_b_and_the_density_is_the_jacobians(seed, levels):
    torch.manual_seed(seed)
    flow = Flow(8, 8, levels=levels).build((len(levels),), (len(levels),)).double().requires_grad_(False)
    for edges, count in zip(flow.edges, filter(None, levels)):
        edges[:count] = torch.arange(count) / count
    for tensor in (flow.to_logits, flow.to_spline, flow.regression):
        tensor.normal_(0, 0.3)
    flow.regression.tril_(-1)
    rows = torch.rand(1, 1, len(levels), dtype=torch.float64).mul(0.2).add(0.05)
    image, gain = flow.with_density(rows)
    torch.testing.assert_close(flow.generate(image[0]), rows[0])
    jacobian = torch.autograd.functional.jacobian(lambda row: flow.with_density(row[None, None])[0][0, 0], rows[0, 0])
    by_hand = jacobian.slogdet()[1] - 0.5 * (image.square().sum() - rows.square().sum())
    torch.testing.assert_close(gain[0, 0], by_hand)


@given(
    st.lists(
        st.sampled_from([np.nan, 0.0, 0.0, 1.5, 2.25, -7.0, 1e9]) | st.floats(-9, 9, width=16), min_size=2, max_size=40
    )
)
def test_every_cell_comes_back_from_its_interval(cells):
    column = Intervals.fit(cells := np.array(cells))
    np.testing.assert_allclose(column.cells(normal_scores([column], cells[:, None])[:, 0]), cells, atol=1e-4)


def test_samples_keep_types_bounds_spikes_gaps_and_dependence(sampler):
    real, samples = table(1500), sampler.sample(4000, 0)
    assert samples.dtypes.equals(real.dtypes) and (samples["day"].dt.hour == 0).all()
    assert samples["gain"].min() == 0 and samples["size"].max() <= real["size"].max()
    assert (samples["gain"] == 0).mean() == pytest.approx(0.7, abs=0.05)
    assert samples["gappy"].isna().mean() == pytest.approx(0.2, abs=0.04)
    assert ((samples["size"] > 5) == (samples["kind"] == "high")).mean() > 0.96
    assert samples["size"].isin(real["size"]).mean() < 0.01
    pd.testing.assert_frame_equal(sampler.inverse_transform(sampler.transform(real)), real, atol=1e-5)


def test_given_columns_are_kept_and_followed(sampler):
    high = sampler.sample(500, 0, given={"kind": "high"})
    assert (high["kind"] == "high").all() and high["size"].median() == pytest.approx(10, abs=0.3)
    known = pd.DataFrame({"kind": ["low", "high"] * 5}, index=range(10, 20))
    assert sampler.sample(given=known)[["kind"]].equals(known)
    with pytest.raises(InputError, match="never saw 'mid'"):
        sampler.sample(given={"kind": "mid"})
    with pytest.raises(InputError, match="cannot be given count; give kind"):
        sampler.sample(given={"count": 1})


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


def test_score_samples_is_the_true_log_density():
    truth = stats.multivariate_normal([5, 0], [[4, 1.6], [1.6, 1]], seed=0)
    model, new = RGMSampler(**SHORT).fit(truth.rvs(4000)), truth.rvs(500)
    assert np.median(np.abs(model.score_samples(new) - truth.logpdf(new))) < 0.12
    assert model.score_samples([[50, 0]]) < -20


def test_old_calls_keep_their_shapes_and_the_leading_coordinates_say_most():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 20)) + 0.2 * rng.normal(size=(600, 20))
    model = RGMSampler(**SHORT).fit(x)
    z = model.transform(x)
    assert z.shape == (600, 16) and model.aligner_.transform(z).shape == model.sample(600).shape == (600, 20)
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
        (RGMSampler(network="flow", discrepancy="mmd"), "with this discrepancy"),
        (RGMSampler(1, condition_on=[0], network="mlp"), "with this network"),
        (RGMSampler(condition_on=["nothing"]), "not among the columns"),
        (RGMAligner(network="flow"), "the sampler's"),
        (RGMAligner(discrepancy="kl", init="random"), "needs a density"),
    ],
)
def test_what_does_not_go_together_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        model.fit(np.eye(5), np.eye(5))


def test_the_round_trip_is_its_formula():
    x, y = np.random.default_rng(0).normal(size=(2, 50, 3))
    model = RGMAligner(lam_cycle=2.0, scale=False, n_init=1, init="random", **SHORT).fit(x, y)
    there, back = model.transform, model.inverse_transform
    by_hand = np.mean((there(back(y)) - y) ** 2) + 0.1 * np.mean((back(there(x)) - x) ** 2)
    assert model.evaluate(x, y)["round_trip"] == pytest.approx(by_hand, rel=1e-4)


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


def test_abalone_passes_for_real(real_data):
    frame = pd.read_csv(real_data / "tables/abalone.data", names=list("abcdefghy"))
    detector, copula, trained, _, nearer, *_ = measure(frame, "y", 0)
    assert detector <= 0.57 < copula and trained >= 0.5 and nearer <= 0.55


def test_the_plot_names_levels_and_dates():
    days = pd.date_range("2020-01-01", periods=101)
    frame = pd.DataFrame({"kind": ["flat", "house"] * 50 + [None], "day": days, "size": np.arange(101.0)})
    kinds, dates, *_ = RGMSampler(trainer=Trainer(steps=2), random_state=0).fit(frame).plot(frame).axes
    assert [label.get_text() for label in kinds.get_xticklabels()] == ["flat", "house"]
    assert [label.get_text() for label in dates.get_xticklabels()] == ["2020-01-03", "2020-02-20", "2020-04-08"]
