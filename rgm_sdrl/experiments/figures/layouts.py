"""How the papers' figures are laid out. Each panel carries the footnote of its own run."""

from collections.abc import Callable, Iterable, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgm_sdrl.drawing.canvas import NOTE_STYLE, note_text
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.experiments.variants import Filter, Runs

_NOTE_LINE_INCHES = 0.125
# The rest of a panel's width goes to its axis labels.
_NOTE_SHARE = 0.85


class Panel(NamedTuple):
    title: str
    #: The first run that passes it is drawn.
    where: Filter
    draw: Callable[[Axes, Run], None]
    #: A panel of the data alone takes no footnote about training.
    shows_training: bool = True


def notes_of(runs: Iterable[Run]) -> list[str]:
    """The caveats that bear on a picture. No figure shows the metrics."""
    return [caveat for run in runs for caveat in run.caveats if " measured on " not in caveat]


def mark_missing(axes: Axes) -> None:
    axes.text(0.5, 0.5, "missing", ha="center", va="center", transform=axes.transAxes, color="0.4")
    axes.set(xticks=(), yticks=())


def noted_row(notes: Sequence[Iterable[str]], width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Axes side by side, each above its own footnote."""
    texts = [note_text(note, _NOTE_SHARE * width) for note in notes]
    note_height = _NOTE_LINE_INCHES * max(len(text.splitlines()) for text in texts) + 0.01
    figure = Figure((width * len(texts), height + note_height), layout="constrained")
    top, bottom = figure.subplots(2, len(texts), squeeze=False, height_ratios=(height, note_height))
    for axes, text in zip(bottom, texts):
        axes.set_axis_off()
        axes.text(0.5, 1, text, ha="center", va="top", transform=axes.transAxes, **NOTE_STYLE)
    return figure, list(top)


def _panel_notes(panel: Panel, run: Run | None) -> list[str]:
    notes = notes_of([run] if run else [])
    return notes if panel.shows_training else [note for note in notes if note.startswith("data sample")]


def row_of(runs: Runs, panels: Sequence[Panel], width: float = 3.4, height: float = 3.2) -> Figure:
    found = [runs.first(panel.where) for panel in panels]
    figure, row = noted_row([_panel_notes(panel, run) for panel, run in zip(panels, found)], width, height)
    for letter, axes, panel, run in zip(ascii_lowercase, row, panels, found):
        if run:
            panel.draw(axes, run)
        else:
            mark_missing(axes)
        axes.set_title(f"({letter}) {panel.title}")
    return figure
