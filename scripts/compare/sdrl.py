"""`python -m scripts.compare.sdrl [PART or TABLE ...]`: SDRL at its defaults, on held-out rows; three seeds.

The parts are tables, kinds, shapes and intervals.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NeighborhoodComponentsAnalysis

from rgm_sdrl import SAVE, SDRL
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.datasets.records import Labelled
from rgm_sdrl.metrics import scores
from rgm_sdrl.metrics.independence import redundancy
from rgm_sdrl.metrics.prediction import boosted_trees, prediction_scores, trivial_guess
from rgm_sdrl.metrics.sufficiency import Rows, information
from scripts.compare.sdrl_cases import KINDS, SHAPES, Case, coin_flips, shaped, table, true_index
from scripts.compare.tables import print_header, print_means, tables

TABLES = """
housing adult diamonds Default Caravan mlc_churn HI Computers abalone credit_data wine digits cancer diabetes penguins
meats pd_speech sonar mlc_churn-2% OJ attrition hpc_data lending_club-2% spam7-2% TeachingRatings satgpa wage2
"""
#: Each with its training rows, unless it takes all.
INTERVAL_TABLES = {"housing": None, "Computers": None, "diamonds": 500, "wage2": 500}
SEEDS = range(3)
Found = dict[str, float]
#: The columns of the two tables that are printed, with their formats.
PREDICTIONS = dict.fromkeys(
    ["SDRL", "Trees", "PLS, LDA, NCA", "Log loss", "of trees", "AP", "of trees ", "10-NN", "on PLS"], ".3f"
)
FEATURES = dict.fromkeys(["KS", "of a Gaussian", "Redundancy", "Kept, nats", "Residual, nats"], ".3f") | {
    "Linear fits": ".0f",
    "CPU seconds": ".1f",
}
_LEVELS = (0.05, 0.95)
# Average precision is shown for a class below this share.
_RARE = 0.2


def _headline(expected: np.ndarray, y: np.ndarray) -> float:
    """R², or of two classes the AUC, or of more the accuracy."""
    return prediction_scores(expected, y)["r2" if y.ndim > 1 else "auc" if expected.shape[1] == 2 else "accuracy"]


def _best_linear_peer(data: Labelled, y: np.ndarray, y_test: np.ndarray, classes: int) -> float:
    """The best of PLS, LDA and NCA, each under the better of 25-NN and a linear fit."""
    encoding = Encoding.fit(data.x, "columns", mixed=True)
    x, x_test, found = encoding.encode(data.x, dtype=float), encoding.encode(data.x_test, dtype=float), []
    peers: list[Any] = [PLSRegression(2, scale=False).fit(x, np.eye(classes)[y] if classes else y)]
    if classes:
        peers.append(LinearDiscriminantAnalysis(n_components=min(2, classes - 1)).fit(x, y))
        peers.append(NeighborhoodComponentsAnalysis(2, max_iter=25, random_state=0).fit(x[:1000], y[:1000]))
    for peer in peers:
        known, new = scores.standardized(peer.transform(x), peer.transform(x_test))
        for judge in (
            (KNeighborsClassifier(25), LogisticRegression())
            if classes
            else (KNeighborsRegressor(25), LinearRegression())
        ):
            found.append(_headline(getattr(judge.fit(known, y), "predict_proba", judge.predict)(new), y_test))
    return max(found)


def _by_neighbours(data: Labelled, features: tuple[np.ndarray, np.ndarray], y: np.ndarray, y_test: np.ndarray) -> dict:
    """The R² of 10-NN on our two features, and on PLS's."""
    encoding = Encoding.fit(data.x, "columns", mixed=True)
    x, x_test = (encoding.encode(part, dtype=float) for part in (data.x, data.x_test))
    pls = PLSRegression(2, scale=False).fit(x, y)
    found = {}
    for name, both in (("10-NN", features), ("on PLS", (pls.transform(x), pls.transform(x_test)))):
        known, new = scores.standardized(*both)
        found[name] = KNeighborsRegressor(10).fit(known, y).score(new, y_test)
    return found


def _fitted(data: Labelled, seed: int, components: int | str = 2) -> SDRL:
    return SDRL(components, random_state=seed).fit(data.x, data.y, groups=data.groups)


def _as_numbers(model: SDRL, data: Labelled) -> tuple[np.ndarray, ...]:
    """x, y, and the same of the test rows, as the peers take them."""
    x, x_test = (model.encoding_.numbers(part).astype(float) for part in (data.x, data.x_test))
    return x, model.response_.targets(data.y), x_test, model.response_.targets(data.y_test)


