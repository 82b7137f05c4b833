"""Single panels, shared by the figures of a run and those of the papers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from rgm_sdrl.experiments.figures.canvas import COLOURS, literal
from rgm_sdrl.experiments.store import Run


def _plane(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two coordinates. Points on a line are spread out at random."""
    return points[:, 0], points[:, 1] if points.shape[1] > 1 else np.random.default_rng(0).random(len(points))


def scatter(
    axes: Axes,
    points: np.ndarray,
    labels: np.ndarray | None = None,
    classes: Any = None,
    legend: bool = True,
    **style: Any,
) -> None:
    style = {"s": 24 if len(points) <= 100 else 7, "alpha": 0.75, "linewidths": 0} | style
    if labels is None:
        axes.scatter(*_plane(points), **style)
        return
    classes = np.unique(labels) if classes is None else classes
    across, up = _plane(points)
    for index, label in enumerate(classes):
        name = literal(label.removesuffix(".0")) if legend else None
        axes.scatter(
            across[labels == label], up[labels == label], color=COLOURS[index % len(COLOURS)], label=name, **style
        )
    if legend and len(classes) <= len(COLOURS):
        axes.legend(markerscale=2, handletextpad=0, loc="center left", bbox_to_anchor=(1, 0.5), borderaxespad=0)


def name_axes(axes: Axes, name: str, width: int) -> None:
    axes.set(xlabel=f"{name} 1", ylabel=f"{name} 2" if width > 1 else "random jitter")


def space(axes: Axes, run: Run, side: str) -> None:
    """One cloud, with the image of the other."""
    arrays, other = run.arrays, "y" if side == "x" else "x"
    real, mapped, image = arrays[side], arrays[f"mapped_to_{side}"], "B(y)" if side == "x" else "F(x)"
    cross: dict[str, Any] = {"marker": "x", "linewidths": 0.7, "s": 22 if len(mapped) <= 100 else 9}
    if "labels_x" in arrays:
        classes = np.union1d(arrays["labels_x"], arrays["labels_y"])
        scatter(axes, real, arrays[f"labels_{side}"], classes, alpha=0.35, s=12)
        scatter(axes, mapped, arrays[f"labels_{other}"], classes, legend=False, **cross)
    else:
        scatter(axes, real, label=side)
        scatter(axes, mapped, label=image, color=COLOURS[5], **cross)
        axes.legend(handletextpad=0)
    width = arrays["widths"]["xy".index(side)]
    name_axes(axes, "principal component" if width > 2 else "coordinate", width)
    axes.set_title(f"{side} (dots) and {image} (crosses)")
    if width > 1:
        axes.set_aspect("equal", adjustable="datalim")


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


def curves(axes: Axes, run: Run, names: Sequence[str] | None = None) -> None:
    history = run.history.set_index("step")
    history = history[list(names or history.columns)]
    for name, values in history.items():
        axes.plot(values, label=name, linewidth=1.1)
    axes.set(xlabel="step", ylabel="mean over batches", yscale="log" if "lagrangian" in history else "linear")
    axes.locator_params("x", nbins=4)
    axes.legend(ncols=2, columnspacing=0.8, handlelength=1.2, fontsize=7)


def features(axes: Axes, run: Run) -> None:
    points = run.arrays["features"]
    if "labels" in run.arrays:
        scatter(axes, points, run.arrays["labels"])
    elif points.shape[1] == 1:
        scatter(axes, np.column_stack([points, run.arrays["response"]]))
    else:
        scatter(axes, points, c=run.arrays["response"])
        axes.figure.colorbar(axes.collections[0], label="y")
    name_axes(axes, "feature", points.shape[1])
    if points.shape[1] == 1 and "response" in run.arrays:
        axes.set_ylabel("y")
    axes.set_title("Held-out features")


def gaussian_fit(axes: Axes, run: Run) -> None:
    points = np.sort(run.arrays["features"][:, :4], axis=0)
    quantiles = stats.norm.ppf((np.arange(len(points)) + 0.5) / len(points))
    for index, column in enumerate(points.T):
        axes.plot(quantiles, column, ".", markersize=2.5, label=f"feature {index + 1}")
    axes.axline((0, 0), slope=1, color="0.4", linewidth=1)
    title = f"KS {run.metrics['gaussian_ks']:.2f} (a Gaussian sample: {run.metrics['gaussian_ks_reference']:.2f})"
    axes.set(xlabel="quantile of N(0, 1)", ylabel="quantile of the feature", title=title)
    axes.legend(markerscale=3)


def evolution(row: Sequence[Axes], run: Run) -> None:
    """The raw points, if there are any, then each snapshot's features at unit length."""
    arrays, labels = run.arrays, run.arrays.get("labels")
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
