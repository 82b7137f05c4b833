"""Single panels, shared by the figures of a run and those of the papers."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rgm_sdrl.drawing import views
from rgm_sdrl.drawing.canvas import COLOURS
from rgm_sdrl.drawing.views import name_axes, scatter
from rgm_sdrl.experiments.store import Run


def space(axes: Axes, run: Run, side: str) -> None:
    arrays = run.arrays
    other = "y" if side == "x" else "x"
    labels = arrays.get(f"labels_{side}"), arrays.get(f"labels_{other}")
    views.overlay(axes, side, arrays[side], arrays[f"mapped_to_{side}"], *labels, arrays["widths"]["xy".index(side)])


def costs(axes: Axes, run: Run) -> None:
    scatter(axes, np.column_stack([run.arrays["cost_x"], run.arrays["cost_y"]]), alpha=0.4)
    axes.axline((0, 0), slope=1, color=COLOURS[5], linewidth=1, label="equal costs")
    if "embedding" in run.arrays:
        axes.set(xlabel="$c_X(By, By')$", ylabel="$c_Y(y, y')$")
    else:
        axes.set(xlabel="$c_X(x, x')$", ylabel="$c_Y(Fx, Fx')$")
    axes.set_title("Cost against cost")
    axes.legend(loc="upper left")


def embedding(axes: Axes, run: Run) -> None:
    points = run.arrays["embedding"]
    scatter(axes, points, run.arrays.get("labels"))
    name_axes(axes, "coordinate", points.shape[1])
    axes.set_title("B(y) of held-out points")


def images(axes: Axes, pictures: np.ndarray, title: str) -> None:
    side = math.isqrt(len(pictures))
    _, channels, height, width = pictures.shape
    tiles = pictures[: side**2].reshape(side, side, channels, height, width).transpose(0, 3, 1, 4, 2)
    sheet = tiles.reshape(side * height, side * width, channels)
    axes.imshow(sheet if channels == 3 else sheet[..., 0], cmap="gray", vmin=0, vmax=255)
    axes.set_title(title)
    axes.set_axis_off()


def lines(axes: Axes, history: pd.DataFrame, logarithmic: bool) -> None:
    """Each column against the index."""
    for name, values in history.items():
        axes.plot(values, label=name, linewidth=1.1)
    axes.set(ylabel="mean over batches", yscale="log" if logarithmic and history.min(axis=None) >= 0 else "linear")
    axes.locator_params("x", nbins=4)
    axes.legend(ncols=2, columnspacing=0.8, handlelength=1.2, fontsize=7)


def curves(axes: Axes, run: Run) -> None:
    lines(axes, run.history.set_index("step"), logarithmic="lagrangian" in run.history)
    axes.set_xlabel("step")


def features(axes: Axes, run: Run) -> None:
    views.features(axes, run.arrays["features"], run.arrays.get("labels", run.arrays.get("response")))
    axes.set_title("Held-out features")


def gaussian_fit(axes: Axes, run: Run) -> None:
    views.gaussian_fit(axes, run.arrays["features"], run.metrics["gaussian_ks"], run.metrics["gaussian_ks_reference"])


def evolution(row: Sequence[Axes], run: Run) -> None:
    """The raw points, if there are any, then each snapshot's features at unit length."""
    arrays = run.arrays
    labels = run.arrays.get("labels")
    if "raw" in arrays:
        scatter(row[0], arrays["raw"], labels, legend=False, s=3)
        row[0].set_title("data" if arrays["raw"].shape[1] == 2 else "data (2 of 3 axes)")
    for axes, step, points in zip(row[int("raw" in arrays) :], arrays["snapshot_steps"], arrays["snapshot_features"]):
        unit = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
        order = np.unique(labels, return_inverse=True)[1] if labels is not None else np.zeros(len(unit), int)
        # One call, so that no class is drawn wholly over another.
        scatter(axes, unit, c=[COLOURS[index % len(COLOURS)] for index in order], s=12, alpha=0.5)
        axes.set(
            title=f"step {step:,}",
            xlim=(-1.15, 1.15),
            ylim=(-1.15, 1.15),
            xticks=(-1, 0, 1),
            yticks=(-1, 0, 1),
            aspect="equal",
        )