def measure_table(name: str, seed: int) -> Found:
    data = table(name, seed)
    start = time.process_time()
    model = _fitted(data, seed)
    found = {"CPU seconds": time.process_time() - start, "Linear fits": len(SEEDS) * model.linear_}

    classes = len(getattr(model, "classes_", ()))
    known, new = (np.asarray(model.transform(part)) for part in (data.x, data.x_test))
    x, y, x_test, y_test = _as_numbers(model, data)
    ours = model._expected(data.x_test)
    trees = boosted_trees(x, y, x_test, classes, model.encoding_.schema.text)
    found["SDRL"] = _headline(ours, y_test)
    found["Trees"] = _headline(trees, y_test)
    found["PLS, LDA, NCA"] = _best_linear_peer(data, y, y_test, classes)
    if classes:
        our_scores, their_scores = (prediction_scores(expected, y_test) for expected in (ours, trees))
        found |= {"Log loss": our_scores["log_loss"], "of trees": their_scores["log_loss"]}
        if classes == 2 and np.bincount(y).min() < _RARE * len(y):
            found |= {"AP": our_scores["average_precision"], "of trees ": their_scores["average_precision"]}
    else:
        found |= _by_neighbours(data, (known, new), y, y_test)

    if seed == SEEDS[0]:  # it takes as long as the fit
        rows = slice(scores.MAX_QUERIES)
        nats = information(Rows(x[rows], known[rows], y[rows]), Rows(x_test, new, y_test))
        found |= {"Kept, nats": nats.kept, "Residual, nats": nats.residual}
    return found | {
        "KS": scores.gaussian_ks(new),
        "of a Gaussian": scores.gaussian_ks_reference(*new.shape),
        "Redundancy": redundancy(new)[0],
    }


def measure_kind(name: str, seed: int) -> Found:
    """The accuracy or R², beside that of logistic or ridge regression on all columns."""
    case, components = KINDS[name]
    data = case(seed)
    model = _fitted(data, seed, components)
    x, y, x_test, y_test = _as_numbers(model, data)
    classes = len(getattr(model, "classes_", ()))
    encoding = Encoding.fit(data.x, "columns", mixed=True)
    known, new = (encoding.encode(part, dtype=float) for part in (data.x, data.x_test))
    linear = LogisticRegression(max_iter=500) if classes else RidgeCV(np.logspace(-2, 5, 15))
    metric = "accuracy" if classes else "r2"
    found = {
        "SDRL": prediction_scores(model._expected(data.x_test), y_test)[metric],
        "Linear": linear.fit(known, y).score(new, y_test),
    }
    if x.shape[1] < len(x):
        trees = boosted_trees(x, y, x_test, classes, model.encoding_.schema.text)
        found["Trees"] = prediction_scores(trees, y_test)[metric]
    return found


def measure_coin_flips(_: str, seed: int) -> Found:
    """The mean probability of the likelier side, for new people."""
    data = coin_flips(seed)
    models = {"With groups": _fitted(data, seed), "Without": SDRL(random_state=seed).fit(data.x, data.y)}
    return {name: model.predict_proba(data.x_test).max(1).mean() for name, model in models.items()}


def _recovered(model: Any, name: str, data: Labelled) -> float:
    """The R² of the true index from the features, on new rows."""
    neighbours = KNeighborsRegressor(25).fit(model.transform(data.x), true_index(name, data.x))
    return neighbours.score(model.transform(data.x_test), true_index(name, data.x_test))


def measure_shape(name: str, seed: int) -> Found:
    data = shaped(name, seed)
    dimension = SHAPES[name][2]
    model = _fitted(data, seed, "auto")
    return {
        "SDRL": _recovered(model, name, data),
        "SAVE": _recovered(SAVE(dimension).fit(data.x, data.y), name, data),
        "True dimension found": len(SEEDS) * (model.n_components_ == dimension),
    }


def _interval_score(bounds: np.ndarray, y: np.ndarray) -> float:
    """The mean width, plus a penalty on each miss (Gneiting and Raftery 2007). Lower is better."""
    low, high = bounds.T
    return float(np.mean(high - low + (np.maximum(low - y, 0) + np.maximum(y - high, 0)) / _LEVELS[0]))


