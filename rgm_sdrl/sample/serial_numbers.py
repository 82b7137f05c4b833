"""Numbers a sample's rows, which is all that the stand-ins of its identifiers depend on."""

import numpy as np

from rgm_sdrl.columns.schema import Schema

_SERIALS = 2**40


def serial_numbers(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(_SERIALS) + np.arange(count)


def with_serial_numbers(table: np.ndarray, schema: Schema, seed: int) -> np.ndarray:
    """In place of each filled cell of an identifier."""
    for place in schema.identifiers:
        table[:, place] = np.where(np.isnan(table[:, place]), np.nan, serial_numbers(len(table), seed))
    return table
