"""AnnData's .h5ad files."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import check_size, check_sparse_size


def _places(file: Any) -> dict[str, str]:
    """Where each matrix lies in the file."""
    places = {name: f"{group}/{name}" for group in ("layers", "obsm") for name in file.get(group, ())}
    if "raw/X" in file:
        places.setdefault("raw", "raw/X")
    if "X" in file:
        places["X"] = "X"
    return places


def _check_matrix(stored: Any, path: Path) -> None:
    """A dense matrix is one array, and a sparse one or a data frame is a group of them."""
    if not hasattr(stored, "keys"):
        check_size(path, stored.nbytes, cells=stored.size, columns=math.prod(stored.shape[1:]))
        return
    arrays = [part for part in stored.values() if hasattr(part, "nbytes")]
    check_size(path, sum(array.nbytes for array in arrays))
    if "shape" in stored.attrs:
        check_sparse_size(path, tuple(stored.attrs["shape"]), stored["data"].size)
    else:
        check_size(path, cells=sum(array.size for array in arrays))


def read_annotated(path: Path, matrix: str | None = None) -> Any:
    """An AnnData whose X is the file's X, or its `matrix` from `obsm`, `layers` or `raw`; None for any other file."""
    if path.suffix.lower() != ".h5ad":
        return None
    try:
        import anndata
        import h5py
    except ImportError:
        raise InputError(f"reading {path} needs anndata; pip install anndata") from None
    try:
        with h5py.File(path) as file:
            places = _places(file)
            place = places.get(matrix or "X")
            if place is None:
                raise InputError(f"{path} has no matrix {matrix or 'X'!r}; choose dataset.matrix among {list(places)}")
            _check_matrix(file[place], path)
            genes = "raw/var" if place == "raw/X" else "var"
            values, obs, var = (anndata.io.read_elem(file[part]) for part in (place, "obs", genes))
    except InputError:
        raise
    except (OSError, KeyError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a readable .h5ad file; save it again with write_h5ad") from error
    return anndata.AnnData(values, obs, None if place.startswith("obsm/") else var)


def obs_column(data: Any, name: Any, path: Path) -> pd.Series:
    if str(name) not in data.obs:
        raise InputError(f"{path} has no column {name!r} in obs; it has {', '.join(data.obs.columns[:15])}")
    return data.obs[str(name)]
