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
from rgm_sdrl.metrics.prediction import boosted_trees, prediction_scores
from scripts.compare.tables import print_means, tables

TABLES = "housing adult diamonds Default Caravan mlc_churn HI Computers"
TABLES += " abalone credit_data wine digits cancer diabetes penguins meats pd_speech"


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


def measure(frame: pd.DataFrame, target: str, seed: int) -> list[float]:
    frame = frame.sample(frac=1, random_state=seed)
    data, start = with_test_rows(frame.drop(columns=target), frame[target], 0.25, seed), time.process_time()
    model = SDRL(random_state=seed).fit(data.x, data.y)
    seconds, features, classes = (
        time.process_time() - start,
        model.transform(data.x_test),
        len(getattr(model, "classes_", ())),
    )
    y, y_test = map(model.response_.targets, (data.y, data.y_test))
    known, new = (model.encoding_.numbers(part).astype(float) for part in (data.x, data.x_test))
    both = model.predictor_(features), boosted_trees(known, y, new, classes, model.encoding_.schema.text)
    rare = classes == 2 and np.bincount(y).min() < 0.2 * len(y)
    precisions = [prediction_scores(expected, y_test)["average_precision"] if rare else np.nan for expected in both]
    headlines = [*(_headline(expected, y_test) for expected in both), _best_linear_peer(data, y, y_test, classes)]
    return [
        *headlines,
        *precisions,
        scores.gaussian_ks(features),
        scores.gaussian_ks_reference(*features.shape),
        3 * model.linear_,
        seconds,
    ]


def main() -> None:
    warnings.simplefilter("ignore")
    columns = [
        "SDRL",
        "Trees",
        "PLS, LDA, NCA",
        "AP, SDRL",
        "AP, trees",
        "KS",
        "KS of a Gaussian",
        "Linear fits",
        "CPU seconds",
    ]
    for label, frame, target in tables(sys.argv[1:] or TABLES.split(), columns):
        print_means(label, [measure(frame, target, seed) for seed in range(3)], [".3f"] * 7 + [".0f", ".1f"])


if __name__ == "__main__":
    main()
