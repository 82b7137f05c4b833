"""Orthogonal starts, what the user knows, unequal groups, and what comes after a fit."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from rgm_sdrl import RGMAligner, Trainer, load
from rgm_sdrl.align.geometry import assignment, mutual_neighbours
from rgm_sdrl.align.initializers.clusters import best_permutation
from rgm_sdrl.align.listed_pairs import listed_pairs
from rgm_sdrl.align.matching import support
from rgm_sdrl.align.views import CountComponents
from rgm_sdrl.errors import AmbiguousAlignmentWarning, InputError
from rgm_sdrl.measures.dependence import biased_rv_coefficient

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")
SEEDS = st.integers(0, 1000)


def brief(**options):
    return RGMAligner(**{"n_init": 2, "trainer": Trainer(steps=60), "random_state": 0} | options)


def groups(rows, seed, shares=(1, 1, 1, 1)):
    """Four groups on the corners of a regular tetrahedron, so that shapes alone cannot tell them apart."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, rows, p=np.divide(shares, sum(shares)))
    return np.eye(4)[labels] + 0.08 * rng.normal(size=(rows, 4)), np.array(list("abcd"))[labels]


@given(SEEDS)
def test_two_swap_descents_find_the_best_permutation(seed):
    a, b = (torch.from_numpy(points @ points.T) for points in np.random.default_rng(seed).normal(size=(2, 5, 3)))
    best = max((a * b[list(order)][:, list(order)]).sum() for order in itertools.permutations(range(5)))
    order = best_permutation(a, b, torch.Generator().manual_seed(seed))
    assert (a * b[order][:, order]).sum().item() == pytest.approx(best.item())


@given(SEEDS)
def test_mutual_neighbours_follow_the_formula_of_csls(seed):
    s = np.random.default_rng(seed).normal(size=(14, 17))
    csls = 2 * s - np.sort(s, 1)[:, -10:].mean(1, keepdims=True) - np.sort(s, 0)[-10:].mean(0)
    expected = [(i, j) for i, j in np.ndindex(s.shape) if csls[i, j] == csls[i].max() == csls[:, j].max()]
    assert list(zip(*(rows.tolist() for rows in mutual_neighbours(torch.from_numpy(s))))) == expected


@given(SEEDS)
def test_the_scorers_matching_and_score(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 30, 3))
    assert assignment(torch.from_numpy(cdist(a, b))).tolist() == linear_sum_assignment(cdist(a, b))[1].tolist()
    first, second = (((p - p.mean(0)) @ (p - p.mean(0)).T).ravel() for p in (a, b))
    expected = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert biased_rv_coefficient(torch.from_numpy(a), torch.from_numpy(b)).item() == pytest.approx(expected)


def test_counts_are_log_normalized_and_cut_to_principal_components():
    counts = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(1, 3, (4, 25)).repeat(20, 0))
    expected = normalize(PCA().fit_transform(np.log1p(1e4 * normalize(counts, "l1"))))
    for given_as in (counts, sparse.csr_array(counts)):
        rows = CountComponents.fit(given_as, "X").transform(given_as, "X")
        np.testing.assert_allclose(rows @ rows.T, expected @ expected.T, atol=1e-4)
    with pytest.raises(InputError, match="raw counts"):
        brief(preprocess="counts").fit(counts - 1, counts)


@pytest.mark.slow
def test_a_rotated_embedding_is_matched_row_for_row_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    centres, rotation = rng.normal(size=(12, 70)) * 0.9 ** np.arange(70), ortho_group.rvs(70, random_state=0)
    x, y, new = (
        centres[rng.choice(12, rows, p=np.arange(4, 16) / 114)]
        + 0.25 * rng.exponential(size=(rows, 70)) * 0.9 ** np.arange(70)
        for rows in (500, 500, 100)
    )
    y = y @ rotation * rng.uniform(1, 9, (500, 1))
    brief(preprocess="rows", n_init=8).fit(x, y).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    assert np.mean(aligner.match(new, new @ rotation) == np.arange(100)) > 0.8 and aligner.diagnosis_ == "clear"


