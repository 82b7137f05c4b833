"""The base of every estimator."""

import copy
import math
from collections.abc import Callable
from os import PathLike
from typing import ClassVar, TypeVar

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator

from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.networks.base import Network
from rgm_sdrl.persistence.models import save
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import BLOCK_IMAGES, BLOCK_VALUES, Inputs, blocks
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Learner, copy_of, restore
from rgm_sdrl.training.precision import exact_float32

T = TypeVar("T")
# A network is applied to this many rows at a time, or to fewer if they would not fit a block.
_BLOCK_ROWS = 2048
# Images go in whole blocks: one block for images of this many values or more.
_IMAGE_VALUES = 4096


class Estimator(BaseEstimator):
    """A scikit-learn estimator that can be saved without pickle."""

    #: The fitted attributes that a saved model holds, beside the parameters. A change needs a migration.
    saved_attributes: ClassVar[tuple[str, ...]] = ()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to the folder `path`, for `rgm_sdrl.load`."""
        save(self, path)

    def input_encoding(self, inverse: bool = False) -> Encoding:
        """How the rows that are given to `transform`, or to `inverse_transform`, are read."""
        return self.encoding_  # type: ignore[attr-defined]

    @property
    def columns_(self) -> pd.DataFrame:
        """How each column was read: its kind, levels and missing values, and whether an outlier was capped."""
        return self.input_encoding().describe()

    @property
    def n_features_in_(self) -> int:
        return self.input_encoding().width

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self.input_encoding().names
        if not names or not all(isinstance(name, str) for name in names):
            raise AttributeError("the training columns had no names")
        return np.array(names, dtype=object)


class TwoSidedEstimator(Estimator):
    """One that is fitted to two clouds."""

    encoding_x_: Encoding
    encoding_y_: Encoding

    def input_encoding(self, inverse: bool = False) -> Encoding:
        return self.encoding_y_ if inverse else self.encoding_x_

    @property
    def columns_(self) -> pd.DataFrame:
        return pd.concat({"X": self.encoding_x_.describe(), "Y": self.encoding_y_.describe()})


def block_size(network: Network) -> int:
    """How many rows the network is applied to at a time, outside its training steps."""
    row_shape = network.spec.working_shape(network.in_shape)
    if len(row_shape) == 1:
        return min(_BLOCK_ROWS, BLOCK_VALUES // row_shape[0] + 1)
    return BLOCK_IMAGES * math.ceil(_IMAGE_VALUES / math.prod(row_shape))


@torch.no_grad()
def apply_network(network: Network, rows: Inputs, device: torch.device | None = None) -> np.ndarray:
    """A lone replica's outputs. Light networks run on the CPU in float64, so that batching leaves no trace in a row."""
    if network.light or device is None:
        device = torch.device("cpu")
    dtype = torch.float64 if network.light else torch.float32
    network = copy.deepcopy(network).to(device, dtype).eval()
    outputs = np.empty((len(rows), *network.out_shape))
    with exact_float32([network]):
        for block in tracked(blocks(len(rows), block_size(network)), "applying"):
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
