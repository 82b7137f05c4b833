"""The SDRL paper's figures. Each takes its target's runs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgm_sdrl.drawing.canvas import COLOURS, footnote, grid
from rgm_sdrl.experiments.figures import panels
from rgm_sdrl.experiments.figures.layouts import mark_missing, noted_row, notes_of
from rgm_sdrl.experiments.variants import Filter, Runs

_SIZES = (16, 32, 64)
_METHODS = {"sdrl": "SDRL", "dcorae": "dCorAE", "cn": "CN", "sdrl_cn": "SDRL+CN"}
#: Each recipe's name and line. The baselines' `printed` is the training that goes with the authors' loss too.
_RECIPES = {"printed": ("as printed", ":"), "authors": ("authors' code", "-"), "direct": ("ours", "--")}
_IMAGE_SETS = {
    "Fashion-MNIST": {"dataset": "fashion_mnist"},
    "CIFAR-10": {"dataset": "cifar10", "reduced": "scratch"},
    "CIFAR-10, transfer": {"dataset": "cifar10", "reduced": "transfer"},
}


def sdrl_figure1(runs: Runs) -> Figure:
    names = {"circles": "circles", "moons": "moons", "gaussians3d": "six Gaussians"}
    found = {
        f"{title}, {recipe}": runs.first({"dataset": name, "recipe": recipe})
        for recipe in ("printed", "stable")
        for name, title in names.items()
    }
    columns = 1 + max((len(run.arrays["snapshot_steps"]) for run in found.values() if run), default=0)
    figure, cells = grid(len(found), columns, width=1.6, height=1.65)
    for row, (title, run) in zip(cells.reshape(len(found), -1), found.items()):
        if run:
            panels.evolution(row, run)
        else:
            for axes in row:
                mark_missing(axes)
        row[0].set_ylabel(title)
    footnote(figure, notes_of(run for run in found.values() if run))
    return figure


def _correlations(axes: Axes, runs: Runs, where: Filter) -> None:
    """A line over d for each method and recipe."""
    for (method, name), marker, colour in zip(_METHODS.items(), "os^D", COLOURS):
        for recipe, (set_up, line) in _RECIPES.items():
            cells = [where | {"method": method, "recipe": recipe, "method.n_components": d} for d in _SIZES]
            found = [runs.finished(cell) for cell in cells]
            if not any(found):
                continue
            values = [[run.metrics["dcor"] for run in seeds] or [np.nan] for seeds in found]
            means = [np.mean(each) for each in values]
            ranges = np.abs([[min(each) - mean, max(each) - mean] for each, mean in zip(values, means)]).T
            style: Any = {"color": colour, "markersize": 4, "capsize": 2, "label": f"{name}, {set_up}"}
            axes.errorbar(range(len(_SIZES)), means, ranges, fmt=line + marker, **style)


def _divergences(runs: Runs, where: Filter) -> list[str]:
    return [
        f"{name}, {set_up}: {len(diverged)} run(s) diverged, and are not drawn"
        for method, name in _METHODS.items()
        for recipe, (set_up, _) in _RECIPES.items()
        if (diverged := runs.diverged(where | {"method": method, "recipe": recipe}))
    ]


def sdrl_figure2(runs: Runs) -> Figure:
    notes = [notes_of(runs.finished(where)) + _divergences(runs, where) for where in _IMAGE_SETS.values()]
    figure, row = noted_row(notes, width=3.3, height=3.8)
    legend: dict[str, Any] = {}
    for axes, (title, where) in zip(row, _IMAGE_SETS.items()):
        _correlations(axes, runs, where)
        axes.set_title(title)
        if not axes.lines:
            mark_missing(axes)
            continue
        axes.set_xticks(range(len(_SIZES)), map(str, _SIZES))
        axes.set(xlabel="features d", ylabel="squared distance correlation, test set", xlim=(-0.2, 2.2), ylim=(0, 1))
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles))
    if legend:
        title = "mean and range over seeds"
        lines = list(legend.values())
        figure.legend(lines, list(legend), loc="outside upper center", ncols=5, handlelength=3.5, title=title)
    return figure
