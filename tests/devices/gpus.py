"""What `torch.cuda` tells about a machine's GPUs. Nothing can be computed on them."""

from contextlib import contextmanager

import torch

V100, A100, RTX_3090 = ("V100", (7, 0)), ("A100", (8, 0)), ("RTX 3090", (8, 6))
#: Those of torch 2.14 for CUDA 13.0.
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]


class Machine:
    def __init__(self, gpus):
        self.gpus = gpus
        self.current = 0

    def _number(self, device):
        return device.index if isinstance(device, torch.device) else device

    def set_device(self, device):
        self.current = self._number(device)

    @contextmanager
    def device(self, device):
        earlier = self.current
        self.set_device(device)
        try:
            yield
        finally:
            self.current = earlier


def plug_in(monkeypatch, *gpus, architectures=ARCHITECTURES):
    machine = Machine(gpus)
    answers = {
        "is_available": lambda: bool(gpus),
        "device_count": lambda: len(gpus),
        "get_arch_list": lambda: architectures,
        "get_device_name": lambda device: gpus[machine._number(device)][0],
        "get_device_capability": lambda device: gpus[machine._number(device)][1],
        "is_bf16_supported": lambda including_emulation: gpus[machine.current][1] >= (8, 0),
        "current_device": lambda: machine.current,
        "set_device": machine.set_device,
        "device": machine.device,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    return machine
