"""How to read a table, and how large it may be."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError, check_choice, check_count, check_flag

MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_SHEET_CELLS = 2_000_000_000, 250_000_000, 200_000, 10_000_000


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
    #: Of an .h5ad file: a name in its `obsm` or `layers`.
    matrix: str | None = None
    #: How a model's training file was read, and its columns' names. They count only where this file leaves doubt.
    remembered: dict[str, Any] = field(default_factory=dict)
    known_names: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        check_choice(self.spell("decimal", "MARK"), self.decimal, (None, ".", ",", "comma", "point"))
        for name in ("header", "day_first"):
            check_choice(self.spell(name, "VALUE"), getattr(self, name), (None, True, False))
        for name in ("drop_invalid", "transpose"):
            check_flag(name, getattr(self, name))
        for name in ("skip_rows", "skip_footer"):
            check_count(name, getattr(self, name) or 0, 0)

    def spell(self, option: str, value: str) -> str:
        if not self.flags:
            return f"dataset.{option}={value}"
        return f"--{option.replace('_', '-')}" + ("" if option in ("drop_invalid", "transpose") else f"={value}")


def existing_file(path: Any, option: str) -> Path:
    if path is None:
        raise InputError(f"{option} is not set; name your file, as in {option}=FILE")
    file = Path(str(path)).expanduser()
    if not file.is_file():
        raise InputError(f"there is no file {file}; check {option}")
    return file


def check_size(path: Path, size: float = 0, cells: float = 0, columns: int = 0, most_cells: int = MAX_CELLS) -> None:
    for found, limit, unit in (
        (size, MAX_BYTES, "bytes unpacked"),
        (cells, most_cells, "cells"),
        (columns, MAX_COLUMNS, "columns"),
    ):
        if found > limit:
            raise InputError(
                f"{path} has about {found:,.0f} {unit}, above the limit of {limit:,}; "
                "save a part of it, or load it yourself and use the Python interface"
            )
