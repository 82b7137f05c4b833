"""Linear maps both ways between points that are partners row for row."""

from torch import Tensor

from rgm_sdrl.align.geometry import procrustes
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.rgm.maps import ridge_matrix


def _rotation(inputs: Tensor, outputs: Tensor) -> Tensor:
    return procrustes(inputs.T @ outputs) * outputs.norm() / inputs.norm().clamp_min(1e-30)


def regressions(x: Tensor, y: Tensor) -> dict[str, MapPair]:
    centres = x.mean(0), y.mean(0)
    x, y = x - centres[0], y - centres[1]
    fits = {"ridge regression": ridge_matrix, "Procrustes": _rotation}
    return {name: MapPair.affine(fit(x, y), fit(y, x), centres, f"{name} of the pairs") for name, fit in fits.items()}
