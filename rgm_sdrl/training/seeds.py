"""Named seeds."""

import zlib

import numpy as np
from sklearn.utils import check_random_state

from rgm_sdrl.errors import InputError

RandomState = int | np.random.RandomState | None


class Seeds:
    """Independent seeds from one `random_state`. Each comes from its own name, so a new one moves no other."""

    def __init__(self, random_state: RandomState) -> None:
        try:
            self._root = check_random_state(random_state).randint(2**31)
        except ValueError as error:
            raise InputError(f"the seed must be a whole number from 0 to 2**32 - 1, not {random_state!r}") from error

    def __getitem__(self, name: str) -> int:
        return int(np.random.default_rng([self._root, zlib.crc32(name.encode())]).integers(2**31))

    @property
    def unnamed(self) -> int:
        """For a call that needs only one."""
        return int(np.random.default_rng(self._root).integers(2**31))
