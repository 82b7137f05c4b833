"""A posterior predictive check: does the simulator, at the posterior's parameters, give data like the observation?"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.reading import Layout
from rgm_sdrl.inference.scales import centre_and_spread
from rgm_sdrl.inference.series import by_channel, has_few_channels
from rgm_sdrl.inference.statistics import flat

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def calls_a_replicate(layout: Layout, observed: np.ndarray) -> int:
    """How many simulations at one theta have as many trials as the observation."""
    return math.ceil(len(observed) / layout.shape[0])


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """An observation beside simulations from its posterior. Independent trials are compared in rising order.

    Attributes:
        observed: The observation.
        replicates: The simulations, each in its shape.
        names: Those of its values or channels, if it has any.
        are_sorted: Whether the rows are independent trials.
    """

    observed: np.ndarray
    replicates: np.ndarray
    names: list[Any] | None
    are_sorted: bool

    @classmethod
    def of(cls, observed: np.ndarray, simulated: np.ndarray, layout: Layout) -> "PredictiveCheck":
        replicates = simulated.reshape(-1, calls_a_replicate(layout, observed) * layout.shape[0], *layout.shape[1:])
        replicates = replicates[np.isfinite(flat(replicates)).all(1), : len(observed)]
        if len(replicates) < 2:
            raise InputError("nearly all simulations from this posterior gave NaN or inf; check the simulator")
        if layout.of_trials:
            observed, replicates = np.sort(observed, axis=0), np.sort(replicates, axis=1)
        return cls(observed, replicates, layout.names, layout.of_trials)

    @property
    def p_value(self) -> float:
        """The share of simulations that lie at least as far from the typical one. A small one shows a misfit."""
        rows = flat(np.concatenate([self.observed[None], self.replicates]))
        centre, spread = centre_and_spread(rows)
        distances = np.sum(((rows - centre) / spread) ** 2, axis=1)
        return float(np.mean(distances >= distances[0]))

    def table(self) -> pd.DataFrame:
        """For each value: the observed one, and the simulations' 5%, 50% and 95% quantiles."""
        low, median, high = np.quantile(flat(self.replicates), [0.05, 0.5, 0.95], axis=0)
        axes = [*map(range, self.observed.shape[:-1]), self.names or range(self.observed.shape[-1])]
        index = pd.MultiIndex.from_product(axes) if len(axes) > 1 else pd.Index(axes[0])
        return pd.DataFrame({"observed": self.observed.ravel(), "low": low, "median": median, "high": high}, index)

    def plot(self) -> "Figure":
        """The observation over the simulations' central bands, with a panel for each channel."""
        from rgm_sdrl.drawing.predictive import predictive_figure

        rows = np.concatenate([self.observed[None], self.replicates])
        if self.names and rows.ndim == 2:  # named values have units of their own
            centre, spread = centre_and_spread(rows)
            scores = by_channel((rows - centre) / spread)
            return predictive_figure(scores, ["deviations from the median"], "", self.p_value, self.names)
        channels = by_channel(rows if has_few_channels(rows) and rows.ndim <= 3 else flat(rows))
        count = channels.shape[2]
        labels = self.names if self.names and len(self.names) == count else [f"x{n + 1}" for n in range(count)]
        axis = "trials, in rising order" if self.are_sorted else "position in x"
        return predictive_figure(channels, ["x"] if labels == ["x1"] else labels, axis, self.p_value)