@pytest.mark.slow
def test_symmetric_groups_are_ambiguous_and_noise_is_poor():
    x, y = groups(200, 0)[0], groups(200, 1)[0]
    with pytest.warns(AmbiguousAlignmentWarning, match="known pairs"):
        assert brief(n_init=4).fit(x, y).diagnosis_ == "ambiguous"
    with pytest.warns(AmbiguousAlignmentWarning, match="noise"):
        diagnosis = brief().fit(x, np.random.default_rng(0).normal(size=(200, 4))).diagnosis_
    assert diagnosis == "poor" and diagnosis.evidence["lead_over_null"] < 0.13


@pytest.mark.slow
@pytest.mark.parametrize("known", ["labels", "shared", "names"])
def test_what_the_user_knows_settles_a_symmetry(known):
    (x, labels_x), (y, labels_y) = groups(200, 0), groups(200, 1)
    x, y = (
        pd.DataFrame(x, columns=list("pqrs")).rename(index="x{}".format),
        pd.DataFrame(y[:, ::-1]).rename(index="y{}".format),
    )
    arguments = {
        "labels": {"labels_x": labels_x, "labels_y": np.where(np.arange(200) < 60, labels_y, None)},
        "shared": {"shared": [("p", 3), ("q", 2), (2, 1)]},
        "names": {"pairs": [(f"x{list(labels_x).index(name)}", f"y{list(labels_y).index(name)}") for name in "abcd"]},
    }
    aligner = brief().fit(x, y, **arguments[known])
    carried = aligner.transfer_labels(x, y, labels_y)
    assert carried.index.equals(x.index) and np.mean(carried["label"] == labels_x) > 0.97
    assert carried["confidence"].between(0.25, 1).all()


@pytest.mark.slow
def test_rows_without_a_counterpart_are_found_and_the_rest_matched():
    (x, labels_x), (y, labels_y) = groups(300, 0), groups(200, 1, (1, 1, 1, 0))
    pairs = [
        pair for name in "abc" for pair in zip(*(np.flatnonzero(side == name)[:3] for side in (labels_x, labels_y)))
    ]
    aligner = brief(unbalanced=True).fit(x, y, pairs)
    support, coupling, present = aligner.support(x, y), aligner.coupling(x, y), labels_x != "d"
    assert roc_auc_score(present, support) > 0.95 and 0 <= support.min() <= support.max() <= 1
    np.testing.assert_allclose(coupling.sum(1), 1)
    assert np.array_equal(coupling.argmax(1).ravel(), cdist(*aligner.embed(x, y)).argmin(1))
    assert np.mean(labels_y[aligner.match(x, y)][present] == labels_x[present]) > 0.97
    assert len(aligner.plot(x, y, labels_y=labels_y).axes) == 2
    assert brief(unbalanced=True).fit(x, y).diagnosis_ != "clear"


@pytest.mark.parametrize(
    ("options", "arguments", "words"),
    [
        ({"preprocess": "row"}, {}, "one of none, rows, counts"),
        ({}, {"shared": [("p", "q")]}, "'p', which is not a column of X"),
        ({}, {"shared": "names"}, "no column has the same name"),
        ({}, {"pairs": [("p", "q")]}, "no distinct names"),
        ({}, {"labels_x": list("abc"), "labels_y": list("def")}, "fewer than two labels in common"),
        ({}, {"labels_y": list("abc")}, "one side alone"),
        ({}, {"labels_x": list("ab"), "labels_y": list("abc")}, "2 labels for 3 rows"),
    ],
)
def test_bad_knowledge_is_refused(options, arguments, words):
    with pytest.raises(InputError, match=words):
        brief(**options).fit(np.eye(3), np.eye(3), **arguments)


