"""How each default fit grows in time and memory, at ten times the usual rows, columns, groups, trials and nodes."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import r2_score

from rgm_sdrl import SDRL, Posterior, RGMAligner, RGMSampler, Trainer
from scripts.bench.timing import duration, in_fresh_process, memory_now, timed
from scripts.compare.shapes import noisy_copy

_GROWTH = 10
#: The data vary in this many directions, however many columns show them.
_FACTORS = 3
_NEW_ROWS = 1000
_VISITS = 6
#: The seconds of a fit, and its quality in words.
Measured = tuple[float, str]


class Size(NamedTuple):
    rows: int = 3000
    columns: int = 10
    classes: int = 5
    groups: int = 500
    trials: int = 30
    nodes: int = 3000


class _Data(NamedTuple):
    factors: np.ndarray
    x: np.ndarray
    labels: np.ndarray


def _simulated(size: Size, rows: int, seed: int) -> _Data:
    """Noisy mixtures of skewed factors. A row's class is the nearest of some fixed points among the factors."""
    fixed = np.random.default_rng(0)
    centres = fixed.gamma([2, 4, 8], size=(size.classes, _FACTORS))
    mixing = fixed.normal(size=(_FACTORS, size.columns))
    rng = np.random.default_rng([1, seed])
    factors = rng.gamma([2, 4, 8], size=(rows, _FACTORS))
    labels = np.linalg.norm(factors[:, None] - centres, axis=2).argmin(1)
    return _Data(
        factors,
        factors @ mixing + 0.3 * rng.normal(size=(rows, size.columns)),
        np.char.add("class ", labels.astype(str)),
    )


def _old_and_new(size: Size) -> tuple[_Data, _Data]:
    return _simulated(size, size.rows, 0), _simulated(size, _NEW_ROWS, 1)


def _on_cpu() -> dict[str, Any]:
    return {"trainer": Trainer(device="cpu"), "random_state": 0}


def _sdrl(size: Size) -> Measured:
    data, new = _old_and_new(size)
    seconds, model = timed(lambda: SDRL(**_on_cpu()).fit(data.x, data.labels))
    return seconds, f"accuracy {np.mean(model.predict(new.x) == new.labels):.3f}"


def _detected(table: pd.DataFrame, new: pd.DataFrame, groups: Any = None) -> Measured:
    seconds, model = timed(lambda: RGMSampler(**_on_cpu()).fit(table, groups=groups))
    return seconds, f"detector's AUC {model.report(new).at['detector_auc', 'sampler']:.3f}"


def _sampler(size: Size) -> Measured:
    return _detected(*(pd.DataFrame(each.x).add_prefix("x").assign(label=each.labels) for each in _old_and_new(size)))


def _visits(size: Size, people: int, seed: int) -> pd.DataFrame:
    """Each person's columns walk at random, from their own start."""
    starts = _simulated(size, people, seed).x[:, None]
    walks = starts + np.random.default_rng(seed).normal(size=(people, _VISITS, size.columns)).cumsum(1)
    person, visit = np.indices(walks.shape[:2]).reshape(2, -1)
    return pd.DataFrame(np.vstack(walks)).add_prefix("x").assign(person=person + seed * 10**6, visit=visit)


def _histories(size: Size) -> Measured:
    return _detected(_visits(size, size.groups, 0), _visits(size, Size().groups, 1), "person")


def _sdrl_of_people(size: Size) -> Measured:
    table, new = _visits(size, size.groups, 0), _visits(size, Size().groups, 1)
    y, new_y = table.pop("x0"), new.pop("x0")
    seconds, model = timed(lambda: SDRL(**_on_cpu()).fit(table, y, groups="person"))
    return seconds, f"R² {r2_score(new_y, model.predict(new)):.3f}"


def _aligner(size: Size) -> Measured:
    data, new = _old_and_new(size)
    turned = np.random.default_rng(0).permutation(data.x[:, ::-1])
    seconds, model = timed(lambda: RGMAligner(**_on_cpu()).fit(data.x, turned))
    return seconds, f"top-1 {np.mean(model.match(new.x, new.x[:, ::-1]) == np.arange(len(new.x))):.3f}"


def _networks(size: Size) -> Measured:
    x, y, truth = noisy_copy(nx.barabasi_albert_graph(size.nodes, 4, 0), 0)
    seconds, model = timed(lambda: RGMAligner(**_on_cpu()).fit(x, y))
    return seconds, f"top-1 {np.mean(model.match(x, y) == truth):.3f}"


def _posterior(size: Size) -> Measured:
    data, new = _old_and_new(size)
    seconds, model = timed(lambda: Posterior(**_on_cpu()).fit(data.factors, data.x))
    return seconds, f"log q {model.score(new.factors, new.x):.2f}"


def _trials(size: Size) -> Measured:
    """Under this prior the true posterior is Gaussian."""
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(size.rows, _FACTORS))
    x = rng.normal(theta[:, None], 1, (size.rows, size.trials, _FACTORS))
    seconds, model = timed(lambda: Posterior([stats.norm()] * _FACTORS, trials=True, **_on_cpu()).fit(theta, x))
    observed = rng.normal(1, 1, x.shape[1:])
    errors = model.sample(_NEW_ROWS, observed).mean(0) - observed.sum(0) / (size.trials + 1)
    return seconds, f"{np.abs(errors).max() * (size.trials + 1) ** 0.5:.2f} deviations off"


_FITS: dict[str, tuple[Callable[[Size], Measured], tuple[str, ...]]] = {
    "SDRL": (_sdrl, ("rows", "columns", "classes")),
    "SDRL, groups": (_sdrl_of_people, ("groups",)),
    "RGMSampler": (_sampler, ("rows", "columns", "classes")),
    "RGMSampler, histories": (_histories, ("groups",)),
    "RGMAligner": (_aligner, ("rows", "columns")),
    "RGMAligner, networks": (_networks, ("nodes",)),
    "Posterior": (_posterior, ("rows", "columns")),
    "Posterior, trials": (_trials, ("trials",)),
}


def measure(name: str, size: Size) -> tuple[float, str, float]:
    """The seconds, the quality, and the memory that the libraries took before."""
    warnings.simplefilter("ignore")
    before = memory_now()
    return *_FITS[name][0](size), before


def scaling(device: str) -> Iterator[str]:
    yield (
        "\n| Estimator | Size | Fit | Growth | Peak memory | Above the libraries' | On new rows |\n" + "|---" * 7 + "|"
    )
    for name, (_, dimensions) in _FITS.items():
        sizes = {"usual": Size()}
        for dimension in dimensions:
            count = _GROWTH * getattr(Size(), dimension)
            sizes[f"{count:,} {dimension}"] = Size()._replace(**{dimension: count})
        times = []
        for label, size in sizes.items():
            (seconds, quality, before), peak = in_fresh_process(__name__, f"measure({name!r}, {size!r})")
            times.append(seconds)
            memory = f"{peak:.2f} GB | {peak - before:.2f} GB"
            yield f"| {name} | {label} | {duration(seconds)} | {seconds / times[0]:.1f} | {memory} | {quality} |"
