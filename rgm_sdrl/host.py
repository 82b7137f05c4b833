"""A user's tensor or AnnData, as an array or a sparse matrix that NumPy and SciPy can read."""

from typing import Any

import numpy as np
import torch
from scipy import sparse

from rgm_sdrl.errors import InputError


def to_host(data: Any) -> Any:
    """The values of a tensor or an AnnData, in the CPU's memory. Anything else is returned as it is."""
    if isinstance(data, torch.Tensor) and data.layout != torch.strided:
        entries = data.detach().cpu().to_sparse_coo().coalesce()
        return sparse.csr_array((to_host(entries.values()), entries.indices().numpy()), entries.shape)
    if isinstance(data, torch.Tensor):
        data = data.detach().cpu()
        return (data.float() if data.dtype == torch.bfloat16 else data).numpy()
    return _matrix_of_cells(data) if hasattr(data, "obs_names") else data


def _matrix_of_cells(data: Any) -> Any:
    """The X of an AnnData or of its `raw`, read into memory if it is backed by a file."""
    matrix = data.X
    if matrix is None:
        raise InputError("this AnnData has no X; give one of its layers, or a matrix from obsm")
    if hasattr(matrix, "to_memory"):
        return matrix.to_memory()
    return matrix if sparse.issparse(matrix) else np.asarray(matrix)
