"""NumPy's files, and sparse matrices."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from scipy import sparse

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import check_size, check_sparse_size
from rgm_sdrl.files.packing import UNPACKING_ERRORS, content_of

Shape = tuple[int, ...]


@contextmanager
def _reading_arrays(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, *UNPACKING_ERRORS) as error:
        raise InputError(f"{path} is damaged, or holds pickled objects; save plain arrays with numpy") from error


def _header(file: IO[bytes]) -> tuple[Shape, np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def _shapes(path: Path) -> dict[str, Shape]:
    """Of each array, from its header alone. The fields of a record count as an axis."""
    headers = {}
    with _reading_arrays(path), path.open("rb") as file:
        if file.peek().startswith(npy.MAGIC_PREFIX):
            headers["x"] = _header(file)
        else:
            with zipfile.ZipFile(file) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()), columns=len(archive.filelist))
                for name in archive.namelist():
                    with archive.open(name) as member:
                        headers[name.removesuffix(".npy")] = _header(member)
    check_size(path, sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers.values()))
    return {name: (*shape, len(dtype.names)) if dtype.names else shape for name, (shape, dtype) in headers.items()}


def _load(path: Path) -> dict[str, np.ndarray]:
    with _reading_arrays(path):
        loaded = np.load(path, allow_pickle=False)
        return {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    _shapes(path)  # refuses a file above the limit
    return _load(path)


def array_frame(path: Path) -> tuple[pd.DataFrame, bool]:
    """The table, and whether its columns have names."""
    shapes = _shapes(path)
    shape = next(iter(shapes.values()), ())
    are_columns = len(shapes) > 1 and len(shape) == 1 and len(set(shapes.values())) == 1
    if not are_columns and not (len(shapes) == 1 and len(shape) in (1, 2)):
        found = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise InputError(f"{path} holds {found}, not one table; save one 2-D array, or use dataset=arrays")
    check_size(path, cells=len(shapes) * math.prod(shape), columns=math.prod(shape[1:]))
    arrays = {name: array.astype(array.dtype.newbyteorder("="), copy=False) for name, array in _load(path).items()}
    if are_columns:
        return pd.DataFrame(arrays), True
    (array,) = arrays.values()
    return pd.DataFrame(array), array.dtype.names is not None


def _matrix_market(path: Path) -> sparse.csr_array:
    from scipy.io import mminfo, mmread

    rows, columns, entries = mminfo(path)[:3]
    check_sparse_size(path, (rows, columns), entries)
    return sparse.csr_array(mmread(path))


def _scipy_npz(path: Path) -> sparse.csr_array:
    entries = math.prod(_shapes(path)["data"])
    with np.load(path) as arrays:
        check_sparse_size(path, tuple(arrays["shape"]), entries)
    return sparse.csr_array(sparse.load_npz(path))


def _is_scipy_npz(path: Path) -> bool:
    if path.suffix.lower() != ".npz":
        return False
    with _reading_arrays(path), path.open("rb") as file:
        return zipfile.is_zipfile(file) and {"format.npy", "shape.npy"} <= set(zipfile.ZipFile(file).namelist())


def read_sparse(path: Path, transpose: bool = False) -> sparse.csr_array | None:
    """A Matrix Market file or SciPy's npz; None for any other file."""
    content = content_of(path)
    if content.suffix != ".mtx" and not _is_scipy_npz(path):
        return None
    check_size(path, content.size)
    try:
        matrix = _matrix_market(path) if content.suffix == ".mtx" else _scipy_npz(path)
        matrix.check_format()
    except InputError:
        raise
    except (ValueError, KeyError, OverflowError, *UNPACKING_ERRORS) as error:
        raise InputError(f"{path} is not a readable sparse matrix ({error}); save it again") from error
    return matrix.T.tocsr() if transpose else matrix
