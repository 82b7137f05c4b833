"""How to read a table, and how large it may be."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError, check_choice, check_count, check_flag, listed

#: So many columns show what kind of row a line is.
PROBE_COLUMNS = 100
MAX_BYTES = 2_000_000_000
MAX_CELLS = 250_000_000
MAX_COLUMNS = 200_000
MAX_SHEET_CELLS = 10_000_000
#: Of a sparse matrix, whose shorter side is limited as columns are.
MAX_SPARSE_SIDE = 25_000_000
_DECIMAL_MARKS = {"comma": ",", "point": ".", ",": ",", ".": "."}


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file's doubts. None means: find out."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    drop_invalid: bool = False
    #: Whether options are spelt as flags of a command, or as keys of a run.
    flags: bool = False
    transpose: bool = False
    day_first: bool | None = None
    skip_footer: int | None = None
    #: The row of names, with the rows of units or questions below it.
    header_rows: int | None = None
    #: Of an .h5ad file: a name in its `obsm` or `layers`, or `raw`.
    matrix: str | None = None
    #: Of a list of edges: the two columns of nodes, and any of weights.
    edge_columns: list[Any] | None = None
    is_edge_list: bool = False
    #: Whether no option can leave a column out, or make it text.
    needs_all_columns: bool = False
    #: How a model's training file was read, and its columns' names. They count only where this file leaves doubt.
    remembered: dict[str, Any] = field(default_factory=dict)
    known_names: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        check_choice(self.spell("decimal", "MARK"), self.decimal, (None, *_DECIMAL_MARKS))
        for name in ("header", "day_first"):
            check_choice(self.spell(name, "VALUE"), getattr(self, name), (None, True, False))
        for name in ("drop_invalid", "transpose"):
            check_flag(name, getattr(self, name))
        for name in ("skip_rows", "skip_footer"):
            check_count(name, getattr(self, name) or 0, 0)
        if self.header_rows is not None:
            check_count("header_rows", self.header_rows)
        if self.edge_columns is not None and len(listed(self.edge_columns)) not in (2, 3):
            raise InputError(f"edge_columns must be two columns of nodes and any of weights, not {self.edge_columns}")

    @property
    def decimal_mark(self) -> str | None:
        return _DECIMAL_MARKS.get(str(self.decimal))

    def given(self) -> dict[str, Any]:
        """The options that the user has set."""
        internal = ("flags", "is_edge_list", "needs_all_columns", "remembered", "known_names")
        defaults = vars(ReadOptions())
        given = {name: value for name, value in vars(self).items() if value not in (None, defaults[name])}
        return {name: value for name, value in given.items() if name not in internal}

    def spell(self, option: str, value: str) -> str:
        if not self.flags:
            return f"dataset.{option}={value}"
        flag = f"--{option.replace('_', '-')}"
        return flag if option in ("drop_invalid", "transpose") else f"{flag}={value}"


def _instead_of(folder: Path) -> str:
    matrix = next(folder.glob("*.mtx*"), None)
    if matrix:
        return f"{matrix}, transposed if its rows are genes, as 10x Genomics saves them"
    return "one table in it; for images by class, set dataset=image_folder"


def existing_file(path: Any, option: str) -> Path:
    if path is None:
        raise InputError(f"{option} is not set; name your file, as in {option}=FILE")
    file = Path(str(path)).expanduser()
    if file.is_dir():
        raise InputError(f"{file} is a folder, but {option} must be a file; give {_instead_of(file)}")
    if not file.is_file():
        raise InputError(f"there is no file {file}; check {option}")
    return file


def _check_limit(path: Path, found: float, limit: int, unit: str) -> None:
    if found > limit:
        raise InputError(
            f"{path} has about {found:,.0f} {unit}, above the limit of {limit:,}; "
            "save a part of it, or load it yourself and use the Python interface"
        )


def check_size(path: Path, size: float = 0, cells: float = 0, columns: int = 0, most_cells: int = MAX_CELLS) -> None:
    _check_limit(path, size, MAX_BYTES, "bytes unpacked")
    _check_limit(path, cells, most_cells, "cells")
    _check_limit(path, columns, MAX_COLUMNS, "columns")


def check_sparse_size(path: Path, shape: tuple[int, ...], entries: int) -> None:
    _check_limit(path, entries, MAX_CELLS, "entries")
    _check_limit(path, max(shape), MAX_SPARSE_SIDE, "rows or columns")
    _check_limit(path, min(shape), MAX_COLUMNS, "rows or columns on its shorter side")
