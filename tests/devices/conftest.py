import logging
from contextlib import contextmanager

import pytest
import torch

from rgm_sdrl import Trainer
from rgm_sdrl.training import acceleration
from tests.devices.capture import Graph, Runtime, Stream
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


@pytest.fixture
def capturing():
    """A context in which every loop captures its step as it would on CUDA. It yields the stand-in for CUDA."""

    def accelerated_on_cuda(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Trainer, "torch_device", lambda _: torch.device("cuda"))
            return acceleration.accelerated(*arguments)

    @contextmanager
    def attached():
        runtime = Runtime()
        with pytest.MonkeyPatch.context() as patch:
            for name in ("current_stream", "stream", "graph"):
                patch.setattr(torch.cuda, name, getattr(runtime, name))
            patch.setattr(torch.cuda, "Stream", Stream)
            patch.setattr(torch.cuda, "CUDAGraph", Graph)
            patch.setattr(acceleration, "CAPTURE_STEPS", 1)
            patch.setattr("rgm_sdrl.shortcuts.enabled", True)
            patch.setattr("rgm_sdrl.training.loop.accelerated", accelerated_on_cuda)
            yield runtime

    return attached


@pytest.fixture
def logged(monkeypatch):
    """The package's warnings. `caplog` misses them once a command has run, since that ends their propagation."""
    messages = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: messages.append(record.getMessage())
    monkeypatch.setattr(logging.getLogger("rgm_sdrl"), "handlers", [handler])
    return messages
