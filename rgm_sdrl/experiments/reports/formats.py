"""Tables as Markdown, CSV and LaTeX."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rgm_sdrl.experiments.reports.tables import Table
from rgm_sdrl.files.writing import write_table

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "²": r"$^2$",
    "√": r"$\surd$",
    "λ": r"$\lambda$",
    "σ": r"$\sigma$",  # noqa: RUF001
}


def _plain(text: str) -> str:
    return re.sub(r"([\\|*`<\[]|(?<!\w)_)", r"\\\1", " ".join(text.split()))


def markdown_grid(lines: Sequence[Sequence[str]]) -> str:
    rows = [f"| {' | '.join(map(_plain, line))} |" for line in lines]
    return "\n".join([rows[0], "|" + "---|" * len(lines[0]), *rows[1:]])


def markdown(table: Table) -> str:
    method, *footnotes = map(_plain, table.notes())
    notes = " ".join([method, *(f"{footnote}." for footnote in footnotes)])
    return "\n\n".join([f"**{_plain(table.caption)}**", markdown_grid(table.text()), notes])


def latex(table: Table) -> str:
    """A `table` environment, which needs the booktabs package."""
    escape = str.maketrans(_LATEX)
    header, *body = (" & ".join(cell.translate(escape) for cell in line) + r" \\" for line in table.text())
    lines = [
        r"\begin{table}\centering\small",
        rf"\caption{{{' '.join([table.caption + '.', *table.notes()]).translate(escape)}}}",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def write_csv(tables: Sequence[Table], path: Path) -> None:
    """A line for each cell, at full precision."""
    fields = ("status", "mean", "spread", "runs", "gaussian_ks", "published", "energy_ratio")
    records = [
        {"table": table.caption, "row": label, "column": column}
        | {name: getattr(cell, name) for name in fields}
        | {"caveats": cell.footnote, "method": table.method}
        | {"diverged_at": " ".join(map(str, cell.diverged_at))}
        for table in tables
        for label, cells in table.rows
        for column, cell in zip(table.columns, cells)
        if cell.status != "blank"
    ]
    write_table(pd.DataFrame(records), path)