@pytest.mark.slow
def test_the_match_command_carries_ids_and_labels(command):
    (x, labels_x), (y, labels_y) = groups(120, 0), groups(100, 1)
    pd.DataFrame(x, columns=list("pqrs")).assign(id=[f"{n:03}" for n in range(120)]).to_csv("x.csv", index=False)
    pd.DataFrame(y, columns=list("pqrs")).assign(kind=labels_y, id=np.arange(100) + 500).to_csv("y.csv", index=False)
    line = "dataset=pair dataset.x=x.csv dataset.y=y.csv dataset.label=kind dataset.shared=names method.preprocess=rows"
    run = command(line, "trainer.steps=30", "method.n_init=1").folder
    assert command(f"match {run} x.csv y.csv --label kind -o out.csv").status == 0
    out = pd.read_csv("out.csv", dtype={"id": str})
    assert list(out) == ["id", "match", "support", "label", "confidence"] and out["id"][7] == "007"
    assert np.mean(out["label"] == labels_x) > 0.97 and np.mean(labels_y[out["match"] - 500] == labels_x) > 0.97
    assert command(f"match {run} x.csv y.csv --label knid -o out.csv").refused("knid")
    assert command(line, "dataset.use_labels=true").refused("both files")


def test_h5ad_files_are_matched_by_gene_name(command):
    anndata = pytest.importorskip("anndata")
    (x, labels_x), (y, labels_y) = groups(120, 0), groups(100, 1)
    for name, rows, labels in (("x", x, labels_x), ("y", y, labels_y)):
        obs = pd.DataFrame({"kind": pd.Categorical(labels)}, [f"{name}{n}" for n in range(len(rows))])
        data = anndata.AnnData(
            sparse.csr_matrix(rows), obs, pd.DataFrame(index=list("pqrs")), obsm={"X_pca": rows[:, :3]}
        )
        data.write_h5ad(f"{name}.h5ad")
        data[:, ::-1].copy().write_h5ad(f"{name}-reversed.h5ad")
    line = "dataset=pair dataset.x=x.h5ad dataset.y=y.h5ad dataset.label=kind dataset.use_labels=true trainer.steps=30"
    for more in ("method.n_init=1", "dataset.matrix=[X_pca,X]"):
        run = command(line, more).folder
        assert command(f"match {run} x-reversed.h5ad y.h5ad --label kind -o out.csv").status == 0
        out = pd.read_csv("out.csv")
        assert out["obs_name"][3] == "x3" and out["match"].str.startswith("y").all()
        assert np.mean(out["label"] == labels_x) > 0.97
    assert command(line, "dataset.matrix=X_umap").refused("X_umap", "X_pca")
    with open("x.h5ad", "r+b") as file:
        file.truncate(999)
    assert command(line).refused("not a readable")


def test_rows_far_from_y_have_no_support_and_a_few_rows_cannot_be_judged():
    x, y = np.random.default_rng(0).normal(size=(2, 500, 3))
    assert not support(x[:60] + 10, y).any() and support(x, y).mean() > 0.8
    with pytest.warns(UserWarning, match="50 rows"):
        assert np.isnan(support(x[:10], y)).all()


def test_pairs_may_mix_names_and_places_and_come_as_any_iterable():
    x = pd.DataFrame(np.zeros((3, 1)), index=list("abc"))
    for pairs in ([(0, 2), ("b", "a")], zip(torch.arange(2), torch.tensor([2, 0]))):
        assert listed_pairs(pairs, x, x, 3, 3).tolist() == [[0, 2], [1, 0]]
    with pytest.raises(InputError, match="only numbered"):
        listed_pairs("names", *[x.reset_index()] * 2, 3, 3)


def test_two_pairs_do_not_vouch_for_unrelated_clouds():
    x, y = np.random.default_rng(0).normal(size=(2, 120, 4))
    aligner = RGMAligner(n_init=2, trainer=Trainer(steps=5), random_state=0)
    assert aligner.fit(x, y, pairs=[(0, 0), (1, 1)]).diagnosis_ == "poor"
