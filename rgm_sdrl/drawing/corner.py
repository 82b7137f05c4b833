"""The corner plot: each parameter's histogram, and each pair's density below them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rgm_sdrl.drawing.canvas import COLOURS, grid, literal, styled

_MOST_PARAMETERS = 10
#: Steps of 2.5 would add a digit to each label, and the labels would touch.
_ROUND_STEPS = (1, 2, 5, 10)
_BINS = 40
_SHOWN_QUANTILES = (0.001, 0.999)


@styled()
def corner_figure(
    samples: np.ndarray, names: Sequence[Any], truth: np.ndarray | None = None, reference: np.ndarray | None = None
) -> Figure:
    """Of the first ten parameters. `reference` are samples of the true posterior."""
    count = min(samples.shape[1], _MOST_PARAMETERS)
    side = max(1.3, 4 / count)
    figure, cells = grid(count, count, width=side, height=side)
    shown = [np.quantile(rows, _SHOWN_QUANTILES, axis=0) for rows in (samples, reference) if rows is not None]
    ends = np.vstack(shown if truth is None else [*shown, truth])
    margins = 0.03 * np.ptp(ends, axis=0) + 1e-12
    bins = np.linspace(ends.min(0) - margins, ends.max(0) + margins, _BINS + 1).T

    for (row, column), axes in np.ndenumerate(cells.reshape(count, count)):
        if column > row:
            axes.set_visible(False)
            continue
        if column == row:
            axes.hist(samples[:, row], bins[row], density=True, label="posterior")
            if reference is not None:
                axes.hist(reference[:, row], bins[row], density=True, histtype="step", label="reference")
            if truth is not None:
                axes.axvline(truth[row], color=COLOURS[5], label="truth")
            axes.set_yticks(())
        else:
            axes.hist2d(samples[:, column], samples[:, row], (bins[column], bins[row]), cmap="Blues", rasterized=True)
            if truth is not None:
                axes.plot(truth[column], truth[row], "+", color=COLOURS[5], markersize=9)
            axes.set_ylabel(literal(names[row]) if column == 0 else "")
            axes.locator_params("y", nbins=3)
        axes.set(xlim=bins[column][[0, -1]], xlabel=literal(names[column]) if row == count - 1 else "")
        axes.locator_params("x", nbins=3, steps=_ROUND_STEPS)
        axes.tick_params(labelbottom=row == count - 1, labelleft=column == 0 and row > 0)
    if truth is not None or reference is not None:
        figure.legend(*cells[0].get_legend_handles_labels(), loc="upper right")
    return figure
