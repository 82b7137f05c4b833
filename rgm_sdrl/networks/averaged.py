"""The mean of several MLPs, as one network."""

from dataclasses import dataclass

from torch import Tensor

from rgm_sdrl.networks.base import Network, NetworkSpec, Shape
from rgm_sdrl.networks.mlp import MLP, StackedMLP


@dataclass(frozen=True)
class Averaged(NetworkSpec):
    """What an ensemble is stored as. It is applied, and never trained."""

    member: MLP
    count: int

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> "MeanOfMembers":
        return MeanOfMembers(self, in_shape, out_shape)


class MeanOfMembers(Network):
    light = True

    def __init__(self, spec: Averaged, in_shape: Shape, out_shape: Shape) -> None:
        super().__init__(spec, in_shape, out_shape, replicas=1)
        self.members = StackedMLP(spec.member, in_shape, out_shape, spec.count)

    def replica_tensors(self, index: int) -> list[Tensor]:
        return list(self.state_dict().values())

    def input_norms(self) -> Tensor:
        return self.members.input_norms().mean(0, keepdim=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.members(inputs).mean(0, keepdim=True)


def mean_of_replicas(network: Network, outputs: int) -> Network:
    """Of the leading `outputs` of a stacked MLP, on the CPU and ready for inference."""
    assert isinstance(network.spec, MLP)
    mean = Averaged(network.spec, network.replicas).skeleton(network.in_shape, (outputs,))
    for kept, whole in zip(mean.state_dict().values(), network.state_dict().values(), strict=True):
        kept.copy_(whole[..., : kept.shape[-1]])  # only the last layer is narrower
    return mean.eval()
