"""Named seeds."""

import zlib

import numpy as np
from sklearn.utils import check_random_state

from rgm_sdrl.errors import InputError

RandomState = int | np.random.RandomState | None


class Seeds:
    """Independent seeds from one `random_state`, one for each name.

    Those in `listed` are drawn in its order, which stored runs depend on; a false entry is skipped.
    Any other comes from its own name, so that a new seed moves no old one.
    """

    def __init__(self, random_state: RandomState, *listed: str | bool) -> None:
        try:
            self._root = check_random_state(random_state).randint(2**31)
        except ValueError as error:
            raise InputError(f"the seed must be a whole number from 0 to 2**32 - 1, not {random_state!r}") from error
        rng = np.random.default_rng(self._root)
        self._listed = {name: int(rng.integers(2**31)) for name in listed if name}

    def __getitem__(self, name: str) -> int:
        own = np.random.default_rng([self._root, zlib.crc32(name.encode())])
        return self._listed.get(name, int(own.integers(2**31)))
