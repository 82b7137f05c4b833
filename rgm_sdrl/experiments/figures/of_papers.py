"""The papers' figures. Each takes its target's runs, and marks a panel whose run is missing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgm_sdrl.drawing.canvas import COLOURS, grid
from rgm_sdrl.experiments.figures import of_run, panels
from rgm_sdrl.experiments.reports.runs import Runs
from rgm_sdrl.experiments.store import Run

Panel = tuple[str, dict[str, Any], Callable[[Axes, Run], None]]
_PUBLISHED = {"preset": "rgm_mnist_published"}
_OURS = {"preset": "rgm_mnist"}
_SINKHORN = {"preset": "rgm_mnist_sinkhorn"}


def _missing(axes: Axes) -> None:
    axes.text(0.5, 0.5, "missing", ha="center", va="center", transform=axes.transAxes, color="0.4")
    axes.set(xticks=(), yticks=())


def _row(runs: Runs, contents: Sequence[Panel], **size: float) -> Figure:
    """Panels side by side, each a title, a filter on the runs, and what to draw of the first match."""
    figure, row = grid(1, len(contents), **size)
    for letter, axes, (title, where, draw) in zip("abcdef", row, contents):
        run = runs.first(where)
        if run:
            draw(axes, run)
        else:
            _missing(axes)
        axes.set_title(f"({letter}) {title}")
    return figure


def _pictures(array: str) -> Callable[[Axes, Run], None]:
    return lambda axes, run: panels.images(axes, run.arrays[array], "")


def rgm_figure1(runs: Runs) -> Figure:
    return _row(
        runs,
        [("new y against F of new x", {}, partial(panels.space, side="y")), ("cost against cost", {}, panels.costs)],
    )


def rgm_figure2(runs: Runs) -> Figure:
    contents: list[Panel] = [
        ("MMD, d = 2", _PUBLISHED, _pictures("sample_images")),
        ("Sinkhorn, d = 4", _SINKHORN, _pictures("sample_images")),
        ("ours: (a) with a round trip", _OURS, _pictures("sample_images")),
        ("real images", {}, _pictures("real_images")),
    ]
    return _row(runs, contents, width=2.9, height=3.3)


def rgm_figure3(runs: Runs) -> Figure:
    contents: list[Panel] = [
        ("B of test images, by digit", _PUBLISHED, panels.embedding),
        ("cost against cost", _PUBLISHED, panels.costs),
        ("ours: (a) with a round trip", _OURS, panels.embedding),
    ]
    return _row(runs, contents, width=3.7)


def rgm_figure6(runs: Runs) -> Figure:
    sides = ("the segment and B(circle)", "x"), ("the circle and F(segment)", "y")
    return _row(runs, [(title, {"method.lam": 100}, partial(panels.space, side=side)) for title, side in sides])


def rgm_figure7(runs: Runs) -> Figure:
    return _row(runs, [(rf"$\lambda$ = {lam:,}", {"method.lam": lam}, panels.curves) for lam in (1, 100, 10_000)])


def rgm_figure8(runs: Runs) -> Figure:
    return _row(runs, [(name, {"dataset": name.lower()}, panels.curves) for name in ("Gaussian", "MNIST")])


def rgm_figure9(runs: Runs) -> Figure:
    run = runs.first({})
    return of_run.samples_in_training(run) if run else _row(runs, [("samples", {}, panels.curves)])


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
                _missing(axes)
        row[0].set_ylabel(title)
    return figure


def sdrl_figure2(runs: Runs) -> Figure:
    methods = {"sdrl": "SDRL", "dcorae": "dCorAE", "cn": "CN", "sdrl_cn": "SDRL+CN"}
    styles = {"authors": ("published training", "--", "none"), "direct": ("our set-up", "-", None)}
    sets = {
        "Fashion-MNIST": {"dataset": "fashion_mnist"},
        "CIFAR-10": {"dataset": "cifar10", "method.network._target_": "rgm_sdrl.networks.DenseNet"},
        "CIFAR-10, transfer": {"dataset": "cifar10", "method.network._target_": "rgm_sdrl.networks.Pretrained"},
    }
    figure, row = grid(1, len(sets), width=3.3, height=3.1)
    sizes = (16, 32, 64)
    for axes, (title, where) in zip(row, sets.items()):
        for recipe, (set_up, line, fill) in styles.items():
            for (method, label), marker, colour in zip(methods.items(), "os^D", COLOURS):
                found = [
                    runs.first(where | {"method": method, "recipe": recipe, "method.n_components": d}) for d in sizes
                ]
                if any(found):
                    values = [run.metrics["dcor"] if run else np.nan for run in found]
                    axes.plot(values, line + marker, color=colour, markerfacecolor=fill, label=f"{label}, {set_up}")
        if axes.lines:
            axes.set_xticks(range(len(sizes)), map(str, sizes))
            axes.set(xlabel="features d", ylabel="squared distance correlation, test set", xlim=(-0.2, 2.2))
            axes.legend(fontsize=7)
        else:
            _missing(axes)
        axes.set_title(title)
    return figure


FIGURES: dict[str, Callable[[Runs], Figure]] = {
    draw.__name__: draw
    for draw in (
        *(rgm_figure1, rgm_figure2, rgm_figure3, rgm_figure6, rgm_figure7, rgm_figure8, rgm_figure9),
        *(sdrl_figure1, sdrl_figure2),
    )
}
