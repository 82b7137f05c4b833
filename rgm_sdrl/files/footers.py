"""Rows below a table that are not data: notes, a closing line, and totals."""

import re

import numpy as np
import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import PROBE_COLUMNS
from rgm_sdrl.files.text import TextSource

_SUMMARY = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|mean|average|median)(:| ?[±(].*)?")
_PROBE_ROWS = 6


def _is_summary(column: pd.Series, label: object) -> bool:
    return isinstance(label, str) and bool(_SUMMARY.fullmatch(label.strip())) and (column == label).sum() == 1


def _notes(last_rows: list[pd.Series], source: TextSource) -> tuple[int, bool]:
    """How many rows, from the last, are a lone phrase or a line without separators; and whether any is the latter."""
    if source.width == 1 or len(last_rows[0]) != 1:
        return 0, False
    cell_counts = source.cell_counts()
    notes = 0
    any_bare = False
    for row in last_rows:
        is_bare = cell_counts.get(row.name) == 1
        if len(row) != 1 or not (is_bare or " " in str(row.iloc[0]).strip()):
            break
        notes += 1
        any_bare |= is_bare
    return notes, any_bare


def footer_rows(cells: pd.DataFrame, empty: np.ndarray, source: TextSource) -> int:
    """How many filled rows at the end to skip: notes set off by a blank row. Others might be data, and are refused."""
    options = source.options
    if options.skip_footer is not None:
        return options.skip_footer
    places = np.flatnonzero(~empty)[::-1]  # from the last, as is all that follows
    last_rows = [row.dropna() for _, row in cells.iloc[places[:_PROBE_ROWS], :PROBE_COLUMNS].iterrows()]
    notes, any_bare = _notes(last_rows, source)
    set_off = notes > 0 and empty[places[notes - 1] - 1]
    for count, row in reversed(list(enumerate(last_rows, 1))):
        if count < len(places) and len(row) and _is_summary(cells[row.index[0]], row.iloc[0]):
            kind = "summary"
        elif count == notes and not set_off and (source.width > 2 or any_bare):
            kind = "note"
        else:
            continue
        if options.remembered.get("skip_footer") in (0, count):
            return options.remembered["skip_footer"]
        raise InputError(
            f"row {row.name} of {source.path} is a {kind} ({str(row.iloc[0])[:40]!r}), not data; "
            f"delete it, or set {options.spell('skip_footer', str(count))} (0 keeps it)"
        )
    return notes if set_off else 0
