"""What RGM looks for: a map F from X to Y, and a map B back."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.networks import MLP
from rgm_sdrl.networks.base import Network
from rgm_sdrl.validation.ridge import ridge

#: From `[1, rows, width]` to the same in the other space.
Map = Callable[[Tensor], Tensor]
_AFFINE = MLP(hidden=())


@dataclass(eq=False)
class MapPair:
    """F and B, between the scaled clouds. `affine` and `through` make pairs that a model can keep as they are.

    Parameters:
        forward: F, a function from a tensor `[1, rows, width of X]` to `[1, rows, width of Y]`.
        backward: B, the other way.
        origin: Where the pair came from, in words. The aligner's `origin_` shows it if it is kept as it is.

    Examples:
        >>> turn = torch.tensor([[0.0, 1.0], [-1.0, 0.0]])
        >>> MapPair.affine(turn, turn.T).forward(torch.tensor([[[1.0, 0.0]]])).tolist()
        [[[0.0, 1.0]]]
    """

    forward: Map
    backward: Map
    origin: str = "your start"

    @classmethod
    def affine(
        cls,
        forward: Tensor,
        backward: Tensor,
        centres: tuple[Tensor, Tensor] | None = None,
        origin: str = "your start",
    ) -> "MapPair":
        """F(x) = x @ forward and B(y) = y @ backward, measured from the `centres` of X and Y."""
        forward = torch.as_tensor(forward).float()
        backward = torch.as_tensor(backward).float()
        centre_x, centre_y = centres or (forward.new_zeros(len(forward)), backward.new_zeros(len(backward)))
        return cls(_affine(forward, centre_x, centre_y), _affine(backward, centre_y, centre_x), origin)

    @classmethod
    def through(cls, x: Tensor, y: Tensor, origin: str = "your start") -> "MapPair":
        """The ridge regressions both ways between points that are partners row for row."""
        centres = x.mean(0), y.mean(0)
        x, y = x - centres[0], y - centres[1]
        return cls.affine(ridge_matrix(x, y), ridge_matrix(y, x), centres, origin)

    @property
    def are_affine(self) -> bool:
        """Of the proposals, only these can be a model's maps as they are."""
        return all(isinstance(side, Network) and side.spec == _AFFINE for side in (self.forward, self.backward))


def affine_parts(affine: Map) -> list[Tensor]:
    """Its matrix, and its offset."""
    assert isinstance(affine, Network)
    return affine.replica_tensors(0)


def _affine(matrix: Tensor, centre: Tensor, image_of_centre: Tensor) -> Network:
    network = _AFFINE.skeleton(matrix.shape[:1], matrix.shape[1:])
    weight, bias = network.replica_tensors(0)
    weight.copy_(matrix)
    bias.copy_(image_of_centre - centre @ matrix)
    return network.eval()


def ridge_matrix(inputs: Tensor, outputs: Tensor) -> Tensor:
    """For centred points in any units, at the penalty of least leave-one-out error."""
    size = inputs.double().square().sum(1).mean().sqrt().clamp_min(1e-30)
    coefficients = ridge((inputs.double() / size).numpy(), outputs.double().numpy()).coefficients
    return (torch.from_numpy(coefficients) / size).float()
