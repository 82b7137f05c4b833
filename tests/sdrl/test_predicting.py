import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.linear_model import RidgeCV
from sklearn.metrics import average_precision_score, get_scorer, roc_auc_score

from rgm_sdrl import SDRL, Trainer, load
from rgm_sdrl.errors import InputError, LinearFeaturesWarning
from rgm_sdrl.metrics import scores
from rgm_sdrl.metrics.prediction import prediction_scores
from rgm_sdrl.training import Adam
from rgm_sdrl.validation.ridge import ridge

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 4))
CHANCE = 1 / (1 + np.exp(3 - 2 * np.abs(X[:, 0])))
LABELS = np.where(RNG.random(1500) < CHANCE, "yes", "no")
pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")


def brief(**options):
    return SDRL(**{"trainer": Trainer(steps=200, device="cpu"), "random_state": 0} | options)


def test_probabilities_are_the_true_ones_and_survive_saving(tmp_path):
    brief().fit(X, LABELS).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert list(model.classes_) == ["no", "yes"] and np.abs(model.predict_proba(X)[:, 1] - CHANCE).mean() < 0.06
    assert (model.predict(X) == model.classes_[model.predict_proba(X).argmax(1)]).all()
    assert model.feature_importances_[0] > 0.8 and model.feature_importances_.sum() == pytest.approx(1)
    assert len(model.plot(X, LABELS).axes[0].collections) == 2


def test_numbers_are_predicted_in_their_units_and_a_text_column_has_one_importance():
    frame = pd.DataFrame({"a": X[:, 0], "kind": RNG.choice(list("uvw"), 1500), "noise": X[:, 1]})
    y = 1000 + 50 * frame["a"] ** 2 + 100 * (frame["kind"] == "v")
    model = brief().fit(frame, y)
    assert np.median(np.abs(model.predict(frame) - y)) < 10 and not hasattr(model, "predict_proba")
    assert model.feature_importances_.argmin() == 2 and len(model.feature_importances_) == 3


@pytest.mark.slow
def test_weights_choose_between_two_rules_and_balance_classes():
    y, weights = np.r_[X[:750, 0], X[750:, 1]], np.r_[np.ones(750), np.full(750, 1e-3)]
    assert np.corrcoef(brief().fit(X, y, sample_weight=weights).predict(X), X[:, 0])[0, 1] > 0.98
    share = np.mean(LABELS == "yes")
    balanced = CHANCE / share / (CHANCE / share + (1 - CHANCE) / (1 - share))
    for class_weight in ("balanced", {"yes": (1 - share) / share}):
        models = [brief(class_weight=class_weight, random_state=seed).fit(X, LABELS) for seed in range(2)]
        assert np.mean([np.abs(model.predict_proba(X)[:, 1] - balanced) for model in models]) < 0.08
    with pytest.raises(InputError, match="'maybe', which is no class"):
        brief(class_weight={"maybe": 2}).fit(X, LABELS)


def test_when_the_linear_map_wins_it_says_so_and_is_gaussian_too():
    x = np.random.default_rng(0).exponential(size=(3000, 4))
    with pytest.warns(LinearFeaturesWarning):
        model = brief(optimizer=Adam(1e-9), trainer=Trainer(steps=2)).fit(x[:2000], x[:2000, 0])
    assert model.linear_ and scores.gaussian_ks(model.transform(x[2000:])) < 0.06


@pytest.mark.slow
def test_fifty_classes_are_predicted():
    x, labels = make_blobs(1000, 8, centers=50, random_state=0)
    model = brief(n_components=4, trainer=Trainer(steps=30)).fit(x, labels)
    assert len(model.classes_) == 50 and np.mean(model.predict(x) == labels) > 0.8


@given(st.integers(0, 10**6), st.sampled_from([3, 60]))
def test_ridge_is_scikit_learns_tall_or_wide(seed, width):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, width))
    y = x[:, :2] + rng.normal(size=(30, 2))
    peer = RidgeCV(30 * np.logspace(-6, 2, 17)).fit(x, y)
    np.testing.assert_allclose(ridge(x - x.mean(0), y - y.mean(0))[0], peer.coef_.T, atol=1e-5)


def test_the_energy_distance_matches_a_simulation_and_sees_clusters_that_ks_misses():
    rng = np.random.default_rng(0)
    points, gaussian = 2 * rng.random((300, 3)), rng.normal(size=(4000, 3))
    simulated = 2 * cdist(points, gaussian).mean() - cdist(points, points).mean() - cdist(gaussian, gaussian).mean()
    assert scores.gaussian_energy(points)[0] == pytest.approx(simulated, rel=0.06)
    clusters = np.repeat(4 * np.vstack([np.eye(16), -np.eye(16)]), 60, 0)
    value, reference = scores.gaussian_energy(clusters)
    assert value > 20 * reference and scores.gaussian_energy(gaussian)[0] < 3 * scores.gaussian_energy(gaussian)[1]


def test_the_rarer_class_is_the_positive_one():
    found, truth = prediction_scores(np.c_[CHANCE, 1 - CHANCE], (LABELS == "no").astype(int)), LABELS == "yes"
    assert (found["auc"], found["average_precision"]) == (
        roc_auc_score(truth, CHANCE),
        average_precision_score(truth, CHANCE),
    )


@pytest.mark.slow
def test_a_run_is_judged_beside_trees_and_the_guess_and_predicts_files(command):
    pd.DataFrame(X).add_prefix("x").assign(id=range(1500), y=LABELS).to_csv("t.csv", index=False)
    answer = command("method=sdrl dataset=table dataset.path=t.csv dataset.target=y trainer.steps=200")
    metrics = answer.result["metrics"]
    assert metrics["guess_auc"] == 0.5 and metrics["auc"] > metrics["trees_auc"] - 0.03 > 0.6
    assert command("predict", answer.folder, "t.csv", "-o", "out.csv").status == 0
    out = pd.read_csv("out.csv")
    assert list(out) == ["id", "prediction", "probability_no", "probability_yes"]
    np.testing.assert_allclose(out.iloc[:, 2:], load(answer.folder).predict_proba(X))


def test_a_word_from_python_is_a_class_however_it_is_spelled():
    model = brief(trainer=Trainer(steps=2)).fit(X[:90], ["NA", "?", "other"] * 29 + ["", None, "NA"])
    assert list(model.classes_) == ["?", "NA", "other"]


def test_scikit_learns_scorers_take_it_for_a_classifier():
    model = brief(trainer=Trainer(steps=2)).fit(X, LABELS)
    assert get_scorer("roc_auc")(model, X, LABELS) == roc_auc_score(LABELS, model.predict_proba(X)[:, 1])