def measure_intervals(name: str, seed: int) -> Found:
    data = table(name, seed, INTERVAL_TABLES[name])
    model = _fitted(data, seed)
    x, _, x_test, _ = _as_numbers(model, data)
    y = data.y_test.to_numpy()
    options = {"loss": "quantile", "categorical_features": model.encoding_.schema.text, "random_state": 0}
    trees = (HistGradientBoostingRegressor(quantile=level, **options).fit(x, data.y) for level in _LEVELS)
    theirs = np.column_stack([each.predict(x_test) for each in trees])
    ours = model.predict_quantiles(data.x_test, _LEVELS)
    covered, by_trees = ((bounds[:, 0] <= y) & (y <= bounds[:, 1]) for bounds in (ours, theirs))
    small, _, large = np.array_split(model.predict(data.x_test).argsort(), 3)
    return {
        "Training rows": len(x),
        "Coverage": covered.mean(),
        "of the smallest third": covered[small].mean(),
        "of the largest third": covered[large].mean(),
        "of trees": by_trees.mean(),
        "Interval score, over trees'": _interval_score(ours, y) / _interval_score(theirs, y),
    }


def _print_row(label: str, measured: list[Found], columns: Mapping[str, str]) -> None:
    means = pd.DataFrame(measured, columns=list(columns)).mean()
    print_means(label, [means.tolist()], list(columns.values()))


def _print_table(names: Iterable[str], measure: Callable[[str, int], Found], columns: Mapping[str, str]) -> None:
    print_header(list(columns))
    for name in names:
        try:
            _print_row(name, [measure(name, seed) for seed in SEEDS], columns)
        except (FileNotFoundError, ImportError) as error:
            print(f"| {name} | missing: {error} |")
    print()


def _decimals(*columns: str) -> dict[str, str]:
    return dict.fromkeys(columns, ".3f")


def print_tables(names: Sequence[str] = tuple(TABLES.split())) -> None:
    measured = {}
    for label, _, _ in tables(names, list(PREDICTIONS)):
        measured[label] = [measure_table(label.partition(",")[0], seed) for seed in SEEDS]
        _print_row(label, measured[label], PREDICTIONS)
    print()
    print_header(list(FEATURES))
    for label, rows in measured.items():
        _print_row(label, rows, FEATURES)
    print()


def print_kinds() -> None:
    _print_table(KINDS, measure_kind, _decimals("SDRL", "Linear", "Trees"))
    _print_table(["a coin flip for each person"], measure_coin_flips, _decimals("With groups", "Without"))


def print_shapes() -> None:
    _print_table(SHAPES, measure_shape, _decimals("SDRL", "SAVE") | {"True dimension found": ".0f"})


def print_intervals() -> None:
    columns = "Coverage", "of the smallest third", "of the largest third", "of trees", "Interval score, over trees'"
    _print_table(INTERVAL_TABLES, measure_intervals, {"Training rows": ".0f"} | _decimals(*columns))


def _prediction_loss(case: Case, components: int, seed: int) -> float:
    """1 - R², or the log loss as a share of the trivial guess's."""
    data = case(seed)
    model = _fitted(data, seed, components)
    _, y, _, y_test = _as_numbers(model, data)
    found = prediction_scores(model._expected(data.x_test), y_test)
    if y.ndim > 1:
        return 1 - found["r2"]
    return found["log_loss"] / prediction_scores(trivial_guess(y, len(y_test), len(model.classes_)), y_test)["log_loss"]


def _interval_loss(name: str, seed: int) -> float:
    """The interval score, as a share of that of an interval which ignores x."""
    data = shaped(name, seed)
    bounds = _fitted(data, seed).predict_quantiles(data.x_test, _LEVELS)
    return _interval_score(bounds, data.y_test) / _interval_score(np.quantile(data.y, _LEVELS)[None], data.y_test)


def _loss_on_a_foreseeable_tail(seed: int) -> float:
    """The mean absolute error, as a share of y's mean."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4000, 2))
    means = np.exp(3 * x[:, 0])
    model = SDRL(random_state=seed).fit(x[:3000], rng.normal(means[:3000]))
    return float(np.abs(model.predict(x[3000:]) - means[3000:]).mean() / means.mean())


def ablation_cases() -> dict[str, Callable[[int], float]]:
    cases = KINDS | {name: (partial(table, name), 2) for name in ("sonar", "mlc_churn-2%")}
    losses = {name: partial(_prediction_loss, *case) for name, case in cases.items()}
    intervals = {name: partial(_interval_loss, name) for name in ("spread: x₁ ε", "skew")}
    return {**losses, **intervals, "a foreseeable tail": _loss_on_a_foreseeable_tail}


def main() -> None:
    warnings.simplefilter("ignore")
    parts: dict[str, Callable[[], None]] = {
        "tables": print_tables,
        "kinds": print_kinds,
        "shapes": print_shapes,
        "intervals": print_intervals,
    }
    words = sys.argv[1:] or list(parts)
    if names := [word for word in words if word not in parts]:
        print_tables(names)
    for word in words:
        if word in parts:
            parts[word]()


if __name__ == "__main__":
    main()
