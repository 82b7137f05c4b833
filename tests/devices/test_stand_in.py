"""The stand-in computes what the host does, and refuses what a GPU would."""

import pytest
import torch

from tests.devices.stand_in import DEVICE, DeviceError


def test_views_writes_and_gradients_are_those_of_the_host(second_device):
    def compute(device):
        weights = torch.tensor([[1.0, 2.0], [3.0, 4.0]], device=device).requires_grad_()
        table = torch.zeros(3, 2, device=device)
        table[1:].add_(weights.T)
        table[[0]] = 5.0
        (table @ weights[0]).square().sum().backward()
        return table.tolist(), weights.grad.tolist()

    with second_device():
        found = compute(DEVICE)
    assert found == compute("cpu")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda tensor: tensor + torch.ones(2),
        lambda tensor: torch.cat([tensor, torch.ones(2)]),
        lambda tensor: torch.ones(2)[tensor.long()],
        lambda tensor: torch.tensor(1.0).add_(tensor.sum()),
        lambda tensor: tensor.double(),
        lambda tensor: torch.special.ndtri(tensor),
    ],
    ids=["sum", "concatenation", "index", "write", "float64", "ndtri"],
)
def test_a_mistake_is_refused(mistake, second_device):
    with second_device(), pytest.raises(DeviceError):
        mistake(torch.ones(2, device=DEVICE))


def test_numpy_is_refused(second_device):
    with second_device(), pytest.raises(TypeError, match="numpy"):
        torch.ones(2, device=DEVICE).numpy()
