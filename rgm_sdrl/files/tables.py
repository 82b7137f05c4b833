"""A user's table: its columns by name, typed on request."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.ids import named_like_an_id, never_repeats
from rgm_sdrl.columns.kinds import Kind, Parsed, are_codes, decimal_evidence, parse
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.sources import read_grid, unescaped, verbatim, with_decimal_comma

log = logging.getLogger(__name__)
_MARKS = {"comma": ",", "point": ".", ",": ",", ".": "."}


def _folded(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


class TableFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options, self.grid = path, options, read_grid(path, options)
        self.names: list[str] = self.grid.cells.columns.tolist()
        self.decimal, self.day_first = ".", options.day_first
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
            for name in ("separator", "skip_rows", "encoding", "sheet", "skip_footer", "transpose")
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
                shown = ", ".join(self.names[:15]) + ", ..." * (len(self.names) > 15)
                hint = f"; if its first row is a header, set {self.options.spell('header', 'true')}"
                found = f"no{' further' * (column is not None)} column {name!r}"
                raise InputError(
                    f"{self.path} has {found} for {purpose}; it has {shown}{hint * (not self.grid.has_header)}"
                )
            columns.append(column)
        return columns

    def _unparsed(self, names: Iterable[str]) -> list[str]:
        """Those that the parser could not take as plain numbers."""
        others = {name for name, dtype in zip(self.names, self.cells.dtypes) if dtype.kind not in "iuf"}
        return [name for name in names if name in others]

    def settle_decimal(self, names: Sequence[str]) -> None:
        """Choose the decimal mark by these columns alone."""
        mark = _MARKS.get(str(self.options.decimal))
        # In other formats a number is stored as one, and only text can have a mark.
        source = None if self.path.suffix.lower() in (".xlsx", ".xlsm") else self.grid.source
        if mark is None:
            first = [self.grid.numbers[name] for name in names[:100]] if source else []
            probed = [cells[n] for cells in source.layout.body for n in first if n < len(cells)] if source else []
            further = (self.cells[name].dropna().head(20_000).unique() for name in self._unparsed(names)[:100])
            cells = pd.Series([*probed, *(str(cell).strip() for column in further for cell in column)], dtype="string")
            points, commas, doubtful = decimal_evidence(cells)
            mark = "," if commas > points else "." if points else self.options.remembered.get("decimal")
            if mark is None and len(doubtful):
                raise InputError(
                    f"the comma in {doubtful.iloc[0]!r} (in {self.path}) could mark decimals or thousands; "
                    f"set {self.options.spell('decimal', 'comma')} or point"
                )
        self._decided, self.decimal = mark, mark or "."
        if mark == "," and source:
            self.grid = with_decimal_comma(self.grid)

    def _parse(self, column: pd.Series, kind: Kind | None = None) -> Parsed:
        order = self.options.remembered.get("day_first") if self.day_first is None else self.day_first
        if kind == "text":
            column = column.astype("category").map(lambda cell: unescaped(str(cell)), na_action="ignore").astype(object)
        return parse(column, kind, self.decimal, order)

    def kinds(self, names: Iterable[str]) -> dict[str, Kind]:
        """The kind of each column that is not plainly numeric."""
        for name in (unparsed := self._unparsed(names)):
            if name not in self._parsed:
                self._parsed[name] = parsed = self._parse(self.cells[name])
                if parsed.kind == "text" and parsed.values.hasnans and are_codes(parsed.values.cat.categories):
                    self._parsed[name] = self._parse(verbatim(self.grid, [name])[name])  # the parser took NA for a gap
        return {name: self._parsed[name].kind for name in unparsed}

    def likely_ids(self, candidates: Sequence[str]) -> list[str]:
        """Columns named like an id, text that never repeats, and row names."""
        kinds = self.kinds(name for name in candidates if not named_like_an_id(name))

        def is_id(name: str) -> bool:
            if name in self.grid.index and self.cells[name].is_unique:
                return name in kinds or not (self.cells[name] % 1).any() if not named_like_an_id(name) else True
            return named_like_an_id(name) or (kinds.get(name) == "text" and never_repeats(self._parsed[name].values))

        return list(filter(is_id, candidates))

    def features(self, taken: list[str], ignored: list[str], id: Any) -> tuple[list[str], list[str]]:
        """The features and the ids, among the columns that are neither `taken` nor `ignored`."""
        free = [name for name in self.names if name not in taken and name not in ignored]
        ids = list(filter(named_like_an_id, free)) if id == "auto" else self.require(id, "dataset.id")
        self.settle_decimal([name for name in free + taken if name not in ids])
        if id == "auto" and (ids := self.likely_ids(free)):
            log.info("%s: not a feature, but an id: %s (dataset.id settles this).", self.path.name, ", ".join(ids))
        if not (features := [name for name in free if name not in ids]):
            raise InputError(f"{self.path} has no column left for features; check its separator, and dataset.id")
        return features, ids

    def caveats(self) -> list[str]:
        return [f"{self.dropped:,} invalid row(s) dropped"] if self.dropped else []

    def ids(self, names: list[str]) -> pd.DataFrame:
        """Columns as the file spells them."""
        frame = verbatim(self.grid, names)
        return (
            frame.apply(lambda c: c.str.strip().str.replace(r"^'( *[=+@-])", r"\1", regex=True))
            if self.grid.source and names
            else frame
        )

    def read(
        self, names: Sequence[str], kinds: Mapping[str, Kind] = {}, complete: Collection[str] = ()
    ) -> pd.DataFrame:
        """The columns `names`, each of the kind given or found. Those in `complete` may have no gaps."""
        frame, found = (
            self.cells if list(names) == self.names else self.cells[list(names)],
            self.kinds(n for n in names if n not in kinds),
        )
        forced = verbatim(self.grid, [name for name in names if kinds.get(name) == "text"])
        columns = {name: self._parsed[name] for name in found}
        for name in dict.fromkeys(
            [*self._unparsed(kinds), *(name for name, kind in kinds.items() if kind != "number")]
        ):
            if name in frame.columns:
                columns[name] = self._parse(forced[name] if name in forced else frame[name], kinds[name])
        for name, parsed in columns.items():
            self._check_reading(name, parsed)
        if columns:
            typed = pd.DataFrame({name: parsed.values for name, parsed in columns.items()})
            frame = pd.concat([frame.drop(columns=list(columns)), typed], axis=1)[list(names)]
        invalid = self._invalid(frame, columns, names if self.options.drop_invalid else complete)
        return self._without(frame, invalid, columns) if invalid else frame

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
        """For each column that has any, the rows with a stray cell or a forbidden gap."""
        invalid, strict = {name: parsed.strays for name, parsed in columns.items()}, set(complete)
        for name, column in frame.loc[
            :, [dtype.kind == "f" or name in columns for name, dtype in zip(frame.columns, frame.dtypes)]
        ].items():
            if name not in columns:
                values = column.to_numpy(float, na_value=np.nan)
                invalid[name] = ~np.isfinite(values) if name in strict else np.isinf(values)
            elif name in strict and column.hasnans:  # among words, NA and its like may be meant, and are kept
                words = columns[name].kind == "text" and self.grid.source
                invalid[name] = invalid[name] | (self.ids([name])[name] == "" if words else column.isna()).to_numpy()
        return {name: rows for name, rows in invalid.items() if rows.any()}

    def _without(self, frame: pd.DataFrame, invalid: dict[str, np.ndarray], columns: dict[str, Parsed]) -> pd.DataFrame:
        spell, rows = self.options.spell, np.any(list(invalid.values()), 0)
        if not self.options.drop_invalid:
            name = next(name for name in frame.columns if name in invalid and invalid[name][rows.argmax()])
            row, count = frame.index[rows.argmax()], int(invalid[name].sum())
            cell, kind = str(self.ids([name]).at[row, name]), columns[name].kind if name in columns else "number"
            fault = "is empty" if cell in ("", "nan", "<NA>") else f"holds {cell[:40]!r}, not a plain {kind}"
            fixes = [
                "correct it",
                *["name the column in dataset.ignore or dataset.categorical"] * (not self.options.flags),
            ]
            fixes += [f"drop such rows with {spell('drop_invalid', 'true')}"] * (2 * count <= len(frame))
            raise InputError(
                f"row {row}, column {name!r} of {self.path} {fault} ({count:,} of {len(frame):,} rows); "
                f"{', or '.join(fixes)}"
            )
        self.dropped = int(rows.sum())
        worst = sorted(invalid, key=lambda name: -invalid[name].sum())[:3]
        causes = ", ".join(f"{invalid[name].sum():,} in column {name!r}" for name in worst)
        if rows.all():
            raise InputError(f"every row of {self.path} has an empty or invalid cell: {causes}; leave that column out")
        log.warning(
            "Dropped %d of the %d rows of %s, for an empty or invalid cell: %s.",
            self.dropped,
            len(frame),
            self.path,
            causes,
        )
        return frame[~rows]
