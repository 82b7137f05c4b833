"""Panels and figures, drawn from arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats
from sklearn.decomposition import PCA

from rgm_sdrl.drawing.canvas import COLOURS, grid, literal, styled
from rgm_sdrl.metrics import scores
from rgm_sdrl.rows import subsample, take

#: The most points that a scatter plot keeps.
DRAWN_ROWS = 2000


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


def overlay(
    axes: Axes, side: str, real: np.ndarray, mapped: np.ndarray, labels: Any, mapped_labels: Any, width: int
) -> None:
    """One cloud, with the image of the other."""
    image = "B(y)" if side == "x" else "F(x)"
    cross: dict[str, Any] = {"marker": "x", "linewidths": 0.7, "s": 22 if len(mapped) <= 100 else 9}
    classes = np.unique(
        np.concatenate([np.zeros(0, str) if part is None else part for part in (labels, mapped_labels)])
    )
    if labels is None:
        scatter(axes, real, label=side, color="0.6" if len(classes) else COLOURS[0])
    else:
        scatter(axes, real, labels, classes, alpha=0.35, s=12)
    if mapped_labels is None:
        scatter(axes, mapped, label=image, color="0.3" if len(classes) else COLOURS[5], **cross)
    else:
        scatter(axes, mapped, mapped_labels, classes, legend=labels is None, **cross)
    if not len(classes):
        axes.legend(handletextpad=0)
    name_axes(axes, "principal component" if width > 2 else "coordinate", width)
    axes.set_title(f"{side} (dots) and {image} (crosses)")
    if width > 1:
        axes.set_aspect("equal", adjustable="datalim")


def features(axes: Axes, points: np.ndarray, y: np.ndarray | None) -> None:
    """`y` is labels as text, numbers, or None."""
    name_axes(axes, "feature", points.shape[1])
    if y is None or y.dtype.kind == "U":
        scatter(axes, points, y)
    elif points.shape[1] == 1:
        scatter(axes, np.column_stack([points, y]))
        axes.set_ylabel("y")
    else:
        scatter(axes, points, c=y)
        axes.figure.colorbar(axes.collections[0], label="y")


def gaussian_fit(axes: Axes, points: np.ndarray, ks: float, reference: float) -> None:
    quantiles = stats.norm.ppf((np.arange(len(points)) + 0.5) / len(points))
    for index, column in enumerate(np.sort(points[:, :4], axis=0).T):
        axes.plot(quantiles, column, ".", markersize=2.5, label=f"feature {index + 1}")
    axes.axline((0, 0), slope=1, color="0.4", linewidth=1)
    title = f"KS {ks:.2f} (a Gaussian sample: {reference:.2f})"
    axes.set(xlabel="quantile of N(0, 1)", ylabel="quantile of the feature", title=title)
    axes.legend(markerscale=3)


@styled()
def features_figure(points: np.ndarray, y: np.ndarray | None = None) -> Figure:
    (figure, (left, right)) = grid(1, 2, width=3.9)
    rows = subsample(len(points), DRAWN_ROWS)
    features(left, points[rows], None if y is None else y[rows])
    gaussian_fit(right, points[rows], scores.gaussian_ks(points), scores.gaussian_ks_reference(*points.shape))
    return figure


@styled()
def columns_figure(
    names: Sequence[Any] | np.ndarray,
    real_rows: np.ndarray,
    sample_rows: np.ndarray,
    scores: np.ndarray | None = None,
    ticks: Sequence[Sequence[tuple[float, str]]] = (),
) -> Figure:
    """Each column's histogram. `scores` is the sampler's report, and `ticks` names levels and dates."""
    across = max(min(len(names), 4), 1 if scores is None else 3)
    down = math.ceil(len(names) / across)
    figure, cells = grid(down + (scores is not None), across, width=2.5, height=1.9)
    for axes, name, real, sampled in zip(cells, names, real_rows.T, sample_rows.T):
        real = real[~np.isnan(real)]
        sampled = sampled[~np.isnan(sampled)]
        low, high = np.quantile(np.concatenate([real, sampled, [0] * (not len(real))]), [0.002, 0.998])
        margin = 1e-6 * max(abs(low), abs(high)) or 1  # a constant still needs bins of some width
        bins = np.linspace(low - margin, high + margin, 31)
        for values, style in (
            (real, {"alpha": 0.5, "label": "held out"}),
            (sampled, {"histtype": "step", "label": "samples"}),
        ):
            axes.hist(values, bins, weights=np.ones(len(values)) / max(len(values), 1), **style)
        axes.set(xlabel=literal(name), yticks=())
        axes.locator_params("x", nbins=3)
    for axes, marks in zip(cells, ticks):
        if marks:
            axes.set_xticks(
                [place for place, _ in marks], [literal(word) for _, word in marks], rotation=30, ha="right"
            )
    cells[0].legend()
    titles = "Detector's AUC (ideal: 0.5)", "Trained on samples", "Nearer to training (ideal: 0.5)"
    for axes, title, values in zip(cells[down * across :], titles, () if scores is None else scores):
        bars = axes.barh(["copula", "sampler"], np.nan_to_num(values[::-1]), color=[COLOURS[7], COLOURS[1]])
        axes.bar_label(
            bars, ["not measured" if np.isnan(value) else f"{value:.2f}" for value in values[::-1]], padding=2
        )
        axes.set(xlim=(0, 1.2), xticks=(0, 0.5, 1), xlabel=title)
    for axes in cells:
        axes.set_visible(axes.has_data())
    return figure


def in_plane(real: np.ndarray, mapped: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if real.shape[1] <= 2:
        return real, mapped
    projection = PCA(2, random_state=0).set_output(transform="default")
    projection.fit(real if len(real) > 2 else np.vstack([real, mapped]))
    return projection.transform(real), projection.transform(mapped)


@styled()
def alignment_figure(
    in_x: Sequence[np.ndarray], in_y: Sequence[np.ndarray], labels: Sequence[Any], diagnosis: str
) -> Figure:
    """Each space has its own rows, then the images of the other's. `labels` are those of X and of Y."""
    figure, row = grid(1, 2, width=4.4)
    for axes, side, clouds, names in zip(row, "xy", (in_x, in_y), (labels, labels[::-1])):
        first, second = (subsample(len(points), DRAWN_ROWS) for points in clouds)
        shown = take(names[0], first), take(names[1], second)
        overlay(axes, side, *in_plane(clouds[0][first], clouds[1][second]), *shown, clouds[0].shape[1])
    figure.suptitle(diagnosis and f"diagnosis: {diagnosis}", fontsize=9)
    return figure
