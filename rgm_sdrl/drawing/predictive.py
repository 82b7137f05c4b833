"""An observation over the bands of simulations from its posterior."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rgm_sdrl.drawing.canvas import COLOURS, grid, literal, styled


@styled()
def predictive_figure(
    rows: np.ndarray, channels: Sequence[Any], axis: str, p_value: float, names: Sequence[Any] | None = None
) -> Figure:
    """`rows` is `[the observation and then the simulations, positions, channels]`. `names` are the positions'."""
    columns = min(len(channels), 3)
    figure, cells = grid(math.ceil(len(channels) / columns), columns, width=4.2, height=2.8)
    places = np.arange(rows.shape[1])
    edges = np.arange(len(places) + 1) - 0.5
    for axes, values, channel in zip(cells, rows.transpose(2, 0, 1), channels):
        for share, alpha in ((0.9, 0.25), (0.5, 0.4)):
            low, high = np.quantile(values[1:], [(1 - share) / 2, (1 + share) / 2], axis=0)
            label = f"{share:.0%} of simulations"
            axes.stairs(high, edges, baseline=low, fill=True, color=COLOURS[0], alpha=alpha, label=label)
        size = np.clip(40 / len(places) ** 0.5, 2, 8)
        axes.plot(places, values[0], ".", color=COLOURS[5], markersize=size, label="observed")
        axes.set(xlabel=axis, ylabel=literal(channel))
        axes.use_sticky_edges = False
        axes.locator_params("x", integer=True)
        if names is not None:
            axes.set_xticks(places, list(map(literal, names)), rotation=45, ha="right")
    for axes in cells[len(channels) :]:
        axes.set_visible(False)
    cells[0].legend()
    figure.suptitle(f"Predictive check: p = {p_value:.2g}")
    return figure
