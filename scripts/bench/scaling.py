"""How each default fit grows in time and memory, at ten times the usual rows, columns and classes."""

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rgm_sdrl import SDRL, Posterior, RGMAligner, RGMSampler, Trainer
from scripts.bench.timing import duration, in_fresh_process, memory_now, timed

_GROWTH = 10
#: The data vary in this many directions, however many columns show them.
_FACTORS = 3
_NEW_ROWS = 1000


class Size(NamedTuple):
    rows: int = 3000
    columns: int = 10
    classes: int = 5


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


def _sdrl(data: _Data, new: _Data) -> tuple[float, str]:
    model = SDRL(trainer=Trainer(device="cpu"), random_state=0)
    seconds, _ = timed(lambda: model.fit(data.x, data.labels))
    return seconds, f"accuracy {np.mean(model.predict(new.x) == new.labels):.3f}"


def _sampler(data: _Data, new: _Data) -> tuple[float, str]:
    table = pd.DataFrame(data.x).add_prefix("x").assign(label=data.labels)
    return timed(lambda: RGMSampler(trainer=Trainer(device="cpu"), random_state=0).fit(table))[0], ""


def _aligner(data: _Data, new: _Data) -> tuple[float, str]:
    model = RGMAligner(trainer=Trainer(device="cpu"), random_state=0)
    turned = np.random.default_rng(0).permutation(data.x[:, ::-1])
    seconds, _ = timed(lambda: model.fit(data.x, turned))
    return seconds, f"top-1 {np.mean(model.match(new.x, new.x[:, ::-1]) == np.arange(len(new.x))):.3f}"


def _posterior(data: _Data, new: _Data) -> tuple[float, str]:
    model = Posterior(trainer=Trainer(device="cpu"), random_state=0)
    seconds, _ = timed(lambda: model.fit(data.factors, data.x))
    return seconds, f"log q {model.score(new.factors, new.x):.2f}"


_FITS: dict[str, tuple[Callable[[_Data, _Data], tuple[float, str]], tuple[str, ...]]] = {
    "SDRL": (_sdrl, Size._fields),
    "RGMSampler": (_sampler, Size._fields),
    "RGMAligner": (_aligner, ("rows", "columns")),
    "Posterior": (_posterior, ("rows", "columns")),
}


def measure(name: str, size: Size) -> tuple[float, str, float]:
    """The seconds, the quality, and the memory that the libraries took before."""
    warnings.simplefilter("ignore")
    before = memory_now()
    return *_FITS[name][0](_simulated(size, size.rows, 0), _simulated(size, _NEW_ROWS, 1)), before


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
