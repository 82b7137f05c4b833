"""`python -m scripts.compare.sdrl [TABLE ...]`: two features at the defaults, on a held-out quarter; three seeds."""

import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NeighborhoodComponentsAnalysis

from rgm_sdrl import SDRL
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.datasets.records import Labelled, with_test_rows
from rgm_sdrl.metrics import scores
from rgm_sdrl.metrics.independence import redundancy
from rgm_sdrl.metrics.prediction import boosted_trees, prediction_scores
from rgm_sdrl.metrics.sufficiency import Rows, information
from scripts.compare.tables import print_header, print_means, tables

TABLES = """
housing adult diamonds Default Caravan mlc_churn HI Computers abalone credit_data wine digits cancer diabetes penguins
meats pd_speech sonar mlc_churn-2% OJ attrition hpc_data lending_club-2% spam7-2% TeachingRatings satgpa wage2
"""
SEEDS = range(3)
#: The columns of the two tables that are printed, with their formats.
PREDICTIONS = dict.fromkeys(
    ["SDRL", "Trees", "PLS, LDA, NCA", "Log loss", "of trees", "AP", "of trees ", "10-NN", "on PLS"], ".3f"
)
FEATURES = dict.fromkeys(["KS", "of a Gaussian", "Redundancy", "Kept, nats", "Residual, nats"], ".3f") | {
    "Linear fits": ".0f",
    "CPU seconds": ".1f",
}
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


def measure(frame: pd.DataFrame, target: str, seed: int) -> dict[str, float]:
    frame = frame.sample(frac=1, random_state=seed)
    data = with_test_rows(frame.drop(columns=target), frame[target], 0.25, seed)
    start = time.process_time()
    model = SDRL(random_state=seed).fit(data.x, data.y)
    found = {"CPU seconds": time.process_time() - start, "Linear fits": len(SEEDS) * model.linear_}

    classes = len(getattr(model, "classes_", ()))
    known, new = (np.asarray(model.transform(part)) for part in (data.x, data.x_test))
    y, y_test = map(model.response_.targets, (data.y, data.y_test))
    x, x_test = (model.encoding_.numbers(part).astype(float) for part in (data.x, data.x_test))
    ours = model.predictor_(new)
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

    rows = slice(scores.MAX_QUERIES)
    nats = information(Rows(x[rows], known[rows], y[rows]), Rows(x_test, new, y_test))
    return found | {
        "KS": scores.gaussian_ks(new),
        "of a Gaussian": scores.gaussian_ks_reference(*new.shape),
        "Redundancy": redundancy(new)[0],
        "Kept, nats": nats.kept,
        "Residual, nats": nats.residual,
    }


def _print_row(label: str, measured: list[dict[str, float]], columns: dict[str, str]) -> None:
    print_means(label, [[found.get(name, np.nan) for name in columns] for found in measured], list(columns.values()))


def main() -> None:
    warnings.simplefilter("ignore")
    measured = {}
    for label, frame, target in tables(sys.argv[1:] or TABLES.split(), list(PREDICTIONS)):
        measured[label] = [measure(frame, target, seed) for seed in SEEDS]
        _print_row(label, measured[label], PREDICTIONS)
    print()
    print_header(list(FEATURES))
    for label, rows in measured.items():
        _print_row(label, rows, FEATURES)


if __name__ == "__main__":
    main()
