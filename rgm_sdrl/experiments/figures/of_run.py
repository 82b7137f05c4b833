"""The figures in a run's folder."""

import json
from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgm_sdrl.drawing import views
from rgm_sdrl.drawing.canvas import grid, save, styled
from rgm_sdrl.drawing.corner import corner_figure
from rgm_sdrl.experiments.figures import panels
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
    names, real, sampled = (run.arrays[key] for key in ("columns", "real_rows", "sample_rows"))
    ticks = json.loads(run.arrays["ticks"][0]) if "ticks" in run.arrays else ()
    return views.columns_figure(names, real, sampled, run.arrays.get("report"), ticks)


def _samples_in_training(run: Run) -> Figure:
    steps = run.arrays["snapshot_steps"]
    figure, row = grid(1, len(steps), width=2.5, height=2.9)
    for axes, step, pictures in zip(row, steps, run.arrays["snapshot_images"]):
        panels.images(axes, pictures, f"after {step:,} steps")
    return figure


def _evolution(run: Run) -> Figure:
    figure, row = grid(1, len(run.arrays["snapshot_steps"]) + ("raw" in run.arrays), width=2, height=2)
    panels.evolution(row, run)
    return figure


def _corner(run: Run) -> Figure:
    arrays = run.arrays
    return corner_figure(
        arrays["posterior"], arrays["parameters"].tolist(), arrays.get("truth"), arrays.get("reference")
    )


#: Each figure, under the array whose presence calls for it.
_FIGURES: dict[str, tuple[str, Callable[[Run], Figure]]] = {
    "mapped_to_x": ("alignment", alignment),
    "cost_x": ("costs", lambda run: side_by_side(run, panels.costs)),
    "embedding": ("embedding", lambda run: side_by_side(run, panels.embedding)),
    "sample_images": ("samples", _sample_images),
    "sample_rows": ("samples", _sample_columns),
    "snapshot_images": ("samples_in_training", _samples_in_training),
    "features": ("features", lambda run: side_by_side(run, panels.features, panels.gaussian_fit)),
    "posterior": ("posterior", _corner),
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
