"""Stata's .dta files, through pandas."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formats import SAVE_AS_A_TABLE
from rgm_sdrl.files.options import check_size
from rgm_sdrl.rows import BLOCK_ROWS


def _chunks(path: Path) -> Iterator[pd.DataFrame]:
    cells = 0
    with pd.read_stata(path, chunksize=BLOCK_ROWS) as reader:
        for chunk in reader:
            cells += chunk.size
            check_size(path, cells=cells)
            # Only some values of a column may have labels, so its cells decide its kind, as in any other file.
            yield chunk.astype(dict.fromkeys(chunk.select_dtypes("category"), object))


def stata_frame(path: Path) -> pd.DataFrame:
    """Values that have labels are read as those."""
    check_size(path, path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.CategoricalConversionWarning):
            return pd.concat(_chunks(path), ignore_index=True)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{path} is not a readable Stata file; {SAVE_AS_A_TABLE}") from error
