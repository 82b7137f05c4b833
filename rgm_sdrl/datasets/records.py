"""What a loader returns."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl.columns.numerals import EXACT_LIMIT
from rgm_sdrl.columns.response import holds_classes
from rgm_sdrl.errors import InputError, check_count, check_number
from rgm_sdrl.host import to_host
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.rows import take
from rgm_sdrl.validation.copies import row_codes
from rgm_sdrl.validation.splits import Split, folds, split

_NOT_IN_CHECKSUM = ("reading", "with_ids", "named_ids")


def _whole_as_floats(frame: pd.DataFrame) -> pd.DataFrame:
    """Whether a file spells 2 or 2.0 is no part of the data."""
    whole = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iu"]
    return frame.astype({name: float for name in whole if (frame[name].abs() <= EXACT_LIMIT).all()})


@dataclass(kw_only=True)
class Data:
    #: Where the rows came from, in a few words.
    source: str = "user"
    #: What every result must say about these data, such as that they are a sample.
    caveats: list[str] = field(default_factory=list)
    #: Columns that name the rows, and are carried to the outputs.
    id_columns: list[str] = field(default_factory=list)
    #: How each file was read. Like its path, that is no part of the data.
    reading: list[dict[str, Any]] = field(default_factory=list)

    def checksum(self) -> str:
        checksum = hashlib.sha256()
        for name, value in sorted(vars(self).items()):
            if value is None or name in _NOT_IN_CHECKSUM:
                continue
            checksum.update(name.encode())
            if hasattr(value, "var_names"):  # AnnData
                checksum.update(repr(list(value.var_names)).encode())
                value = to_host(value)
            if isinstance(value, np.ndarray) and value.dtype.kind == "O":
                value = pd.DataFrame(value)
            if sparse.issparse(value):
                value = np.concatenate([value.shape, value.indptr, value.indices, value.data])
            if isinstance(value, pd.DataFrame | pd.Series):
                checksum.update(repr(list(pd.DataFrame(value).columns)).encode())
                value = pd.util.hash_pandas_object(_whole_as_floats(pd.DataFrame(value)), index=False).to_numpy()
            if isinstance(value, np.ndarray):
                checksum.update(f"{value.dtype}{value.shape}".encode())
                checksum.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            else:
                checksum.update(repr(value).encode())
        return checksum.hexdigest()


@dataclass(kw_only=True)
class Clouds(Data):
    """Two unpaired clouds. `pairs` and the weights guide training; the rest is for scoring alone."""

    x: Any
    y: Any
    pairs: np.ndarray | None = None
    weights_x: np.ndarray | None = None
    weights_y: np.ndarray | None = None
    #: Pairs of columns that measure the same thing; and whether the labels guide training too.
    shared: list[tuple[Any, Any]] | str | None = None
    use_labels: bool = False
    #: Rows to score on, if not the training rows. The partners and labels then refer to these.
    x_test: Any = None
    y_test: Any = None
    #: True (row of x, row of y) partners.
    partners: np.ndarray | None = None
    labels_x: np.ndarray | None = None
    labels_y: np.ndarray | None = None
    #: Set where x is N(0, I) and y is N(0, covariance).
    covariance: np.ndarray | None = None

    @property
    def rows(self) -> list[int]:
        return [np.shape(self.x)[0], np.shape(self.y)[0]]


@dataclass(kw_only=True)
class Labelled(Data):
    """One cloud of rows or images, with a response if it has one, and either a test set or `folds`."""

    x: Any
    y: Any = None
    x_test: Any = None
    y_test: Any = None
    folds: int | None = None
    seed: int = 0
    #: The points before they were lifted to images, for drawing.
    raw: np.ndarray | None = None
    #: A user's table with its id columns in place, as training rows and test rows, for a sampler to replace them.
    with_ids: tuple[pd.DataFrame, pd.DataFrame] | None = None
    #: The id columns that the user named.
    named_ids: list[str] = field(default_factory=list)
    #: The group of each row of x, where rows belong together. The test rows are of other groups.
    groups: np.ndarray | None = None
    #: The column of `with_ids` that says so.
    group_column: str | None = None

    @property
    def rows(self) -> list[int]:
        return [np.shape(part)[0] for part in (self.x, self.x_test) if part is not None]

    def _folds(self) -> list[Split]:
        """None of them, if there is a test set to use."""
        if self.folds is None and self.x_test is not None:
            return []
        count = check_count("dataset.folds", 5 if self.folds is None else self.folds, 2)
        if self.rows[0] < MIN_ROWS * count:
            raise InputError(f"{self.rows[0]} rows are too few for {count} folds; each needs at least {MIN_ROWS}")
        return folds(row_codes(self.x, self.y), count, self.seed, groups=self.groups)

    def splits(self) -> list[tuple[Any, Any, Any, Any]]:
        """(x, y, x_test, y_test) for each fold, or for the one split."""
        return [
            (take(self.x, train), take(self.y, train), take(self.x, test), take(self.y, test))
            for train, test in self._folds()
        ] or [(self.x, self.y, self.x_test, self.y_test)]

    def training_groups(self) -> list[np.ndarray | None]:
        """The groups of each split's training rows."""
        return [take(self.groups, fold.training) for fold in self._folds()] or [self.groups]


def with_test_rows(
    x: Any, y: Any, test_fraction: float, seed: int, groups: np.ndarray | None = None, **facts: Any
) -> Labelled:
    """Hold out a share of the rows for testing, or of the groups."""
    check_number("dataset.test_fraction", test_fraction, positive=True, below=1)
    categories = []
    if isinstance(x, pd.DataFrame):
        categories = [x.iloc[:, place] for place, dtype in enumerate(x.dtypes) if dtype.kind in "Ob"]
    classes = y if np.ndim(y) == 1 and holds_classes(y) else None
    codes = row_codes(x, y)
    sides = split(codes, test_fraction, seed, groups=groups, at_least=MIN_ROWS, categories=categories, classes=classes)
    if sides is None:
        within = "" if groups is None else f" in {groups.max() + 1} groups"
        found = f"{codes.max() + 1} distinct row(s){within}"
        raise InputError(f"the data have {found}, but training and testing each need {MIN_ROWS}")
    train, test = sides
    facts["groups"] = None if groups is None else pd.factorize(groups[train])[0]
    return Labelled(x=take(x, train), y=take(y, train), x_test=take(x, test), y_test=take(y, test), seed=seed, **facts)
