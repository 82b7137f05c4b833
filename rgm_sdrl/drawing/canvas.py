"""The look of every figure, and how it is saved."""

import logging
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from rgm_sdrl import storage

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999", "#F0E442", "#7B3294")
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")
NOTE_STYLE: Any = {"fontsize": 7, "color": "0.3", "parse_math": False}
_NOTE_LETTERS_AN_INCH = 17
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.fontsize": 8,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "pdf.fonttype": 42,
}


@cache
def _fonts() -> dict[str, set[int]]:
    """matplotlib's own font, then any common one for other scripts, with the characters that each has."""
    installed = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400
    }
    return {name: set(font_manager.get_font(installed[name]).get_charmap()) for name in _FONTS if name in installed}


def literal(text: Any) -> str:
    """A user's text, which must be neither typeset as mathematics nor hidden from a legend."""
    if any(
        letter.isprintable() and all(ord(letter) not in known for known in _fonts().values()) for letter in str(text)
    ):
        warnings.warn(
            "no font here has all the labels' characters, so some show as boxes; install Noto Sans CJK", stacklevel=1
        )
    return textwrap.shorten(str(text), 200).replace("$", r"\$").replace("_", " _", str(text).startswith("_"))[:40]


@contextmanager
def styled() -> Iterator[None]:
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on the dates of matplotlib's own fonts
    with matplotlib.rc_context(_STYLE | {"font.family": list(_fonts())}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Data has no positive values")
        yield


def grid(rows: int, columns: int, width: float = 3.4, height: float = 3.1) -> tuple[Figure, Any]:
    """A figure and its flat list of axes, given each panel's size in inches."""
    figure = Figure((width * columns, height * rows + 0.2), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def note_text(caveats: Iterable[str], inches: float) -> str:
    return textwrap.fill("; ".join(dict.fromkeys(caveats)), int(_NOTE_LETTERS_AN_INCH * inches))


def footnote(figure: Figure, caveats: Iterable[str]) -> None:
    """The caveats go into the picture itself, so that they travel with it."""
    if note := note_text(caveats, figure.get_figwidth()):
        figure.supxlabel(note, **NOTE_STYLE)


def save(figure: Figure, stem: Path, caveats: Iterable[str] = (), suffixes: Sequence[str] = (".png",)) -> None:
    footnote(figure, caveats)
    for suffix in suffixes:
        with storage.replacing(stem.with_name(stem.name + suffix)) as scratch:
            figure.savefig(scratch, dpi=150)
