"""The figures in a run's folder."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgm_sdrl.experiments.figures import panels
from rgm_sdrl.experiments.figures.canvas import grid, literal, save, styled
from rgm_sdrl.experiments.messages import optional
from rgm_sdrl.experiments.store import Run


def side_by_side(run: Run, *draws: Callable[[Axes, Run], None]) -> Figure:
    figure, row = grid(1, len(draws), width=3.9)
    for axes, draw in zip(row, draws):
        draw(axes, run)
    return figure


def alignment(run: Run) -> Figure:
    return side_by_side(run, partial(panels.space, side="x"), partial(panels.space, side="y"))


def _sample_images(run: Run) -> Figure:
    figure, (left, right) = grid(1, 2)
    panels.images(left, run.arrays["sample_images"], "Samples")
    panels.images(right, run.arrays["real_images"], "Real images")
    return figure


def _sample_columns(run: Run) -> Figure:
    names = run.arrays["columns"]
    figure, cells = grid(math.ceil(len(names) / 4), min(len(names), 4), width=2.4, height=1.9)
    for axes, name, real, sampled in zip(cells, names, run.arrays["real_rows"].T, run.arrays["sample_rows"].T):
        real, sampled = real[~np.isnan(real)], sampled[~np.isnan(sampled)]
        low, high = np.quantile(np.concatenate([real, sampled, [0] * (not len(real))]), [0.002, 0.998])
        margin = 1e-6 * max(abs(low), abs(high)) or 1  # a constant still needs bins of some width
        bins = np.linspace(low - margin, high + margin, 31)
        axes.hist(real, bins, density=True, alpha=0.5, label="held out")
        axes.hist(sampled, bins, density=True, histtype="step", label="samples")
        axes.set(xlabel=literal(name), yticks=())
        axes.locator_params("x", nbins=3)
    cells[0].legend()
    for axes in cells[len(names) :]:
        axes.set_axis_off()
    return figure


def samples_in_training(run: Run) -> Figure:
    steps = run.arrays["snapshot_steps"]
    figure, row = grid(1, len(steps), width=2.5, height=2.9)
    for axes, step, pictures in zip(row, steps, run.arrays["snapshot_images"]):
        panels.images(axes, pictures, f"after {step:,} steps")
    return figure


def _evolution(run: Run) -> Figure:
    figure, row = grid(1, len(run.arrays["snapshot_steps"]) + ("raw" in run.arrays), width=2, height=2)
    panels.evolution(row, run)
    return figure


#: Each figure, under the array whose presence calls for it.
_FIGURES: dict[str, tuple[str, Callable[[Run], Figure]]] = {
    "mapped_to_x": ("alignment", alignment),
    "cost_x": ("costs", lambda run: side_by_side(run, panels.costs)),
    "embedding": ("embedding", lambda run: side_by_side(run, panels.embedding)),
    "sample_images": ("samples", _sample_images),
    "sample_rows": ("samples", _sample_columns),
    "snapshot_images": ("samples_in_training", samples_in_training),
    "features": ("features", lambda run: side_by_side(run, panels.features, panels.gaussian_fit)),
    "snapshot_features": ("evolution", _evolution),
}


def draw_run(run: Run) -> None:
    figures = dict(entry for array, entry in _FIGURES.items() if array in run.arrays)
    if run.result["steps"]:
        figures["training"] = lambda run: side_by_side(run, panels.curves)
    with styled():
        for name, draw in figures.items():
            with optional(f"The figure {name}"):
                save(draw(run), run.folder / "figures" / name, run.caveats)
