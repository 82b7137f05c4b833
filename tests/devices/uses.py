"""Small uses of every estimator. Each returns the numbers that its user would see, by name."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from torch import nn

from rgm_sdrl import SAVE, SDRL, SIR, ConvexRGM, Posterior, RGMAligner, RGMSampler, Trainer, gromov_bounds, load
from rgm_sdrl.baselines.linear import OLS, PCA, SparsePCA
from rgm_sdrl.baselines.neural import CrossEntropyNetwork, DCorAE
from rgm_sdrl.measures import Cost, Discrepancy
from rgm_sdrl.networks import MLP, ConvNet, DenseNet, Head, Pretrained
from rgm_sdrl.rgm import MapPair, Start, Term

ROWS = 60
rng = np.random.default_rng(0)
X = rng.gamma([1, 2, 4, 8], size=(ROWS, 4))
Y = X[:, :3] + 0.1 * rng.normal(size=(ROWS, 3))
TARGET = X[:, 0] * X[:, 1]
LABELS = np.where(X[:, 3] > 8, "high", "low")
WEIGHTS = rng.uniform(1, 2, ROWS)
PAIRS = np.column_stack([np.arange(25), np.arange(25)])
TABLE = pd.DataFrame({"size": X[:, 0], "kind": LABELS, "gappy": np.where(X[:, 1] > 3, np.nan, X[:, 2])})
IMAGES = rng.integers(0, 256, (ROWS, 1, 8, 8), np.uint8)
SPARSE = sparse.csr_array(rng.poisson(0.5, (ROWS, 12)).astype(float))


class KeepLength(Term):
    """Masks rows, and reads a number, as a captured step could not."""

    def __call__(self, maps):
        lengths = maps.x.norm(dim=-1)
        long = lengths[0] > lengths.median().item()
        return (maps.fx.norm(dim=-1) - lengths)[:, long].square().mean(-1)


@dataclass(frozen=True)
class Cauchy(Cost):
    def profile(self, base):
        return 1 / (1 + base)


class MeanGap(Discrepancy):
    def __call__(self, a, b, weights_a=None, weights_b=None):
        return (a.mean(-2) - b.mean(-2)).square().sum(-1)


class FirstRows(Start):
    def propose(self, problem, count, seed):
        return [MapPair.through(problem.x.points[:20], problem.y.points[:20])]


def own_network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, outputs))


def brief(**options):
    return {"trainer": Trainer(steps=2, batch_size=16, device="cpu", snapshots=[0.5]), "random_state": 0} | options


def aligner_answers(model, x, y):
    return {
        "transform": model.transform(x),
        "inverse_transform": model.inverse_transform(y),
        "match": model.match(x, y),
        "embed": np.vstack(model.embed(x, y)),
        "coupling": model.coupling(x, y).toarray(),
        "support": model.support(x, y),
        "transfer_labels": model.transfer_labels(x, y, LABELS)["confidence"],
        "evaluate": list(model.evaluate(x, y, WEIGHTS, WEIGHTS).values()),
    }


def sampler_answers(model, rows):
    samples = model.sample(5, 0, given={"kind": "low"} if model.condition_on else None)
    if model.condition_on:
        samples = model.impute(samples.assign(kind=None))
    answers = {
        "transform": model.transform(rows),
        "inverse_transform": model.transform(model.inverse_transform(model.transform(rows))),
        "sample": model.transform(samples),
        "evaluate": list(model.evaluate(rows).values()),
        "score": model.score(rows),
    }
    if hasattr(model, "score_samples"):
        answers["score_samples"] = model.score_samples(rows)
    return answers


def reducer_answers(model, x, y):
    answers = {"transform": model.transform(x), "score": model.score(x, y)}
    if hasattr(model, "predict_proba"):
        answers["predict_proba"] = model.predict_proba(x)
        answers["predict"] = model.predict(x) == y
    elif hasattr(model, "predict"):
        answers["predict"] = model.predict(x)
    return answers


def convex_answers(model, x, y):
    return {
        "transform": model.transform(x),
        "inverse_transform": model.inverse_transform(y),
        "weights": model.weights(x),
        "integrate": model.integrate(np.square, x),
    }


def all_answers(answers_of, model, folder, *data, saved=True):
    """Those of a fitted model, of its training, and of the model once it is saved and opened again."""
    answers = answers_of(model, *data)
    if hasattr(model, "history_"):
        answers["history"] = model.history_
    for step, earlier in getattr(model, "snapshots_", {}).items():
        is_posterior = isinstance(earlier, Posterior)
        answers[f"snapshot {step}"] = earlier.log_prob(*data) if is_posterior else earlier.transform(data[0])
    if saved:  # a file holds none of a user's own code
        model.save(folder / "model")
        reopened = answers_of(load(folder / "model"), *data)
        answers |= {f"reopened {name}": value for name, value in reopened.items()}
    return answers


def aligning(x=X, y=Y, known=None, saved=True, **options):
    def use(folder):
        settings = brief(n_init=2, init="random", network=MLP((8,))) | options
        model = RGMAligner(**settings).fit(x, y, **known or {})
        return all_answers(aligner_answers, model, folder, x, y, saved=saved)

    return use


def sampling(rows=X, saved=True, **options):
    def use(folder):
        return all_answers(sampler_answers, RGMSampler(**brief(**options)).fit(rows), folder, rows, saved=saved)

    return use


def reducing(make, x=X, y=TARGET, saved=True, **weights):
    def use(folder):
        return all_answers(reducer_answers, make().fit(x, y, **weights), folder, x, y, saved=saved)

    return use


def posterior_answers(model, theta, x):
    return {"sample": model.sample(5, x[0], 0), "log_prob": model.log_prob(theta[:3], x[:3])}


def inferring(x, **options):
    def use(folder):
        theta = np.tanh(X[:, :2])
        return all_answers(
            posterior_answers, Posterior(bounds=(-1, 1), **brief(**options)).fit(theta, x), folder, theta, x
        )

    return use


def sdrl(**options):
    return lambda: SDRL(**brief(**options))


def convex(folder):
    return all_answers(convex_answers, ConvexRGM().fit(X, Y), folder, X, Y)


def bounds(folder):
    return {"bounds": astuple(gromov_bounds(X, Y, n_init=1))[:3]}


BACKBONE = Pretrained("test_resnet", 16, download=False, head="mlp", backbone_rate=0.1)
COSTS = ["rbf_kernel", "distance", "squared_distance", "inner_product", "bilinear"]
DISCREPANCIES = ["mmd", "mmd_polynomial", "energy", "sinkhorn", "wasserstein"]

#: Those that train a network, on the trainer's device.
TRAINED = {
    "aligner": aligning(init="auto", network=None, n_init=4),
    "aligner, gw start": aligning(init="gw", known={"pairs": PAIRS[:5]}),
    "aligner, refined with pairs": aligning(init="auto", network=None, known={"pairs": PAIRS}),
    "aligner, consensus start": aligning(init="consensus"),
    "aligner, own start": aligning(init=FirstRows(), saved=False),
    **{f"aligner, {cost}": aligning(cost=cost) for cost in COSTS},
    **{f"aligner, {discrepancy}": aligning(discrepancy=discrepancy) for discrepancy in DISCREPANCIES},
    "aligner, own cost": aligning(cost=Cauchy(standardize=True), saved=False),
    "aligner, own discrepancy": aligning(discrepancy=MeanGap(), saved=False),
    "aligner, own term": aligning(terms=[KeepLength(1.0)], saved=False),
    "aligner, own network": aligning(network=own_network, saved=False),
    "aligner, round trip": aligning(lam_cycle=1.0),
    "aligner, pairs": aligning(known={"pairs": PAIRS}),
    "aligner, labels": aligning(known={"labels_x": LABELS, "labels_y": LABELS}),
    "aligner, shared": aligning(known={"shared": [(0, 0), (1, 1)]}),
    "aligner, weights": aligning(known={"weights_x": WEIGHTS, "weights_y": WEIGHTS}),
    "aligner, weighted wasserstein": aligning(known={"weights_x": WEIGHTS}, discrepancy="wasserstein"),
    "aligner, unbalanced": aligning(unbalanced=True),
    "aligner, unbalanced pairs": aligning(known={"pairs": PAIRS}, unbalanced=True),
    "aligner, sparse": aligning(SPARSE),
    "flow": sampling(TABLE, condition_on=["kind"]),
    "sampler, own term": sampling(model="networks", terms=[KeepLength(1.0)], saved=False),
    "flow, sparse": sampling(SPARSE),
    "sampler": sampling(TABLE, n_components=2),
    "sampler, round trip": sampling(n_components=2, lam_cycle=1.0, discrepancy="mmd", scale="range"),
    **{f"sdrl, {recipe}": reducing(sdrl(recipe=recipe)) for recipe in ["direct", "stable", "printed", "authors"]},
    **{f"sdrl, {pull}": reducing(sdrl(recipe="stable", pull=pull, max_move=1.0)) for pull in ["js", "chi2"]},
    **{f"sdrl, {name}": reducing(sdrl(discrepancy=name)) for name in ["mmd", "sinkhorn", "wasserstein"]},
    "sdrl, dcor": reducing(sdrl(dependence="dcor")),
    "sdrl, dcor and auto": reducing(sdrl(dependence="dcor", n_components="auto")),
    "sdrl, likelihood with a critic": reducing(sdrl(pull="kl")),
    "sdrl, groups": reducing(sdrl(), groups=np.arange(ROWS) // 3),
    "sdrl, r2": reducing(sdrl(dependence="r2")),
    "sdrl, several moves": reducing(sdrl(recipe="printed", particle_steps=2)),
    "sdrl, own discrepancy": reducing(sdrl(discrepancy=MeanGap()), saved=False),
    "sdrl, own network": reducing(sdrl(network=own_network), saved=False),
    "sdrl, classes": reducing(sdrl(classifier_weight=1.0, class_weight="balanced"), y=LABELS),
    "sdrl, weights": reducing(sdrl(), TABLE, sample_weight=WEIGHTS),
    "sdrl, sparse": reducing(sdrl(), SPARSE),
    "sdrl, auto": reducing(sdrl(n_components="auto")),
    "sdrl, images": reducing(sdrl(network=DenseNet(10, 2), augment=True, validation_fraction=0.2), IMAGES, LABELS),
    "sdrl, backbone": reducing(sdrl(network=BACKBONE), IMAGES, LABELS),
    "posterior, with a likelihood": inferring(Y),
    "posterior, trials": inferring(np.stack([Y, -Y, Y**2], axis=1)),
    "posterior, each trial": inferring(np.stack([Y > 0, Y, Y**2], axis=2), trials=True),
    "posterior, counts": inferring(np.stack([Y, (30 * Y**2).round()], axis=2), trials=True),
    "posterior, summaries": inferring(Y, summaries=SDRL(**brief())),
    "cross-entropy": reducing(lambda: CrossEntropyNetwork(**brief(optimizer="sgd")), y=LABELS),
    "sdrl, small network": reducing(sdrl(network=ConvNet()), IMAGES, LABELS),
    "sdrl, head alone": reducing(sdrl(network=Head("mlp")), IMAGES, LABELS),
    "autoencoder": reducing(lambda: DCorAE(**brief(network=DenseNet(10, 2), optimizer="adamw")), IMAGES),
}
#: Those that stay on the host.
SOLVED = {
    "convex": convex,
    "bounds": bounds,
    **{kind.__name__: reducing(kind) for kind in (SIR, SAVE, PCA, SparsePCA, OLS)},
}
USES = TRAINED | SOLVED


def assert_same(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert np.isfinite(np.asarray(values, float)).all(), name
        np.testing.assert_allclose(found[name], values, rtol=tolerance, atol=tolerance, err_msg=name)
