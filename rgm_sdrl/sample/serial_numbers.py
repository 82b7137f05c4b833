"""Numbers a sample's rows, which is all that the stand-ins of its identifiers depend on."""

import numpy as np

from rgm_sdrl.columns.schema import Schema

_SERIALS = 2**40


def with_serial_numbers(table: np.ndarray, schema: Schema, seed: int) -> np.ndarray:
    """In place of each filled cell of an identifier."""
    serials = np.random.default_rng(seed).integers(_SERIALS) + np.arange(len(table))
    for place in schema.identifiers:
        table[:, place] = np.where(np.isnan(table[:, place]), np.nan, serials)
    return table
