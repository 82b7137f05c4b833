"""The RGM paper's figures, and ours for its Theorem 4. Each takes its target's runs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgm_sdrl.drawing.canvas import COLOURS, footnote, grid
from rgm_sdrl.experiments.figures import panels
from rgm_sdrl.experiments.figures.layouts import Panel, mark_missing, notes_of, row_of
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.experiments.variants import Runs

_PUBLISHED = {"preset": "rgm_mnist_published"}
_OURS = {"preset": "rgm_mnist"}
_SINKHORN = {"preset": "rgm_mnist_sinkhorn"}


def _steps_an_iteration(run: Run) -> int:
    """The paper's iteration is a pass over the training rows."""
    rows = run.result["data"]["rows"][0]
    return math.ceil(rows / (run.config["trainer"]["batch_size"] or rows))


def _pictures(array: str) -> Callable[[Axes, Run], None]:
    return lambda axes, run: panels.images(axes, run.arrays[array], "")


def _embedding(axes: Axes, run: Run) -> None:
    panels.embedding(axes, run)
    axes.set(xlabel="$B(y)_1$", ylabel="$B(y)_2$")
    axes.set_aspect("equal", adjustable="datalim")


def _training(axes: Axes, run: Run, as_f1: bool = False) -> None:
    """With `as_f1`, the loss is the paper's (F.1): the Lagrangian over lambda."""
    history = run.history.set_index("step").rename(columns={"lagrangian": "loss"})
    history.index /= _steps_an_iteration(run)
    if as_f1:
        lam = run.config["method"]["lam"]
        history[["loss", "cost"]] /= lam
        history = history.rename(columns={"loss": "loss (F.1)", "cost": f"{1 / lam:g} cost"})
    panels.lines(axes, history, logarithmic=True)
    axes.set_xlabel("iteration" if _steps_an_iteration(run) == 1 else "iteration (a pass over the images)")


def rgm_figure1(runs: Runs) -> Figure:
    samples = Panel("new y against F of new x", {}, partial(panels.space, side="y"))
    return row_of(runs, [samples, Panel("cost against cost", {}, panels.costs)])


def rgm_figure2(runs: Runs) -> Figure:
    contents = [
        Panel("MMD, d = 2", _PUBLISHED, _pictures("sample_images")),
        Panel("Sinkhorn, d = 4", _SINKHORN, _pictures("sample_images")),
        Panel("real images", {}, _pictures("real_images"), shows_training=False),
        Panel("ours: (a) with a round trip", _OURS, _pictures("sample_images")),
    ]
    return row_of(runs, contents, width=2.9, height=3.2)


def rgm_figure3(runs: Runs) -> Figure:
    contents = [
        Panel("B of 125 test images a digit", _PUBLISHED, _embedding),
        Panel("cost against cost", _PUBLISHED, panels.costs),
        Panel("ours: (a) with a round trip", _OURS, _embedding),
    ]
    return row_of(runs, contents, width=3.7)


def rgm_figure6(runs: Runs) -> Figure:
    sides = ("the segment and B(circle)", "x"), ("the circle and F(segment)", "y")
    return row_of(runs, [Panel(title, {"method.lam": 100}, partial(panels.space, side=side)) for title, side in sides])


def rgm_figure7(runs: Runs) -> Figure:
    return row_of(runs, [Panel(rf"$\lambda$ = {lam:,}", {"method.lam": lam}, _training) for lam in (1, 100, 10_000)])


def rgm_figure8(runs: Runs) -> Figure:
    gaussian = Panel("Gaussian", {"dataset": "gaussian"}, _training)
    mnist = Panel("MNIST", {"dataset": "mnist"}, partial(_training, as_f1=True))
    return row_of(runs, [gaussian, mnist], width=4)


def rgm_figure9(runs: Runs) -> Figure:
    run = runs.first({})
    if run is None:
        return row_of(runs, [Panel("samples", {}, _training)])
    iterations = run.arrays["snapshot_steps"] / _steps_an_iteration(run)
    figure, row = grid(1, len(iterations), width=2.5, height=2.9)
    for axes, count, pictures in zip(row, iterations, run.arrays["snapshot_images"]):
        panels.images(axes, pictures, f"after {count:,.4g} iterations")
    footnote(figure, ["an iteration is a pass over the images", *notes_of([run])])
    return figure


def error_by_rows(runs: Runs) -> pd.Series:
    """Each run's `isomorphism_error`, indexed by its number of rows."""
    found = runs.finished({})
    return pd.Series([run.metrics["isomorphism_error"] for run in found], [run.config["dataset"]["n"] for run in found])


def rgm_theorem4(runs: Runs) -> Figure:
    errors = error_by_rows(runs)
    figure, (axes,) = grid(1, 1, width=4.4)
    if errors.empty:
        mark_missing(axes)
        return figure
    means = errors.groupby(level=0).mean()
    root = means.index.to_numpy(float) ** -0.5
    axes.plot(errors, ".", color=COLOURS[7], label="one seed")
    axes.plot(means, "o-", color=COLOURS[0], label="mean")
    axes.plot(means.index, root * np.exp(np.log(means / root).mean()), "--", color=COLOURS[5], label=r"$c/\sqrt{n}$")
    axes.set(xscale="log", yscale="log", xlabel="rows a side, n", ylabel="largest error in FF', BSB' and FB")
    axes.legend()
    footnote(figure, notes_of(runs.finished({})))
    return figure
