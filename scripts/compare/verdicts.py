"""The aligner's diagnosis and confidences beside the truth, and the fit of the weights behind them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rgm_sdrl import RGMAligner, Trainer
from rgm_sdrl.align.diagnosis import Diagnosis
from rgm_sdrl.align.judges import odds
from scripts.compare.alignment_cases import Case, reported_cases

#: Earlier seeds of the reported cases were in view when the search and the kinds of evidence were settled.
_FIRST_UNSEEN_SEED = 17
_CONFIDENCES = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Fit(NamedTuple):
    name: str
    score: float
    outcome: str
    diagnosis: Diagnosis
    #: Of the labels that it carried: each one's confidence, and whether it is right.
    labels: pd.DataFrame | None


def header(*columns: str) -> str:
    return f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|"


def _fits(cases: Callable[[int], Iterable[Case]], seeds: range, trainer: Trainer | None = None) -> Iterator[Fit]:
    for seed in seeds:
        for case in cases(seed):
            aligner = RGMAligner(trainer=trainer, random_state=seed).fit(case.x, case.y, **case.known)
            labels = None
            if case.labels is not None:
                labels = aligner.transfer_labels(case.x, case.y, case.labels[1])
                labels["right"] = labels["label"] == case.labels[0]
            yield Fit(f"{case.name}, seed {seed}", *case.outcome(aligner), aligner.diagnosis_, labels)


def _tables(fits: list[Fit]) -> Iterator[str]:
    verdicts = "clear", "ambiguous", "poor"
    yield header(f"Of {len(fits)} fits", *verdicts)
    for outcome in ("right", "between", "wrong", "unrelated"):
        counts = (sum((fit.outcome, fit.diagnosis) == (outcome, verdict) for fit in fits) for verdict in verdicts)
        yield f"| {outcome} | {' | '.join(map(str, counts))} |"
    yield ""
    for fit in fits:
        if fit.outcome != "between" and (fit.outcome == "right") != (fit.diagnosis == "clear"):
            yield f"- {fit.name}: {fit.outcome} ({fit.score:.2f}), and {fit.diagnosis}: {fit.diagnosis.reason[:40]}"
    yield from ["", header("Confidence", "Labels", "Mean confidence", "Share that is right")]
    labels = pd.concat([fit.labels for fit in fits])
    for span, rows in labels.groupby(pd.cut(labels["confidence"], _CONFIDENCES, include_lowest=True), observed=True):
        yield f"| up to {span.right} | {len(rows):,} | {rows['confidence'].mean():.2f} | {rows['right'].mean():.2f} |"


def diagnosis(seeds: range) -> Iterator[str]:
    return _tables(list(_fits(reported_cases, range(_FIRST_UNSEEN_SEED, _FIRST_UNSEEN_SEED + len(seeds)))))


def _weights(fits: list[Fit]) -> np.ndarray:
    judged = [fit for fit in fits if fit.outcome != "between" and not odds.has_like_neighbours(fit.diagnosis.evidence)]
    predictors = np.array([odds.predictors(fit.diagnosis.evidence) for fit in judged])
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(predictors, [fit.outcome == "right" for fit in judged])
    intercept, *at_units = model.decision_function(np.eye(predictors.shape[1] + 1, predictors.shape[1], -1))
    return np.append(intercept, np.subtract(at_units, intercept))


def calibration(seeds: range) -> Iterator[str]:
    """The diagnosis is that of the start, so these fits need not train."""
    from scripts.compare.calibration_cases import calibration_cases

    fits = list(_fits(calibration_cases, seeds[:2], Trainer(steps=1)))
    yield from _tables(fits)
    yield f"\nThe weights for rgm_sdrl/align/judges/odds.py: {_weights(fits).round(1).tolist()}"
