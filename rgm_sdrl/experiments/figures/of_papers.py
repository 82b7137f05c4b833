"""The figures that a target may name."""

from collections.abc import Callable

from matplotlib.figure import Figure

from rgm_sdrl.experiments.figures import of_rgm, of_sdrl
from rgm_sdrl.experiments.variants import Runs

FIGURES: dict[str, Callable[[Runs], Figure]] = {
    draw.__name__: draw
    for draw in (
        of_rgm.rgm_figure1,
        of_rgm.rgm_figure2,
        of_rgm.rgm_figure3,
        of_rgm.rgm_figure6,
        of_rgm.rgm_figure7,
        of_rgm.rgm_figure8,
        of_rgm.rgm_figure9,
        of_rgm.rgm_theorem4,
        of_sdrl.sdrl_figure1,
        of_sdrl.sdrl_figure2,
    )
}
