"""A user's table: its columns by name, typed on request."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.ids import id_role, named_like_an_id, never_repeats
from rgm_sdrl.columns.kinds import Kind, Parsed, are_codes, decimal_evidence, parse
from rgm_sdrl.columns.schema import SHOWN_NAMES
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.files.formats import JSON_LINES_SUFFIXES, SHEET_SUFFIXES
from rgm_sdrl.files.formulas import unescaped
from rgm_sdrl.files.headers import has_numbers
from rgm_sdrl.files.options import PROBE_COLUMNS, ReadOptions
from rgm_sdrl.files.sources import grid_reader

log = logging.getLogger(__name__)
_GROUPED_BY_A_POINT = r"-?[1-9]\d{0,2}\.\d{3}"
#: So many cells of a column are searched for signs of the decimal mark.
_PROBE_CELLS = 20_000
_MOST_HEADER_ROWS = 4


def _folded(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _text_cells(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """Each cell as text, changed. A missing value stays one."""
    codes, distinct = pd.factorize(column)
    texts = np.array([*(change(str(cell)) for cell in distinct), None], object)  # a missing value's code is -1
    return pd.Series(texts[codes], column.index, object, column.name)


class TableFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.decimal = options.decimal_mark or "."
        self.day_first = options.day_first
        #: For some columns of dates, the end of the hundred years in which their two-digit years lie.
        self.last_years: dict[str, int | None] = {}
        self._read_grid = grid_reader(path, options)
        self.grid = self._read_grid(self.decimal)
        self.names: list[str] = self.grid.cells.columns.tolist()
        #: How many rows `read` has dropped.
        self.dropped = 0
        self._decided: str | None = None
        self._parsed: dict[str, Parsed] = {}

    @property
    def cells(self) -> pd.DataFrame:
        return self.grid.cells

    def reading(self) -> dict[str, Any]:
        """What a run remembers of it."""
        given = {
            name: getattr(self.options, name)
            for name in ("separator", "skip_rows", "header_rows", "encoding", "sheet", "skip_footer", "transpose")
        }
        return given | {"header": self.grid.has_header, "decimal": self._decided, "day_first": self.day_first}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in self.names:
            groups[_folded(name)].append(name)
        return groups

    def find(self, name: Any) -> str | None:
        """The column of that name, in any letter case, unless it is exactly another name that the model knows."""
        if str(name) in self.cells.columns:
            return str(name)
        matches = [c for c in self._by_folded_name.get(_folded(name), ()) if c not in self.options.known_names]
        return matches[0] if len(matches) == 1 else None

    def require(self, names: Any, purpose: str) -> list[str]:
        """Columns by name, or by number from 1, or from -1 for the last."""
        columns = []
        for name in listed(names):
            column = self.find(name)
            if column is None and type(name) is int and 0 < abs(name) <= len(self.names):
                column = self.names[name - 1 if name > 0 else name]
            if column is None or column in columns:
                found = "no column" if column is None else "no further column"
                raise InputError(f"{self.path} has {found} {name!r} for {purpose}; {self._list_columns()}")
            columns.append(column)
        return columns

    def _list_columns(self) -> str:
        shown = self.names if len(self.names) <= SHOWN_NAMES else [*self.names[:SHOWN_NAMES], "..."]
        hint = f"; if its first row is a header, set {self.options.spell('header', 'true')}"
        return f"it has {', '.join(shown)}{'' if self.grid.has_header else hint}"

    def _unparsed(self, names: Iterable[str]) -> list[str]:
        """Those that the parser could not take as plain numbers."""
        others = {name for name, dtype in zip(self.names, self.cells.dtypes) if dtype.kind not in "iuf"}
        return [name for name in names if name in others]

    def _written_numbers(self, names: Sequence[str]) -> pd.Series:
        """Cells that may show a decimal mark. Outside text files, a number is stored without one."""
        cells = []
        source = self.grid.source
        if source and self.path.suffix.lower() not in (*SHEET_SUFFIXES, *JSON_LINES_SUFFIXES):
            places = [self.grid.numbers[name] for name in names[:PROBE_COLUMNS]]
            cells = [row[place] for row in source.layout.body for place in places if place < len(row)]
        for name in self._unparsed(names)[:PROBE_COLUMNS]:
            cells += [str(cell).strip() for cell in self.cells[name].dropna().head(_PROBE_CELLS).unique()]
        return pd.Series(cells, dtype="string")

    def _shown_decimal(self, names: Sequence[str]) -> str | None:
        points, commas, doubtful = decimal_evidence(self._written_numbers(names))
        if commas > points:
            return ","
        mark = "." if points else self.options.remembered.get("decimal")
        if mark is None and len(doubtful):
            raise InputError(
                f"the comma in {doubtful.iloc[0]!r} (in {self.path}) could mark decimals or thousands; "
                f"set {self.options.spell('decimal', 'comma')} or point"
            )
        return mark

    def settle_decimal(self, names: Sequence[str]) -> None:
        """Choose the decimal mark by these columns alone."""
        self._decided = self.options.decimal_mark or self._shown_decimal(names)
        if self._decided not in (None, self.decimal):
            self.decimal = str(self._decided)
            self.grid = self._read_grid(self.decimal).renamed(self.names)  # a sheet's names may be numbers
            self._parsed.clear()

    def check_whole(self, names: Sequence[str]) -> None:
        """Where a model knows whole numbers, the point in 77.516 may well mark thousands."""
        if self.options.decimal_mark or self.decimal != ".":
            return
        is_float = {name for name, dtype in zip(self.names, self.cells.dtypes) if dtype.kind == "f"}
        for name in [name for name in names if name in is_float][:PROBE_COLUMNS]:
            cells = self._written_numbers([name]).str.strip()
            with_points = cells[cells.str.contains(r"\d\.\d")]
            if len(with_points) and with_points.str.fullmatch(_GROUPED_BY_A_POINT).all():
                raise InputError(
                    f"column {name!r} held whole numbers in training, so the point in {with_points.iloc[0]!r} "
                    f"(in {self.path}) could mark thousands; set {self.options.spell('decimal', 'comma')} or point"
                )

    def _parse(self, column: pd.Series, kind: Kind | None = None) -> Parsed:
        order = self.options.remembered.get("day_first") if self.day_first is None else self.day_first
        if kind == "text":
            column = _text_cells(column, unescaped)
        return parse(column, kind, self.decimal, order, last_year=self.last_years.get(str(column.name)))

    def kinds(self, names: Iterable[str]) -> dict[str, Kind]:
        """The kind of each column that is not plainly numeric."""
        unparsed = self._unparsed(names)
        for name in unparsed:
            if name not in self._parsed:
                self._parsed[name] = parsed = self._parse(self.cells[name])
                if parsed.kind == "text" and parsed.values.hasnans and are_codes(parsed.values.cat.categories):
                    self._parsed[name] = self._parse(self.grid.verbatim([name])[name])  # NA was read as missing
        return {name: self._parsed[name].kind for name in unparsed}

    def likely_ids(self, candidates: Sequence[str]) -> list[str]:
        """Columns named like an id, text that names the rows, and the file's own row names."""
        kinds = self.kinds(name for name in candidates if not named_like_an_id(name))

        def is_id(name: str) -> bool:
            if named_like_an_id(name):
                return True
            if name in self.grid.index and never_repeats(self.cells[name]):
                return name in kinds or not (self.cells[name].dropna() % 1).any()
            return kinds.get(name) == "text" and id_role(self._parsed[name].values, True, self.cells) is not None

        return list(filter(is_id, candidates))

    def features(self, taken: list[str], ignored: list[str], id: Any) -> tuple[list[str], list[str]]:
        """The features and the ids, among the columns that are neither `taken` nor `ignored`."""
        free = [name for name in self.names if name not in taken and name not in ignored]
        ids = list(filter(named_like_an_id, free)) if id == "auto" else self.require(id, "dataset.id")
        self.settle_decimal([name for name in free + taken if name not in ids])
        if id == "auto":
            ids = self.likely_ids(free)
            if ids:
                log.info("%s: not a feature, but an id: %s (dataset.id settles this).", self.path.name, ", ".join(ids))
        features = [name for name in free if name not in ids]
        if not features:
            raise InputError(f"{self.path} has no column left for features; check its separator, and dataset.id")
        return features, ids

    def caveats(self) -> list[str]:
        return [f"{self.dropped:,} invalid row(s) dropped"] if self.dropped else []

    def ids(self, names: list[str]) -> pd.DataFrame:
        """Columns as the file spells them."""
        frame = self.grid.verbatim(names)
        if self.grid.source is None or not names:
            return frame
        return frame.apply(_text_cells, change=lambda cell: unescaped(cell.strip()))

    def read(
        self, names: Sequence[str], kinds: Mapping[str, Kind] = {}, complete: Collection[str] = ()
    ) -> pd.DataFrame:
        """The columns `names`, each of the kind given or found. Those in `complete` may have no missing values."""
        frame = self.cells if list(names) == self.names else self.cells[list(names)]
        columns = {name: self._parsed[name] for name in self.kinds(name for name in names if name not in kinds)}
        spelt = self.grid.verbatim([name for name in names if kinds.get(name) == "text"])
        unparsed = set(self._unparsed(kinds))
        for name, kind in kinds.items():
            if name in frame.columns and (kind != "number" or name in unparsed):
                columns[name] = self._parse(spelt[name] if name in spelt else frame[name], kind)
        for name, parsed in columns.items():
            self._check_reading(name, parsed)
        if columns:
            typed = pd.DataFrame({name: parsed.values for name, parsed in columns.items()})
            frame = pd.concat([frame.drop(columns=list(columns)), typed], axis=1)[list(names)]
        invalid = self._invalid(frame, columns, names if self.options.drop_invalid else complete)
        if invalid and not self.options.drop_invalid:
            raise self._refusal(frame, invalid, columns)
        return self._without(frame, invalid) if invalid else frame

    def _check_reading(self, name: str, parsed: Parsed) -> None:
        if parsed.ambiguous:
            raise InputError(
                f"the date {parsed.ambiguous!r} in column {name!r} of {self.path} could start with its day or month; "
                f"set {self.options.spell('day_first', 'true')} or false"
            )
        if parsed.mostly_digits:
            log.warning("Column %r mixes numbers with many words, and is read as text.", name)
        self.day_first = self.day_first if parsed.day_first is None else parsed.day_first

    def _invalid(
        self, frame: pd.DataFrame, columns: dict[str, Parsed], complete: Collection[str]
    ) -> dict[str, np.ndarray]:
        """For each column that has any, the rows with an unreadable cell or a forbidden missing value."""
        invalid = {name: parsed.unreadable for name, parsed in columns.items()}
        strict = set(complete)
        for name, dtype in frame.dtypes.items():
            if name in columns:
                if name in strict and frame[name].hasnans:
                    invalid[name] = invalid[name] | self._empty_cells(name, columns[name])
            elif dtype.kind == "f" or not isinstance(dtype, np.dtype):  # NumPy's integers have no missing values
                values = frame[name].to_numpy(float, na_value=np.nan)
                invalid[name] = ~np.isfinite(values) if name in strict else np.isinf(values)
        return {name: rows for name, rows in invalid.items() if rows.any()}

    def _empty_cells(self, name: str, parsed: Parsed) -> np.ndarray:
        if parsed.kind == "text" and self.grid.source:  # among words, NA and its like may be meant, and are kept
            return (self.ids([name])[name] == "").to_numpy()
        return parsed.values.isna().to_numpy()

    def _further_header_rows(self) -> int:
        """How many rows below the names have no number, above rows that do."""
        if self.grid.source is None or not self.grid.has_header:
            return 0
        with_numbers = list(map(has_numbers, self.grid.source.layout.body[:_MOST_HEADER_ROWS]))
        return with_numbers.index(True) if True in with_numbers else 0

    def _refusal(self, frame: pd.DataFrame, invalid: dict[str, np.ndarray], columns: dict[str, Parsed]) -> InputError:
        """Names the first invalid cell."""
        spell = self.options.spell
        place = min(int(rows.argmax()) for rows in invalid.values())
        name = next(name for name in frame.columns if name in invalid and invalid[name][place])
        row = frame.index[place]
        cell = str(self.ids([name]).at[row, name])
        kind = columns[name].kind if name in columns else "number"
        is_empty = cell in ("", "nan", "<NA>")
        fault = "is empty" if is_empty else f"holds {cell[:40]!r}, not a plain {kind}"
        count = int(invalid[name].sum())
        fixes = ["correct it"]
        if self.options.needs_all_columns:
            fixes.append("delete the column")
        elif not self.options.flags and not self.options.is_edge_list:
            fixes.append("name the column in dataset.ignore or dataset.categorical")
        if 2 * count <= len(frame):
            fixes.append(f"drop such rows with {spell('drop_invalid', 'true')}")
        further = self._further_header_rows()
        if place < further and not is_empty:
            total = (self.options.header_rows or 1) + further
            fixes = [f"if it is a part of the header, as units are, set {spell('header_rows', str(total))}", fixes[0]]
        return InputError(
            f"row {row}, column {name!r} of {self.path} {fault} ({count:,} of {len(frame):,} rows); "
            f"{', or '.join(fixes)}"
        )

    def _without(self, frame: pd.DataFrame, invalid: dict[str, np.ndarray]) -> pd.DataFrame:
        rows = np.any(list(invalid.values()), 0)
        worst = sorted(invalid, key=lambda name: -invalid[name].sum())[:3]
        causes = ", ".join(f"{invalid[name].sum():,} in column {name!r}" for name in worst)
        if rows.all():
            raise InputError(f"every row of {self.path} has an empty or invalid cell: {causes}; leave that column out")
        self.dropped = int(rows.sum())
        message = "Dropped %d of the %d rows of %s, for an empty or invalid cell: %s."
        log.warning(message, self.dropped, len(frame), self.path, causes)
        return frame[~rows]
