"""Linear maps both ways between points that are partners row for row."""

import torch
from torch import Tensor

from rgm_sdrl.align.geometry import procrustes
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.rgm.maps import ridge_matrix
from rgm_sdrl.validation.ablation import in_use


def _rotation(inputs: Tensor, outputs: Tensor) -> Tensor:
    return procrustes(inputs.T @ outputs) * outputs.norm() / inputs.norm().clamp_min(1e-30)


def _ridge_on_standardized(inputs: Tensor, outputs: Tensor) -> Tensor:
    spreads = inputs.std(0)
    spreads = torch.where(spreads > 1e-6 * spreads.max(), spreads, torch.inf)
    return ridge_matrix(inputs / spreads, outputs) / spreads[:, None]


def _matrices(inputs: Tensor, outputs: Tensor) -> dict[str, Tensor]:
    ridge, rotation = ridge_matrix(inputs, outputs), _rotation(inputs, outputs)
    matrices = {"ridge regression": ridge, "Procrustes": rotation}
    if in_use("mean of ridge and Procrustes"):  # ridge shrinks too much where a rotation shrinks too little
        matrices["mean of ridge and Procrustes"] = (ridge + rotation) / 2
    if in_use("ridge on standardized columns"):
        matrices["ridge regression on standardized columns"] = _ridge_on_standardized(inputs, outputs)
    return matrices


def regressions(x: Tensor, y: Tensor) -> dict[str, MapPair]:
    centres = x.mean(0), y.mean(0)
    x, y = x - centres[0], y - centres[1]
    forward, backward = _matrices(x, y), _matrices(y, x)
    return {name: MapPair.affine(forward[name], backward[name], centres, f"{name} of the pairs") for name in forward}
