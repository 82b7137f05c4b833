"""The base of every estimator."""

import copy
import math
from collections.abc import Callable
from os import PathLike
from typing import TypeVar

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator

from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.estimators.persistence import save
from rgm_sdrl.networks.base import Network, Shape
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import Inputs, blocks
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Learner, copy_of, restore
from rgm_sdrl.training.precision import exact_float32

T = TypeVar("T")
# A network is applied to this many rows at a time, or to fewer if they would hold more values than this.
_BLOCK_ROWS = 2048
_BLOCK_VALUES = 4_000_000
# Images go in multiples of this count: one such for images of this many values or more.
_BLOCK_IMAGES = 64
_IMAGE_VALUES = 4096


class Estimator(BaseEstimator):
    """A scikit-learn estimator that can be saved without pickle."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to the folder `path`, for `rgm_sdrl.load`."""
        save(self, path)

    @property
    def columns_(self) -> pd.DataFrame:
        """How each column was read: its kind, levels and gaps, and whether a stray value was capped."""
        if not hasattr(self, "encoding_x_"):
            return self.encoding_.describe()  # type: ignore[attr-defined]
        return pd.concat({side: getattr(self, f"encoding_{side.lower()}_").describe() for side in "XY"})

    def _describe_input(self, encoding: Encoding) -> None:
        self.n_features_in_ = encoding.width
        if encoding.names and all(isinstance(name, str) for name in encoding.names):
            self.feature_names_in_ = np.array(encoding.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_


def _block_size(row_shape: Shape) -> int:
    if len(row_shape) == 1:
        return min(_BLOCK_ROWS, _BLOCK_VALUES // row_shape[0] + 1)
    return _BLOCK_IMAGES * math.ceil(_IMAGE_VALUES / math.prod(row_shape))


@torch.no_grad()
def apply_network(network: Network, rows: Inputs, device: torch.device | None = None) -> np.ndarray:
    """A lone replica's outputs. Light networks run on the CPU in float64, so that batching leaves no trace in a row."""
    if network.light or device is None:
        device = torch.device("cpu")
    dtype = torch.float64 if network.light else torch.float32
    network = copy.deepcopy(network).to(device, dtype).eval()
    outputs = np.empty((len(rows), *network.out_shape))
    with exact_float32([network]):
        for block in tracked(blocks(len(rows), _block_size(network.in_shape)), "applying"):
            inputs = torch.from_numpy(rows[block]).to(device, dtype)
            outputs[block] = network(inputs[None])[0].cpu().numpy()
    return outputs


def at_snapshots(learner: Learner, history: History, extract: Callable[[], T]) -> dict[int, T]:
    """Call `extract` with the learner's weights as they were at each snapshot."""
    final = copy_of(learner.weights()) if history.snapshots else None
    extracted = {}
    for step, weights in sorted(history.snapshots.items()):
        restore(learner.weights(), weights)
        extracted[step] = extract()
    if final is not None:
        restore(learner.weights(), final)
    return extracted
