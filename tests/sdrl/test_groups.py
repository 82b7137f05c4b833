"""Rows of one person are held out together, wherever SDRL holds rows out."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from rgm_sdrl import SDRL, SIR, Trainer, load
from rgm_sdrl.baselines.neural import CrossEntropyNetwork, DCorAE
from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators import fold
from rgm_sdrl.networks import DenseNet
from scripts.compare.sdrl_cases import coin_flips

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")
RNG = np.random.default_rng(0)
PEOPLE = np.repeat(np.arange(60), 3)
X = RNG.normal(size=(60, 4))[PEOPLE] + 0.1 * RNG.normal(size=(180, 4))
LABELS = X[:, 0] > 0
TABLE = pd.DataFrame(X).add_prefix("x")
SHORT = {"trainer": Trainer(steps=2), "random_state": 0}


@pytest.fixture
def shared_people(monkeypatch):
    """For each split that a fit makes, how many of PEOPLE lie on both sides."""
    counts = []

    def count(training, held_out):
        counts.append(len(np.intersect1d(PEOPLE[training.places], PEOPLE[held_out.places])))

    def split(self, *arguments, original=fold.Fold.split):
        sides = original(self, *arguments)
        count(*sides)
        return sides

    def folds(self, *arguments, original=fold.Fold.folds, **options):
        splits = original(self, *arguments, **options)
        for rows in splits:
            count(*map(self.part, rows))
        return splits

    monkeypatch.setattr(fold.Fold, "split", split)
    monkeypatch.setattr(fold.Fold, "folds", folds)
    return counts


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (X, {}),
        (X, {"dependence": "dcor", "n_components": "auto"}),
        (X, {"recipe": "printed", "validation_fraction": 0.3}),
        (RNG.random((180, 8, 8)), {"network": DenseNet(10, 2), "validation_fraction": 0.3}),
    ],
)
def test_no_person_lies_on_both_sides(x, options, shared_people):
    SDRL(**options, **SHORT).fit(x, LABELS, groups=PEOPLE)
    assert shared_people and not any(shared_people)


def test_groups_follow_their_rows_when_some_have_no_target_or_no_weight(shared_people):
    with pytest.warns(UserWarning, match="without a target"):
        encoded = fold.Fold.of(
            X, np.r_[np.nan, X[1:, 0]], "auto", "none", weights=np.r_[1, 0, np.ones(178)], groups=PEOPLE
        )
    assert (encoded.groups == PEOPLE[2:]).all()


def test_a_persons_id_is_used_unaided_unless_groups_is_false(shared_people):
    table = TABLE.assign(patient_id=[f"P{person:04}" for person in PEOPLE])
    with pytest.warns(UserWarning, match="identifier"):
        assert SDRL(**SHORT).fit(table, LABELS).choices_["groups"] == "patient_id" and not any(shared_people)
        assert "groups" not in SDRL(**SHORT).fit(table, LABELS, groups=False).choices_ and any(shared_people)


@pytest.mark.parametrize("model", [SDRL(**SHORT), CrossEntropyNetwork(**SHORT), DCorAE(**SHORT), SIR()], ids=repr)
def test_a_named_column_is_no_feature_and_new_rows_need_not_have_it(model):
    expected = model.fit(TABLE, LABELS, groups=PEOPLE).transform(TABLE)
    table = TABLE.assign(ward=PEOPLE)
    model.fit(table, LABELS, groups="ward")
    assert (model.transform(table) == expected).all() and (model.transform(TABLE) == expected).all()


def test_a_coin_flip_for_each_person_is_not_learnt():
    data = coin_flips(0)
    model = SDRL(trainer=Trainer(steps=100), random_state=0)
    sureness = [
        model.fit(data.x, data.y, groups=each).predict_proba(data.x_test).max(1) for each in (data.groups, None)
    ]
    assert sureness[0].mean() < 0.65 < sureness[1].mean()


def test_scikit_learn_routes_groups_through_a_pipeline_and_its_folds():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(SDRL(**SHORT).set_fit_request(groups=True), LogisticRegression())
        found = cross_validate(pipeline, X, LABELS, params={"groups": PEOPLE}, cv=GroupKFold(2), return_estimator=True)
    assert all("30 groups" in str(each[0].choices_) for each in found["estimator"]) and min(found["test_score"]) > 0.8


def test_two_groups_are_enough_and_one_is_not():
    assert SDRL(**SHORT).fit(X, X[:, 0], groups=PEOPLE < 30).score(X, X[:, 0]) > 0.3
    with pytest.raises(InputError, match="too few groups"):
        SDRL(**SHORT).fit(X, X[:, 0], sample_weight=PEOPLE < 30, groups=PEOPLE < 30)


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_run_passes_its_groups_on_and_reports_its_intervals_coverage(command):
    TABLE.assign(ward=PEOPLE, y=X[:, 0] + RNG.normal(size=180)).to_csv("t.csv", index=False)
    answer = command("method=sdrl dataset=table dataset.path=t.csv dataset.target=y dataset.group=ward trainer.steps=5")
    assert "48 groups" in str(load(answer.folder).choices_) and 0.75 < answer.result["metrics"]["coverage"] <= 1
