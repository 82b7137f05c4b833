"""Files whose cells already have types: NumPy's, Parquet, and sparse matrices."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import MAX_CELLS, check_size
from rgm_sdrl.files.text import unpacking


def _members(path: Path) -> dict[str, int]:
    if not zipfile.is_zipfile(path):
        return {"": path.stat().st_size}
    with zipfile.ZipFile(path) as archive:
        return {member.filename: member.file_size for member in archive.infolist()}


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        check_size(path, sum(_members(path).values()))
        loaded = np.load(path, allow_pickle=False)
        return {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or holds pickled objects; save plain arrays with numpy") from error


def read_sparse(path: Path, transpose: bool = False) -> sparse.csr_array | None:
    """A Matrix Market file or SciPy's npz; None for any other file."""
    _, size, suffix = unpacking(path)
    if suffix != ".mtx" and not (suffix == ".npz" and {"format.npy", "shape.npy"} <= _members(path).keys()):
        return None
    from scipy.io import mminfo, mmread

    check_size(path, size if suffix == ".mtx" else sum(_members(path).values()))
    try:
        *shape, entries = mminfo(path)[:3] if suffix == ".mtx" else (*np.load(path)["shape"], 0)
        check_size(path, cells=entries, columns=min(shape))
        check_size(path, cells=max(shape), most_cells=MAX_CELLS // 10)
        matrix = sparse.csr_array(mmread(path) if suffix == ".mtx" else sparse.load_npz(path))
        matrix.check_format()
    except InputError:
        raise
    except (ValueError, EOFError, KeyError, OverflowError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable sparse matrix ({error}); save it again") from error
    return matrix.T.tocsr() if transpose else matrix


def array_frame(path: Path) -> tuple[pd.DataFrame, bool]:
    """The table, and whether its columns have names."""
    arrays = load_arrays(path)
    shapes = {array.shape for array in arrays.values()}
    if len(arrays) > 1 and len(shapes) == 1 and len(shapes.pop()) == 1:
        return pd.DataFrame(arrays), True
    if len(arrays) == 1 and (array := next(iter(arrays.values()))).ndim in (1, 2):
        check_size(path, cells=array.size, columns=array[:1].size)
        return pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False)), array.dtype.names is not None
    found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
    raise InputError(f"{path} holds {found}, not one table; save one 2-D array, or use dataset=arrays")


def parquet_frame(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the columns that were its index."""
    from pyarrow import ArrowException, parquet, types

    try:
        with parquet.ParquetFile(path) as file:
            facts, fields = file.metadata, file.schema_arrow
        check_size(path, cells=facts.num_rows * facts.num_columns, columns=facts.num_columns)
        if nested := [field.name for field in fields if types.is_nested(field.type)]:
            raise InputError(f"column {nested[0]!r} of {path} holds lists; give each value a column of its own")
        frame = pd.read_parquet(path).rename(columns=str)
    except InputError:
        raise
    except (ValueError, OSError, ArrowException) as error:
        raise InputError(f"{path} is not a readable Parquet file; export it again") from error
    if not any(frame.index.names) and frame.index.equals(pd.RangeIndex(len(frame))):
        return frame, []
    names = [str(name or f"index{number or ''}") for number, name in enumerate(frame.index.names)]
    names = [f"index_{name}" if name in frame.columns else name for name in names]
    return frame.reset_index(names=names), names
