"""AnnData's .h5ad files."""

from pathlib import Path
from typing import Any

import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import check_size


def read_annotated(path: Path, matrix: str | None = None) -> Any:
    """An AnnData whose X is the file's X, or its `matrix` from `obsm` or `layers`; None for any other file."""
    if path.suffix.lower() != ".h5ad":
        return None
    try:
        import anndata
        import h5py
    except ImportError:
        raise InputError(f"reading {path} needs anndata; pip install anndata") from None
    try:
        with h5py.File(path) as file:
            places = {name: f"{group}/{name}" for group in ("layers", "obsm") for name in file.get(group, ())}
            places |= {"X": "X"} if "X" in file else {}
            if (place := places.get(matrix or "X")) is None:
                raise InputError(f"{path} has no matrix {matrix or 'X'!r}; choose dataset.matrix among {list(places)}")
            stored = file[place]
            check_size(path, cells=getattr(stored.get("data") if isinstance(stored, h5py.Group) else stored, "size", 0))
            values, obs, var = (anndata.io.read_elem(part) for part in (stored, file["obs"], file["var"]))
    except InputError:
        raise
    except (OSError, KeyError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a readable .h5ad file; save it again with write_h5ad") from error
    return anndata.AnnData(values, obs, None if place.startswith("obsm/") else var)


def obs_column(data: Any, name: Any, path: Path) -> pd.Series:
    if str(name) not in data.obs:
        raise InputError(f"{path} has no column {name!r} in obs; it has {', '.join(data.obs.columns[:15])}")
    return data.obs[str(name)]
