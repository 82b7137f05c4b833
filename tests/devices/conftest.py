from contextlib import contextmanager

import pytest
import torch

from rgm_sdrl import Trainer
from tests.devices.stand_in import DEVICE, Operations, PythonValues


@pytest.fixture
def second_device():
    """A context in which every trainer picks the stand-in device. It yields the counts of what ran where."""
    autocast = torch.autocast

    def autocast_on_host(device_type, *args, **kwargs):
        """torch has no autocast for meta tensors."""
        return autocast("cpu" if device_type == DEVICE.type else device_type, *args, **kwargs)

    @contextmanager
    def attached():
        with pytest.MonkeyPatch.context() as patch, PythonValues(), Operations() as operations:
            patch.setattr(Trainer, "torch_device", lambda _: DEVICE)
            patch.setattr(torch, "autocast", autocast_on_host)
            yield operations

    return attached
